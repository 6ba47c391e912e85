#pragma once

#include <string>

#include "image/image.h"

namespace dusknet {

/// The bytes of a JPEG file. A large image is shared among `threads`, which changes no byte.
std::string encode_jpeg(const Image& image, int threads = 1);

}  // namespace dusknet
