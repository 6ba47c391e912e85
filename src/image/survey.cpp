#include "image/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "image/decode.h"

namespace dusknet {
namespace {

using namespace std::string_view_literals;

struct Signature {
    std::string_view name;
    std::string_view magic;
    size_t offset = 0;

    bool starts(std::string_view bytes) const {
        return bytes.substr(std::min(offset, bytes.size())).starts_with(magic);
    }
};

/// In the order of ImageFormat.
constexpr auto readable = std::to_array<Signature>(
    {{"JPEG", "\xFF\xD8"}, {"PNG", "\x89PNG"}, {"BMP", "BM"}, {"GIF", "GIF8"}, {"PGM", "P5"}, {"PPM", "P6"}});

constexpr auto unreadable = std::to_array<Signature>({{"a WebP image", "WEBP", 8},
                                                      {"an AVIF image", "ftypavi", 4},
                                                      {"a HEIC image", "ftyphe", 4},
                                                      {"a HEIC image", "ftypmif1", 4},
                                                      {"a HEIC image", "ftypmsf1", 4},
                                                      {"a video", "ftyp", 4},
                                                      {"a TIFF image", "II*\0"sv},
                                                      {"a TIFF image", "MM\0*"sv},
                                                      {"a TIFF image", "II+\0"sv},
                                                      {"a TIFF image", "MM\0+"sv},
                                                      {"a JPEG XL image", "\xFF\x0A"},
                                                      {"a JPEG XL image", "JXL ", 4},
                                                      {"a JPEG 2000 image", "jP  ", 4},
                                                      {"a PDF document", "%PDF"},
                                                      {"a plain-text PGM image", "P2"},
                                                      {"a plain-text PPM image", "P3"}});

std::string_view name_of(ImageFormat format) { return readable[static_cast<size_t>(format)].name; }

/// Reads a file from front to back, and throws if it ends too soon.
class Cursor {
public:
    Cursor(std::string_view bytes, ImageFormat format) : rest_(bytes), format_(format) {}

    ImageFormat format() const { return format_; }
    std::string_view rest() const { return rest_; }

    std::string_view take(size_t count) {
        if (count > rest_.size()) throw truncated_image(format_);
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }

    uint32_t big_endian(size_t count) {
        uint32_t value = 0;
        for (const char byte : take(count)) value = value << 8 | static_cast<uint8_t>(byte);
        return value;
    }

