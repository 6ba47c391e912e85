#pragma once

#include <cstdint>

#include "backends/cuda/kernels/view.h"
#include "backends/plain/formulas.h"
#include "backends/plain/gather.h"
#include "graph/ops.h"

namespace dusknet::cuda {

/// Makes a kernel of `formula(position)`, with a thread for each element of the output.
template <class Formula>
struct Fill {
    DeviceView out;
    Formula formula;

    constexpr int64_t threads() const { return out.count(); }
    HOST_DEVICE void operator()(int thread) const {
        const Position p = out.position(thread);
        out.write(p, formula(p));
    }
};

/// Also copies, from any layout and precision.
struct Mapped {
    DeviceView in;
    Affine affine;
    Activation activation = Activation::linear;

    HOST_DEVICE float operator()(Position p) const {
        return activate<ScalarMath>(activation, affine.factor * in.read_repeated(p) + affine.offset);
    }
};

struct Rounded {
    DeviceView in;
    QuantParams qparams;

    HOST_DEVICE float operator()(Position p) const { return qparams.nearest(in.read(p)); }
};

struct ScaledByChannel {
    DeviceView in;
    DeviceView factors;
    DeviceView offsets;

    HOST_DEVICE float operator()(Position p) const {
        return factors.load(p.channel) * in.read(p) + offsets.load(p.channel);
    }
};

struct Sloped {
    DeviceView in;
    DeviceView slopes;

    HOST_DEVICE float operator()(Position p) const {
        const float value = in.read(p);
        return value > 0 ? value : value * slopes.load(p.channel);
    }
};

struct Sum {
    DeviceView first;
    DeviceView second;
    Activation activation;

    HOST_DEVICE float operator()(Position p) const {
        return activate<ScalarMath>(activation, first.read(p) + second.read(p));
    }
};

struct Product {
    DeviceView first;
    DeviceView second;

    HOST_DEVICE float operator()(Position p) const { return first.read(p) * second.read_repeated(p); }
};

struct Upsampled {
    DeviceView in;
    int factor;

    HOST_DEVICE float operator()(Position p) const { return in.read({p.image, p.channel, p.y / factor, p.x / factor}); }
};

struct Resampled {
    DeviceView in;
    Resize op;

    HOST_DEVICE float operator()(Position p) const {
        return resampled(op, in.shape.size(), p.y, p.x, [&](int y, int x) {
            return in.read({p.image, p.channel, y, x});
        });
    }
};

struct Pooled {
    DeviceView in;
    Pool op;

    HOST_DEVICE float operator()(Position p) const {
        return pooled(op, in.shape.size(), p.y, p.x, [&](int y, int x) { return in.read({p.image, p.channel, y, x}); });
    }
};

struct Gathered {
    DeviceView in;
    Shape shape;
    const int32_t* sources;  // for one image of `shape`, NHWC

    HOST_DEVICE float operator()(Position p) const {
        const int32_t source = sources[(p.y * shape.width + p.x) * shape.channels + p.channel];
        return source == no_source ? 0 : in.load(p.image * in.image_stride + source);
    }
};

/// A thread for each pixel of a LayerNorm.
struct NormalisePixels {
    DeviceView out;
    DeviceView in;
    DeviceView factors;
    DeviceView offsets;
    float epsilon;

    constexpr int64_t threads() const { return out.images * out.shape.pixels(); }
    HOST_DEVICE void operator()(int thread) const {
        const Position p = out.position(thread * out.shape.channels);
        const auto read = [&](int channel) { return in.read({p.image, channel, p.y, p.x}); };
        const PixelMoments moments = moments_of(out.shape.channels, epsilon, read);
        for (int c = 0; c < out.shape.channels; ++c)
            out.write({p.image, c, p.y, p.x}, factors.load(c) * moments.normalised(read(c)) + offsets.load(c));
    }
};

/// A thread for each run of a Softmax or a NormalizeChannels.
template <class Normaliser>
struct Normalise {
    DeviceView out;
    DeviceView in;
    Normaliser op;

    constexpr int64_t threads() const { return int64_t{out.images} * count_runs(op, out.shape); }
    HOST_DEVICE void operator()(int thread) const {
        const int runs = count_runs(op, out.shape);
        const int image = thread / runs;
        normalise(
            op, out.shape, thread % runs, [&](int index) { return in.load(in.flat_offset(image, index)); },
            [&](int index, float value) { out.store(out.flat_offset(image, index), value); });
    }
};

}  // namespace dusknet::cuda
