#pragma once

#include "backends/cpu/pixels.h"
#include "backends/kernel.h"
#include "graph/ops.h"

namespace dusknet::cpu {

/// The activations and residual that follow a convolution. The microkernel does rectifiers and the residual in its
/// registers; any other activation is a second pass over pixels that are still in the nearest cache.
class Epilogue {
public:
    Epilogue(const Fused& fused, const Microkernels& kernels);

    /// For a microkernel that writes `channels` of the output from `pixel` on.
    Destination destination(const Call& call, ptrdiff_t pixel, Range channels) const;

    /// Does what the microkernel left undone.
    void complete(const Call& call, Range pixels, Range channels) const {
        if (!last_rectifier_) second_pass(call, pixels, channels);
    }

private:
    void second_pass(const Call& call, Range pixels, Range channels) const;

    Fused fused_;
    const Microkernels* kernels_;
    std::optional<Rectifier> rectifier_;
    std::optional<Rectifier> last_rectifier_;  // set if the microkernel does everything
};

}  // namespace dusknet::cpu
