#include "image/codecs/decode.h"

#include <fmt/core.h>
#include <stb_image.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "image/codecs/bmp.h"
#include "image/codecs/depth.h"
#include "image/codecs/jpeg.h"
#include "image/codecs/png.h"
#include "image/codecs/survey.h"
#include "image/codecs/tiff.h"
#include "image/codecs/webp.h"
#include "image/huge_pages.h"
#include "image/orientation.h"

namespace dusknet {
namespace {

void check_length(uintmax_t bytes) {
    constexpr uintmax_t max_bytes = uintmax_t{2} << 30;  // eight for each pixel of the largest image
    if (bytes > max_bytes)
        throw Error("this is over the limit of 2 GiB for an image", "check that it is the right file");
}

/// Refuses a film or a vast image before reading all of it. Returns the file's length, or 0 for a pipe.
uintmax_t check_start(const std::filesystem::path& file, std::string_view start) {
    constexpr uintmax_t quickly_read = 16 << 20;
    identify_image(start);
    std::error_code is_pipe;
    const uintmax_t length = file_size(file, is_pipe);
    if (is_pipe) return 0;
    if (length > quickly_read) check_claimed_size(start);
    check_length(length);
    return length;
}

std::string read_image_file(const std::filesystem::path& file) {
    std::error_code ignored;
    if (is_directory(file, ignored)) throw Error("this is a folder, not an image", "name an image file");
    std::ifstream stream(file, std::ios::binary);
    if (!stream) {
        throw Error("cannot open the image: " + std::generic_category().message(errno), "check the path");
    }
    std::string bytes;
    std::array<char, 1 << 16> block;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled before it is read
    while (stream) {
        const std::string_view got(block.data(), stream.read(block.data(), block.size()).gcount());
        if (stream.bad()) throw Error("cannot read the image: " + std::generic_category().message(errno));
        if (bytes.empty()) {
            bytes.reserve(check_start(file, got));
            on_huge_pages(bytes.data(), bytes.capacity());
        }
        check_length(bytes.size() + got.size());
        bytes += got;
    }
    return bytes;
}

/// Hands a file to stb_image and notices if it wants more than there is, which it would make up as zeros.
struct Feed {
    std::string_view rest;
    bool ran_dry = false;

    static Feed& of(void* feed) { return *static_cast<Feed*>(feed); }
    static int has_ended(void* feed) { return of(feed).rest.empty() ? 1 : 0; }
    static void skip(void* feed, int count) {
        of(feed).rest.remove_prefix(std::min<size_t>(count, of(feed).rest.size()));
    }

