#include <gmock/gmock.h>

#include <cmath>

#include "formats/npy.h"
#include "heads/registry.h"
#include "support/network.h"

namespace dusknet::testing {
namespace {

using Floats = std::vector<float>;

/// A variance whose root is 2, once the epsilon is added.
constexpr float four = 4 - BatchNorm::epsilon;

TEST(Convolutional, AddsItsBiasAndPadsWithZeros) {
    EXPECT_THAT(run_layers({1, 2, 2}, "[convolutional] size=3 pad=1 activation=linear", {1, 2, 3, 4}, counting(10)),
                near({77, 67, 47, 37}));
}

TEST(Convolutional, DilatedPastTheImageUsesOnlyItsCentre) {
    EXPECT_THAT(
        run_layers({1, 2, 2}, "[conv] size=3 pad=1 dilation=4000 activation=linear", {1, 2, 3, 4}, counting(10)),
        near({5, 10, 15, 20}));
}

TEST(Convolutional, IsLogisticByDefault) { EXPECT_THAT(run_layers({1, 1, 1}, "[conv]", {2}, {-6, 3}), near({0.5F})); }

TEST(Convolutional, NormalisesWithBiasScaleMeanAndVarianceBeforeTheWeights) {
    for (const std::string key : {"batch_normalize", "cbn"}) {
        EXPECT_THAT(run_layers({1, 1, 2}, "[conv] activation=leaky " + key + "=1", {1, -1}, {1, 3, 2, four, 10}),
                    near({13, -1.7F}));
    }
}

TEST(Convolutional, HasGroupsDilationAndAStrideForEachAxis) {
    EXPECT_THAT(
        run_layers({4, 1, 1}, "[conv] filters=2 groups=2 activation=linear", {1, 2, 3, 4}, {0, 0, 1, 10, 100, 1000}),
        near({21, 4300}));
    EXPECT_THAT(run_layers({1, 1, 3}, "[conv] size=3 pad=1 dilation=2 activation=linear", {1, 2, 3}, counting(10)),
                near({23, 10, 19}));
    EXPECT_THAT(run_layers({1, 2, 4}, "[conv] stride_x=2 activation=linear", counting(8), {0, 1}), near({0, 2, 4, 6}));
}

TEST(Convolutional, ReadsFlippedWeightsTransposed) {
    EXPECT_THAT(
        run_layers({3, 1, 1}, "[conv] filters=2 flipped=1 activation=linear", {100, 10, 1}, {0, 0, 1, 2, 3, 4, 5, 6}),
        near({135, 246}));
}

TEST(Convolutional, SharesTheArraysOfAnEarlierLayer) {
    const std::string layer = "[conv] batch_normalize=1 activation=linear ";  // x -> 2x + 1
    EXPECT_THAT(
        run_layers({1, 1, 1}, layer + layer + "share_index=0 " + layer + "share_index=-1", {1}, {1, 1, 0, four, 4}),
        near({15}));
}

TEST(Antialiasing, BlursAtTheDeclaredStride) {
    EXPECT_THAT(run_layers({1, 3, 3}, "[conv] stride=2 antialiasing=1 activation=linear", counting(9), {0, 16}),
                near({12, 24, 48, 60}));
    EXPECT_THAT(run_layers({1, 2, 4}, "[maxpool] size=2 stride=2 antialiasing=2", counting(8)), near({5.5F, 7}));
}

TEST(Connected, HasItsStatisticsAfterItsWeights) {
    EXPECT_THAT(run_layers({2, 1, 2}, "[connected] activation=linear", {1, 2, 3, 4}, {5, 1000, 100, 10, 1}),
                near({1239}));
    EXPECT_THAT(run_layers({1, 1, 1}, "[conn] batch_normalize=1 activation=linear", {1}, {1, 10, 3, 2, four}),
                near({13}));
}

TEST(Local, HasWeightsByPixelAndBiasesByFilter) {
    EXPECT_THAT(run_layers({1, 1, 2}, "[local] filters=2 activation=linear", {1, 10}, {100, 200, 300, 400, 1, 2, 3, 4}),
                near({101, 230, 302, 440}));
}

TEST(Batchnorm, TakesFilesWithAndWithoutABias) {
    EXPECT_THAT(run_layers({1, 1, 1}, "[batchnorm]", {10}, {1, 3, 2, four}), near({13}));
    EXPECT_THAT(run_layers({1, 1, 1}, "[batchnorm]", {10}, {3, 2, four}), near({12}));
}

TEST(Implicit, PutsOutItsParameters) {
    EXPECT_THAT(run_layers({1, 1, 1}, "[implicit] filters=2 atoms=2", {9}, {1, 2, 3, 4}), near({1, 2, 3, 4}));
}

TEST(Maxpool, PadsAsDarknetDoes) {
    EXPECT_THAT(run_layers({1, 1, 3}, "[maxpool] stride=2", {-1, -2, -3}), near({-1, -3}));
    EXPECT_THAT(run_layers({1, 1, 3}, "[max] size=2 stride=1", {1, 3, 2}), near({3, 3, 2}));
    EXPECT_THAT(run_layers({1, 1, 8}, "[maxpool] size=4 stride=4", counting(8)), near({2, 6}));
    EXPECT_THAT(run_layers({1, 3, 3}, "[maxpool] size=2 stride=2 padding=0", counting(9)), near({4}));
}

TEST(Maxpool, PoolsChannelsWithMaxpoolDepth) {
    const std::string layer = "[maxpool] maxpool_depth=1 out_channels=2";
    EXPECT_THAT(run_layers({4, 1, 2}, layer, {1, 8, 2, 7, 3, 6, 4, 5}), near({3, 8, 4, 7}));
    EXPECT_THAT(run_layers({3, 1, 1}, layer, {1, -2, 3}), near({3, -2}));
}

TEST(Avgpool, AveragesOnlyWhatIsInTheImage) {
    EXPECT_THAT(run_layers({2, 2, 2}, "[avgpool]", counting(8)), near({1.5F, 5.5F}));
    EXPECT_THAT(run_layers({1, 1, 3}, "[local_avgpool] size=2 stride=2", {1, 2, 6}), near({1.5F, 6}));
}

TEST(Crop, TakesTheCentreAndRescalesIt) {
    EXPECT_THAT(run_layers({1, 3, 4}, "[crop] crop_width=2 crop_height=1", counting(12)), near({9, 11}));
    EXPECT_THAT(run_layers({1, 3, 4}, "[crop] crop_width=2 crop_height=1 noadjust=1", counting(12)), near({5, 6}));
}

TEST(Activation, AppliesEachFunctionByName) {
    const std::vector<std::pair<std::string, Floats>> cases{
        {"linear", {-1, 7}},
        {"leaky", {-0.1F, 7}},
        {"revleaky", {-0.1F, 7}},
        {"relu", {0, 7}},
        {"relu6", {0, 6}},
        {"relie", {-0.01F, 7}},
        {"logistic", {0.26894F, 0.99909F}},
        {"swish", {-0.26894F, 6.99362F}},
        {"mish", {-0.30340F, 6.99999F}},
        {"hard_mish", {-0.5F, 7}},
        {"ramp", {-0.1F, 7.7F}},
        {"elu", {-0.63212F, 7}},
        {"selu", {-1.11129F, 7.3549F}},
        {"gelu", {-0.15881F, 7}},
        {"tanh", {-0.76159F, 1}},
        {"loggy", {-0.46212F, 0.99818F}},
        {"hardtan", {-1, 1}},
        {"lhtan", {-0.001F, 1.006F}},
        {"plse", {0.375F, 1.03F}},
        {"stair", {-1, 3}},
        {"normalize_channels", {0, 0.99999F}},
        {"normalize_channels_softmax", {0.00034F, 0.99966F}},
        {"normalize_channels_softmax_maxval", {0.00034F, 0.99956F}}};
    for (const auto& [name, expected] : cases) {
        EXPECT_THAT(run_layers({2, 1, 1}, "[activation] activation=" + name, {-1, 7}), near(expected)) << name;
    }
}

TEST(Layers, EmitNoOpThatDoesNothing) {
    const TemporaryFolder folder;
    const Model model(
        folder.write("net.cfg", cfg_text({1, 2, 2},
                                         "[dropout] [empty] [silence] [activation] [route] layers=-1 [maxpool] [reorg] "
                                         "[upsample] stride=1 [crop] crop_width=2 crop_height=2 noadjust=1 [cost]")));
    EXPECT_TRUE(model.lower(model.size()).nodes.empty());
    EXPECT_THAT(run_model(model, counting(4)), near(counting(4)));
}

TEST(Route, JoinsInOrderAndTakesAGroupOfEachSource) {
    const std::string layers = "[empty] [upsample] stride=1 scale=10 [route] layers=-1,0";
    EXPECT_THAT(run_layers({2, 1, 1}, layers, {1, 2}), near({10, 20, 1, 2}));
    EXPECT_THAT(run_layers({2, 1, 1}, layers + " groups=2 group_id=1", {1, 2}), near({20, 2}));
}

TEST(Shortcut, AddsEverySource) {
    EXPECT_THAT(
        run_layers({2, 1, 1}, "[empty] [upsample] stride=1 scale=10 [shortcut] from=0,1 activation=relu", {1, -1}),
        near({21, 0}));
}

TEST(Shortcut, AddsOnlyWhereShapesOverlap) {
    const std::string fewer = "[empty] [route] layers=0 groups=2 group_id=1 ";
    EXPECT_THAT(run_layers({2, 1, 1}, fewer + "[shortcut] from=0", {1, 10}), near({11}));
    EXPECT_THAT(run_layers({2, 1, 1}, fewer + "[route] layers=0 [shortcut] from=1", {1, 10}), near({11, 10}));
    EXPECT_THAT(run_layers({1, 2, 4}, "[empty] [maxpool] stride=2 [shortcut] from=0", counting(8)), near({5, 9}));
    EXPECT_THAT(run_layers({1, 1, 1}, "[empty] [upsample] [shortcut] from=0", {1}), near({2, 1, 1, 1}));
    EXPECT_THAT(run_layers({1, 1, 1}, "[empty] [upsample] [shortcut] from=0 alpha=3 beta=10", {1}),
                near({13, 1, 1, 1}));
}

TEST(Shortcut, WeighsItsInputs) {
    const std::string layers = "[empty] [upsample] stride=1 scale=2 [shortcut] from=0 weights_type=";
    EXPECT_THAT(run_layers({2, 1, 1}, layers + "per_feature", {1, 2}, {10, 1}), near({21, 42}));
    EXPECT_THAT(run_layers({2, 1, 1}, layers + "per_channel weights_normalization=relu", {1, 1}, {3, -1, 1, 1}),
                near({7 / 4.0001F, 1.002F / 1.0011F}));
    EXPECT_THAT(run_layers({1, 1, 1}, layers + "per_layer weights_normalization=softmax", {1}, {std::log(4.0F), 0}),
                near({2.25F / 1.2501F}));
}

TEST(Attention, MultipliesByChannelByPixelOrByElement) {
    const Floats input{1, 3, 2, 6};
    EXPECT_THAT(run_layers({2, 1, 2}, "[empty] [avg] [scale_channels] from=0", input), near({2, 6, 8, 24}));
    EXPECT_THAT(run_layers({2, 1, 2}, "[empty] [route] layers=0 groups=2 [scale_channels] from=0 scale_wh=1", input),
                near({1, 9, 2, 18}));
    EXPECT_THAT(run_layers({2, 1, 2}, "[empty] [sam] from=0", input), near({1, 9, 4, 36}));
}

TEST(Se, MatchesItsSpelledOutFormWithTheSameWeights) {
    Floats weights = counting(2 + 2 * 8 + 8 + 8 * 2);
    for (float& weight : weights) weight = std::sin(weight) / 4 + 0.05F;
    const Floats input = counting(48, -10);
    const Floats gated = run_layers({8, 2, 3}, "[se] ratio=4", input, weights);
    EXPECT_THAT(gated, near(run_layers({8, 2, 3},
                                       "[empty] [avgpool] [conv] filters=2 activation=relu [conv] filters=8 "
                                       "activation=logistic [scale_channels] from=0",
                                       input, weights)));
    EXPECT_THAT(run_layers({1, 1, 2}, "[se]", {1, 3}, {0, 1, -4, 2}), near({0.5F, 1.5F}));
}

TEST(Upsample, RepeatsPixelsOrSumsBlocks) {
    EXPECT_THAT(run_layers({1, 1, 2}, "[upsample] scale=3", {1, 2}), near({3, 3, 6, 6, 3, 3, 6, 6}));
    EXPECT_THAT(run_layers({1, 2, 4}, "[upsample] stride=-2 scale=0.5", counting(8)), near({5, 9}));
}

TEST(Reorg, HasTwoDifferentOrders) {
    EXPECT_THAT(run_layers({4, 2, 2}, "[reorg] stride=2", counting(16)),
                near({0, 2, 8, 10, 1, 3, 9, 11, 4, 6, 12, 14, 5, 7, 13, 15}));
    EXPECT_THAT(run_layers({4, 2, 2}, "[reorg3d] stride=2", counting(16)),
                near({0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}));
}

TEST(Reorg, ReversedIsDepthToSpace) {
    EXPECT_THAT(run_layers({3, 2, 4}, "[reorg3d] stride=2 [reorg] stride=2 reverse=1", counting(24)),
                near(counting(24)));
}

TEST(Reorg, ReversedReorg3dScattersWithTheShapeOfItsOutput) {
    // The output's four channels of 2x2 count as one image of 4x4, whose pixels the input has as [dy][dx][y][x].
    EXPECT_THAT(run_layers({16, 1, 1}, "[reorg3d] stride=2 reverse=1", counting(16)),
                near({0, 4, 1, 5, 8, 12, 9, 13, 2, 6, 3, 7, 10, 14, 11, 15}));
}

TEST(Softmax, HasGroupsAndATemperature) {
    EXPECT_THAT(run_layers({4, 1, 1}, "[soft] groups=2 temperature=2", {0, 2 * std::log(3.0F), 5, 5}),
                near({0.25F, 0.75F, 0.5F, 0.5F}));
}

using OpenCvLayers = SharedDataTest;

TEST_F(OpenCvLayers, Reorg) {
    const std::filesystem::path folder = shared_path("conformance/opencv");
    EXPECT_TRUE(run_model(Model(folder / "reorg.cfg"), read_npy(folder / "reorg_in.npy").values) ==
                read_npy(folder / "reorg_out.npy").values);
}

Head head_of(Shape input, std::string_view layers, Size size) {
    const TemporaryFolder folder;
    return Model(folder.write("net.cfg", cfg_text(input, layers))).lower(size).heads.at(0);
}

TEST(Heads, YoloAnchorsStayInPixelsAtAnySize) {
    const Head head = head_of(
        {6, 32, 32},
        "[yolo] classes=1 num=2 mask=1 anchors=1,2,16,32, scale_x_y=2 new_coords=1 nms_kind=diounms beta_nms=0.5",
        {64, 256});
    const auto decoder = std::any_cast<heads::YoloHead>(head.kind).decoder;
    ASSERT_EQ(head.anchors.size(), 1);
    EXPECT_THAT((Floats{head.anchors[0].width, head.anchors[0].height, decoder.scale_x_y, head.overlap.beta}),
                near({0.25F, 0.125F, 2, 0.5F}));
    EXPECT_TRUE(decoder.new_coords && head.overlap.penalises_distance);
}

TEST(Heads, RegionAnchorsAreInCells) {
    const Head head =
        head_of({6, 32, 32}, "[maxpool] stride=8 [region] classes=1 anchors=2,1 softmax=1 classfix=-1", {64, 32});
    EXPECT_THAT((Floats{head.anchors.at(0).width, head.anchors.at(0).height}), near({0.25F, 0.25F}));
    const auto decoder = std::any_cast<heads::RegionHead>(head.kind).decoder;
    EXPECT_TRUE(decoder.softmax && decoder.drops_unlikely);
}

TEST(Heads, GaussianYoloHasAPointAndGreedyNmsAFixedBeta) {
    const Head head =
        head_of({10, 4, 4}, "[Gaussian_yolo] classes=1 anchors=1,1 yolo_point=left_top nms_kind=greedynms beta_nms=0.1",
                {4, 4});
    EXPECT_EQ(std::any_cast<heads::GaussianYoloHead>(head.kind).decoder.to_centre, 0.5F);
    EXPECT_FLOAT_EQ(head.overlap.beta, 0.6F);
}

TEST(Heads, DetectionHasAGrid) {
    const Head head = head_of({52, 1, 1}, "[detection] classes=3 side=2 num=2 coords=4 sqrt=1", {1, 1});
    EXPECT_THAT((std::vector{head.classes, head.grid.width, head.boxes_per_cell}), ::testing::ElementsAre(3, 2, 2));
    EXPECT_TRUE(std::any_cast<heads::DetectionHead>(head.kind).decoder.square_roots);
}

}  // namespace
}  // namespace dusknet::testing
