#include "backends/cpu/convolution/convolution.h"

#include <algorithm>
#include <memory>
#include <numeric>

namespace dusknet::cpu {

FoldedWeights ConvolutionSite::weights(const Parameters& parameters) const {
    FusedConvolution packed = op;
    if (is_integer()) packed.bias = packed.weight_scales = std::nullopt;
    return {packed, input.shape.channels, parameters};
}

const Candidate& cheapest(std::span<const Candidate> candidates) {
    return *std::ranges::min_element(candidates, {}, &Candidate::cycles);
}

std::vector<Candidate> candidates_for(const ConvolutionSite& site, const Machine& machine) {
    std::vector<Candidate> candidates;
    propose_direct(site, machine, candidates);
    if (site.reads_planes()) return candidates;
    propose_depthwise(site, machine, candidates);
    if (site.is_link()) return candidates;
    propose_karatsuba(site, machine, candidates);
    propose_winograd(site, machine, candidates);
    return candidates;
}

template <class Number>
void pack_filters(const FoldedWeights& weights, Range filters, std::span<const ptrdiff_t> positions, Word* target,
                  std::span<float> sums, ptrdiff_t word_numbers) {
    // As many filters at a time as fill a cache line, so that each line is written once.
    constexpr int side = cache_line_floats;
    const size_t size = positions.size();
    const size_t buffer_size = std::min(side, filters.size()) * size;
    const auto buffer = std::make_unique_for_overwrite<float[]>(buffer_size);
    for (int first = 0; first < filters.size(); first += side) {
        const int count = std::min(side, filters.size() - first);
        weights.read({filters.begin + first, filters.begin + first + count}, {buffer.get(), buffer_size});
        for (int filter = 0; filter < count && !sums.empty(); ++filter) {
            sums[filters.begin + first + filter] = std::reduce(&buffer[filter * size], &buffer[filter * size] + size);
        }
        for (size_t e = 0; e < size; ++e) {
            Number* const line = reinterpret_cast<Number*>(target) + positions[e] + first * word_numbers;
            for (int filter = 0; filter < count; ++filter) {
                line[filter * word_numbers] = static_cast<Number>(buffer[filter * size + e]);
            }
        }
    }
}

template void pack_filters<float>(const FoldedWeights&, Range, std::span<const ptrdiff_t>, Word*, std::span<float>,
                                  ptrdiff_t);
template void pack_filters<int16_t>(const FoldedWeights&, Range, std::span<const ptrdiff_t>, Word*, std::span<float>,
                                    ptrdiff_t);
template void pack_filters<int8_t>(const FoldedWeights&, Range, std::span<const ptrdiff_t>, Word*, std::span<float>,
                                   ptrdiff_t);

void pack_bias(const FoldedWeights& weights, Range filters, Word* target) {
    std::copy_n(weights.bias().begin() + filters.begin, filters.size(), reinterpret_cast<float*>(target));
}

}  // namespace dusknet::cpu