    uint32_t little_endian(size_t count) { return __builtin_bswap32(big_endian(count)) >> (32 - 8 * count); }

private:
    std::string_view rest_;
    ImageFormat format_;
};

/// Called as soon as the size is known, so that a wild claim is refused as such even if the file ends there.
void check_size(const Survey& survey) {
    if (survey.width < 1 || survey.height < 1) throw damaged_image(survey.format, "it has no pixels");
    if (survey.width > max_image_pixels / survey.height) {
        throw Error(fmt::format("the image claims {}x{} pixels, and the limit is {} megapixels", survey.width,
                                survey.height, max_image_pixels / 1'000'000),
                    "scale it down or cut it into tiles");
    }
}

namespace marker {
constexpr uint32_t first_frame = 0xC0;
constexpr uint32_t progressive_frame = 0xC2;
constexpr uint32_t huffman_tables = 0xC4;
constexpr uint32_t last_frame = 0xCF;
constexpr uint32_t first_restart = 0xD0;
constexpr uint32_t end_of_image = 0xD9;
constexpr uint32_t start_of_scan = 0xDA;
constexpr uint32_t exif = 0xE1;
}  // namespace marker

void read_jpeg_segment(uint32_t code, std::string_view segment, Survey& survey) {
    constexpr std::string_view exif_prefix = "Exif\0\0"sv;
    if (code == marker::exif && segment.starts_with(exif_prefix) && survey.exif.empty()) {
        survey.exif = segment.substr(exif_prefix.size());
    } else if (code <= marker::last_frame && code != marker::huffman_tables) {
        Cursor frame(segment, ImageFormat::jpeg);
        if (code > marker::progressive_frame || frame.big_endian(1) != 8) {
            throw Error("this JPEG is lossless, 12-bit or arithmetic-coded, which cannot be read",
                        "convert it to an ordinary JPEG or to PNG");
        }
        survey.height = frame.big_endian(2);
        survey.width = frame.big_endian(2);
        check_size(survey);
    }
}

// Segments are skipped whole, so a thumbnail's end marker is never taken for the image's. Whatever follows the
// image's, such as a phone's motion clip, is left alone.
void survey_jpeg(Cursor file, Survey& survey) {
    const size_t size = file.rest().size();
    for (bool in_scan = false;;) {
        file.take(file.rest().find('\xFF'));
        const size_t offset = size - file.rest().size();
        file.take(file.rest().find_first_not_of('\xFF'));
        const uint32_t code = file.big_endian(1);
        if (code == marker::end_of_image) {
            if (in_scan) survey.scan_end = offset;
            return;
        }
        const bool has_segment =
            code >= marker::first_frame && (code < marker::first_restart || code > marker::end_of_image);
        if (!has_segment) continue;
        read_jpeg_segment(code, file.take(std::max(file.big_endian(2), 2U) - 2), survey);
        in_scan = code == marker::start_of_scan;
    }
}

void survey_png(Cursor file, Survey& survey) {
    file.take(8);
    for (std::string_view kind; kind != "IEND"; file.take(4)) {
        const uint32_t length = file.big_endian(4);
        kind = file.take(4);
        Cursor chunk(file.take(length), ImageFormat::png);
        if (kind == "eXIf") survey.exif = chunk.rest();
        if (kind != "IHDR") continue;
        survey.width = chunk.big_endian(4);
        survey.height = chunk.big_endian(4);
        check_size(survey);
    }
}

void survey_bmp(Cursor file, Survey& survey) {
    file.take(14);
    const size_t field = file.little_endian(4) == 12 ? 2 : 4;  // the oldest header has short fields
    survey.width = file.little_endian(field);
    survey.height = std::abs(int64_t{static_cast<int32_t>(file.little_endian(field))});  // negative if top-down
}

void survey_gif(Cursor file, Survey& survey) {
    file.take(6);
    survey.width = file.little_endian(2);
    survey.height = file.little_endian(2);
}

int64_t read_pnm_number(Cursor& file) {
    const auto skip_spaces = [&] { file.take(file.rest().find_first_not_of(" \t\r\n")); };
    for (skip_spaces(); file.rest().starts_with('#'); skip_spaces()) file.take(file.rest().find_first_of("\r\n"));
    const std::string_view rest = file.rest();
    uint32_t value = 0;
    const auto [end, failure] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (failure != std::errc{}) throw damaged_image(file.format(), "bad header");
    file.take(end - rest.data());
    return value;
}

void survey_pnm(Cursor file, Survey& survey) {
    file.take(2);
    survey.width = read_pnm_number(file);
    survey.height = read_pnm_number(file);
    survey.white = read_pnm_number(file);
    if (survey.white < 1 || survey.white > UINT16_MAX) throw damaged_image(survey.format, "bad largest value");
    file.take(1);
    survey.samples = file.rest();
}

}  // namespace

ImageFormat identify_image(std::string_view start) {
    if (start.empty()) throw Error("the file is empty", "copy or download it again");
    for (size_t index = 0; index < readable.size(); ++index) {
        if (readable[index].starts(start)) return static_cast<ImageFormat>(index);
    }
    for (const Signature& signature : unreadable) {
        if (signature.starts(start))
            throw Error(fmt::format("this is {}, which cannot be read", signature.name), "convert it to JPEG or PNG");
    }
    if (start.starts_with("version https://git-lfs")) {
        throw Error("this is a Git LFS pointer, not an image", "fetch the image with `git lfs pull`");
    }
    if (start.starts_with('<')) throw Error("this is HTML or XML, not an image", "download the image itself");
    throw Error("this is not an image in a known format", "use JPEG, PNG, BMP, GIF, PPM or PGM");
}

Survey survey_image(std::string_view bytes) {
    constexpr std::array surveyors{survey_jpeg, survey_png, survey_bmp, survey_gif, survey_pnm, survey_pnm};
    Survey survey{.format = identify_image(bytes)};
    surveyors[static_cast<size_t>(survey.format)]({bytes, survey.format}, survey);
    check_size(survey);
    return survey;
}

Error truncated_image(ImageFormat format) {
    return Error(fmt::format("this {} is truncated: it ends before its last pixel", name_of(format)),
                 "copy or download it again");
}

Error damaged_image(ImageFormat format, std::string_view cause) {
    return Error(fmt::format("this {} cannot be decoded ({})", name_of(format), cause),
                 "save it again from an image editor, or from its source");
}

}  // namespace dusknet
