#pragma once

#include "backends/cpu/convolution/convolution.h"
#include "backends/cpu/pixels.h"
#include "backends/cpu/requantizer.h"

namespace dusknet::cpu {

/// All that follows a convolution's sums. A float microkernel does rectifiers, swish and the residual in its
/// registers; any other activation is a second pass over pixels that are still in the cache. An integer one does
/// everything, with a table of scales and biases that follows the weights.
class Epilogue {
public:
    Epilogue(const ConvolutionSite& site, const VectorUnit& unit, size_t weights_size);

    size_t size_with_table() const { return table_offset_ + (requantizer_ ? requantizer_->table_size() : 0); }

    /// A microkernel that sees a zero in the input as `zero_input` adds that many times each filter's sum of weights.
    /// The biases take it off again.
    void pack_table(const Parameters& parameters, Word* weights, int zero_input = 0,
                    std::span<const float> weight_sums = {}) const;

    /// For a microkernel that writes `channels` of the output from `pixel` on.
    Destination destination(const Call& call, ptrdiff_t pixel, Range channels) const;

    /// Does what the microkernel left undone.
    void complete(const Call& call, Range pixels, Range channels) const {
        if (!last_activation_ && !requantizer_) second_pass(call, pixels, channels);
    }

private:
    void second_pass(const Call& call, Range pixels, Range channels) const;

    FusedConvolution op_;
    int input_channels_;
    size_t table_offset_;
    const FloatMicrokernels* kernels_;
    std::optional<FusedActivation> activation_;
    std::optional<FusedActivation> last_activation_;  // set if the microkernel does everything
    std::optional<Requantizer> requantizer_;
};

}  // namespace dusknet::cpu
