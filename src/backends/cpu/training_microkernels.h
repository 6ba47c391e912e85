#pragma once

#include "backends/cpu/microkernels.h"
#include "backends/plain/dropout_mask.h"

// The contracts of the innermost loops that only training has. The rules of microkernels.h hold here too.

namespace dusknet::cpu {

/// sums[row][column] (+)= the sum over the depth of left[depth][row] * right[depth][column]
struct OuterProductJob {
    static constexpr int most_rows(int registers, int vectors) {
        return std::min(8, rows_that_fit(registers, vectors));
    }

    Pixels<const float> left;
    Pixels<const float> right;
    int rows;
    int columns;
    int depth;
    Pixels<float> sums;
    bool accumulates;
};

/// Adds a band of a depthwise convolution's deltas, times the input, to the sums of its taps.
struct DepthwiseGradientJob {
    static constexpr int most_taps = 7;

    Pixels<const float> delta;
    int height;
    int width;
    int channels;
    PointGrid<const float> input;  // the corner of each delta's window; the padding is there to be read
    PointGrid<const float> taps;   // only the strides: from that corner to each tap
    int taps_y;
    int taps_x;
    Pixels<float> sums;  // [tap][channels in whole vectors]
};

/// For a run of a max pool's outputs, adds each filter's delta times the patch that won to that filter's sums.
struct WinnerGradientJob {
    Pixels<const float> delta;
    Pixels<const float> marked;
    int pixels;
    int filters;
    const float* input;
    const int32_t* patch_offsets;  // [pixel][winner_marks], from `input`
    ptrdiff_t row_stride;
    int rows;     // of a patch
    int run;      // the floats in each
    float* sums;  // [filter][row][run in whole vectors]
};

/// One output row of a max pool: adds each delta to the first of the window's largest inputs.
struct UnpoolJob {
    PoolRow row;
    Pixels<const float> input;
    Pixels<const float> delta;
    Pixels<float> sums;  // lies as the input does
};

/// An element-wise step of a training op on all pixels of an image. Tables are rows of channels.
struct TableJob {
    Pixels<const float> delta;
    Pixels<const float> input;
    Pixels<const float> table;
    Pixels<float> output;  // may be the delta; for a sum, its rows, in whole vectors, which it adds to
    int pixels;
    int channels;
    Activation activation;
};

struct TrainingMicrokernels {
    void (&outer_product)(const OuterProductJob&);
    /// As `transform_input`, but evaluates a tile of `side` x `side` deltas in the way of a filter.
    void (&transform_deltas)(const InputTransformJob&, int side);
    void (&depthwise_gradient)(const DepthwiseGradientJob&);
    void (&winner_gradient)(const WinnerGradientJob&);
    void (&unpool)(const UnpoolJob&);
    /// The job's first value is at `place` in the mask, and its pixels are `pixel_places` apart.
    void (&drop)(const PixelwiseJob&, const DropoutMask&, uint32_t place, uint32_t pixel_places);

    /// Sums the input's distance from the table's one row, and its square.
    void (&sum_deviations)(const TableJob&);
    /// Sums the delta times the input.
    void (&sum_products)(const TableJob&);
    // These are the ops of the same names.
    void (&normalise)(const TableJob&);
    void (&norm_sums)(const TableJob&);
    void (&norm_gradient)(const TableJob&);
    void (&activation_gradient)(const TableJob&);
};

}  // namespace dusknet::cpu
