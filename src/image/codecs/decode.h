#pragma once

#include <cstdint>
#include <filesystem>

#include "image/image.h"

namespace dusknet {

/// An image whose header claims more is refused before any memory is set aside for it.
constexpr int64_t max_image_pixels = 250'000'000;

/// Throws if an image of this size would be empty or too large.
void require_image_size(Size size);

/// Throws unless images can be read for a network that takes this many channels.
void require_image_channels(int channels);

/// Reads a JPEG, PNG, WebP, TIFF, BMP, GIF, PPM or PGM file, whatever its name, and turns it upright as its EXIF data
/// says. `channels` is 1 or 3; alpha is dropped. Throws an Error that names the file and the cause. A large JPEG
/// is shared among `threads`, which changes no pixel.
Image load_image(const std::filesystem::path& file, int channels = 3, int threads = 1);

struct ReducedImage {
    Image image;
    Size full_size;       // upright
    int orientation = 1;  // as its EXIF data says
};

/// Like `load_image`, but scales a large image down, to a shorter side of between one and two times `least_side`. It
/// reads a large JPEG sooner.
ReducedImage load_reduced_image(const std::filesystem::path& file, int channels, int least_side);

/// Whether a file in a folder is meant to be an image, going by its extension in any case. Formats that `load_image`
/// refuses count too, so that they are reported rather than passed over.
bool has_image_extension(const std::filesystem::path& file);

}  // namespace dusknet
