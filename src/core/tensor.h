#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/arithmetic.h"
#include "core/quant_params.h"
#include "core/shape.h"

namespace dusknet {

enum class Element { float32, uint8 };

constexpr int size_of(Element element) { return element == Element::float32 ? 4 : 1; }

/// A pixel's channels are padded to whole words of this size, which is that of a vector's lane.
constexpr int word_bytes = 4;

enum class Layout {
    nchw,  // planar: Darknet's order, and that of every file
    nhwc   // channels last
};

struct TensorType {
    Shape shape;
    Element element = Element::float32;
    Layout layout = Layout::nchw;        // only floats may be NCHW
    std::optional<QuantParams> qparams;  // that its values are known to lie on; bytes always have one

    /// The grid if the elements are bytes.
    std::optional<QuantParams> byte_qparams() const { return element == Element::uint8 ? qparams : std::nullopt; }

    ptrdiff_t pixel_bytes() const {
        return round_up<ptrdiff_t>(ptrdiff_t{shape.channels} * size_of(element), word_bytes);
    }
    size_t bytes() const { return pixel_bytes() * shape.pixels(); }
};

/// Floats in someone else's memory, in either layout. Strides count floats.
template <class Float>
struct BasicView {
    Float* data = nullptr;
    Shape shape;
    ptrdiff_t channel_stride = 0;
    ptrdiff_t pixel_stride = 0;

    static BasicView nchw(Float* data, Shape shape) { return {data, shape, shape.pixels(), 1}; }
    static BasicView nhwc(Float* data, Shape shape) { return {data, shape, 1, shape.channels}; }

    Float* pixel(int y, int x) const { return data + (ptrdiff_t{y} * shape.width + x) * pixel_stride; }
    Float& at(int channel, int y, int x) const { return pixel(y, x)[channel * channel_stride]; }

    BasicView channels(int first, int count) const {
        return {data + first * channel_stride, {count, shape.height, shape.width}, channel_stride, pixel_stride};
    }

    /// The element at `index` in planar order, whatever the layout.
    Float& flat(int64_t index) const {
        return data[index / shape.pixels() * channel_stride + index % shape.pixels() * pixel_stride];
    }

    // NOLINTNEXTLINE(google-explicit-constructor): as implicit as float* to const float*
    operator BasicView<const Float>() const { return {data, shape, channel_stride, pixel_stride}; }
};

using View = BasicView<float>;
using ConstView = BasicView<const float>;

/// A tensor of any type in someone else's memory. Strides count bytes.
struct TensorView : TensorType {
    std::byte* data = nullptr;
    ptrdiff_t channel_stride = 0;
    ptrdiff_t pixel_stride = 0;

    /// With no gaps between the pixels.
    static TensorView nhwc(void* data, TensorType type) {
        type.layout = Layout::nhwc;
        return {type, static_cast<std::byte*>(data), size_of(type.element), type.pixel_bytes()};
    }

    std::byte* pixel(int y, int x) const { return data + (ptrdiff_t{y} * shape.width + x) * pixel_stride; }

    /// Only for a tensor of floats.
    View floats() const {
        constexpr int size = size_of(Element::float32);
        return {reinterpret_cast<float*>(data), shape, channel_stride / size, pixel_stride / size};
    }
};

/// Copies between views of one shape.
void copy(ConstView from, View to);

/// A planar tensor that owns its values.
struct Tensor {
    Shape shape;
    std::vector<float> values;

    Tensor() = default;
    explicit Tensor(Shape extent) : shape(extent), values(extent.count()) {}
    explicit Tensor(ConstView from) : Tensor(from.shape) { copy(from, view()); }

    View view() { return View::nchw(values.data(), shape); }
    ConstView view() const { return ConstView::nchw(values.data(), shape); }
};

}  // namespace dusknet
