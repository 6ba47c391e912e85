#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <map>

#include "graph/graph.h"
#include "support/files.h"

namespace dusknet::testing {
namespace {

using ::testing::HasSubstr;

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// The textbook forms, with the branches and library calls that the engine's formulas avoid.
const std::map<Activation, std::function<double(double)>> definitions{
    {Activation::linear, [](double x) { return x; }},
    {Activation::leaky, [](double x) { return x > 0 ? x : 0.1 * x; }},
    {Activation::relu, [](double x) { return x > 0 ? x : 0; }},
    {Activation::relu6, [](double x) { return std::clamp(x, 0.0, 6.0); }},
    {Activation::relie, [](double x) { return x > 0 ? x : 0.01 * x; }},
    {Activation::logistic, logistic},
    {Activation::swish, [](double x) { return x * logistic(x); }},
    {Activation::hard_swish, [](double x) { return x >= 3 ? x : (x > -3 ? x * (x + 3) / 6 : 0); }},
    {Activation::hard_sigmoid, [](double x) { return x >= 3 ? 1 : (x > -3 ? (x + 3) / 6 : 0); }},
    {Activation::gelu_erf, [](double x) { return 0.5 * x * (1 + std::erf(x / std::sqrt(2.0))); }},
    {Activation::mish, [](double x) { return x * std::tanh(std::log1p(std::exp(x))); }},
    {Activation::hard_mish, [](double x) { return x > 0 ? x : (x > -2 ? x * x / 2 + x : 0); }},
    {Activation::ramp, [](double x) { return x > 0 ? 1.1 * x : 0.1 * x; }},
    {Activation::elu, [](double x) { return x >= 0 ? x : std::expm1(x); }},
    {Activation::selu, [](double x) { return 1.0507 * (x >= 0 ? x : 1.6732 * std::expm1(x)); }},
    {Activation::gelu, [](double x) { return 0.5 * x * (1 + std::tanh(0.797885 * x + 0.035677 * x * x * x)); }},
    {Activation::tanh, [](double x) { return std::tanh(x); }},
    {Activation::loggy, [](double x) { return 2 * logistic(x) - 1; }},
    {Activation::hardtan, [](double x) { return std::clamp(x, -1.0, 1.0); }},
    {Activation::lhtan, [](double x) { return x < 0 ? 0.001 * x : (x > 1 ? 1 + 0.001 * (x - 1) : x); }},
    {Activation::plse,
     [](double x) { return x < -4 ? 0.01 * (x + 4) : (x > 4 ? 1 + 0.01 * (x - 4) : 0.125 * x + 0.5); }},
    {Activation::stair,
     [](double x) { return std::floor(x / 2) + (std::fmod(std::floor(x), 2) == 0 ? 0 : x - std::floor(x)); }},
};

TEST(Activations, MatchTheirDefinitions) {
    ASSERT_EQ(definitions.size(), activation_count);
    for (const auto& [kind, definition] : definitions) {
        for (int sixteenths = -1600; sixteenths <= 1600; sixteenths += 3) {
            const float x = static_cast<float>(sixteenths) / 16;
            const double few_roundings =
                4 * std::numeric_limits<float>::epsilon() * std::max(1.0, std::abs(definition(x)));
            ASSERT_NEAR(activate<ScalarMath>(kind, x), definition(x), few_roundings)
                << static_cast<int>(kind) << " at " << x;
        }
    }
}

TEST(Ops, GiveShapesAndCosts) {
    Graph graph({3, 448, 448});
    const ValueId value = graph.add(Convolution{96, Window::square({7, 2, 3, 3})}, {Graph::input}, 0);
    EXPECT_EQ(graph.shape(value), (Shape{96, 224, 224}));
    EXPECT_EQ(graph.flops(), 2.0 * 224 * 224 * 96 * 7 * 7 * 3);
}

TEST(Ops, NameWhatDoesNotFit) {
    const auto error_of = [](const Op& op, const std::vector<Shape>& inputs) {
        return error_from([&] { output_shape(op, inputs); });
    };
    EXPECT_THAT(error_of(Convolution{8, Window::square({5})}, {{3, 4, 4}}),
                HasSubstr("5x5 does not fit in an input of 4x4"));
    EXPECT_THAT(error_of(Convolution{.filters = 8, .groups = 2}, {{3, 4, 4}}), HasSubstr("2 groups do not divide"));
    EXPECT_THAT(error_of(Concat{}, {{3, 4, 4}, {3, 4, 5}}), HasSubstr("cannot join 4x4x3 and 5x4x3"));
    EXPECT_THAT(error_of(Multiply{}, {{3, 4, 4}, {2, 1, 1}}), HasSubstr("cannot multiply 4x4x3 by 1x1x2"));
    EXPECT_THAT(error_of(Slice{{2, 4, 4}, {.first = 2}}, {{3, 4, 4}}), HasSubstr("does not fit"));
    EXPECT_THAT(error_of(Pool{.window = Window::square({2, 1, 2, 2})}, {{3, 4, 4}}),
                HasSubstr("wholly in its padding"));
}

}  // namespace
}  // namespace dusknet::testing
