#pragma once

#include <string>

#include "image/image.h"

namespace dusknet {

/// The bytes of a JPEG file.
std::string encode_jpeg(const Image& image);

/// A JPEG stream with no image, only the tables that the standard suggests.
std::string standard_jpeg_tables();

}  // namespace dusknet
