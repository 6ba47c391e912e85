#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "backends/backend.h"
#include "core/cores.h"
#include "graph/graph.h"

namespace dusknet {

/// The value of DUSKNET_ISA, or "" if it is not set.
std::string isa_from_environment();

/// The backends of this build, the default first.
std::vector<std::string_view> backend_names();

struct Backend {
    std::string_view name;
    Compiler compile;
    TrainingCompiler compile_training;  // null if it cannot train
};

/// Throws if this build has none of that name.
const Backend& find_backend(std::string_view name);

/// Puts another compiler behind a name, as the tests do with their emulated GPU. Call it before any thread starts.
void replace_compiler(std::string_view backend, Compiler compile);

/// Throws if that backend cannot train.
TrainingCompiler find_training_compiler(std::string_view backend);

struct PlanOptions {
    std::string backend = "cpu";
    int threads = usable_cores();
    std::string max_isa = isa_from_environment();
    std::vector<int> kept_layers;  // readable after a pass, and so never fused into the layers that follow them
    GpuOptions gpu;
    size_t batch = 1;  // the images that share the threads
    bool int16 = false;
    bool sparse_heads = false;

    bool on_gpu() const { return backend == "cuda"; }
};

/// One image on each core is fastest, so only cores that would have no image help within a pass.
int threads_for_each(int threads, size_t images);

/// A model lowered for one size and backend. Immutable: any number of sessions may share it.
class Plan {
public:
    /// `graph` is what the model's layers lower to at the wanted size. The plan keeps nothing of `parameters`.
    /// It shares what weights it can with `siblings`, which are of the same backend.
    Plan(Graph graph, const Parameters& parameters, PlanOptions options, std::span<const Program* const> siblings = {});

    /// As the layers emitted it, before any fusion.
    const Graph& graph() const { return graph_; }
    Shape input() const { return graph_.shape(Graph::input); }
    int threads_per_pass() const { return threads_for_each(options_.threads, options_.batch); }
    const PlanOptions& options() const { return options_; }
    const Program& program() const { return *program_; }
    const ProgramSummary& summary() const { return program_->summary(); }

private:
    Graph graph_;
    PlanOptions options_;
    std::unique_ptr<Program> program_;
};

}  // namespace dusknet
