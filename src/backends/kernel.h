#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "backends/mini_batch.h"
#include "core/arithmetic.h"
#include "core/buffer.h"
#include "core/tensor.h"
#include "core/thread_pool.h"
#include "graph/parameter_store.h"

namespace dusknet {

/// The tensors of one node. While a kernel is being chosen they have shapes and strides, but no data.
struct Operands {
    std::vector<TensorView> inputs;
    TensorView output;
    int images = 1;  // of a mini-batch
};

/// What a kernel is given in a training pass, beyond a Call.
struct Batch {
    const MiniBatch& ends;
    ParameterStore& store;
    float rolling_share;
    int images;
    ptrdiff_t image_stride;  // bytes from one image's copy of a value to the next one's
    int image = 0;           // the one that the call's tensors belong to

    /// Another image's copy of a tensor.
    TensorView of(int other, TensorView view) const {
        view.data += (other - image) * image_stride;
        return view;
    }
};

/// A few ranges that say what a worker's scratch holds, so that its next task need not compute that again.
using Held = std::array<Range, 4>;

struct alignas(64) WorkerMemory {
    Buffer scratch;
    Held held;
    uint64_t held_in_call = 0;
};

/// What a kernel is given in a pass.
struct Call {
    std::span<const TensorView> inputs;
    TensorView output;
    const void* weights;
    ThreadPool& thread_pool;
    float* shared_scratch;
    std::span<WorkerMemory> workers;
    uint64_t serial;  // differs from that of every earlier call
    const Batch* batch = nullptr;

    /// An input that is floats.
    ConstView input(size_t index) const { return inputs[index].floats(); }

    // The kernel knows what it keeps in its own areas.
    template <class Number>
    const Number* weights_as() const {
        return static_cast<const Number*>(weights);
    }
    template <class Number = float>
    Number* scratch(int worker) const {
        return reinterpret_cast<Number*>(workers[worker].scratch.data());
    }

    /// Empty at a worker's first task of each call.
    Held& held(int worker) const {
        WorkerMemory& memory = workers[worker];
        if (std::exchange(memory.held_in_call, serial) != serial) memory.held = {};
        return memory.held;
    }
};

/// How one node runs on the host's processors. Sizes count words of 32 bits, and each area starts on a cache line.
struct Kernel {
    std::string name;
    std::function<void(const Call&)> run;

    size_t weights_size = 0;
    /// Fills the weights area, which starts as zeros. Training calls it again after each update.
    std::function<void(const Parameters&, void* weights, ThreadPool&)> pack;

    size_t worker_scratch_size = 0;
    size_t shared_scratch_size = 0;

    /// In training: whether one call does all images.
    bool spans_batch = false;

    /// The share of a direct convolution's multiplications that it does.
    double work_share = 1;

    /// What the network, as it is written, does beyond the work of the node.
    double spared_flops = 0;

    /// For a kernel that can be a link of a chain: does some rows of the output on the calling thread.
    std::function<void(const Call&, Range rows, void* scratch)> run_rows;

    /// For a convolution or a chain that can make only some pixels: it is given those of each link.
    std::function<void(const Call&, std::span<const std::vector<int>> pixels)> run_pixels;
    /// For each link, what one such pixel costs, as a share of `run`.
    std::vector<double> pixel_costs;
};

}  // namespace dusknet
