#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/arithmetic.h"
#include "core/quant_params.h"
#include "graph/activation.h"
#include "graph/resize.h"
#include "graph/window.h"

// The contracts of the innermost loops. simd/ implements them once, and is compiled for each instruction set and each
// type of element; the blocking and threading around them is ordinary code. Tensors are NHWC. A microkernel may read up
// to one vector past the channels that it is given, but writes only those channels, padded to whole words.
//
// A stride counts what its pointer points to. Where that is `std::byte`, the elements are of the table's type, and
// integers come with their zero point.

namespace dusknet::cpu {

/// One lane of a product's operand: a float, two numbers of 16 bits, or four bytes.
struct alignas(4) Word {
    std::byte bytes[4];
};

/// NEON multiplies a vector by one lane of another, so one load gives a row its inputs for four steps of a product.
#if defined(__aarch64__)
constexpr bool multiplies_by_lane = true;
#else
constexpr bool multiplies_by_lane = false;
#endif

/// The most rows that a block of `vectors` vectors a row can have, with a register to spare for each operand.
constexpr int rows_that_fit(int registers, int vectors) {
    constexpr int for_weights = 5;  // the vector in use, and what it takes to evaluate the next
    return multiplies_by_lane ? (registers - for_weights) / (vectors + 1) : (registers - vectors - 1) / vectors;
}

/// The most vectors of filters that a matrix product takes at once.
constexpr int widest_panel(int registers) { return registers >= 32 ? 4 : 3; }

/// A pool's window has at most this many taps if its winner is marked in the lowest bits of its value.
constexpr int winner_marks = 16;

/// Weights that will be needed soon. A microkernel asks for `lines` cache lines at each of its steps.
struct Lookahead {
    const Word* next = nullptr;
    int lines = 0;
};

/// A run of pixels.
template <class Number>
struct Pixels {
    Number* data;
    ptrdiff_t stride;
};

/// A run of pixels of any type, which any other converts to.
template <class Byte>
struct AnyPixels : Pixels<Byte> {
    AnyPixels() = default;
    template <class Number>
    AnyPixels(Number* first, ptrdiff_t step)
        : Pixels<Byte>{reinterpret_cast<Byte*>(first), step * ptrdiff_t{sizeof(Number)}} {}
    template <class Number>
    AnyPixels(Pixels<Number> typed) : AnyPixels(typed.data, typed.stride) {}  // NOLINT(google-explicit-constructor)
};
using InputPixels = AnyPixels<const std::byte>;
using OutputPixels = AnyPixels<std::byte>;

/// output = f(input, other) for each channel of each pixel of floats. The output may be the input.
struct PixelwiseJob {
    Pixels<const float> input;
    Pixels<float> output;
    int pixels;
    int channels;
    Pixels<const float> other;  // for add and multiply; a stride of 0 repeats one pixel
};

/// An activation that a microkernel applies to the sums in its registers: swish, or else a rectifier.
struct FusedActivation : Rectifier {
    bool is_swish = false;
};

constexpr std::optional<FusedActivation> as_fused(Activation kind) {
    if (kind == Activation::swish) return FusedActivation{.is_swish = true};
    const std::optional<Rectifier> rectifier = as_rectifier(kind);
    return rectifier ? std::optional(FusedActivation{*rectifier}) : std::nullopt;
}

/// How the sums of an integer kernel become its output, once they have their scales and biases.
struct Requantization {
    /// The usual case, of one fused activation and then bytes. For a rectifier, the scales, the biases and the cap are
    /// then in bytes already.
    bool scales_to_bytes = false;

    Activation activation = Activation::linear;
    Activation residual_activation = Activation::linear;
    void (*activate)(const PixelwiseJob&, Activation) = nullptr;  // on floats

    bool reads_residual_bytes = false;
    float residual_scale = 1;
    int residual_zero_point = 0;

    bool writes_bytes = false;
    float inverse_scale = 1;
    float zero_point = 0;
};

/// Where a convolution's sums go: output = activation(sum), or last_activation(activation(sum) + residual).
struct Destination {
    OutputPixels output;
    int channels;
    FusedActivation activation;
    InputPixels residual;  // or null
    FusedActivation last_activation;

