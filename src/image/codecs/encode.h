#pragma once

#include <string>

#include "image/image.h"

namespace dusknet {

/// The bytes of a JPEG file.
std::string encode_jpeg(const Image& image);

}  // namespace dusknet