    static int read(void* feed, char* out, int count) {
        of(feed).ran_dry |= of(feed).rest.empty();
        const int copied = static_cast<int>(of(feed).rest.copy(out, count));
        skip(feed, copied);
        return copied;
    }
};

/// The samples that `load`, which is one of stb_image's functions, makes of a file.
template <class Sample>
auto load_with_stb(Sample* load(const stbi_io_callbacks*, void*, int*, int*, int*, int), const Survey& survey,
                   int channels) {
    constexpr stbi_io_callbacks callbacks{Feed::read, Feed::skip, Feed::has_ended};
    Feed feed{survey.data};
    Size size;
    std::unique_ptr<Sample, decltype(&std::free)> samples(
        load(&callbacks, &feed, &size.width, &size.height, nullptr, channels), &std::free);
    if (feed.ran_dry) throw truncated_image(survey.format);
    if (!samples) throw damaged_image(survey.format, stbi_failure_reason());
    if (size != survey.size()) throw damaged_image(survey.format, "bad header");
    return samples;
}

Image decode_16_bit_png(const Survey& survey) {
    const auto owner = load_with_stb(stbi_load_16_from_callbacks, survey, survey.channels);
    const std::span<const uint16_t> samples(owner.get(), survey.width * survey.height * survey.channels);
    const int bits = survey.significant_bits;
    return to_8_bits(samples, survey.size(), survey.channels,
                     bits > 0 ? white_of_significant_bits(samples, bits) : white_of(samples));
}

// stb_image 2.27 swaps the bytes of 16-bit samples, and ignores both the largest value and a short file.
Image decode_pnm(const Survey& survey) {
    const int64_t count = survey.width * survey.height * survey.channels;
    const bool wide = survey.white > UINT8_MAX;
    if (std::ssize(survey.data) < (wide ? 2 * count : count)) throw truncated_image(survey.format);
    if (survey.white == UINT8_MAX) {
        Image image(survey.size(), survey.channels);
        std::copy_n(survey.data.begin(), count, image.pixel(0, 0));
        return image;
    }
    const auto byte = [&](int64_t index) { return static_cast<uint8_t>(survey.data[index]); };
    std::vector<uint16_t> samples(count);
    for (int64_t i = 0; i < count; ++i) samples[i] = wide ? byte(2 * i) << 8 | byte(2 * i + 1) : byte(i);
    return to_8_bits(samples, survey.size(), survey.channels,
                     survey.white == UINT16_MAX ? white_of(samples) : survey.white);
}

/// The pixels as they are stored, which may not be upright. A decoder heeds `channels` and `least_side` if that saves
/// it work.
Image decode_as_stored(const Survey& survey, int channels, int least_side) {
    if (survey.format == ImageFormat::jpeg) return decode_jpeg(survey, {channels, least_side});
    if (survey.format == ImageFormat::webp) return decode_webp(survey);
    if (survey.format == ImageFormat::tiff) return decode_tiff(survey);
    if (survey.format == ImageFormat::pgm || survey.format == ImageFormat::ppm) return decode_pnm(survey);
    if (survey.has_runs) return decode_run_length_bmp(survey);
    if (survey.white > UINT8_MAX) return decode_16_bit_png(survey);
    if (std::optional<Image> image = decode_plain_png(survey)) return std::move(*image);
    return {survey.size(), channels, load_with_stb(stbi_load_from_callbacks, survey, channels)};
}

Image decode(const Survey& survey, int channels, int least_side = 0) {
    return with_channels(decode_as_stored(survey, channels, least_side), channels);
}

/// What `use` makes of a file's survey. An Error gains the file's name.
template <class Use>
auto open_image(const std::filesystem::path& file, const Use& use) {
    try {
        const std::string bytes = read_image_file(file);
        return use(survey_image(bytes));
    } catch (const Error& error) {
        throw Error({file.string()}, error.diagnostic().problem, error.diagnostic().remedy);
    }
}

}  // namespace

void require_image_size(Size size) {
    if (size.width > 0 && size.height > 0 && int64_t{size.width} * size.height <= max_image_pixels) return;
    throw Error("an image cannot be " + to_string(size), fmt::format("give from 1 to {} pixels", max_image_pixels));
}

void require_image_channels(int channels) {
    if (channels == 1 || channels == 3) return;
    throw Error("the network takes " + std::to_string(channels) + " channels, but an image has 1 or 3",
                "set channels=1 or channels=3 in [net]");
}

Image load_image(const std::filesystem::path& file, int channels, int threads) {
    return open_image(file, [&](const Survey& survey) {
        if (survey.format != ImageFormat::jpeg) return upright(decode(survey, channels), survey.orientation);
        const JpegRequest request{.channels = channels, .orientation = survey.orientation, .threads = threads};
        return with_channels(decode_jpeg(survey, request), channels);
    });
}

ReducedImage load_reduced_image(const std::filesystem::path& file, int channels, int least_side) {
    return open_image(file, [&](const Survey& survey) {
        Image image = decode(survey, channels, least_side);
        const int factor = std::min(image.size().width, image.size().height) / least_side;
        return ReducedImage{upright(shrunk(std::move(image), factor), survey.orientation),
                            upright(survey.size(), survey.orientation), survey.orientation};
    });
}

bool has_image_extension(const std::filesystem::path& file) {
    constexpr std::array extensions{".jpg", ".jpeg", ".jpe",  ".jfif", ".png",  ".bmp", ".gif",  ".ppm", ".pgm",
                                    ".pnm", ".webp", ".heic", ".heif", ".avif", ".tif", ".tiff", ".jxl"};
    const std::filesystem::path extension = file.extension();
    return std::ranges::any_of(extensions,
                               [&](const char* known) { return strcasecmp(known, extension.c_str()) == 0; });
}

}  // namespace dusknet
