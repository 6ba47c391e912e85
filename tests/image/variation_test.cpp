#include <gmock/gmock.h>

#include <array>
#include <cmath>

#include "image/codecs/decode.h"
#include "image/codecs/encode.h"
#include "image/degrade.h"
#include "image/fixtures.h"
#include "image/recolour.h"
#include "support/files.h"

namespace dusknet::testing {
namespace {

using Rgb = std::array<double, 3>;

/// To HSV and back, case by case.
Rgb shifted_plainly(Rgb rgb, ColourShift shift) {
    const auto [r, g, b] = rgb;
    const double most = std::max({r, g, b});
    const double chroma = most - std::min({r, g, b});
    double hue = 0;
    if (chroma > 0 && most == r) hue = (g - b) / chroma;
    if (chroma > 0 && most == g) hue = 2 + (b - r) / chroma;
    if (chroma > 0 && most == b) hue = 4 + (r - g) / chroma;
    hue = std::fmod(hue + 6 * shift.hue + 12, 6);
    const double s = most > 0 ? chroma / most * shift.saturation : 0;
    const double v = most * shift.exposure;
    const double f = hue - std::floor(hue);
    const double p = v * (1 - s);
    const double q = v * (1 - s * f);
    const double t = v * (1 - s * (1 - f));
    const std::array<Rgb, 6> sextants{{{v, t, p}, {q, v, p}, {p, v, t}, {p, q, v}, {t, p, v}, {v, p, q}}};
    return sextants[static_cast<int>(hue)];
}

TEST(Recolour, AgreesWithPlainHsv) {
    constexpr int count = 501;
    Random random(0);
    std::vector<float> planes(3 * count);
    // Half of the values are 0, 0.5 or 1, so that there are greys and ties.
    for (float& value : planes) value = random.between(0, 1) == 0 ? random.between(0, 2) / 2.0F : random.uniform(0, 1);
    for (const ColourShift shift : {ColourShift{}, {.1F, 1.5F, 1.4F}, {-.07F, .7F, .6F}, {.5F, 1, 1}, {-1, 1, 2}}) {
        std::vector<float> pixels(planes.size());
        recolour(planes.data(), 3, count, shift, pixels.data());
        for (int x = 0; x < count; ++x) {
            const Rgb expected = shifted_plainly({planes[x], planes[count + x], planes[2 * count + x]}, shift);
            // A hue of up to 13 sixths is rounded to 1e-6 a few times, and then scaled by up to 2.1.
            for (int c = 0; c < 3; ++c) ASSERT_NEAR(pixels[3 * x + c], std::clamp(expected[c], 0.0, 1.0), 1e-5);
        }
    }
}

TEST(Recolour, GreyTakesOnlyTheExposure) {
    const std::array<float, 2> grey{.25F, .75F};
    std::array<float, 2> pixels{};
    recolour(grey.data(), 1, 2, {.3F, 3, 2}, pixels.data());
    EXPECT_THAT(pixels, ::testing::ElementsAre(.5F, 1));
}

TEST(Degrade, BlurSpreadsAPointEvenlyAndSparesWhatIsSharp) {
    std::vector<float> values(3 * 9 * 9);
    const View view = View::nhwc(values.data(), {3, 9, 9});
    view.at(1, 4, 4) = view.at(2, 0, 0) = 1;
    const Rectangle corner{0, 0, 2, 2};
    blur(view, 2, {&corner, 1});
    const double falloff = std::exp(-0.5 / (1.1 * 1.1));
    const double peak = 1 / (1 + 2 * falloff + 2 * std::pow(falloff, 4));
    EXPECT_NEAR(view.at(1, 4, 4), peak * peak, 1e-6);
    EXPECT_NEAR(view.at(1, 3, 5), peak * peak * falloff * falloff, 1e-6);
    EXPECT_EQ(view.at(0, 4, 4), 0);
    EXPECT_EQ(view.at(2, 0, 0), 1);
}

TEST(Degrade, NoiseHasTheDeviationAskedFor) {
    std::vector<float> values(10'000, .5F);
    add_noise(View::nhwc(values.data(), {1, 100, 100}), .1F, Random(0));
    double sum = 0;
    double squares = 0;
    for (const float value : values) {
        sum += value - .5;
        squares += (value - .5) * (value - .5);
    }
    EXPECT_NEAR(sum / 1e4, 0, .004);  // four standard errors
    EXPECT_NEAR(std::sqrt(squares / 1e4), .1, .003);
}

TEST(ReducedImages, KeepTheLeastSideAndThePicture) {
    Image ramp({256, 160}, 3);
    for (int y = 0; y < 160; ++y) {
        for (int x = 0; x < 256; ++x) std::ranges::copy(std::array{x, y, 128}, ramp.pixel(y, x));
    }
    const TemporaryFolder folder;
    for (const auto& file : {folder.write("a.jpg", encode_jpeg(ramp)), folder.write("a.ppm", pnm_of(ramp))}) {
        EXPECT_EQ(load_reduced_image(file, 3, 81).image.size(), ramp.size());
        EXPECT_EQ(load_reduced_image(file, 1, 10).image.size(), (Size{16, 10}));
        const ReducedImage reduced = load_reduced_image(file, 3, 40);
        EXPECT_EQ(reduced.full_size, ramp.size());
        ASSERT_EQ(reduced.image.size(), (Size{64, 40}));
        EXPECT_NEAR(reduced.image.pixel(10, 50)[0], 201.5, 3);
        EXPECT_NEAR(reduced.image.pixel(10, 50)[1], 41.5, 3);
    }
}

TEST(ReducedImages, AJpegWithAPartMissingIsRefused) {
    std::string bytes = encode_jpeg(noise_image({64, 64}, 3));
    bytes.erase(bytes.size() / 2, bytes.size() / 3);
    const TemporaryFolder folder;
    const std::filesystem::path file = folder.write("a.jpg", bytes);
    EXPECT_EQ(error_from([&] { load_reduced_image(file, 3, 8); }), error_from([&] { load_image(file); }));
}

}  // namespace
}  // namespace dusknet::testing
