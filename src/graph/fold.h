#pragma once

#include <span>
#include <vector>

#include "core/arithmetic.h"
#include "graph/ops.h"
#include "graph/parameters.h"

namespace dusknet {

/// factors[c] * x + offsets[c], for each channel c.
struct ChannelAffine {
    std::vector<float> factors;
    std::vector<float> offsets;
};

/// What a batch norm comes to at inference.
ChannelAffine fold(const BatchNorm& norm, int channels, const Parameters& parameters);

/// What a layer norm applies once it has normalised a pixel.
ChannelAffine fold(const LayerNorm& norm, int channels, const Parameters& parameters);

/// The factors are the slopes.
ChannelAffine fold(const Prelu& op, int channels, const Parameters& parameters);

/// Reads a convolution's weights and bias with its batch norm and its scales, if any, folded in.
class FoldedWeights {
public:
    FoldedWeights(const Convolution& op, int input_channels, const Parameters& parameters);

    int64_t filter_size() const { return filter_size_; }
    const std::vector<float>& bias() const { return affine_.offsets; }
    /// What each filter's stored weights are multiplied by.
    const std::vector<float>& factors() const { return affine_.factors; }

    /// Fills `values` with a run of whole filters.
    void read(Range filters, std::span<float> values) const;
    void read_unscaled(Range filters, std::span<float> values) const;
    std::vector<float> read_all() const;

private:
    const Parameters& parameters_;
    ParameterId weights_;
    int64_t filter_size_;
    ChannelAffine affine_;
};

}  // namespace dusknet
