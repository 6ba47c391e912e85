#pragma once

#include "backends/cpu/simd/by_lane.h"
#include "backends/cpu/simd/floats/exponential.h"

namespace dusknet::cpu::DUSKNET_ISA {

constexpr bool integers = false;

/// The size of a tensor's element, and the words that hold a pixel's `channels`.
constexpr int element_bytes = sizeof(float);
constexpr int words_for(int channels) { return channels; }

/// Of Winograd's inputs and weights at a point.
constexpr int point_channels_per_word = 1;

using PointNumber = float;
using PointVector = Vector;
constexpr int most_points = max_winograd_points;
constexpr int fewest_taps = 2;
constexpr int most_taps = most_points - 1;
/// The longest product at a point that cannot overflow.
constexpr int longest_point_product = 1 << 30;

DUSKNET_INLINE Vector load_as_floats(const void* from) { return load(from); }

/// Reads tensors.
struct Reader {
    alignas(Vector) static constexpr std::byte outside[sizeof(Vector)] = {};  // what a padded pixel holds

    explicit Reader(int /*zero_point*/) {}

    DUSKNET_INLINE static Vector floats(const std::byte* from) { return load(from); }
    DUSKNET_INLINE static PointVector for_points(const std::byte* from) { return load(from); }
};

DUSKNET_INLINE PointVector load_raw_weights(const Word* weights, ptrdiff_t index) { return load(weights + index); }

DUSKNET_INLINE Vector larger_sums(Vector a, Vector b) { return max(a, b); }

DUSKNET_INLINE Vector lowest_elements() { return broadcast(-__builtin_inff()); }
DUSKNET_INLINE Vector larger_elements(Vector a, Vector b) { return max(a, b); }

template <int Rows, int Vectors>
DUSKNET_INLINE void rectify(Block<Rows, Vectors>& block, const Rectifier& rectifier) {
    const float slope = rectifier.slope;
    if (slope == 1) return;
    block.update([slope](Vector sum, int, int) { return max(sum * slope, sum); });
    if (const float cap = rectifier.cap; cap != Rectifier::no_cap) {
        block.update([cap](Vector sum, int, int) { return min(broadcast(cap), sum); });
    }
}

/// Activates, adds the residual, and stores the rows as the pixels from `pixel` on.
template <int Rows, int Vectors>
DUSKNET_INLINE void finish(Block<Rows, Vectors>& block, const Destination& to, ptrdiff_t pixel, int channel) {
    // A loop, so that there is one copy of the activations' code.
    for (const FusedActivation* activation = &to.activation;; activation = &to.last_activation) {
        if (activation->is_swish) [[unlikely]] {  // so that the short way has no jump
            block.update([](Vector sum, int, int) { return sum * logistic(sum); });
        } else {
            rectify(block, *activation);
        }
        if (to.residual.data == nullptr || activation == &to.last_activation) [[likely]]
            break;
        block.combine(to.residual.data + pixel * to.residual.stride + channel * element_bytes, to.residual.stride,
                      [](Vector sum, Vector residual) { return sum + residual; });
    }
    block.store_rows(to.output.data + pixel * to.output.stride + channel * element_bytes, to.output.stride,
                     to.channels - channel);
}

}  // namespace dusknet::cpu::DUSKNET_ISA
