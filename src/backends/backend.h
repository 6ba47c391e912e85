#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/mini_batch.h"
#include "core/tensor.h"
#include "core/thread_pool.h"
#include "graph/graph.h"
#include "graph/parameter_store.h"

namespace dusknet {

// Only named here, so that the kernels are compiled without them.
class ImageView;
class Resizer;
struct Detection;
enum class Scoring;

/// One timed unit of a pass: a kernel, and the cfg layers that it works for.
struct Step {
    std::vector<int> layers;  // ascending; empty for the conversion of the input to the backend's layout
    std::string kernel;
    double flops = 0;           // those of a direct convolution, whatever the kernel really does
    size_t bytes = 0;           // the inputs, outputs and weights that it must move, each counted once
    double executed_flops = 0;  // those of the matrix products that it really does
    size_t weight_bytes = 0;    // the weights' part of `bytes`
};

/// What there is to tell about a compiled network.
struct ProgramSummary {
    std::string isa;
    std::vector<Step> steps;
    size_t weight_bytes = 0;      // as packed, less those that it shares with an earlier program
    size_t activation_bytes = 0;  // the arena, input included
    size_t scratch_bytes = 0;     // for all threads together
    int batch = 1;                // the images of each pass
    bool on_device = false;       // a pass needs no core of the host, and a second one at once would gain nothing
};

/// The best that a device does in a millisecond.
struct DeviceRates {
    double flops = 0;  // in a large matrix product
    double bytes = 0;  // read and written by a large copy
};

/// What will be read of a detector's pass: the boxes that score above a threshold, and the best box.
struct Demand {
    float threshold = 0;
    bool masks = true;
};

/// The mutable side of a program: the memory for one pass at a time. Each image of a batch has a slot, from 0.
///
/// A backend must provide tensors in, a pass, and tensors out. The way from pixels to candidate boxes goes through
/// those on the host, unless the backend has a shorter one.
class Runner {
public:
    Runner();
    virtual ~Runner();

    /// Planar. A pass leaves it as it is.
    virtual View input(int slot) = 0;

    /// Runs a pass without allocating, and writes the time of each step to `step_ms`.
    virtual void run(ThreadPool& thread_pool, std::span<double> step_ms) = 0;

    /// The same, but it may allocate, and may leave out what `demand` does not need. Only `find_boxes` at that
    /// threshold, `find_best_box` if that finds nothing, and the extras of the boxes found are then valid.
    virtual void run_for(const Demand& /*demand*/, ThreadPool& thread_pool, std::span<double> step_ms) {
        run(thread_pool, step_ms);
    }

    /// One of the graph's outputs, in the backend's layout. Valid until the next pass.
    virtual ConstView output(ValueId value, int slot) const = 0;

    /// Scales an image into the input. A pass takes all its slots from here, or all from `input`.
    virtual void set_image(int slot, const ImageView& image, const Preprocessing& preprocessing,
                           ThreadPool& thread_pool);

    /// As those of detect/boxes.h, for the heads of `graph`, which is the one that was compiled.
    virtual std::vector<Detection> find_boxes(const Graph& graph, int slot, float threshold, Scoring scoring);
    virtual std::optional<Detection> find_best_box(const Graph& graph, int slot);

    /// For a backend whose passes are too short to be timed step by step at no cost: repeats the last one to do so.
    virtual void time_steps(std::span<double> /*step_ms*/) {}

    /// Nothing on the host.
    virtual std::optional<DeviceRates> measure_rates() { return std::nullopt; }

    /// The energy of each of the passes that it runs back to back in `duration_ms`, if the device tells.
    virtual std::optional<double> measure_joules(double /*duration_ms*/) { return std::nullopt; }

private:
    std::unique_ptr<Resizer> resizer_;
};

/// A graph compiled by a backend: kernels, packed weights and an arena layout. Immutable, so threads may share it.
class Program {
public:
    virtual ~Program() = default;

    virtual const ProgramSummary& summary() const = 0;

    /// The runner refers to this program, which must outlive it.
    virtual std::unique_ptr<Runner> make_runner() const = 0;

    /// The same in place of another program's runner, whose memory it may take over.
    virtual std::unique_ptr<Runner> make_runner_from(std::unique_ptr<Runner> spent) const;

    /// May drop the weights that programs of the same backend hold too, as those of one model at other sizes mostly
    /// do, and use theirs. It comes before the first runner. The others need not outlive this one.
    virtual void share_weights(std::span<const Program* const> /*siblings*/) {}
};

/// A forward and backward pass compiled by a backend, with the memory for one mini-batch.
class TrainingProgram {
public:
    virtual ~TrainingProgram() = default;

    virtual const ProgramSummary& summary() const = 0;

    /// Packs the store's weights. Call it before the first pass, and after each update.
    virtual void reload() = 0;

    /// Adds to the store's gradients and moves its rolling statistics. Writes each step's share of the wall time.
    virtual void run(const MiniBatch& batch, float rolling_share, std::span<double> step_ms) = 0;
};

/// What only the cuda backend reads.
struct GpuOptions {
    int index = 0;
    bool half = false;  // stores tensors and weights in 16 bits
};

struct CompileOptions {
    int threads = 1;      // of the thread pools that will run the program
    std::string max_isa;  // caps the instruction set; empty for the best that the machine has
    GpuOptions gpu;
    size_t batch = 1;    // the images that are at hand at once; the backend chooses how many of them a pass takes
    bool int16 = false;  // lets the cpu backend round the operands of its products to 16-bit integers
    bool sparse_heads = false;  // lets it prepare for `Runner::run_for`, at the cost of some memory
};

/// What each backend provides. `thread_pool` does the packing, and need not be the one that runs the program.
using Compiler = std::unique_ptr<Program> (*)(const Graph& graph, const Parameters& parameters,
                                              const CompileOptions& options, ThreadPool& thread_pool);

struct TrainingOptions {
    int images = 1;         // of a mini-batch
    int frozen_layers = 0;  // the first layers get no gradient, and normalise by their rolling statistics
    std::string max_isa;
};

/// The same for training. `store` and `thread_pool` must outlive the program, which touches no memory until it is used.
using TrainingCompiler = std::unique_ptr<TrainingProgram> (*)(const Graph& graph, ParameterStore& store,
                                                              const TrainingOptions& options, ThreadPool& thread_pool);

}  // namespace dusknet
