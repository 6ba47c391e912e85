#include "backends/cpu/packing.h"

#include <algorithm>
#include <memory>

#include "backends/cpu/microkernels.h"

namespace dusknet::cpu {

void pack_filters(const FoldedWeights& weights, Range filters, std::span<const ptrdiff_t> positions, float* target) {
    // Square blocks of one cache line a side, so that each line is read once and written once.
    constexpr int side = cache_line_floats;
    const size_t size = positions.size();
    const size_t buffer_size = std::min(side, filters.size()) * size;
    const auto buffer = std::make_unique_for_overwrite<float[]>(buffer_size);
    for (int first = 0; first < filters.size(); first += side) {
        const int count = std::min(side, filters.size() - first);
        weights.read({filters.begin + first, filters.begin + first + count}, {buffer.get(), buffer_size});
        for (size_t begin = 0; begin < size; begin += side) {
            const size_t end = std::min(begin + side, size);
            for (int filter = 0; filter < count; ++filter) {
                const float* source = buffer.get() + filter * size;
                for (size_t e = begin; e < end; ++e) target[positions[e] + first + filter] = source[e];
            }
        }
    }
}

void pack_bias(const FoldedWeights& weights, Range filters, float* target) {
    std::copy_n(weights.bias().begin() + filters.begin, filters.size(), target);
}

}  // namespace dusknet::cpu
