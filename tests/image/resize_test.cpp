#include "image/resize.h"

#include <gmock/gmock.h>

#include "image/fixtures.h"

namespace dusknet::testing {
namespace {

/// The image scaled to `size`, at one position, by the definition.
double bilinear(const Image& image, Size size, int channel, int y, int x) {
    const auto position = [](int index, int from, int to) {
        if (index == to - 1) return static_cast<float>(from - 1);
        return static_cast<float>(index) * (static_cast<float>(from - 1) / static_cast<float>(to - 1));
    };
    const double row = position(y, image.size().height, size.height);
    const double column = position(x, image.size().width, size.width);
    double sum = 0;
    for (const int i : {static_cast<int>(row), static_cast<int>(row) + 1}) {
        for (const int j : {static_cast<int>(column), static_cast<int>(column) + 1}) {
            const uint8_t* pixel =
                image.pixel(std::min(i, image.size().height - 1), std::min(j, image.size().width - 1));
            sum += (1 - std::abs(row - i)) * (1 - std::abs(column - j)) * pixel[channel];
        }
    }
    return sum / 255;
}

double largest_error(const Image& image, Fit fit, ConstView got) {
    const Size fitted = fitted_size(image.size(), got.shape.size(), {.fit = fit});
    double largest = 0;
    for (int y = 0; y < got.shape.height; ++y) {
        for (int x = 0; x < got.shape.width; ++x) {
            const int row = y - (got.shape.height - fitted.height) / 2;
            const int column = x - (got.shape.width - fitted.width) / 2;
            const int near_row = std::clamp(row, 0, fitted.height - 1);
            const int near_column = std::clamp(column, 0, fitted.width - 1);
            const bool is_margin = fit == Fit::letterbox && (row != near_row || column != near_column);
            for (int channel = 0; channel < got.shape.channels; ++channel) {
                const double expected = is_margin ? 0.5 : bilinear(image, fitted, channel, near_row, near_column);
                largest = std::max(largest, std::abs(got.at(channel, y, x) - expected));
            }
        }
    }
    return largest;
}

TEST(Resize, FollowsTheDefinitionForAnySizeFitAndThreads) {
    Resizer resizer;
    for (int seed = 0; seed < 150; ++seed) {
        Random random(seed);
        const int longest = seed % 5 == 0 ? 3 : 90;
        const int channels = seed % 2 == 0 ? 3 : 1;
        const Image image = noise_image({random.between(1, longest), random.between(1, longest)}, channels, seed);
        Tensor target(Shape{channels, random.between(1, 50), random.between(1, 50)});
        ThreadPool thread_pool(random.between(1, 3));
        const Fit fit = static_cast<Fit>(seed % 3);
        resizer.resize(image, {.fit = fit}, target.view(), thread_pool);
        EXPECT_LT(largest_error(image, fit, target.view()), 1e-6) << seed;
    }
}

// At these heights rounding blackens Darknet's last row.
TEST(Resize, TheLastRowIsTheImagesLastRow) {
    ThreadPool thread_pool(1);
    for (const auto& [from, to] : {std::pair{240, 416}, {512, 448}, {333, 320}}) {
        Image image({1, from}, 1);
        *image.pixel(from - 1, 0) = 255;
        Tensor target(Shape{1, to, 1});
        Resizer().resize(image, {}, target.view(), thread_pool);
        EXPECT_FLOAT_EQ(target.values.back(), 1);
    }
}

TEST(Resize, FittedSizesTruncateAsDarknetsDo) {
    EXPECT_EQ(fitted_size({640, 427}, {416, 416}, {.fit = Fit::letterbox}), (Size{416, 277}));
    EXPECT_EQ(fitted_size({427, 640}, {640, 384}, {.fit = Fit::letterbox}), (Size{256, 384}));
    EXPECT_EQ(fitted_size({5000, 1}, {416, 416}, {.fit = Fit::letterbox}), (Size{416, 1}));
    EXPECT_EQ(fitted_size({640, 427}, {224, 224}, {.fit = Fit::centre_crop}), (Size{335, 224}));
    EXPECT_EQ(fitted_size({427, 640}, {224, 224}, {.fit = Fit::centre_crop}), (Size{224, 335}));
}

TEST(Placement, OtherLibrariesRoundTheirOwnWay) {
    const Preprocessing opencv{.fit = Fit::letterbox, .interpolation = Interpolation::opencv};
    EXPECT_EQ(fitted_size({640, 427}, {416, 416}, opencv), (Size{416, 278}));
    EXPECT_EQ(fitted_size({1280, 721}, {640, 640}, opencv), (Size{640, 360}));
    const Preprocessing pillow{.fit = Fit::centre_crop, .interpolation = Interpolation::pillow};
    EXPECT_EQ(placement_of({640, 427}, {224, 224}, pillow).columns.frame, (Range{-56, 279}));
}

TEST(Placement, OnlyDarknetSplitsAnOddMarginEvenly) {
    const auto top_of_image = [](const Preprocessing& preprocessing, float top) {
        return mapping_to_image({416, 277}, {416, 416}, preprocessing).y(top / 416);
    };
    EXPECT_NEAR(top_of_image({.fit = Fit::letterbox}, 69.5F), 0, 1e-6);
    EXPECT_NEAR(top_of_image({.fit = Fit::letterbox, .interpolation = Interpolation::opencv}, 69), 0, 1e-6);
    EXPECT_NEAR(top_of_image({.fit = Fit::letterbox, .align = Align::top_left}, 0), 0, 1e-6);
    EXPECT_NEAR(top_of_image({.fit = Fit::letterbox, .align = Align::top_left}, 277), 1, 1e-6);
}

}  // namespace
}  // namespace dusknet::testing
