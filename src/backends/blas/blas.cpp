#include "backends/blas/blas.h"

#include <algorithm>

#include "backends/blas/openblas.h"
#include "backends/host_program.h"
#include "backends/patch.h"
#include "backends/plain_kernels.h"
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
        call.team.for_each(op.groups * bands, [&](int task, int worker) {
            const int group = task / bands;
            const int first_filter = group * group_filters;
            const Range band = share_of(pixels, bands, task % bands);
            float* patches = call.scratch(worker);
            unfold(call.inputs[0].channels(group * group_channels, group_channels), op.window, band, patches);

            float* output = &call.output.at(first_filter, 0, 0) + band.begin;
            for (ptrdiff_t filter = 0; filter < group_filters; ++filter) {
                std::fill_n(output + filter * pixels, band.size(), call.weights[first_filter + filter]);
            }
            const float* weights = call.weights + op.filters + ptrdiff_t{first_filter} * depth;
            sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, group_filters, band.size(), depth, 1, weights, depth,
                  patches, band.size(), 1, output, pixels);
        });
    };
    const size_t weight_count = static_cast<size_t>(op.filters) * depth;
    const auto pack = [=](const Parameters& parameters, float* packed, Team& /*team*/) {
        const FoldedWeights weights(op, channels, parameters);
        std::ranges::copy(weights.bias(), packed);
        weights.read({0, op.filters}, {packed + op.filters, weight_count});
    };
    return {"im2col+sgemm", run, op.filters + weight_count, pack,
            static_cast<size_t>(depth) * divide_up(pixels, bands)};
}

}  // namespace

std::unique_ptr<Program> compile(const Graph& graph, const Parameters& parameters, const CompileOptions& options,
                                 Team& team) {
    const auto choose = [&](const Op& op, const Operands& operands) {
        const auto* convolution = std::get_if<Convolution>(&op);
        return convolution != nullptr ? convolution_kernel(*convolution, operands, options.threads)
                                      : plain_kernel(op, operands);
    };
    return make_host_program(graph, choose, OpenBlas::load().core_name, parameters, options.threads, team);
}

}  // namespace dusknet::blas
