#include "core/shape.h"

namespace dusknet {

std::string to_string(Size size) { return std::to_string(size.width) + "x" + std::to_string(size.height); }

std::string to_string(Shape shape) { return to_string(shape.size()) + "x" + std::to_string(shape.channels); }

}  // namespace dusknet
