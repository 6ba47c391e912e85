#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/error.h"
#include "core/shape.h"

namespace dusknet {

enum class ImageFormat { jpeg, png, bmp, gif, pgm, ppm, webp, tiff };

/// What the structure of an image file tells before a pixel is decoded.
struct Survey {
    ImageFormat format = ImageFormat::jpeg;
    int64_t width = 0;
    int64_t height = 0;
    int orientation = 1;        // as in EXIF
    std::string_view data;      // what the decoder reads: in a PGM or PPM the samples, else from the file's start
    int channels = 3;           // PNG, PGM, PPM: without alpha
    int white = UINT8_MAX;      // PNG, PGM, PPM: the largest value that a sample may have
    int significant_bits = 0;   // PNG: from its sBIT chunk, if it has one
    int plain_pixel_bytes = 0;  // PNG: with alpha; 0 unless `decode_plain_png` can read it
    bool has_runs = false;      // BMP: is run-length encoded

    /// Called as soon as the size is known, so that a wild claim is refused as such even if the file ends there.
    void check_size() const;

    /// Once it has been checked.
    Size size() const { return {static_cast<int>(width), static_cast<int>(height)}; }
};

/// Goes by a file's first bytes. Throws an Error with no location that says what the file is, if it is none of ours.
ImageFormat identify_image(std::string_view start);

/// Throws if a file that starts with these bytes claims too many pixels, so that the rest need not be read.
void check_claimed_size(std::string_view start);

/// Throws an Error with no location if the file is cut short, too large, or of a variant that cannot be decoded.
Survey survey_image(std::string_view bytes);

/// From 1 (as stored) to 8. The block may start with "Exif", as in a JPEG.
int orientation_in(std::string_view exif);

Error truncated_image(ImageFormat format);
Error damaged_image(ImageFormat format, std::string_view cause);

}  // namespace dusknet