    // For integers, whose sums start from 0 and not from a bias. Those of int16 have only the biases.
    const float* scales;
    const float* biases;
    const Requantization* requantization;
};

/// What a direct product multiplies: floats, numbers of 16 bits, or bytes less `shift`.
struct DirectInput {
    int channels_per_word = 1;
    int shift = 0;
};

/// One panel of filters over a run of output pixels.
struct DirectJob {
    /// Each row also takes a general register, for the address of its patch.
    static constexpr int most_rows(int registers, int vectors) {
        return std::min(8, rows_that_fit(registers, vectors));
    }

    const Word* input;
    const int32_t* patch_offsets;  // [pool_taps][pixels], from `input`
    int pixels;
    int pool_taps;  // the output is the maximum over this many patches
    bool marks_winners;
    const Range* runs;  // of words that make a patch, from its start
    const Range* runs_end;
    const Word* weights;  // [bias, then each patch element][the panel's channels in whole vectors]
    Destination to;
    const float* input_scales;  // in int16, of each pixel; the filters' scales then stand in place of the bias
};

/// One output row of a depthwise convolution.
struct DepthwiseJob {
    static constexpr int max_strip = 10;

    /// Whether `depthwise` has a kernel for the taps and stride. The window must also be square, with no dilation and
    /// with padding of at most taps / 2.
    static constexpr bool is_unrolled(int taps, int stride) {
        return ((taps == 3 || taps == 5) && stride <= 2) || (taps == 7 && stride == 1);
    }

    int taps;
    int stride;
    Pixels<const Word> input;  // the first row that is inside the image
    int input_width;
    int padding;
    Range tap_rows;  // the rows of the kernel that meet the image
    int output_width;
    const float* weights;  // [vector of channels][bias, then each tap][lanes]
    Destination to;
    int zero_point;
};

// Winograd's algorithm evaluates a tile and a filter at a grid of points, multiplies them point by point, and
// interpolates. Along each axis, n points give n - taps + 1 outputs. Smaller tiles use the first of the same points,
// so tiles of different sizes share one set of transformed weights.

constexpr int max_winograd_points = 8;
constexpr int max_integer_winograd_points = 6;  // with more, bytes would outgrow 16 bits
constexpr int integer_winograd_taps = 3;
constexpr int at_zero = 0;
constexpr int at_infinity = 1;
constexpr int at_one = 2;  // from here on the points come in pairs, p and -p

/// A grid of points in memory.
template <class Number>
struct PointGrid {
    Number* data;
    ptrdiff_t row_stride;
    ptrdiff_t point_stride;

    PointGrid<const std::byte> as_bytes() const {
        constexpr ptrdiff_t size = sizeof(Number);
        return {reinterpret_cast<const std::byte*>(data), row_stride * size, point_stride * size};
    }
};

/// Evaluates one tile of the input at each point.
struct InputTransformJob {
    PointGrid<const std::byte> input;
    Range rows;  // the part of the tile that is inside the image; the rest counts as zeros and is not read
    Range columns;
    int points_y;
    int points_x;
    int words;  // of a point, each with one float or two integers
    PointGrid<Word> output;
    ptrdiff_t vector_stride;  // in the output, from one vector of channels to the next
    int zero_point;
};

/// Evaluates filters along one axis.
struct WeightTransformJob {
    const Word* weights;  // [taps][size]
    int taps;
    ptrdiff_t size;  // in whole vectors
    Range points;
    Word* output;  // [points][size]
    bool are_raw;  // not evaluated along the other axis either, and so bytes if they are integers
};

/// For some tiles at some points of one row, sums = inputs x weights.
struct ProductJob {
    static constexpr int most_rows(int registers, int vectors) {
        return std::min(14, rows_that_fit(registers, vectors));
    }
    static constexpr int max_taps = 3;
    static constexpr int evaluated_points = 2;
    static constexpr int tile_scales = max_winograd_points * max_winograd_points;

