#pragma once

#include <optional>
#include <span>
#include <variant>

#include "graph/activation.h"
#include "graph/attention.h"
#include "graph/batch_norm.h"
#include "graph/resize.h"
#include "graph/window.h"

// The ops that only differentiation emits. Each comment starts with the op's inputs; a delta is the loss's gradient at
// the output of the op in question. Every image of a mini-batch has its own copy of each value, and an op works on one
// image at a time unless it says otherwise.

namespace dusknet {

/// (). An image from the trainer.
struct Load {
    Shape shape;
};

/// (the network's output number `output`). Its delta, from the trainer.
struct LossGradient {
    int output = 0;
};

/// (x). Zeroes a share of the values and scales up the rest. In one pass, ops with the same `mask` zero the same ones.
struct Dropout {
    float share = 0;
    int mask = 0;
};

// Batch norm takes three steps in each direction: sums over an image, a small table from the sums of all images, and
// a pass that applies the table. Tables are tensors with one pixel for each of their rows.

/// (x). The table of an image's statistics.
struct Moments {
    enum Row { mean, variance, rows };
};

/// (moments), of all images. Also moves the rolling statistics.
struct BatchStatistics {
    enum Row { factor, offset, mean, inverse_deviation, rows };

    BatchNorm norm;
    int64_t pixels = 0;  // of an image
};

/// (x, statistics). activation(factor * x + offset)
struct Normalise {
    BatchNorm norm;
    Activation activation = Activation::linear;
};

/// (delta, x, statistics). With d the delta before the activation, the sums of d and of d * (x - mean).
struct NormSums {
    enum Row { plain, weighted, rows };

    Activation activation = Activation::linear;
};

/// (sums, statistics), of all images. Also adds to the gradients of the scale and the bias.
struct NormTerms {
    enum Row { factor, offset, per_input, constant, rows };

    BatchNorm norm;
    int64_t pixels = 0;
};

/// (delta, x, terms). factor * d + per_input * x + constant
struct NormGradient {
    Activation activation = Activation::linear;
};

/// (delta, x). For a rectifier, its output serves as well as x.
struct ActivationGradient {
    Activation activation = Activation::linear;
};

/// (delta, x, output) of a NormalizeChannels.
struct ChannelNormGradient {
    bool of_relu = false;
};

/// (delta, x). Of equal maxima, the first gets the delta.
struct PoolGradient {
    bool of_max = false;
    Window window;
};

/// (delta, x) of a LayerNorm without a scale.
struct LayerNormGradient {
    float epsilon = 0;
};

/// (delta, x). The weights of the keys are worked out again, since to keep them would take memory for each pair.
struct AttentionGradient {
    Attention attention;
};

/// (delta). Gives each output's delta back to the pixels that it read, in an input of `shape`.
struct ResizeGradient {
    Resize resize;
    Shape shape;
};

/// (a) or (a, b). Sums a, or a * b, along each axis where the extent of `shape` is 1.
struct Reduce {
    Shape shape;
};

/// (one pixel). Repeats it.
struct Broadcast {
    Shape shape;
};

/// (x). Makes each pixel of [row][column][channel] a block of `rows` x `columns` pixels, and crops that to `shape`.
struct DepthToSpace {
    Shape shape;
    int rows = 1;
    int columns = 1;
};

/// (delta, x), of all images. Adds to the gradient of a convolution's weights.
struct WeightGradient {
    Window window;
    int groups = 1;
    ParameterId weights = 0;
    /// If set, the delta is that after this max pool, and a third input has the pool's marked winners.
    std::optional<Window> max_pool;
};

/// (delta, x), of all images. Adds to the gradient of a LocalConvolution's weights, and gives that at x.
struct LocalGradient {
    Window window;
    ParameterId weights = 0;
};

/// (delta), of all images. Adds it to the gradient of a planar array of its size.
struct ArrayGradient {
    ParameterId array = 0;
};

using TrainingOp =
    std::variant<Load, LossGradient, Dropout, Moments, BatchStatistics, Normalise, NormSums, NormTerms, NormGradient,
                 ActivationGradient, ChannelNormGradient, PoolGradient, LayerNormGradient, AttentionGradient,
                 ResizeGradient, Reduce, Broadcast, DepthToSpace, WeightGradient, LocalGradient, ArrayGradient>;

Shape training_output_shape(const TrainingOp& op, std::span<const Shape> inputs);

}  // namespace dusknet
