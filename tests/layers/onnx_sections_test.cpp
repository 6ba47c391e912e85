#include <cmath>

#include "layers/input_size.h"
#include "support/cfg.h"

// The sections and keys that stand for ONNX's operators.

namespace dusknet::testing {
namespace {

using ::testing::HasSubstr;

std::string first_problem(Shape shape, std::string_view layers) {
    const Lowering lowering = lower_layers(cfg_of(shape, layers));
    return lowering.errors.empty() ? "" : lowering.errors.front().problem;
}

TEST(Convolutional, TakesAnOblongWindowWithUnevenPadsAndDilation) {
    EXPECT_THAT(run_layers({1, 1, 4}, "[convolutional] size_x=2 dilation=2 pads=0,1,1,0 activation=linear",
                           {1, 2, 3, 4}, {0.5, 10, 1}),
                near({2.5, 13.5, 24.5, 0.5, 0.5, 0.5}));
    EXPECT_THAT(first_problem({1, 4, 4}, "[convolutional] pads=1,1"), HasSubstr("needs four numbers in pads"));
    EXPECT_THAT(first_problem({1, 4, 4}, "[convolutional] pad=1 pads=1,1,1,1"), HasSubstr("has its padding twice"));
}

TEST(Pools, CeilAddsAWindowOnlyIfItStartsInsideTheImage) {
    const std::string pool = "[maxpool] size_y=1 size_x=2 stride_x=2 ceil=1 pads=";
    EXPECT_THAT(run_layers({1, 1, 5}, pool + "0,0,0,0", counting(5)), near({1, 3, 4}));
    EXPECT_THAT(run_layers({1, 1, 4}, pool + "0,0,0,0", counting(4)), near({1, 3}));
    EXPECT_THAT(run_layers({1, 1, 5}, pool + "0,1,0,1", counting(5)), near({0, 2, 4}));
}

TEST(Pools, AMeanMayCountThePaddingButNotWhatCeilAdds) {
    const std::string pool = "[local_avgpool] size_y=1 size_x=3 stride_x=2 pads=0,1,0,1 ceil=1";
    EXPECT_THAT(run_layers({1, 1, 4}, pool, {3, 6, 9, 12}), near({4.5, 9, 12}));
    EXPECT_THAT(run_layers({1, 1, 4}, pool + " count_padding=1", {3, 6, 9, 12}), near({3, 9, 6}));
}

TEST(Pools, AGlobalMaximum) { EXPECT_THAT(run_layers({2, 2, 3}, "[maxpool] global=1", counting(12)), near({5, 11})); }

TEST(Route, PicksChannelsFromTheJoinedLayers) {
    EXPECT_THAT(run_layers({6, 1, 1}, "[empty] [affine] offset=10 [route] layers=0,1 channels=4..7,0,0,1,3,5,7,11,2",
                           counting(6)),
                near({4, 5, 10, 11, 0, 0, 1, 3, 5, 11, 15, 2}));
    for (const std::string item : {"6", "3..2", "-1", "1..", "a"}) {
        EXPECT_THAT(first_problem({6, 1, 1}, "[empty] [route] layers=0 channels=0," + item), HasSubstr(item));
    }
}

TEST(ChannelShuffle, DealsOutTheGroups) {
    EXPECT_THAT(run_layers({6, 1, 1}, "[channel_shuffle]", counting(6)), near({0, 3, 1, 4, 2, 5}));
    EXPECT_THAT(run_layers({6, 1, 1}, "[channel_shuffle] groups=3", counting(6)), near({0, 2, 4, 1, 3, 5}));
    EXPECT_THAT(first_problem({6, 1, 1}, "[channel_shuffle] groups=4"), HasSubstr("cannot cut 6 channels"));
}

TEST(SliceAndPad, DropAndAddMargins) {
    EXPECT_THAT(run_layers({1, 3, 5}, "[slice] margins=1,1,0,1 stride_x=2", counting(15)), near({6, 8, 11, 13}));
    EXPECT_THAT(run_layers({1, 1, 2}, "[pad] pads=1,0,0,1", {1, 2}), near({0, 0, 0, 1, 2, 0}));
    EXPECT_THAT(first_problem({1, 3, 5}, "[slice] margins=2,0,1,0"), HasSubstr("leave nothing of 5x3"));
}

TEST(Resize, TakesItsSizeInOneOfThreeWays) {
    const std::string bilinear = "[resize] mode=bilinear ";
    EXPECT_THAT(run_layers({1, 1, 2}, bilinear + "scale_x=2", {0, 4}), near({0, 1, 3, 4}));
    EXPECT_THAT(run_layers({1, 1, 2}, bilinear + "width=5 coordinates=align_corners", {0, 4}), near({0, 1, 2, 3, 4}));
    EXPECT_THAT(run_layers({1, 1, 3}, "[empty] [slice] stride=2 [resize] like=0", {1, 2, 3}), near({1, 1, 3}));
    EXPECT_THAT(first_problem({1, 1, 2}, "[resize] scale=2 width=4"), HasSubstr("in just one way"));
    EXPECT_THAT(first_problem({1, 1, 2}, "[resize] scale=0.4"), HasSubstr("no pixel is left"));
}

TEST(Resize, BecomesAnUpsamplingIfItOnlyRepeatsPixels) {
    const auto op_of = [](std::string_view layers) {
        return lower_layers(cfg_of({1, 3, 3}, layers)).graph.nodes[0].op;
    };
    EXPECT_TRUE(std::holds_alternative<Upsample>(op_of("[resize] scale=2 coordinates=asymmetric rounding=floor")));
    EXPECT_TRUE(std::holds_alternative<Resize>(op_of("[resize] scale=2 coordinates=asymmetric rounding=ceil")));
}

TEST(Prelu, HasOneSlopeOrOneForEachChannel) {
    EXPECT_THAT(run_layers({2, 1, 2}, "[prelu] slope=0.2", {-1, 1, -2, 2}), near({-0.2, 1, -0.4, 2}));
    EXPECT_THAT(run_layers({2, 1, 2}, "[prelu]", {-1, 1, -2, 2}, {3, -1}), near({-3, 1, 2, 2}));
}

TEST(LayerNorm, NormalisesEachPixel) {
    EXPECT_THAT(run_layers({2, 1, 2}, "[layernorm] epsilon=9", {0, 5, 8, 5}, {1, 2, 10, 20}), near({-7, 1, 18, 2}));
}

TEST(Attention, MixesTheValuesOfAnArea) {
    const float log3 = std::log(3.0F);
    const std::vector<float> input{0, 1, 2, -1, 0, log3, log3, 0, 4, 8, 10, 20};
    EXPECT_THAT(run_layers({3, 2, 2}, "[attention] areas=2", input), near({6, 7, 11, 17.5}));
    EXPECT_EQ(lower_layers(cfg_of({16, 2, 3}, "[attention] heads=2 key_size=2 areas=2")).graph.flops(),
              2 * 6 * 3 * 2 * (2 + 4));
    EXPECT_TRUE(lower_layers(cfg_of({3, 3, 3}, "[attention] areas=2")).misfit);
    EXPECT_THAT(first_problem({8, 2, 2}, "[attention] heads=2 key_size=2"), HasSubstr("cannot cut 8 channels"));
}

TEST(ScaleChannels, BroadcastsAnyExtentOfOne) {
    EXPECT_THAT(
        run_layers({1, 2, 2}, "[empty] [slice] margins=0,1,0,0 [scale_channels] from=0 broadcast=1", {1, 2, 3, 4}),
        near({2, 4, 12, 16}));
}

TEST(InputSize, FollowsTheStridesThroughSlicesPadsAndResizes) {
    const auto rounded = [](const std::string& layers) {
        const std::string head = " [convolutional] filters=6 [yolo] classes=1 num=1 anchors=4,4";
        return round_to_strides(cfg_of({3, 32, 32}, layers + head), {45, 42}).size;
    };
    const std::string halving = "[pad] pads=0,0,1,1 [convolutional] size=3 stride=2 ";
    EXPECT_EQ(rounded(halving + halving + halving), (Size{48, 40}));
    EXPECT_EQ(rounded("[slice] stride=8"), (Size{48, 40}));
    EXPECT_EQ(rounded("[maxpool] stride=8 [resize] mode=bilinear scale=2"), (Size{48, 40}));
}

}  // namespace
}  // namespace dusknet::testing
