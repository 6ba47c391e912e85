#include "runtime/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "backends/blas/blas.h"
#include "backends/cpu/cpu.h"
#include "backends/cuda/cuda.h"
#include "core/error.h"

namespace dusknet {
namespace {

constinit std::array backends{Backend{"cpu", cpu::compile, cpu::compile_training},
                              Backend{"blas", blas::compile, blas::compile_training},
                              Backend{"cuda", cuda::compile, nullptr}};

}  // namespace

const Backend& find_backend(std::string_view name) {
    const auto* found = std::ranges::find(backends, name, &Backend::name);
    if (found != backends.end()) return *found;
    throw Error(fmt::format("this build has no backend '{}'", name),
                fmt::format("choose {}", fmt::join(backend_names(), " or ")));
}

void replace_compiler(std::string_view backend, Compiler compile) {
    for (Backend& each : backends) {
        if (each.name == backend) each.compile = compile;
    }
}

TrainingCompiler find_training_compiler(std::string_view backend) {
    if (const TrainingCompiler compile = find_backend(backend).compile_training) return compile;
    throw Error(fmt::format("the {} backend cannot train", backend),
                "train with the cpu backend; the weights run on both");
}

std::string isa_from_environment() {
    const char* value = std::getenv("DUSKNET_ISA");
    return value == nullptr ? "" : value;
}

std::vector<std::string_view> backend_names() {
    std::vector<std::string_view> names(backends.size());
    std::ranges::transform(backends, names.begin(), &Backend::name);
    return names;
}

int threads_for_each(int threads, size_t images) {
    return threads / static_cast<int>(std::clamp<size_t>(images, 1, threads));
}

Plan::Plan(Graph graph, const Parameters& parameters, PlanOptions options, std::span<const Program* const> siblings)
    : graph_(std::move(graph)), options_(std::move(options)) {
    const Compiler compile = find_backend(options_.backend).compile;
    for (const int layer : options_.kept_layers) {
        if (layer < 0 || layer >= std::ssize(graph_.layers)) {
            throw Error(fmt::format("there is no layer {}", layer),
                        fmt::format("this network has layers 0 to {}", std::ssize(graph_.layers) - 1));
        }
        graph_.outputs.push_back(graph_.layers[layer].output);
    }
    ThreadPool packers(options_.threads);
    program_ = compile(
        graph_, parameters,
        {threads_per_pass(), options_.max_isa, options_.gpu, options_.batch, options_.int16, options_.sparse_heads},
        packers);
    program_->share_weights(siblings);
}

}  // namespace dusknet
