#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/machine.h"
#include "graph/ops.h"

namespace dusknet::cpu {

/// A Permute of floats as nested loops, of which a microkernel runs the two innermost.
class Permutation {
public:
    /// Nothing if one of the op's axes spans both channels and pixels, so that no stride describes it.
    static std::optional<Permutation> of(const Permute& op, ConstView input, ConstView output, const Machine& machine);

    const char* name() const { return interleaves_ ? "shuffle" : "copy"; }

    /// The turns of all the outer loops together.
    int rows() const;

    void move_row(int row, const float* input, float* output) const;

private:
    struct Loop {
        int length = 1;
        ptrdiff_t input_stride = 1;
        ptrdiff_t output_stride = 1;
    };

    Permutation(std::vector<Loop> loops, const Machine& machine);

    std::vector<Loop> outer_;  // the innermost first
    Loop pixels_;
    Loop channels_;
    std::optional<Loop> interleaves_;  // the pair that the microkernel takes turns on
    VectorUnit unit_{};
};

}  // namespace dusknet::cpu
