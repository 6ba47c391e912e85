#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/convolution/convolution.h"
#include "graph/transpose.h"

namespace dusknet::cpu {

/// The kernel for a convolution, or its `transposition`, that is a connected layer with too many weights to fetch for
/// each image and to pack for each step. It takes all images at once and reads the weights where the store has them.
std::optional<Kernel> connected_kernel(const FusedConvolution& op, const Transposition* transposition,
                                       const Operands& operands, const Machine& machine);

/// Ways to run a convolution on a whole mini-batch at once, with its cycles for all `images`. There are none unless
/// the weights far outweigh an image.
std::vector<Candidate> stacked_candidates(const ConvolutionSite& site, int images, const Machine& machine);

/// The vector kernel for a training op on one image, if it is common enough to have one.
std::optional<Kernel> element_step_kernel(const TrainingOp& op, const Operands& operands, const Machine& machine);

}  // namespace dusknet::cpu
