#include "backends/blas/blas.h"

#include <algorithm>

#include "backends/blas/integer_convolution.h"
#include "backends/blas/openblas.h"
#include "backends/host_program.h"
#include "backends/host_training.h"

#include "backends/plain/kernels.h"
#include "graph/fold.h"

namespace dusknet::blas {
namespace {

/// Each task is one matrix product: a group's filters times the patches of a band of output pixels.
Kernel convolution_kernel(const Convolution& op, const Operands& operands, int threads) {
    constexpr int longest_band = 512;
    const int channels = operands.inputs[0].shape.channels;
    const int group_channels = channels / op.groups;
    const int group_filters = op.filters / op.groups;
    const int depth = group_channels * op.window.taps();
    const int pixels = static_cast<int>(operands.output.shape.pixels());
    const int bands = std::min(pixels, round_up(divide_up(pixels, longest_band), threads));

    const auto run = [=, sgemm = OpenBlas::load().sgemm](const Call& call) {
        call.thread_pool.for_each(op.groups * bands, [&](int task, int worker) {
            const int group = task / bands;
            const int first_filter = group * group_filters;
            const Range band = share_of(pixels, bands, task % bands);
            float* patches = call.scratch(worker);
            im2col(call.input(0).channels(group * group_channels, group_channels), op.window, band, patches);

            float* output = &call.output.floats().at(first_filter, 0, 0) + band.begin;
            for (ptrdiff_t filter = 0; filter < group_filters; ++filter) {
                std::fill_n(output + filter * pixels, band.size(), call.weights_as<float>()[first_filter + filter]);
            }
            const float* weights = call.weights_as<float>() + op.filters + ptrdiff_t{first_filter} * depth;
            sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, group_filters, band.size(), depth, 1, weights, depth,
                  patches, band.size(), 1, output, pixels);
        });
    };
    const size_t weight_count = static_cast<size_t>(op.filters) * depth;
    const auto pack = [=](const Parameters& parameters, void* area, ThreadPool& /*thread_pool*/) {
        auto* const packed = static_cast<float*>(area);
        const FoldedWeights weights(op, channels, parameters);
        std::ranges::copy(weights.bias(), packed);
        weights.read({0, op.filters}, {packed + op.filters, weight_count});
    };
    return {"im2col+sgemm", run, op.filters + weight_count, pack,
            static_cast<size_t>(depth) * divide_up(pixels, bands)};
}

/// For each image and group, the deltas times the transposed patches.
Kernel weight_gradient_kernel(const WeightGradient& op, const Operands& operands) {
    const int group_channels = operands.inputs[1].shape.channels / op.groups;
    const int group_filters = operands.inputs[0].shape.channels / op.groups;
    const int depth = group_channels * op.window.taps();
    const int pixels = static_cast<int>(operands.inputs[0].shape.pixels());

    const auto run = [=, sgemm = OpenBlas::load().sgemm](const Call& call) {
        const Batch& batch = *call.batch;
        call.thread_pool.for_each(op.groups, [&](int group, int worker) {
            float* patches = call.scratch(worker);
            float* gradient = batch.store.gradient(op.weights).data() + ptrdiff_t{group} * group_filters * depth;
            for (int image = 0; image < batch.images; ++image) {
                const ConstView input = batch.of(image, call.inputs[1]).floats();
                im2col(input.channels(group * group_channels, group_channels), op.window, {0, pixels}, patches);
                const float* deltas = &batch.of(image, call.inputs[0]).floats().at(group * group_filters, 0, 0);
                sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, group_filters, depth, pixels, 1, deltas, pixels, patches,
                      pixels, 1, gradient, depth);
            }
        });
    };
    return {.name = "im2col+sgemm",
            .run = run,
            .worker_scratch_size = static_cast<size_t>(depth) * pixels,
            .spans_batch = true};
}

KernelChooser chooser(int threads) {
    return [threads](const Op& op, const Operands& operands) {
        if (const auto* convolution = std::get_if<Convolution>(&op)) {
            const std::optional<QuantParams>& qparams = operands.inputs[0].qparams;
            if (qparams && convolution->weight_scales)
                return integer_convolution_kernel(*convolution, *qparams, operands);
            return convolution_kernel(*convolution, operands, threads);
        }
        const auto* gradient = std::get_if<WeightGradient>(std::get_if<TrainingOp>(&op));
        return gradient != nullptr ? weight_gradient_kernel(*gradient, operands) : plain_kernel(op, operands);
    };
}

}  // namespace

std::unique_ptr<Program> compile(const Graph& graph, const Parameters& parameters, const CompileOptions& options,
                                 ThreadPool& thread_pool) {
    return make_host_program(graph, chooser(options.threads), OpenBlas::load().core_name, parameters, options.threads,
                             thread_pool);
}

std::unique_ptr<TrainingProgram> compile_training(const Graph& graph, ParameterStore& store,
                                                  const TrainingOptions& options, ThreadPool& thread_pool) {
    return make_host_training(differentiate(graph, {.frozen_layers = options.frozen_layers}),
                              chooser(threads_per_image(options.images, thread_pool)), OpenBlas::load().core_name,
                              store, options.images, thread_pool);
}

}  // namespace dusknet::blas
