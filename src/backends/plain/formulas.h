#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "core/host_device.h"
#include "graph/ops.h"

// The ops that look at many elements, for the plain kernels and for a GPU.

namespace dusknet {

/// Output (y, x) of a pool over one channel, whose values are `read(row, column)`.
template <class Read>
HOST_DEVICE float pooled(const Pool& op, Size input, int y, int x, const Read& read) {
    const Range rows = op.window.y.reach({y, y + 1}, input.height);
    const Range columns = op.window.x.reach({x, x + 1}, input.width);
    float largest = -std::numeric_limits<float>::infinity();
    double sum = 0;
    for (int row = rows.begin; row < rows.end; ++row) {
        for (int column = columns.begin; column < columns.end; ++column) {
            const float value = read(row, column);
            largest = std::max(largest, value);
            if (op.kind == Pool::Kind::mean) sum += value;
        }
    }
    return op.kind == Pool::Kind::max ? largest : static_cast<float>(sum / rows.size() / columns.size());
}

/// The same for a resize.
template <class Read>
HOST_DEVICE float resampled(const Resize& op, Size input, int y, int x, const Read& read) {
    const ResizeTaps rows = op.row(y, input);
    const ResizeTaps columns = op.column(x, input);
    if (op.mode == Resize::Mode::nearest) return read(rows.first, columns.first);
    const auto along = [&](int row) {
        return read(row, columns.first) * (1 - columns.fraction) + read(row, columns.second) * columns.fraction;
    };
    return along(rows.first) * (1 - rows.fraction) + along(rows.second) * rows.fraction;
}

/// What a layer norm takes from one pixel.
struct PixelMoments {
    float mean;
    float inverse_deviation;

    constexpr float normalised(float value) const { return (value - mean) * inverse_deviation; }
};

template <class Read>
HOST_DEVICE PixelMoments moments_of(int channels, float epsilon, const Read& read) {
    double sum = 0;
    for (int channel = 0; channel < channels; ++channel) sum += read(channel);
    const double mean = sum / channels;
    double squares = 0;
    for (int channel = 0; channel < channels; ++channel) squares += (read(channel) - mean) * (read(channel) - mean);
    return {static_cast<float>(mean), static_cast<float>(1 / std::sqrt(squares / channels + epsilon))};
}

/// The logit of how much one pixel attends to another, in an input of `read(channel, pixel)`.
template <class Read>
HOST_DEVICE float attention_logit(const Attention& op, int head, int query, int key, const Read& read) {
    float sum = 0;
    for (int i = 0; i < op.key_size; ++i) sum += read(op.queries(head) + i, query) * read(op.keys(head) + i, key);
    return sum * op.scale;
}

HOST_DEVICE inline float numerator_of(const Softmax& op, float x, float largest) {
    return std::exp((x - largest) / op.temperature);
}

HOST_DEVICE inline float numerator_of(const NormalizeChannels& op, float x, float largest) {
    if (op.numerator == NormalizeChannels::Numerator::relu) return std::max(x, 0.0F);
    return std::exp(op.numerator == NormalizeChannels::Numerator::exp ? x : x - largest);
}

/// The elements, in planar order, that share one denominator.
struct NormalisedRun {
    int64_t first;
    int64_t count;
    int64_t step;
    float epsilon;
};

constexpr int count_runs(const Softmax& op, Shape /*shape*/) { return op.groups; }
constexpr int count_runs(const NormalizeChannels& /*op*/, Shape shape) { return static_cast<int>(shape.pixels()); }

constexpr NormalisedRun run_of(const Softmax& op, Shape shape, int group) {
    const int64_t length = shape.count() / op.groups;
    return {group * length, length, 1, 0};
}

constexpr NormalisedRun run_of(const NormalizeChannels& /*op*/, Shape shape, int pixel) {
    return {pixel, shape.channels, shape.pixels(), NormalizeChannels::epsilon};
}

/// Does one run of a Softmax or a NormalizeChannels, through `read(index)` and `write(index, value)`.
template <class Normaliser, class Read, class Write>
HOST_DEVICE void normalise(const Normaliser& op, Shape shape, int run, const Read& read, const Write& write) {
    const auto [first, count, step, epsilon] = run_of(op, shape, run);
    const int64_t end = first + count * step;
    float largest = -std::numeric_limits<float>::infinity();
    for (int64_t i = first; i < end; i += step) largest = std::max(largest, read(i));
    double sum = epsilon;
    for (int64_t i = first; i < end; i += step) sum += numerator_of(op, read(i), largest);
    for (int64_t i = first; i < end; i += step) write(i, numerator_of(op, read(i), largest) / static_cast<float>(sum));
}

}  // namespace dusknet
