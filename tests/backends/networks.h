#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "backends/cpu/cpu.h"
#include "core/random.h"
#include "graph/graph.h"

namespace dusknet::testing {

template <class Value>
Value one_of(Random& random, std::initializer_list<Value> values) {
    return values.begin()[random.between(0, static_cast<int>(values.size()) - 1)];
}

/// How many of `cases` random cases to check. An emulator is slow, so it sets DUSKNET_CASE_DIVISOR.
int affordable(int cases);

/// As often a whole number of vectors as not.
int some_channels(Random& random);
Shape some_shape(Random& random, int least_side = 1);

Activation some_activation(Random& random);
Tensor some_input(Shape shape, uint64_t seed);

/// The input, or half the time a run of its channels, whose pixels then have gaps between them.
ValueId some_view_of_input(Graph& graph, Random& random);

/// Picks kernels at random.
cpu::Picker any_candidate(Random& random);

/// Picks at random among the kernels whose names match `pattern`, if there are any.
cpu::Picker any_named(Random& random, const std::string& pattern);

/// Picks Winograd's algorithm with raw weights, panels of `vectors`, and the most tiles in a block.
cpu::Picker raw_winograd(int vectors);

ValueId add_constant(Graph& graph, Shape shape);

/// Appends a convolution and declares its arrays, followed by a batch norm if `normalised`.
ValueId add_convolution(Graph& graph, ValueId input, int filters, Window window, int groups = 1,
                        bool normalised = false);

/// A convolution with a random choice of all that can be fused into it.
void add_fused_convolution(Graph& graph, ValueId input, int filters, Window window, int groups, Random& random);

/// A 3x3 convolution of stride 2, whose input fills whole vectors.
Graph some_halving_convolution(Random& random);

/// A square window with Darknet's `pad=1`.
Resize some_resize(Random& random);

/// Attention on `input`, behind a convolution that gives it the channels that it needs.
ValueId add_attention(Graph& graph, ValueId input, int largest_size, Random& random);

ValueId add_layer_norm(Graph& graph, ValueId input);
ValueId add_prelu(Graph& graph, ValueId input);

Window padded(int taps, int stride = 1);

/// Darknet's max pool, whose padding is one less than its size.
Pool max_pool(int taps, int stride);

/// A graph with random parameters and input, and what `blas` makes of them.
class Comparison {
public:
    Comparison(const Graph& graph, uint64_t seed);
    Comparison(Graph graph, std::unique_ptr<Parameters> parameters, Tensor input);

    /// Runs `cpu` twice, expects the same bits from both passes and `blas`'s values, and returns its kernels' names.
    std::vector<std::string> expect_same(const CompileOptions& options, const cpu::Picker& pick) const;
    std::vector<std::string> expect_same(const CompileOptions& options) const;

    /// The same for another backend, which may store 16 bits.
    using OtherCompiler = std::function<std::unique_ptr<Program>(const Graph&, const Parameters&)>;
    std::vector<std::string> expect_same(const OtherCompiler& compile, bool half) const;

private:
    std::vector<Tensor> run(const Program& program, Runner& runner, ThreadPool& thread_pool) const;
    std::vector<std::string> check(const Program& program, ThreadPool& thread_pool, bool half, bool int16) const;

    Graph graph_;
    std::unique_ptr<Parameters> parameters_;
    Tensor input_;
    std::vector<Tensor> expected_;
};

/// The names of the instruction sets that this machine has.
std::vector<std::string> machine_isas(Element element = Element::float32);

}  // namespace dusknet::testing
