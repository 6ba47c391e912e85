#pragma once

#include <span>
#include <string>

#include "image/image.h"
#include "runtime/objects.h"

namespace dusknet {

/// `image` with each object's shapes and caption, or a classifier's best class, drawn on it. A class gets its number if
/// it has no name, or if no font can show it, which `note_on_fonts` tells beforehand.
Image draw_objects(Image image, std::span<const Object> objects, std::span<const std::string> names);

}  // namespace dusknet
