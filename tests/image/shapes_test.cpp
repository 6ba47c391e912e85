#include "image/shapes.h"

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <utility>

#include "image/mask.h"

namespace dusknet::testing {
namespace {

using ::testing::ElementsAre;

TEST(Mask, ARunMayGoOnIntoTheNextColumn) {
    const Mask mask{3, 2, {1, 2, 2, 99}};  // and the last passes the end
    EXPECT_THAT(mask.pixels(), ElementsAre(0, 1, 0, 1, 0, 1));
}

TEST(Mask, IsCutToItsBoxAndSurvivesNumbersThatAreNot) {
    Tensor tensor(Shape{1, 2, 2});
    tensor.values = {1, 1, 1, 1};
    const Prototypes prototypes{std::as_const(tensor).view(), {4, 4}, {-0.25, 0.5}, {-0.25, 0.5}};
    EXPECT_THAT(prototypes.mask(std::array{1.0F}, {0, 0, 9, 9}).runs, ElementsAre(0, 16));
    EXPECT_THAT(prototypes.mask(std::array{1.0F}, {1, 1, 3, 3}).runs, ElementsAre(5, 2, 2, 2, 5));
    EXPECT_THAT(prototypes.mask(std::array{1.0F}, {2, 2, 2, 3}).runs, ElementsAre(16));
    tensor.values = {1, 1, NAN, NAN};
    EXPECT_THAT(prototypes.mask(std::array{1.0F}, {0, 0, 4, 4}).runs, ElementsAre(16));
}

TEST(Shapes, AMaskTintsOnlyItsOwnPixels) {
    Image image({3, 2}, 3);
    paint_mask(image, {3, 2, {3, 1, 2}}, {200, 0, 0});
    paint_mask(image, {3, 2, {6}}, {200, 0, 0});
    std::vector<uint8_t> expected(18);
    expected[12] = 89;
    EXPECT_THAT(image.bytes(), ::testing::ElementsAreArray(expected));
}

TEST(Shapes, AnOutlineJoinsItsCornersHoweverFarTheyAre) {
    Image image({40, 40}, 3);
    paint_outline(image, std::vector<Point>{{20, 0}, {40, 20}, {20, 40}, {-1e30F, 40}}, 2, {255, 0, 0});
    EXPECT_EQ(*image.pixel(10, 30), 255);
    EXPECT_EQ(*image.pixel(29, 30), 255);
    EXPECT_EQ(*image.pixel(20, 20), 0);
}

TEST(Shapes, OnlySeventeenVisibleKeypointsAreJoined) {
    const auto between_the_shoulders = [](size_t count, float score) {
        std::vector<Keypoint> keypoints(count);
        keypoints[5] = {5, 10, 1};
        keypoints[6] = {35, 10, score};
        Image image({40, 20}, 3);
        paint_keypoints(image, keypoints, 2, {255, 0, 0});
        EXPECT_EQ(*image.pixel(10, 5), 255);
        return *image.pixel(10, 20);
    };
    EXPECT_EQ(between_the_shoulders(17, 0.9F), 255);
    EXPECT_EQ(between_the_shoulders(17, 0.4F), 0);
    EXPECT_EQ(between_the_shoulders(16, 0.9F), 0);
}

}  // namespace
}  // namespace dusknet::testing
