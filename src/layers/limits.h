#pragma once

#include "formats/cfg/keys.h"

/// What a network may ask for. Each is far above real use, and together they keep all sizes clear of overflow.
namespace dusknet::limits {

constexpr int layers = 4096;
constexpr size_t scales = 8;  // of one head
constexpr Bounds input_side{1, 8192};
constexpr Bounds tile_side{32, 1 << 16};
constexpr Bounds channels{1, 1 << 24};  // also filters, outputs, groups and classes
constexpr Bounds extent{1, 4096};       // of a window, a stride or a dilation
constexpr Bounds padding{0, 4096};
constexpr Bounds repeats{1, 256};
constexpr Bounds reference{-layers, layers};

constexpr int ops = 8 * layers;  // which a long list of sources could otherwise pass
constexpr int layer_side = 1 << 20;
constexpr double tensor_elements = 0x1p31 - 1;
constexpr double parameters = 0x1p30;
constexpr double live_elements = 0x1p32;  // in all the tensors that are needed at one time
constexpr double flops = 1e14;

}  // namespace dusknet::limits
