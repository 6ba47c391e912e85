#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backends/cpu/convolution/convolution.h"
#include "backends/cpu/training_microkernels.h"
#include "graph/training_ops.h"

namespace dusknet::cpu {

/// A WeightGradient to find a kernel for.
struct GradientSite {
    WeightGradient op;
    Shape delta;
    ConstView input;  // shape and strides only
    int images;

    int group_channels() const { return input.shape.channels / op.groups; }
    int group_filters() const { return delta.channels / op.groups; }
    ptrdiff_t filter_size() const { return ptrdiff_t{group_channels()} * op.window.taps(); }

    /// The columns of the output at which these taps all meet the image.
    Range outputs_inside(int first_tap, int last_tap) const;
};

/// Some of the weights, over some of the images.
struct GradientTask {
    const Call& call;
    int block;
    Range images;
    float* scratch;
    float* gradient;  // to add to: [filter][channel][tap], for all weights

    TensorView operand(size_t index, int image) const { return call.batch->of(image, call.inputs[index]); }
    ConstView delta(int image) const { return operand(0, image).floats(); }
    ConstView input(int image) const { return operand(1, image).floats(); }
};

/// A way to sum the gradient, in blocks of weights that are independent of each other.
struct GradientAlgorithm {
    std::string name;
    int blocks;
    double cycles;         // for all images, on one core
    double ending_cycles;  // for all blocks, once for each run of images
    size_t scratch_size;
    std::function<void(const GradientTask&)> run;
};

/// Adds `sums`, which is [tap][channel] with `tap_stride` between taps, to a filter's gradient of [channel][tap].
void add_by_channel(const float* sums, ptrdiff_t tap_stride, int taps, int channels, float* gradient);

/// Every way that the algorithms offer. There is always one, and all give the same result but for rounding.
std::vector<Candidate> candidates_for(const GradientSite& site, const Machine& machine);

// Each adds its algorithms, if it can sum the gradient at all.
using GradientAlgorithms = std::vector<GradientAlgorithm>;
void propose_direct(const GradientSite& site, const VectorUnit& unit, GradientAlgorithms& algorithms);
void propose_rows(const GradientSite& site, const VectorUnit& unit, GradientAlgorithms& algorithms);
void propose_depthwise(const GradientSite& site, const VectorUnit& unit, GradientAlgorithms& algorithms);
void propose_winograd(const GradientSite& site, const VectorUnit& unit, GradientAlgorithms& algorithms);
void propose_winners(const GradientSite& site, const VectorUnit& unit, GradientAlgorithms& algorithms);

}  // namespace dusknet::cpu
