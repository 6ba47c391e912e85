#include "backends/plain/kernels.h"

#include <algorithm>
#include <utility>

#include "backends/plain/elements.h"
#include "backends/plain/formulas.h"
#include "backends/plain/gather.h"

#include "core/error.h"
#include "graph/fold.h"

namespace dusknet {
namespace {

Kernel kernel_for(const LocalConvolution& op, const Operands& operands) {
    const int64_t outputs = operands.output.shape.count();
    const int64_t patch_size = int64_t{operands.inputs[0].shape.channels} * op.window.taps();
    const auto run = [=](const Call& call) {
        const Shape shape = call.output.shape;
        call.thread_pool.for_each(static_cast<int>(shape.pixels()), [&](int pixel, int worker) {
            float* patch = call.scratch(worker);
            im2col(call.input(0), op.window, {pixel, pixel + 1}, patch);
            for (int64_t filter = 0; filter < op.filters; ++filter) {
                const float* weights =
                    call.weights_as<float>() + outputs + (int64_t{pixel} * op.filters + filter) * patch_size;
                float sum = call.weights_as<float>()[filter * shape.pixels() + pixel];
#pragma omp simd reduction(+ : sum)
                for (int64_t i = 0; i < patch_size; ++i) sum += weights[i] * patch[i];
                call.output.floats().flat(filter * shape.pixels() + pixel) = sum;
            }
        });
    };
    const auto pack = [=](const Parameters& parameters, void* packed, ThreadPool& /*thread_pool*/) {
        auto* const weights = static_cast<float*>(packed);
        parameters.read(op.bias, 0, std::span(weights, outputs));
        parameters.read(op.weights, 0, std::span(weights + outputs, outputs * patch_size));
    };
    return {"plain", run, static_cast<size_t>(outputs * (1 + patch_size)), pack, static_cast<size_t>(patch_size)};
}

Kernel kernel_for(const BatchNorm& op, const Operands& operands) {
    const int channels = operands.output.shape.channels;
    Kernel kernel = element_by_element([channels](const Call& call, int channel, int y, int x) {
        const auto* table = call.weights_as<float>();
        return table[channel] * call.input(0).at(channel, y, x) + table[channels + channel];
    });
    return with_channel_table(std::move(kernel), op, channels);
}

Kernel kernel_for(const Prelu& op, const Operands& operands) {
    Kernel kernel = element_by_element([](const Call& call, int channel, int y, int x) {
        const float value = call.input(0).at(channel, y, x);
        return value > 0 ? value : value * call.weights_as<float>()[channel];
    });
    return with_channel_table(std::move(kernel), op, operands.output.shape.channels);
}

Kernel kernel_for(const LayerNorm& op, const Operands& operands) {
    const Shape shape = operands.output.shape;
    const auto run = [=](const Call& call) {
        const auto* table = call.weights_as<float>();
        call.thread_pool.for_each(shape.height, [&](int y, int /*worker*/) {
            for (int x = 0; x < shape.width; ++x) {
                const auto read = [&](int channel) { return call.input(0).at(channel, y, x); };
                const PixelMoments moments = moments_of(shape.channels, op.epsilon, read);
                for (int c = 0; c < shape.channels; ++c)
                    call.output.floats().at(c, y, x) =
                        table[c] * moments.normalised(read(c)) + table[shape.channels + c];
            }
        });
    };
    return with_channel_table({"plain", run}, op, shape.channels);
}

Kernel kernel_for(const Attention& op, const Operands& operands) {
    return plain_attention_kernel(op, operands.output.shape);
}

Kernel kernel_for(const Resize& op, const Operands& /*operands*/) {
    return element_by_element([op](const Call& call, int channel, int y, int x) {
        const ConstView in = call.input(0);
        return resampled(op, in.shape.size(), y, x, [&](int row, int column) { return in.at(channel, row, column); });
    });
}

Kernel kernel_for(const Constant& op, const Operands& /*operands*/) {
    Kernel kernel = element_by_element([op](const Call& call, int channel, int y, int x) {
        return ConstView::nchw(call.weights_as<float>(), op.shape).at(channel, y, x);
    });
    kernel.weights_size = op.shape.count();
    kernel.pack = [op](const Parameters& parameters, void* packed, ThreadPool& /*thread_pool*/) {
        auto* const weights = static_cast<float*>(packed);
        parameters.read(op.values, 0, std::span(weights, op.shape.count()));
    };
    return kernel;
}

Kernel kernel_for(const Activate& op, const Operands& /*operands*/) {
    return element_by_element([op](const Call& call, int channel, int y, int x) {
        return activate<ScalarMath>(op.activation, call.input(0).at(channel, y, x));
    });
}

Kernel kernel_for(const Affine& op, const Operands& /*operands*/) {
    return element_by_element([op](const Call& call, int channel, int y, int x) {
        return op.factor * call.input(0).at(channel, y, x) + op.offset;
    });
}

Kernel kernel_for(const Quantize& op, const Operands& /*operands*/) {
    return element_by_element([op](const Call& call, int channel, int y, int x) {
        return op.qparams.nearest(call.input(0).at(channel, y, x));
    });
}

Kernel kernel_for(const Add& /*op*/, const Operands& /*operands*/) {
    return element_by_element([](const Call& call, int channel, int y, int x) {
        return call.input(0).at(channel, y, x) + call.input(1).at(channel, y, x);
    });
}

Kernel kernel_for(const Multiply& /*op*/, const Operands& /*operands*/) {
    return element_by_element([](const Call& call, int channel, int y, int x) {
        const auto [channels, height, width] = call.inputs[1].shape;
        return call.input(0).at(channel, y, x) *
               call.input(1).at(std::min(channel, channels - 1), std::min(y, height - 1), std::min(x, width - 1));
    });
}

Kernel kernel_for(const Concat& /*op*/, const Operands& /*operands*/) {
    return element_by_element([](const Call& call, int channel, int y, int x) {
        const TensorView* part = call.inputs.data();
        for (; channel >= part->shape.channels; ++part) channel -= part->shape.channels;
        return part->floats().at(channel, y, x);
    });
}

Kernel kernel_for(const Upsample& op, const Operands& /*operands*/) {
    return element_by_element([op](const Call& call, int channel, int y, int x) {
        return call.input(0).at(channel, y / op.factor, x / op.factor);
    });
}

Kernel kernel_for(const Pool& op, const Operands& /*operands*/) {
    return element_by_element([op](const Call& call, int channel, int y, int x) {
        const ConstView in = call.input(0);
        return pooled(op, in.shape.size(), y, x, [&](int row, int column) { return in.at(channel, row, column); });
    });
}

template <class Normaliser>
Kernel normalising_kernel(const Normaliser& op) {
    return {"plain", [op](const Call& call) {
                const auto read = [&](int64_t index) { return call.input(0).flat(index); };
                const auto write = [&](int64_t index, float value) { call.output.floats().flat(index) = value; };
                const Shape shape = call.output.shape;
                call.thread_pool.for_each(count_runs(op, shape),
                                          [&](int run, int /*worker*/) { normalise(op, shape, run, read, write); });
            }};
}

Kernel kernel_for(const Softmax& op, const Operands& /*operands*/) { return normalising_kernel(op); }

Kernel kernel_for(const NormalizeChannels& op, const Operands& /*operands*/) { return normalising_kernel(op); }

Kernel look_up(Sources sources) {
    return {"gather", [sources = std::move(sources)](const Call& call) {
                const float* input = call.input(0).data;
                const Shape shape = call.output.shape;
                fill_output(call, [&](int channel, int y, int x) {
                    const int32_t source = sources[(int64_t{channel} * shape.height + y) * shape.width + x];
                    return source == no_source ? 0 : input[source];
                });
            }};
}

Kernel kernel_for(const TrainingOp& op, const Operands& operands) { return plain_training_kernel(op, operands); }

template <class Other>
Kernel kernel_for(const Other& op, const Operands& operands) {
    if constexpr (is_one_of<Other, Slice, Pad, Permute>) {
        return look_up(sources_of(op, operands.inputs[0].floats()));
    } else {
        static_assert(Lowered<Other> || std::is_same_v<Other, Convolution>, "an op needs a plain kernel");
        throw Error("each backend brings its own convolutions and lowered ops");
    }
}

}  // namespace

Kernel plain_kernel(const Op& op, const Operands& operands) {
    const auto is_floats = [](const TensorView& tensor) { return tensor.element == Element::float32; };
    if (!is_floats(operands.output) || !std::ranges::all_of(operands.inputs, is_floats))
        throw Error("the plain kernels take only floats");
    return std::visit([&](const auto& kind) { return kernel_for(kind, operands); }, op);
}

void im2col(ConstView input, const Window& window, Range pixels, float* matrix) {
    const Range rows{0, input.shape.height};
    const Range columns{0, input.shape.width};
    const int output_width = window.x.outputs(input.shape.width);
    for (int channel = 0; channel < input.shape.channels; ++channel) {
        for (int tap = 0; tap < window.taps(); ++tap) {
            const int down = tap / window.x.taps * window.y.dilation;
            const int right = tap % window.x.taps * window.x.dilation;
            int y = pixels.begin / output_width;
            int x = pixels.begin % output_width;
            for (int i = 0; i < pixels.size(); ++i) {
                const int row = window.y.start(y) + down;
                const int column = window.x.start(x) + right;
                *matrix++ = rows.contains(row) && columns.contains(column) ? input.at(channel, row, column) : 0;
                if (++x == output_width) x = 0, ++y;
            }
        }
    }
}

}  // namespace dusknet
