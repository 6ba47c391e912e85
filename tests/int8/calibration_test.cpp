#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "int8/calibration/equalization.h"
#include "int8/calibration/filters.h"
#include "int8/calibration/histogram.h"
#include "int8/calibration/mixed_precision.h"
#include "int8/calibration/ranges.h"
#include "int8/rounding.h"
#include "support/cfg.h"

namespace dusknet {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using testing::near;

/// Adds `count` values, spread evenly over `values`.
void add_evenly(Histogram& histogram, Interval values, int count, float scale = 1) {
    Tensor tensor(Shape{1, 1, count});
    for (int i = 0; i < count; ++i) tensor.values[i] = values.low + (values.high - values.low) * (i + 0.5F) / count;
    histogram.add(tensor.view(), {scale}, 0, 1);
}

TEST(Histogram, KeepsTheRangeOfEvenlySpreadValues) {
    Histogram histogram({-2, 6});
    add_evenly(histogram, {-2, 6}, 4096);
    const Interval range = histogram.best_interval(Activation::linear);
    EXPECT_EQ(range.low, -2);
    EXPECT_EQ(range.high, 6);
}

TEST(Histogram, CountsValuesAfterTheirChannelsScale) {
    Histogram histogram({0, 8});
    add_evenly(histogram, {0, 1}, 4096, 4);
    EXPECT_NEAR(histogram.best_interval(Activation::linear).high, 4, 0.04);
}

TEST(Histogram, ClipsAnOutlierUntilThatCostsAsMuchAsRounding) {
    // With n values, an end at h costs n (h / 255)² / 12 + 8 (100 - h)². For n = 8 · 12 · 255² that is least at 50.
    Histogram bulk({0, 100});
    add_evenly(bulk, {0, 1}, 255 * 255);
    Histogram histogram({0, 100});
    add_evenly(histogram, {100, 100}, 1);
    for (int copy = 0; copy < 8 * 12; ++copy) histogram.merge(bulk);
    EXPECT_NEAR(histogram.best_interval(Activation::linear).high, 50, 0.5);
}

TEST(Histogram, SpendsNoStepsOnWhatAReluDiscards) {
    Histogram histogram({-8, 8});
    add_evenly(histogram, {-8, 8}, 4096);
    const Interval range = histogram.best_interval(Activation::relu);
    EXPECT_EQ(range.low, 0);
    EXPECT_EQ(range.high, 8);
}

TEST(ScaleAndZeroPoint, CoverTheRangeAndHoldZeroExactly) {
    EXPECT_EQ(choose_qparams({0, 510}), (QuantParams{2, 0}));
    EXPECT_EQ(choose_qparams({-510, 0}), (QuantParams{2, 255}));
    const QuantParams both = choose_qparams({-101, 407});
    EXPECT_EQ(both, (QuantParams{2, 51}));
    EXPECT_EQ(both.nearest(-1000), -102);
    EXPECT_EQ(both.nearest(1000), 408);
    EXPECT_GT(choose_qparams({0, 0}).scale, 0);
}

TEST(ScaleAndZeroPoint, OfTheInputCoverAnyImageWhateverTheCalibrationSaw) {
    Graph graph({3, 1, 1});
    graph.preprocessing.normalization = {.mean = {100, 55, 80}, .deviation = {2, 1, 4}};
    const Interval span = shared_spans(graph, {{.channels = {{0, 1}, {0, 1}, {0, 1}}}}, {{0, 0, 0}}).front();
    EXPECT_EQ(span.low, -55);
    EXPECT_EQ(span.high, 200);
}

/// A network of 1×1 convolutions on one pixel of two channels.
struct PixelNetwork {
    PixelNetwork(std::string_view layers, const std::vector<float>& weights)
        : model(folder.write("net.cfg", testing::cfg_text({2, 1, 1}, layers)),
                folder.write("net.weights", testing::weights_bytes(weights))) {}

    EqualizedConvolution first(std::vector<float> input_scales, std::vector<float> output_scales) const {
        return {std::get<Convolution>(graph.nodes.front().op), model.parameters(), std::move(input_scales),
                std::move(output_scales)};
    }

