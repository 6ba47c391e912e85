#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/error.h"

namespace dusknet {

enum class ImageFormat { jpeg, png, bmp, gif, pgm, ppm };

/// What the structure of an image file tells before a pixel is decoded.
struct Survey {
    ImageFormat format = ImageFormat::jpeg;
    int64_t width = 0;
    int64_t height = 0;
    std::string_view exif;           // from its TIFF header on
    std::optional<size_t> scan_end;  // JPEG: where the coded pixels stop, if the end marker follows them directly
    std::string_view samples;        // PGM, PPM: all that follows the header
    int64_t white = 0;               // PGM, PPM: the largest sample
};

/// Goes by a file's first bytes. Throws an Error with no location that says what the file is, if it is none of ours.
ImageFormat identify_image(std::string_view start);

/// Throws an Error with no location if the file is cut short, too large, or of a variant that cannot be decoded.
Survey survey_image(std::string_view bytes);

Error truncated_image(ImageFormat format);
Error damaged_image(ImageFormat format, std::string_view cause);

}  // namespace dusknet
