#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "core/quant_params.h"
#include "core/shape.h"
#include "graph/activation.h"
#include "graph/attention.h"
#include "graph/batch_norm.h"
#include "graph/parameters.h"
#include "graph/resize.h"
#include "graph/training_ops.h"
#include "graph/window.h"

namespace dusknet {

// The ops that layers emit.

/// Cross-correlation with zeros outside the image. Weights are [filters][channels / groups][taps y][taps x].
struct Convolution {
    int filters = 1;
    Window window;
    int groups = 1;
    ParameterId weights = 0;
    std::optional<ParameterId> bias;
    std::optional<BatchNorm> folded_norm;  // goes into the weights and the bias as they are read
    /// If set, the weights are whole numbers from -127 to 127, and each filter's are multiplied by its scale, which is
    /// positive. With an input that lies on a grid, the sums are then integers.
    std::optional<ParameterId> weight_scales;
};

/// A convolution with its own weights at each output pixel: [pixel][filters][channels][taps y][taps x], and a bias
/// of [filters][pixel].
struct LocalConvolution {
    int filters = 1;
    Window window;
    ParameterId weights = 0;
    ParameterId bias = 0;
};

struct Activate {
    Activation activation = Activation::linear;
};

/// x, or where that is negative, x times a slope.
struct Prelu {
    float slope = 0;
    std::optional<ParameterId> slopes;  // one for each channel, in place of `slope`
};

/// scale * (x - mean) / sqrt(variance + epsilon) + bias, with the mean and variance of each pixel's channels.
struct LayerNorm {
    float epsilon = 1e-5F;
    std::optional<ParameterId> bias;
    std::optional<ParameterId> scale;
};

/// factor * x + offset
struct Affine {
    float factor = 1;
    float offset = 0;
};

/// Rounds each value to the nearest one of a grid, so that a backend may store it as a byte.
struct Quantize {
    QuantParams qparams;
};

/// Divides each pixel's channels by `epsilon` plus their sum, after `numerator` has made them positive.
struct NormalizeChannels {
    enum class Numerator { relu, exp, exp_below_max };
    static constexpr float epsilon = 1e-4F;

    Numerator numerator = Numerator::relu;
};

/// Positions outside the image are skipped: they neither win a maximum nor count in a mean.
struct Pool {
    enum class Kind { max, mean };

    Kind kind = Kind::max;
    Window window;
};

/// The sum of two inputs of one shape.
struct Add {};

/// The first input times the second, which is repeated along each axis where its extent is 1.
struct Multiply {};

/// Joins inputs of one size along their channels.
struct Concat {};

/// The positions `first + i * step` along one axis.
struct Lattice {
    int first = 0;
    int step = 1;

    bool operator==(const Lattice&) const = default;
};

/// Picks the elements on a lattice of the input.
struct Slice {
    Shape shape;
    Lattice channel;
    Lattice y;
    Lattice x;
};

/// The reverse of a slice: puts the input on a lattice of the output, with zeros elsewhere.
struct Pad {
    Shape shape;
    Lattice channel;
    Lattice y;
    Lattice x;
};

/// Repeats each pixel `factor` times in both directions.
struct Upsample {
    int factor = 2;
};

/// Views the planar input as an array of `dimensions`, transposes it so that axis i of the result is axis `order[i]`
/// of that array, and views the result as `shape`. With no dimensions it is a plain reshape.
struct Permute {
    Shape shape;
    std::vector<int> dimensions;
    std::vector<int> order;
};

/// Cuts the planar input into `groups` equal runs and takes softmax(x / temperature) of each.
struct Softmax {
    int groups = 1;
    float temperature = 1;
};

/// A parameter array as a planar tensor. It has no input.
struct Constant {
    Shape shape;
    ParameterId values = 0;
};

// The lowered ops, which only a backend's passes make.

/// What follows a convolution's sums, in the order in which it applies.
struct PostOps {
    static constexpr int largest_pool = 4;  // along either axis

    Activation activation = Activation::linear;
    bool adds_residual = false;  // the node's second input
    Activation residual_activation = Activation::linear;
    std::optional<Window> max_pool;
};

/// For each tensor of an op, the grid on which it is stored as bytes, or nothing if it is stored as floats.
struct OpQuantParams {
    std::optional<QuantParams> input;
    std::optional<QuantParams> residual;
    std::optional<QuantParams> output;  // which is rounded before the pool
};

struct FusedConvolution : Convolution {
    PostOps post_ops;
    OpQuantParams int8;
    /// For training: the lowest bits of each maximum say which tap of the pool it came from. They are far below the
    /// rounding error of the sum, and they pass through a maximum for free. The pool is then the only post-op.
    bool marks_winners = false;
};

struct FusedAdd : Add {
    Activation activation = Activation::linear;
};

/// Convolutions that each feed the next alone. None pools, and only the last may add a residual.
struct Chain {
    static constexpr size_t most_links = 4;

    std::vector<FusedConvolution> links;
};

using Op = std::variant<Convolution, LocalConvolution, BatchNorm, Activate, Affine, Quantize, NormalizeChannels, Pool,
                        Add, Multiply, Concat, Slice, Pad, Upsample, Permute, Softmax, Constant, Prelu, LayerNorm,
                        Resize, Attention, FusedConvolution, FusedAdd, Chain, TrainingOp>;

template <class Kind, class... Kinds>
constexpr bool is_one_of = (std::is_same_v<Kind, Kinds> || ...);

template <class Kind>
concept Lowered = is_one_of<Kind, FusedConvolution, FusedAdd, Chain>;

/// Lets `std::visit` take one lambda per op.
template <class... Cases>
struct Overloaded : Cases... {
    using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

/// The shape that `window` leaves of `input`, with `channels` channels.
Shape slide_over(const Window& window, Shape input, int channels);

/// Throws an Error, which has no location yet, if the op cannot take these inputs.
Shape output_shape(const Op& op, std::span<const Shape> inputs);

/// Whether each value of the output is one of the inputs', so that a grid that they share holds for it too.
bool only_moves_values(const Op& op);

/// Two operations for each multiply-add of a direct convolution, as Darknet and the papers count, and of attention's
/// two products. Other ops count 0.
double flops(const Op& op, std::span<const Shape> inputs);

}  // namespace dusknet
