#pragma once

#include <algorithm>

namespace dusknet {

/// A centre and an extent.
template <class Value>
struct BasicBox {
    Value x{};
    Value y{};
    Value width{};
    Value height{};

    Value left() const { return x - width * 0.5F; }
    Value right() const { return x + width * 0.5F; }
    Value top() const { return y - height * 0.5F; }
    Value bottom() const { return y + height * 0.5F; }
    constexpr Value area() const { return width * height; }

    BasicBox scaled(const Value& along_x, const Value& along_y) const {
        return {x * along_x, y * along_y, width * along_x, height * along_y};
    }
};

/// In fractions of the image's width and height, unless stated. It may reach outside the image.
using Box = BasicBox<float>;

/// Intersection over union, or 0 for boxes that do not meet.
template <class Value>
Value iou(const BasicBox<Value>& a, const BasicBox<Value>& b) {
    const Value width = std::min(a.right(), b.right()) - std::max(a.left(), b.left());
    const Value height = std::min(a.bottom(), b.bottom()) - std::max(a.top(), b.top());
    if (width <= 0 || height <= 0) return 0;
    return width * height / (a.area() + b.area() - width * height);
}

}  // namespace dusknet
