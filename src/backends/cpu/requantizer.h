#pragma once

#include "backends/cpu/machine.h"
#include "backends/kernel.h"
#include "graph/ops.h"

namespace dusknet::cpu {

/// Tells an integer microkernel how to turn its sums into the output: scale * sum + bias, and then all that is fused.
class Requantizer {
public:
    Requantizer(const PostOps& post_ops, const OpQuantParams& all_qparams, int channels, const VectorUnit& unit);

    /// The floats of a table of scales and biases.
    size_t table_size() const { return 2 * biases_offset_; }

    /// Enters a channel's scale and bias, which are in the units of the network.
    void set(float* table, int channel, double scale, double bias) const {
        table[channel] = static_cast<float>(scale * factor_);
        table[biases_offset_ + channel] = static_cast<float>(bias * factor_ + offset_);
    }

    /// For `channels` of the output from `pixel` on. The first must start a word.
    Destination destination(const Call& call, const float* table, ptrdiff_t pixel, Range channels) const;

private:
    Requantization how_;
    bool adds_residual_;
    size_t biases_offset_;
    FusedActivation activation_;
    double factor_ = 1;
    double offset_ = 0;
};

/// The kernel of an element-wise op, one of whose tensors is stored as bytes. `store_as_bytes` says which ops may.
Kernel converting_kernel(const Op& op, const Operands& operands, const Machine& machine);

}  // namespace dusknet::cpu
