#pragma once

#include "backends/cpu/simd/floats/exponential.h"
#include "backends/cpu/simd/int8/numbers.h"

// From a block of sums to the output.

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

/// Stores the first `channels` of a row, whose values are at most 255, as bytes in whole words.
template <int Vectors>
DUSKNET_INLINE void store_bytes(std::byte* to, const Vector (&row)[Vectors], int channels) {
    const Vector bytes = narrow(row[0], row[1 % Vectors], row[2 % Vectors], row[3 % Vectors]);
    store_first<words_for(Vectors * lanes)>(to, bytes, words_for(channels));
}

inline void activate_in_place(const Requantization& how, Activation activation, Vector* values, int count) {
    if (activation == Activation::linear) return;
    auto* const floats = reinterpret_cast<float*>(values);
    how.activate({{floats, lanes}, {floats, lanes}, count, lanes}, activation);
}

template <int Vectors>
void add_residual(const Destination& to, Vector* values, int rows, ptrdiff_t pixel, int channel) {
    const Requantization& how = *to.requantization;
    const ptrdiff_t stride = to.residual.stride;
    const std::byte* residual = to.residual.data + pixel * stride;
    const auto add = [&](const auto& value_at) {
        for (int row = 0; row < rows; ++row, residual += stride) {
            DUSKNET_UNROLL
            for (int vector = 0; vector < Vectors; ++vector) *values++ += value_at(channel + vector * lanes);
        }
    };
    if (!how.reads_residual_bytes) return add([&](int first) { return load(words_at(residual) + first); });
    const Reader reader(how.residual_zero_point);
    const float scale = how.residual_scale;
    add([&](int first) { return reader.floats(residual + first) * scale; });
}

template <int Vectors>
void store_pixels(const Destination& to, const Vector* values, int rows, ptrdiff_t pixel, int channel) {
    const Requantization how = *to.requantization;
    const ptrdiff_t stride = to.output.stride;
    const int channels = min(to.channels - channel, Vectors * lanes);
    std::byte* target = to.output.data + pixel * stride + (how.writes_bytes ? channel : channel * sizeof(float));
    Vector highest = broadcast(QuantParams::highest_byte);
    keep_in_register(highest);
    for (; rows > 0; --rows, values += Vectors, target += stride) {
        Block<1, Vectors> row{};
        row.update([&](Vector, int, int lane) { return values[lane / lanes]; });
        if (how.writes_bytes) {
            row.update([&](Vector x, int, int) { return min(x * how.inverse_scale + how.zero_point, highest); });
            store_bytes(target, row.sums[0], channels);
        } else {
            row.store_rows(target, 0, channels);
        }
    }
}

}  // namespace

/// `finish` from the scaled sums on, for any destination. `values` is [rows][vectors], and is overwritten.
[[gnu::noinline]] inline void finish_generally(const Destination& to, Vector* values, int rows, int vectors,
                                               ptrdiff_t pixel, int channel) {
    const Requantization& how = *to.requantization;
    activate_in_place(how, how.activation, values, rows * vectors);
    with_constant<1, widest_panel(registers)>(vectors, [&]<int Vectors>() {
        if (to.residual.data != nullptr) add_residual<Vectors>(to, values, rows, pixel, channel);
        activate_in_place(how, how.residual_activation, values, rows * Vectors);
        store_pixels<Vectors>(to, values, rows, pixel, channel);
    });
}

/// Scales sums that are floats by now, does all that is fused, and stores the rows as the pixels from `pixel` on.
template <int Rows, int Vectors>
DUSKNET_INLINE void finish(Block<Rows, Vectors>& block, const Destination& to, ptrdiff_t pixel, int channel) {
    const Requantization& how = *to.requantization;
    const float* const scales = to.scales + channel;
    const float* const biases = to.biases + channel;
    block.update([&](Vector sum, int, int lane) { return sum * load(scales + lane) + load(biases + lane); });
    if (!how.scales_to_bytes) {
        Vector values[Rows * Vectors];
        block.store_rows(reinterpret_cast<float*>(values), Vectors * lanes, Vectors * lanes);
        return finish_generally(to, values, Rows, Vectors, pixel, channel);
    }
    const float slope = to.activation.slope;
    const float knee = how.zero_point * (1 - slope);
    Vector cap = broadcast(to.activation.cap);
    keep_in_register(cap);
    if (to.activation.is_swish) {
        block.update([&](Vector sum, int, int) { return sum * how.inverse_scale * logistic(sum) + how.zero_point; });
    }
    if (slope != 1) block.update([&](Vector sum, int, int) { return max(sum * slope + knee, sum); });
    block.update([&](Vector sum, int, int) { return min(sum, cap); });

    const ptrdiff_t stride = to.output.stride;
    std::byte* target = to.output.data + pixel * stride + channel;
    const auto store_all = [&](int channels) __attribute__((always_inline)) {
        DUSKNET_UNROLL
        for (int row = 0; row < Rows; ++row, advance(target, stride)) store_bytes(target, block.sums[row], channels);
    };
    if (const int channels = to.channels - channel; channels >= Vectors * lanes) [[likely]] {
        store_all(Vectors * lanes);
    } else {
        store_all(channels);
    }
}

}  // namespace dusknet::cpu::DUSKNET_ISA
