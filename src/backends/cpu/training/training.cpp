#include <utility>

#include "backends/cpu/cpu.h"
#include "backends/cpu/training/kernels.h"
#include "backends/cpu/training/weight_gradient.h"
#include "backends/host_training.h"
#include "backends/plain/kernels.h"
#include "graph/fuse.h"
#include "graph/layout.h"

namespace dusknet::cpu {
namespace {

/// Image by image, or all at once.
std::vector<Candidate> candidates_for_batch(const ConvolutionSite& site, int images, const Machine& for_image,
                                            const Machine& for_batch) {
    std::vector<Candidate> candidates = stacked_candidates(site, images, for_batch);
    const int turns = divide_up(images, for_batch.threads / for_image.threads);
    for (const Candidate& candidate : candidates_for(site, for_image)) {
        candidates.push_back({candidate.cycles * turns, candidate.make});
    }
    return candidates;
}

}  // namespace

std::unique_ptr<TrainingProgram> compile_training(const Graph& graph, ParameterStore& store,
                                                  const TrainingOptions& options, ThreadPool& thread_pool) {
    return compile_training_with(cheapest, graph, store, options, thread_pool);
}

std::unique_ptr<TrainingProgram> compile_training_with(const Picker& pick, const Graph& graph, ParameterStore& store,
                                                       const TrainingOptions& options, ThreadPool& thread_pool) {
    const Machine for_batch = Machine::detect(options.max_isa, thread_pool.size());
    const Machine for_image = Machine::detect(options.max_isa, threads_per_image(options.images, thread_pool));

    TrainingGraph differentiated = differentiate(graph, {options.frozen_layers, true});
    differentiated.graph = to_nhwc(chain_light_convolutions(fuse(std::move(differentiated.graph)), for_image.threads));

    const auto choose = [&](const Op& op, const Operands& operands) {
        if (const auto* convolution = std::get_if<FusedConvolution>(&op)) {
            const ptrdiff_t index = convolution->weights - std::ssize(store.specs());
            const Transposition* transposition = index >= 0 ? &differentiated.transpositions[index] : nullptr;
            if (auto kernel = connected_kernel(*convolution, transposition, operands, for_batch))
                return std::move(*kernel);
            const ConvolutionSite site{*convolution, operands.inputs[0], operands.output.shape};
            return pick(candidates_for_batch(site, operands.images, for_image, for_batch)).make();
        }
        const auto* training = std::get_if<TrainingOp>(&op);
        if (training == nullptr) return choose_kernel(op, operands, for_image, pick);
        if (const auto* gradient = std::get_if<WeightGradient>(training)) {
            const GradientSite site{*gradient, operands.inputs[0].shape, operands.inputs[1].floats(), operands.images};
            return pick(candidates_for(site, for_batch)).make();
        }
        std::optional<Kernel> kernel = element_step_kernel(*training, operands, for_image);
        return kernel ? std::move(*kernel) : plain_kernel(op, operands);
    };
    return make_host_training(differentiated, choose, for_batch.units.front().products->isa, store, options.images,
                              thread_pool);
}

}  // namespace dusknet::cpu
