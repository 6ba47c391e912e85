#include "backends/networks.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <utility>

#include "backends/blas/blas.h"

namespace dusknet::testing {
namespace {

/// The largest difference, as a share of the expected values' root mean square or of 1, the inputs' own scale.
double worst_error(const Tensor& actual, const Tensor& expected) {
    double squares = 0;
    double worst = 0;
    for (size_t i = 0; i < expected.values.size(); ++i) {
        if (std::isnan(actual.values[i])) return INFINITY;
        squares += double{expected.values[i]} * expected.values[i];
        worst = std::max<double>(worst, std::abs(actual.values[i] - expected.values[i]));
    }
    return worst / std::max(1.0, std::sqrt(squares / static_cast<double>(expected.values.size())));
}

int64_t longest_sum(const Graph& graph) {
    int64_t terms = 25;  // allows for the few roundings of an activation
    for (const ParameterSpec& spec : graph.parameters) terms = std::max(terms, spec.columns);
    return terms;
}

/// Rounding errors add up like a random walk, and the worst of many sums of n terms is off by some 3 sqrt(n)
/// epsilons. Winograd's transforms on eight points magnify that about sixfold along each axis, and
/// Karatsuba's differences twofold in all.
double tolerance_for(const Graph& graph, const std::vector<std::string>& kernels) {
    const auto uses = [&](std::string_view algorithm) {
        return std::ranges::any_of(kernels, [&](const std::string& name) { return name.starts_with(algorithm); });
    };
    const double magnification = uses("winograd") ? 6 * 6 : uses("karatsuba") ? 2 : 1;
    return 3 * std::sqrt(longest_sum(graph)) * std::numeric_limits<float>::epsilon() * magnification;
}

/// In int16 a row of n terms has a norm of 2^15, so rounding errs by 0.3 sqrt(n) / 2^15 of it, and the worst sum by
/// some six times that. Winograd's rows have a term for each channel and not each tap, but its transforms magnify.
double int16_tolerance_for(const Graph& graph, const std::vector<std::string>& kernels) {
    double variance = 0;
    for (const std::string& name : kernels) {
        for (size_t at = name.find("int16"); at != std::string::npos; at = name.find("int16", at + 1))
            variance += name.starts_with("winograd") ? 12 * 12 : name.starts_with("karatsuba") ? 2 * 2 : 1;
    }
    return 0x1p-14 * std::sqrt(variance * static_cast<double>(longest_sum(graph)));
}

/// In 16 bits the input, the weights and each op's output are rounded by up to half a unit in the last place. Those
/// errors add up like a random walk, and the largest values are some five times the root mean square.
double half_tolerance_for(const Graph& graph) { return 5 * std::sqrt(graph.nodes.size() + 2) * 0x1p-11; }

/// A value that lies within a float's error of halfway may round to either side. That error is below a thousandth of
/// a step, so few values do.
void expect_same_but_for_ties(const Tensor& actual, const Tensor& expected, QuantParams qparams) {
    size_t differing = 0;
    for (size_t i = 0; i < expected.values.size(); ++i) {
        const float steps = std::abs(actual.values[i] - expected.values[i]) / qparams.scale;
        ASSERT_LE(steps, 1.001F) << "at " << i;
        if (steps > 0.001F) ++differing;
    }
    EXPECT_LE(differing, 1 + expected.values.size() / 500);
}

/// Half the time puts `value` between other channels, which a store that overruns would damage.
ValueId perhaps_between_neighbours(Graph& graph, ValueId value, ValueId before, ValueId after, Random& random) {
    return random.between(0, 1) == 0 ? value : graph.add(Concat{}, {before, value, after}, 0);
}

}  // namespace

int affordable(int cases) {
    const char* divisor = std::getenv("DUSKNET_CASE_DIVISOR");
    return divisor == nullptr ? cases : divide_up(cases, std::stoi(divisor));
}

int some_channels(Random& random) {
    return one_of(random, {random.between(1, 8), random.between(1, 130), 8 * random.between(1, 16)});
}

Shape some_shape(Random& random, int least_side) {
    return {some_channels(random), random.between(least_side, 29), random.between(least_side, 29)};
}

Activation some_activation(Random& random) {
    return one_of(random,
                  {Activation::linear, Activation::leaky, Activation::relu, Activation::relu6, Activation::mish});
}

ValueId some_view_of_input(Graph& graph, Random& random) {
    Shape shape = graph.shape(Graph::input);
    if (random.between(0, 1) == 0) return Graph::input;
    const int skipped = random.between(0, shape.channels - 1);
    shape.channels -= skipped;
    return graph.add(Slice{shape, {.first = skipped}}, {Graph::input}, 0);
}

cpu::Picker any_candidate(Random& random) {
    return [&random](std::span<const cpu::Candidate> candidates) -> const cpu::Candidate& {
        return candidates[random.between(0, static_cast<int>(candidates.size()) - 1)];
    };
}

cpu::Picker any_named(Random& random, const std::string& pattern) {
    return [&random,
            wanted = ::testing::ContainsRegex(pattern)](std::span<const cpu::Candidate> all) -> const cpu::Candidate& {
        const int first = random.between(0, static_cast<int>(all.size()) - 1);
        // Those of a kind stand together, so a search that went round in order would mostly find the same one.
        for (size_t step = 0; step < all.size(); ++step) {
            const cpu::Candidate& candidate = all[(first + step * 7919) % all.size()];
            if (::testing::Value(candidate.make().name, wanted)) return candidate;
        }
        return all[first];
    };
}

Graph some_halving_convolution(Random& random) {
    const auto slide = [&] { return Slide{3, 2, one_of(random, {0, 1, 1, 3}), one_of(random, {0, 1, 1, 3})}; };
    Graph graph(some_shape(random, 3));
    const ValueId input = add_convolution(graph, Graph::input, 16 * random.between(1, 5), {});
    add_fused_convolution(graph, input, some_channels(random), {slide(), slide()}, 1, random);
    return graph;
}

cpu::Picker raw_winograd(int vectors) {
    return
        [panel = ") " + std::to_string(vectors) + "x"](std::span<const cpu::Candidate> all) -> const cpu::Candidate& {
            const auto found = std::ranges::find_if(all, [&](const cpu::Candidate& each) {
                const std::string name = each.make().name;
                return name.find(panel) != std::string::npos && name.find("raw") != std::string::npos;
            });
            return found == all.end() ? all.front() : *found;
        };
}

ValueId add_constant(Graph& graph, Shape shape) {
    return graph.add(Constant{shape, graph.declare({.rows = shape.count(), .columns = 1})}, {}, 0);
}

ValueId add_convolution(Graph& graph, ValueId input, int filters, Window window, int groups, bool normalised) {
    const auto declare = [&](ParameterRole role) { return graph.declare({.role = role, .rows = filters}); };
    const int64_t fan_in = int64_t{graph.shape(input).channels / groups} * window.taps();
    Convolution op{filters, window, groups, graph.declare({.rows = filters, .columns = fan_in})};
    const int layer = static_cast<int>(graph.nodes.size());
    if (!normalised) op.bias = declare(ParameterRole::bias);
    const ValueId output = graph.add(op, {input}, layer);
    if (!normalised) return output;
    return graph.add(BatchNorm{declare(ParameterRole::bias), declare(ParameterRole::scale),
                               declare(ParameterRole::mean), declare(ParameterRole::variance)},
                     {output}, layer);
}

void add_fused_convolution(Graph& graph, ValueId input, int filters, Window window, int groups, Random& random) {
    Shape shape = slide_over(window, graph.shape(input), filters);
    const int ending = random.between(0, 2);
    const int pool_size = random.between(1, 4);
    const Pool pool = max_pool(pool_size, pool_size);
    const ValueId residual = add_constant(graph, shape);
    if (ending == 2) shape = slide_over(pool.window, shape, filters);
    const ValueId before = add_constant(graph, {3, shape.height, shape.width});
    const ValueId after = add_constant(graph, {17, shape.height, shape.width});

    ValueId value = add_convolution(graph, input, filters, window, groups, random.between(0, 1) == 1);
    value = graph.add(Activate{some_activation(random)}, {value}, 0);
    if (ending == 1) value = graph.add(Activate{some_activation(random)}, {graph.add(Add{}, {residual, value}, 0)}, 0);
    if (ending == 2) value = graph.add(pool, {value}, 0);
    graph.outputs = {perhaps_between_neighbours(graph, value, before, after, random)};
}

Resize some_resize(Random& random) {
    return {{random.between(1, 20), random.between(1, 20)},
            Resize::Mode{random.between(0, 1)},
            Resize::Coordinates{random.between(0, 3)},
            Resize::Rounding{random.between(0, 3)}};
}

ValueId add_attention(Graph& graph, ValueId input, int largest_size, Random& random) {
    Attention op{random.between(1, 3), random.between(1, largest_size), random.between(1, largest_size),
                 random.between(1, 4)};
    while (graph.shape(input).pixels() % op.areas != 0) --op.areas;
    op.scale = 1 / std::sqrt(static_cast<float>(op.key_size));
    return graph.add(op, {add_convolution(graph, input, op.queries(op.heads), {})}, 0);
}

ValueId add_layer_norm(Graph& graph, ValueId input) {
    const auto declare = [&](ParameterRole role) {
        return graph.declare({.role = role, .rows = graph.shape(input).channels});
    };
    return graph.add(LayerNorm{0.01F, declare(ParameterRole::bias), declare(ParameterRole::scale)}, {input}, 0);
}

ValueId add_prelu(Graph& graph, ValueId input) {
    return graph.add(Prelu{.slopes = graph.declare({.rows = graph.shape(input).channels})}, {input}, 0);
}

Window padded(int taps, int stride) { return Window::square({taps, stride, taps / 2, taps / 2}); }

Pool max_pool(int taps, int stride) {
    return {Pool::Kind::max, Window::square({taps, stride, (taps - 1) / 2, taps / 2})};
}

Tensor some_input(Shape shape, uint64_t seed) {
    Tensor input(shape);
    Random random(seed);
    for (float& value : input.values) value = random.uniform(-1.7F, 1.7F);
    return input;
}

Comparison::Comparison(const Graph& graph, uint64_t seed)
    : Comparison(graph, std::make_unique<RandomParameters>(graph.parameters, seed),
                 some_input(graph.shape(Graph::input), seed)) {}

Comparison::Comparison(Graph graph, std::unique_ptr<Parameters> parameters, Tensor input)
    : graph_(std::move(graph)), parameters_(std::move(parameters)), input_(std::move(input)) {
    ThreadPool thread_pool(1);
    const std::unique_ptr<Program> program = blas::compile(graph_, *parameters_, {}, thread_pool);
    expected_ = run(*program, *program->make_runner(), thread_pool);
}

std::vector<Tensor> Comparison::run(const Program& program, Runner& runner, ThreadPool& thread_pool) const {
    copy(input_.view(), runner.input(0));
    std::vector<double> step_ms(program.summary().steps.size());
    runner.run(thread_pool, step_ms);
    std::vector<Tensor> outputs;
    outputs.reserve(graph_.outputs.size());
    for (const ValueId value : graph_.outputs) outputs.emplace_back(runner.output(value, 0));
    return outputs;
}

std::vector<std::string> Comparison::check(const Program& program, ThreadPool& thread_pool, bool half,
                                           bool int16) const {
    std::vector<std::string> kernels;
    for (const Step& step : program.summary().steps) kernels.push_back(step.kernel);
    const std::unique_ptr<Runner> runner = program.make_runner();
    // Whatever a kernel keeps from an earlier pass, or reads without having written, is then not a number.
    std::fill_n(runner->input(0).data, input_.shape.count(), NAN);
    std::vector<double> step_ms(kernels.size());
    runner->run(thread_pool, step_ms);
    const std::vector<Tensor> first = run(program, *runner, thread_pool);
    const std::vector<Tensor> second = run(program, *runner, thread_pool);
    const double rounding = int16 ? int16_tolerance_for(graph_, kernels) : 0;
    for (size_t i = 0; i < expected_.size(); ++i) {
        SCOPED_TRACE(::testing::Message() << "output " << i << " from " << ::testing::PrintToString(kernels) << " on "
                                          << thread_pool.size() << " threads, input " << to_string(input_.shape));
        if (const std::optional<QuantParams>& qparams = graph_.values[graph_.outputs[i]].qparams) {
            expect_same_but_for_ties(first[i], expected_[i], *qparams);
        } else {
            EXPECT_LE(worst_error(first[i], expected_[i]),
                      half ? half_tolerance_for(graph_) : tolerance_for(graph_, kernels) + rounding);
        }
        EXPECT_TRUE(first[i].values == second[i].values);
    }
    return kernels;
}

std::vector<std::string> Comparison::expect_same(const CompileOptions& options, const cpu::Picker& pick) const {
    ThreadPool thread_pool(options.threads);
    return check(*cpu::compile_with(pick, graph_, *parameters_, options, thread_pool), thread_pool, false,
                 options.int16);
}

std::vector<std::string> Comparison::expect_same(const CompileOptions& options) const {
    ThreadPool thread_pool(options.threads);
    return check(*cpu::compile(graph_, *parameters_, options, thread_pool), thread_pool, false, options.int16);
}

std::vector<std::string> Comparison::expect_same(const OtherCompiler& compile, bool half) const {
    ThreadPool thread_pool(1);
    return check(*compile(graph_, *parameters_), thread_pool, half, false);
}

std::vector<std::string> machine_isas(Element element) {
    std::vector<std::string> names;
    for (const char* isa : {"avx512", "avx512bw", "avxvnni", "avx2", "neondot", "neon", "generic"}) {
        const std::string best = cpu::Machine::detect(isa, 1).units_for(element).front().products->isa;
        if (best == isa) names.push_back(best);
    }
    return names;
}

}  // namespace dusknet::testing
