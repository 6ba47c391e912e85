#include "image/codecs/survey.h"

#include <fmt/core.h>
#include <libexif/exif-data.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <string>
#include <utility>

#include "image/codecs/bmp.h"
#include "image/codecs/cursor.h"
#include "image/codecs/decode.h"
#include "image/codecs/jpeg.h"
#include "image/codecs/png.h"
#include "image/codecs/tiff.h"
#include "image/codecs/webp.h"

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

constexpr auto readable = std::to_array<std::pair<ImageFormat, Signature>>({{ImageFormat::jpeg, {"JPEG", "\xFF\xD8"}},
                                                                            {ImageFormat::png, {"PNG", "\x89PNG"}},
                                                                            {ImageFormat::bmp, {"BMP", "BM"}},
                                                                            {ImageFormat::gif, {"GIF", "GIF8"}},
                                                                            {ImageFormat::pgm, {"PGM", "P5"}},
                                                                            {ImageFormat::ppm, {"PPM", "P6"}},
                                                                            {ImageFormat::webp, {"WebP", "WEBP", 8}},
                                                                            {ImageFormat::tiff, {"TIFF", "II*\0"sv}},
                                                                            {ImageFormat::tiff, {"TIFF", "MM\0*"sv}},
                                                                            {ImageFormat::tiff, {"TIFF", "II+\0"sv}},
                                                                            {ImageFormat::tiff, {"TIFF", "MM\0+"sv}}});

constexpr auto unreadable = std::to_array<Signature>({{"an AVIF image", "ftypavi", 4},
                                                      {"a HEIC image", "ftyphe", 4},
                                                      {"a HEIC image", "ftypmif1", 4},
                                                      {"a HEIC image", "ftypmsf1", 4},
                                                      {"a video", "ftyp", 4},
                                                      {"a JPEG XL image", "\xFF\x0A"},
                                                      {"a JPEG XL image", "JXL ", 4},
                                                      {"a JPEG 2000 image", "jP  ", 4},
                                                      {"a PDF document", "%PDF"},
                                                      {"a plain-text PGM image", "P2"},
                                                      {"a plain-text PPM image", "P3"}});

std::string_view name_of(ImageFormat format) {
    return std::ranges::find(readable, format, &std::pair<ImageFormat, Signature>::first)->second.name;
}

void survey_gif(Cursor file, Survey& survey) {
    survey.data = file.rest();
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
    const int64_t white = read_pnm_number(file);
    if (white < 1 || white > UINT16_MAX) throw damaged_image(survey.format, "bad largest value");
    survey.white = static_cast<int>(white);
    survey.channels = survey.format == ImageFormat::pgm ? 1 : 3;
    file.take(1);
    survey.data = file.rest();
}

void fill_in(Survey& survey, std::string_view bytes) {
    constexpr std::array surveyors{survey_jpeg, survey_png, survey_bmp,  survey_gif,
                                   survey_pnm,  survey_pnm, survey_webp, survey_tiff};
    survey.format = identify_image(bytes);
    surveyors[static_cast<size_t>(survey.format)]({bytes, survey.format}, survey);
}

}  // namespace

void Survey::check_size() const {
    if (width < 1 || height < 1) throw damaged_image(format, "it has no pixels");
    if (width > max_image_pixels / height) {
        throw Error(fmt::format("the image claims {}x{} pixels, and the limit is {} megapixels", width, height,
                                max_image_pixels / 1'000'000),
                    "scale it down or cut it into tiles");
    }
}

ImageFormat identify_image(std::string_view start) {
    if (start.empty()) throw Error("the file is empty", "copy or download it again");
    for (const auto& [format, signature] : readable) {
        if (signature.starts(start)) return format;
    }
    for (const Signature& signature : unreadable) {
        if (signature.starts(start))
            throw Error(fmt::format("this is {}, which cannot be read", signature.name), "convert it to JPEG or PNG");
    }
    if (start.starts_with("version https://git-lfs")) {
        throw Error("this is a Git LFS pointer, not an image", "fetch the image with `git lfs pull`");
    }
    if (start.starts_with('<')) throw Error("this is HTML or XML, not an image", "download the image itself");
    throw Error("this is not an image in a known format", "use JPEG, PNG, WebP, TIFF, BMP, GIF, PPM or PGM");
}

void check_claimed_size(std::string_view start) {
    Survey survey;
    try {
        fill_in(survey, start);
    } catch (const Error&) {
        // Most likely for want of the rest, which will tell.
    }
    if (survey.width > 0 && survey.height > 0) survey.check_size();
}

Survey survey_image(std::string_view bytes) {
    Survey survey;
    fill_in(survey, bytes);
    survey.check_size();
    return survey;
}

int orientation_in(std::string_view exif) {
    constexpr std::string_view prefix = "Exif\0\0"sv;
    const std::string block = std::string(exif.starts_with(prefix) ? "" : prefix).append(exif);
    const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
        exif_data_new_from_data(reinterpret_cast<const unsigned char*>(block.data()), block.size()), &exif_data_unref);
    const ExifEntry* entry = data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
    if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
    const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
    return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

Error truncated_image(ImageFormat format) {
    return Error(fmt::format("this {} is truncated: part of it is missing", name_of(format)),
                 "copy or download it again");
}

Error damaged_image(ImageFormat format, std::string_view cause) {
    return Error(fmt::format("this {} cannot be decoded ({})", name_of(format), cause),
                 "save it again from an image editor, or from its source");
}

}  // namespace dusknet