    Range points;
    Range tiles;
    int depth;
    int vectors;
    const Word* inputs;  // [point][depth / lanes][tile][lanes]
    ptrdiff_t input_point_stride;
    ptrdiff_t input_vector_stride;
    const Word* weights;  // [point or tap][depth][vectors][lanes]
    ptrdiff_t weight_stride;
    int taps;     // of weights that are still to be evaluated along the row, else 0
    float* sums;  // [point][tile][vectors][lanes]
    ptrdiff_t sum_point_stride;
    bool accumulates;
    Lookahead* lookahead;  // a step is one vector of depth, for one block of rows at one point
    Word* evaluated;       // with taps, scratch for `evaluated_points`, laid out like `weights`
    /// In int16, [tile][point], `tile_scales` to a tile. The weights of each point then start with a line of scales.
    const float* input_scales;
};

/// Interpolates one tile of one panel from its sums, adds the bias, and takes the maximum of each pool window.
struct OutputTransformJob {
    PointGrid<const float> sums;
    int points_y;
    int points_x;
    int taps;
    const float* bias;
    int pool;  // the side of a window, which divides the tile's; 1 for no pooling
    bool marks_winners;
    Range rows;  // with pooling, the part of the tile that is inside the convolution's output
    Range columns;
    Destination to;
    ptrdiff_t first_pixel;  // of the tile, in `to`
    int output_width;
};

/// The 5x5 terms of a tile in convolution/karatsuba.cpp. Along each axis they fall into three parts: the first two, the
/// centre and the last two. Each pair of parts is one matrix product.
struct KaratsubaTile {
    static constexpr int side = 5;
    static constexpr int centre = 2;
    static constexpr int terms = side * side;
    static constexpr int products = 9;

    static constexpr int terms_of(int product) { return size_of_part(product / 3) * size_of_part(product % 3); }
    static constexpr int first_term_of(int product) {
        return side * start_of_part(product / 3) + size_of_part(product / 3) * start_of_part(product % 3);
    }

    /// A tile is stored as [product][vector of channels][term][lanes].
    static constexpr ptrdiff_t position(int y, int x, ptrdiff_t channel, ptrdiff_t channels, int lanes) {
        const int product = 3 * part_of(y) + part_of(x);
        const int term = (y - start_of_part(part_of(y))) * size_of_part(part_of(x)) + x - start_of_part(part_of(x));
        const ptrdiff_t lane = channel & (lanes - 1);
        return first_term_of(product) * channels + terms_of(product) * (channel - lane) + term * lanes + lane;
    }

private:
    static constexpr int part_of(int index) { return index < centre ? 0 : index == centre ? 1 : 2; }
    static constexpr int start_of_part(int part) { return part == 0 ? 0 : part + 1; }
    static constexpr int size_of_part(int part) { return part == 1 ? 1 : 2; }
};

/// Adds up the products of some tiles, for one panel.
struct KaratsubaOutputJob {
    const float* sums;  // [product][tile][the panel's channels in whole vectors]
    ptrdiff_t product_stride;
    Range tiles;  // counted along the rows of the output
    Size output;
    Destination to;  // from the output's first pixel
};

/// The most terms of a sum in int16. Longer ones would leave each term too few bits.
constexpr int deepest_int16_product = 1 << 14;

/// Rounds rows of floats to 16 bits, each with a scale of its own. A row whose squares do not add up to a float gets a
/// scale that is not finite.
struct RoundInputsJob {
    /// The output and the scales are written for a multiple of this many rows.
    static constexpr int quad = 4;

