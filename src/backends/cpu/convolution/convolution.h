#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "backends/cpu/machine.h"
#include "backends/kernel.h"
#include "graph/fold.h"
#include "graph/ops.h"

namespace dusknet::cpu {

/// A convolution to find a kernel for.
struct ConvolutionSite {
    FusedConvolution op;
    TensorView input;  // with no data
    Shape output;
    /// For a link of a chain, the most rows that it is run on at once. Its cycles are then those of one core.
    int band_rows = 0;
    bool follows_link = false;  // so that its input is in the nearest cache

    bool is_integer() const { return input.element != Element::float32; }
    /// Whether the input is the image as three planes of floats, which only the direct kernel can take.
    bool reads_planes() const { return input.layout == Layout::nchw; }
    int zero_point() const { return input.byte_qparams().value_or(QuantParams{}).zero_point; }
    /// The weights as the microkernel takes them. Integers leave their scales and biases to the epilogue.
    FoldedWeights weights(const Parameters& parameters) const;

    bool is_link() const { return band_rows > 0; }
    /// The output before the fused pool.
    Shape convolved() const { return slide_over(op.window, input.shape, op.filters); }
    /// The fused pool, or else one that changes nothing.
    Window pool() const { return op.post_ops.max_pool.value_or(Window{}); }
};

/// One way to run a convolution, and what the cost model expects of it.
struct Candidate {
    double cycles;
    std::function<Kernel()> make;
};

using Picker = std::function<const Candidate&(std::span<const Candidate>)>;

/// The cost model's pick.
const Candidate& cheapest(std::span<const Candidate> candidates);

/// Wraps an object that knows its sizes, in words, and how to pack and run.
template <class Algorithm>
Kernel kernel_from(const std::string& name, Algorithm algorithm) {
    const auto shared = std::make_shared<const Algorithm>(std::move(algorithm));
    Kernel kernel{.name = name,
                  .run = std::bind_front(&Algorithm::run, shared),
                  .weights_size = shared->weights_size(),
                  .pack =
                      [shared](const Parameters& parameters, void* packed, ThreadPool& thread_pool) {
                          shared->pack(parameters, static_cast<Word*>(packed), thread_pool);
                      },
                  .worker_scratch_size = shared->scratch_size()};
    if constexpr (requires { &Algorithm::run_rows; }) {
        kernel.run_rows = [shared](const Call& call, Range rows, void* scratch) {
            shared->run_rows(call, rows, static_cast<Word*>(scratch));
        };
    }
    return kernel;
}

/// Every way that the algorithms offer. For floats there is always one. All give the same result but for rounding.
std::vector<Candidate> candidates_for(const ConvolutionSite& site, const Machine& machine);

// Each algorithm adds its candidates, if it can run the convolution at all.
void propose_direct(const ConvolutionSite& site, const Machine& machine, std::vector<Candidate>& candidates);
void propose_depthwise(const ConvolutionSite& site, const Machine& machine, std::vector<Candidate>& candidates);
void propose_karatsuba(const ConvolutionSite& site, const Machine& machine, std::vector<Candidate>& candidates);
void propose_winograd(const ConvolutionSite& site, const Machine& machine, std::vector<Candidate>& candidates);

/// Takes a few rows at a time through all the links, so that what lies between them never leaves the nearest cache.
Kernel chain_kernel(const Chain& op, const Operands& operands, const Machine& machine, const Picker& pick);

/// Gives the kernel of a convolution or a chain its `run_pixels`. None of the `links` may pool or add a residual.
void add_patches(Kernel& kernel, std::span<const FusedConvolution> links, TensorView input, const Machine& machine,
                 const Picker& pick);

/// Lays filters side by side, so that a vector holds one word of each. A word has `word_numbers` of a filter's
/// weights, and element e of the i-th of `filters` goes to number `positions[e] + i * word_numbers`.
/// Numbers are float, int16_t or int8_t. Unless `sums` is empty, `sums[f]` gets the sum of the weights of filter f.
template <class Number>
void pack_filters(const FoldedWeights& weights, Range filters, std::span<const ptrdiff_t> positions, Word* target,
                  std::span<float> sums = {}, ptrdiff_t word_numbers = word_bytes / sizeof(Number));

/// Copies the biases of `filters` to `target`.
void pack_bias(const FoldedWeights& weights, Range filters, Word* target);

}  // namespace dusknet::cpu
