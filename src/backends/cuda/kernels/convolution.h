#pragma once

#include "backends/cuda/kernels/view.h"
#include "backends/plain/formulas.h"
#include "graph/ops.h"

namespace dusknet::cuda {

/// im2col. The output has an image for each pixel from `first_pixel` of the batch on, a row for each group, and a
/// column for each tap.
struct Unfolded {
    DeviceView in;
    Window window;
    Size output;  // of the convolution
    int group_channels;
    int first_pixel;

    HOST_DEVICE float operator()(Position p) const {
        const int pixel = first_pixel + p.image;
        const int row = pixel / output.width;
        const int y = window.y.start(row % output.height) + p.x / window.x.taps * window.y.dilation;
        const int x = window.x.start(pixel % output.width) + p.x % window.x.taps * window.x.dilation;
        if (y < 0 || y >= in.shape.height || x < 0 || x >= in.shape.width) return 0;
        return in.read({row / output.height, p.y * group_channels + p.channel, y, x});
    }
};

/// A convolution's sums, each worked out where it is needed.
struct DirectSums {
    DeviceView in;
    DeviceView weights;  // an image for each filter
    Window window;
    int group_filters;
    Size local_steps;  // of a local convolution: the filters from one column of its output to the next, and one row

    HOST_DEVICE float operator()(Position p) const {
        const int filter = p.channel + p.x * local_steps.width + p.y * local_steps.height;
        const int channels = weights.shape.channels;
        const int first_channel = p.channel / group_filters * channels;
        float sum = 0;
        for (int tap_y = 0; tap_y < window.y.taps; ++tap_y) {
            const int y = window.y.start(p.y) + tap_y * window.y.dilation;
            for (int tap_x = 0; tap_x < window.x.taps; ++tap_x) {
                const int x = window.x.start(p.x) + tap_x * window.x.dilation;
                if (y < 0 || y >= in.shape.height || x < 0 || x >= in.shape.width) continue;
                const int64_t value = in.offset({p.image, first_channel, y, x});
                const int64_t weight = weights.offset({filter, 0, tap_y, tap_x});
                for (int c = 0; c < channels; ++c) {
                    sum += in.load(value + c * in.channel_stride) * weights.load(weight + c * weights.channel_stride);
                }
            }
        }
        return sum;
    }
};

/// Those that a library has left in memory.
struct StoredSums {
    DeviceView sums;

    HOST_DEVICE float operator()(Position p) const { return sums.read(p); }
};

/// A convolution's sums with the bias and all that is fused after it.
template <class Sums>
struct Finished {
    Sums sums;
    Size size;  // of the sums
    DeviceView bias;
    Activation activation;
    DeviceView residual;  // without data if there is none
    Activation residual_activation;
    bool rounds;
    QuantParams qparams;
    bool pools;
    Pool pool;

    HOST_DEVICE float operator()(Position p) const {
        const auto sum_at = [&](int y, int x) { return sums({p.image, p.channel, y, x}); };
        // Only activations that never decrease are fused with a pool, so the maximum may come first.
        const float sum = pools ? pooled(pool, size, p.y, p.x, sum_at) : sums(p);
        float value = activate<ScalarMath>(activation, sum + bias.read_repeated(p));
        if (residual.data != nullptr) value = activate<ScalarMath>(residual_activation, value + residual.read(p));
        return rounds ? qparams.nearest(value) : value;
    }
};

}  // namespace dusknet::cuda