    const float* input;
    const int32_t* row_offsets;
    int rows;
    const int32_t* vector_offsets;  // from the start of a row; all vectors but the last are whole
    int depth;
    Word* output;  // in whole vectors
    ptrdiff_t row_stride;
    ptrdiff_t vector_stride;
    float* scales;
};

/// The same for filters.
struct RoundWeightsJob {
    const float* weights;  // [depth][width]
    int depth;
    int width;     // in whole vectors
    Word* output;  // [the scales, then each pair of lines][width]
};

/// Takes floats, or bytes less their zero point, as the sums of an integer kernel.
struct ConvertJob {
    InputPixels input;
    bool reads_bytes;
    int zero_point;
    int pixels;
    Destination to;
};

/// Rounds factor * x + offset of up to four planes to the bytes of one word a pixel.
struct PlanesJob {
    const float* planes;
    ptrdiff_t plane_stride;
    int channels;
    int pixels;
    float factor;
    float offset;
    OutputPixels output;
};

struct CopyJob {
    InputPixels input;  // a stride of 0 repeats one pixel
    OutputPixels output;
    int pixels;
    int channels;
};

/// Writes one pixel of floats: `factor` times the sum of all.
struct SumJob {
    InputPixels input;
    float* output;
    int pixels;
    int channels;
    float factor = 1;
    int zero_point = 0;
};

/// The windows of one output row of a pool.
struct PoolRow {
    int input_width;
    int rows;  // that are inside the image
    int taps;
    int stride;
    int padding;
    int output_width;
    int channels;
};

struct PoolJob {
    PoolRow row;
    InputPixels input;  // the first row that is inside the image
    OutputPixels output;
};

/// One output row of a resize. Without `blends` it only copies from the upper row, so its floats may be any words.
struct ResizeJob {
    Pixels<const float> upper;
    const float* lower;
    float fraction;  // of the lower row
    bool blends;
    const ResizeTaps* columns;
    Pixels<float> output;
    int pixels;
    int channels;
};

/// c = a * b, or c += a * b. The rows of `b` and `c` are runs of floats; `a` may be transposed.
struct MatrixJob {
    const float* a;
    ptrdiff_t a_row_stride;
    ptrdiff_t a_depth_stride;
    Pixels<const float> b;
    Pixels<float> c;
    int rows;
    int columns;
    int depth;
    bool accumulates = false;
};

/// The width, in vectors, of the dense matrices whose columns a softmax runs down.
constexpr int softmax_vectors = 4;

// The tables hold references, so one with an entry missing does not compile.

/// The matrix products. They are all that a processor's dot product instructions change.
struct ProductMicrokernels {
    const char* isa;
    DirectInput direct_input;
    void (&direct)(const DirectJob&);
    void (&multiply_points)(const ProductJob&);
};

/// The rest of what each type of element has.
struct Microkernels {
    int lanes;
    int registers;
    void (&depthwise)(const DepthwiseJob&);
    void (&transform_input)(const InputTransformJob&);
    void (&transform_weights)(const WeightTransformJob&);
    void (&transform_output)(const OutputTransformJob&);
    void (&copy)(const CopyJob&);
    void (&max_pool)(const PoolJob&);
    void (&sum_pixels)(const SumJob&);
};

struct TrainingMicrokernels;

struct FloatMicrokernels {
    ProductMicrokernels products;
    Microkernels common;
    /// Space to depth on dense rows: a point of `input` is `stride` pixels side by side, and `stride` such runs, one
    /// below the other, make a pixel of the output, which is padded to whole vectors.
    void (&gather_phases)(PointGrid<const float> input, int points_y, int points_x, int stride, float* output);
    /// The terms of one tile, from 5x5 pixels whose channels fill whole vectors.
    void (&karatsuba_inputs)(PointGrid<const float> input, int channels, float* output);
    void (&karatsuba_outputs)(const KaratsubaOutputJob&);
    void (&activate)(const PixelwiseJob&, Activation);
    void (&affine)(const PixelwiseJob&, float factor, float offset);
    void (&round_to_grid)(const PixelwiseJob&, QuantParams);
    void (&add)(const PixelwiseJob&);
    void (&multiply)(const PixelwiseJob&);
    /// By the first channel of each pixel of `other`.
    void (&multiply_pixels)(const PixelwiseJob&);
    // In these three, `table` has a factor for each channel, and then an offset for each.
    void (&scale_channels)(const PixelwiseJob&, const float* table);
    void (&prelu)(const PixelwiseJob&, const float* table);
    void (&layer_norm)(const PixelwiseJob&, const float* table, float epsilon);
    /// Takes `channels` from `input` and from `other` in turn.
    void (&interleave)(const PixelwiseJob&);
    /// Copies `channels` that lie a step apart.
    void (&copy_spaced)(const PixelwiseJob&, ptrdiff_t input_step, ptrdiff_t output_step);
    void (&resize)(const ResizeJob&);
    void (&mean_pool)(const PoolJob&);
    /// For any window.
    void (&general_depthwise)(const DepthwiseJob&, const Window&);
    void (&multiply_matrices)(const MatrixJob&);
    void (&softmax_columns)(float* matrix, int rows);
    /// Turns the deltas at the `weights` that a softmax gave into those at its input, times `factor`.
    void (&softmax_columns_gradient)(float* deltas, const float* weights, int rows, float factor);
    /// Three planes to three dense channels, as factor * x + offset.
    void (&rgb_to_nhwc)(const float* planes, ptrdiff_t plane_stride, int pixels, float factor, float offset,
                        float* output);
    const TrainingMicrokernels& training;
};

struct Int8Microkernels {
    ProductMicrokernels products;
    Microkernels common;
    void (&convert)(const ConvertJob&);
    void (&quantize_planes)(const PlanesJob&);
};

/// Products of floats in 16 bits. The rest of such a convolution comes from the floats' table.
struct Int16Microkernels {
    ProductMicrokernels products;
    void (&round_inputs)(const RoundInputsJob&);
    void (&round_weights)(const RoundWeightsJob&);
};

}  // namespace dusknet::cpu