    testing::TemporaryFolder folder;
    Model model;
    Graph graph = with_folded_norms(model.lower(model.size()));
};

const std::string two_filters = "[convolutional] filters=2 size=1 activation=";

const std::vector<float>& floats_in(const std::shared_ptr<const Int8Array>& array) {
    return std::get<std::vector<float>>(array->values);
}

Tensor mean_pixel(float first, float second) {
    Tensor mean(Shape{2, 1, 1});
    mean.values = {first, second};
    return mean;
}

TEST(Filters, EachHasItsOwnScaleAndABiasThatUndoesTheMeanError) {
    const PixelNetwork network(two_filters + "linear", {1, 2, 127, 10.25F, -0.4F, -254});
    const Int8Arrays arrays = byte_filters(network.first({1, 1}, {1, 1}), mean_pixel(5, 4), {});
    EXPECT_THAT(std::get<std::vector<int8_t>>(arrays.at(0)->values), ElementsAre(127, 10, 0, -127));
    EXPECT_THAT(floats_in(arrays.at(1)), ElementsAre(1, 2));
    EXPECT_THAT(floats_in(arrays.at(2)), near({1 + 0.25F * 4, 2 - 0.4F * 5}));
}

TEST(Filters, AHugeBiasStillFitsTheSumsOf32Bits) {
    const PixelNetwork network(two_filters + "linear", {1 << 30, 0, 1, 1, 0, 0});
    const Int8Arrays arrays = byte_filters(network.first({1, 1}, {1, 1}), mean_pixel(0, 0), {0.5F, 0});
    EXPECT_THAT(floats_in(arrays.at(1)), ElementsAre(4, ::testing::Gt(0)));
}

TEST(Filters, TakeInTheScalesOfTheirChannels) {
    const PixelNetwork network(two_filters + "linear", {1, 2, 8, 8, 8, 8});
    const Int8Arrays arrays = float_filters(network.first({1, 4}, {2, 1}));
    EXPECT_THAT(floats_in(arrays.at(0)), ElementsAre(16, 4, 8, 2));
    EXPECT_THAT(floats_in(arrays.at(1)), ElementsAre(2, 2));
}

/// For the output of the first of two layers, when the second channel of every value is 16 times fainter.
std::vector<int8_t> exponents_after(const std::string& activation) {
    const PixelNetwork network(two_filters + activation + " " + two_filters + "linear", std::vector<float>(12, 1));
    const std::vector<Observation> seen(network.graph.values.size(), {.channels = {{0, 1}, {0, 1.0F / 16}}});
    const ScaleExponents exponents = equalize_channels(network.graph, network.model.parameters(), seen);
    EXPECT_THAT(exponents[Graph::input], Each(0));
    EXPECT_THAT(exponents[network.graph.outputs.front()], Each(0));
    return exponents[network.graph.layers.front().output];
}

TEST(Equalization, ScalesAFaintChannelByTheRootOfItsRoomIfTheActivationAllows) {
    EXPECT_THAT(exponents_after("relu"), ElementsAre(0, 16));  // 2^(16 / 8) = 4
    EXPECT_THAT(exponents_after("logistic"), ElementsAre(0, 0));
}

/// For four equal layers, whose squared drifts add up. `of_weights` is the share that rounding the weights causes.
LayerPrecisions precisions_for(const std::vector<double>& drifts, double of_weights, double tolerance) {
    const std::string layer = two_filters + "relu ";
    const Graph graph = testing::graph_of(testing::cfg_of({2, 1, 1}, layer + layer + layer + two_filters + "relu"));
    const std::map<LayerPrecision, double> share{
        {LayerPrecision::int8, 1}, {LayerPrecision::int8_weights, of_weights}, {LayerPrecision::fp32, 0}};
    return cheapest_precisions(graph, tolerance, [&](const LayerPrecisions& tried, size_t /*images*/) {
        double drift = 0;
        for (size_t at = 0; at < tried.size(); ++at) drift = std::hypot(drift, share.at(tried[at]) * drifts[at]);
        return drift;
    });
}

TEST(MixedPrecision, KeepsTheFewestAndWorstLayersInFloats) {
    using enum LayerPrecision;
    const std::vector drifts{0.01, 0.3, 0.02, 0.08};
    EXPECT_THAT(precisions_for(drifts, 1, 0.5), Each(int8));
    EXPECT_THAT(precisions_for(drifts, 1, 0.1), ElementsAre(int8, fp32, int8, int8));
    EXPECT_THAT(precisions_for(drifts, 1, 0.05), ElementsAre(int8, fp32, int8, fp32));
    EXPECT_THAT(precisions_for(drifts, 1, 0), Each(fp32));
}

TEST(MixedPrecision, LeavesWeightsInBytesWhereOnlyTheInputSuffers) {
    using enum LayerPrecision;
    EXPECT_THAT(precisions_for({0.01, 0.3, 0.02, 0.08}, 0.2, 0.05), ElementsAre(int8, fp32, int8, int8_weights));
}

}  // namespace
}  // namespace dusknet
