// tests/python/test_python_raw.py holds each operator against ONNX Runtime. These are the cases that it cannot reach.

#include "import/evaluator/evaluator.h"

#include <gmock/gmock.h>

#include <cmath>

#include "support/files.h"

namespace dusknet::testing {
namespace {

using importer::Array;
using importer::Integers;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Settings = decltype(importer::OnnxNode::attributes);

Array evaluated(const char* op, const std::vector<std::optional<Array>>& arguments, const Settings& settings = {}) {
    return evaluate(importer::OnnxNode{op, "node", 18, {}, {"y"}, settings}, arguments).front();
}

Array whole_list(const Integers& values) { return {{std::ssize(values)}, values}; }
Array real_list(const std::vector<float>& values) { return {{std::ssize(values)}, values}; }
Integers wholes_in(const Array& array) { return {array.integers().begin(), array.integers().end()}; }
std::vector<float> reals_in(const Array& array) { return {array.floats().begin(), array.floats().end()}; }

TEST(Evaluator, ExpIsAccurateOverItsWholeRange) {
    std::vector<float> powers;
    for (int hundredths = -8500; hundredths <= 8870; ++hundredths) powers.push_back(hundredths / 100.0F);
    const std::vector<float> found = reals_in(evaluated("Exp", {real_list(powers)}));
    for (size_t i = 0; i < powers.size(); ++i)
        ASSERT_NEAR(found[i] / std::exp(double{powers[i]}), 1, 3e-7) << powers[i];
    EXPECT_THAT(reals_in(evaluated("Exp", {real_list({-INFINITY, -200, 89, INFINITY, NAN})})),
                ElementsAre(0, 0, INFINITY, INFINITY, ::testing::IsNan()));
    EXPECT_THAT(reals_in(evaluated("Sigmoid", {real_list({-1e30F, 1e30F})})), ElementsAre(0, 1));
}

TEST(Evaluator, ConvolvesWithGroupsStridesAndPadding) {
    const Array input({1, 2, 4}, std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8});
    const Array weights({2, 1, 2}, std::vector<float>{1, 10, 100, 1000});
    const Array output = evaluated(
        "Conv", {input, weights, real_list({0.5F, 0})},
        {{"group", int64_t{2}}, {"strides", Integers{2}}, {"dilations", Integers{2}}, {"pads", Integers{1, 0}}});
    EXPECT_THAT(output.shape(), ElementsAre(1, 2, 2));
    EXPECT_THAT(reals_in(output), ElementsAre(20.5F, 42.5F, 6000, 8600));
}

TEST(Evaluator, TakesTheExtremeIntegers) {
    const Array digits = whole_list({0, 1, 2});
    EXPECT_THAT(wholes_in(evaluated("Slice", {digits, whole_list({INT64_MAX}), whole_list({INT64_MIN}), whole_list({0}),
                                              whole_list({-1})})),
                ElementsAre(2, 1, 0));
    EXPECT_THAT(wholes_in(evaluated("Slice", {digits, whole_list({INT64_MIN}), whole_list({INT64_MAX}), whole_list({0}),
                                              whole_list({INT64_MAX})})),
                ElementsAre(0));
    EXPECT_THAT(wholes_in(evaluated("Div", {whole_list({INT64_MIN}), whole_list({-1})})), ElementsAre(INT64_MIN));
    EXPECT_THAT(wholes_in(evaluated("Cast", {real_list({1e30F, -1e30F})}, {{"to", int64_t{7}}})),
                ElementsAre(INT64_MAX, INT64_MIN));
}

TEST(Evaluator, RefusesWhatDoesNotFit) {
    const Array three = real_list({1, 2, 3});
    const auto fault = [](const char* op, const std::vector<std::optional<Array>>& arguments) {
        return error_from([&] { evaluated(op, arguments); });
    };
    EXPECT_THAT(fault("Add", {three, real_list({1, 2})}), HasSubstr("cannot broadcast 3 with 2"));
    EXPECT_THAT(fault("Add", {three, whole_list({1})}), HasSubstr("has integers where floats are needed"));
    EXPECT_THAT(fault("Gather", {three, whole_list({3})}), HasSubstr("has the index 3 on an axis of 3"));
    EXPECT_THAT(fault("Reshape", {three, whole_list({2, -1})}), HasSubstr("cannot reshape 3 to 2x1"));
    EXPECT_THAT(fault("Mod", {whole_list({1}), whole_list({0})}), HasSubstr("divides an integer by 0"));
    EXPECT_THAT(fault("Where", {whole_list({1}), three}), HasSubstr("lacks its input 2"));
    EXPECT_THAT(fault("ConstantOfShape", {whole_list({0, INT64_MAX, INT64_MAX})}), HasSubstr("over the limit"));
    EXPECT_THAT(fault("Expand", {three, whole_list(Integers(9, 1))}), HasSubstr("9 axes"));
    EXPECT_FALSE(importer::can_evaluate("Loop"));
}

}  // namespace
}  // namespace dusknet::testing
