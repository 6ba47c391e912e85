#include "runtime/stitching.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/random.h"
#include "image/mask.h"
#include "image/tiles.h"

namespace dusknet {
namespace {

constexpr Size photo{260, 100};
constexpr Rectangle left_tile{0, 0, 100, 100};
constexpr Rectangle middle_tile{80, 0, 180, 100};
constexpr Rectangle right_tile{160, 0, 260, 100};

Mask filled(Rectangle box, Size image) {
    const Mask full{box.width(), box.height(), {0, static_cast<uint32_t>(box.area())}};
    return placed(full, box.left, box.top, image);
}

/// What a perfect detector finds of `box` in `window`.
Object seen_in(Rectangle window, Rectangle box, float score = 0.9F, int class_id = 0) {
    const Rectangle part = box.within(window).moved(-window.left, -window.top);
    Object object{static_cast<float>(part.left),
                  static_cast<float>(part.top),
                  static_cast<float>(part.right),
                  static_cast<float>(part.bottom),
                  score,
                  class_id};
    object.raw_score = score;
    object.mask = filled(part, {window.width(), window.height()});
    return object;
}

std::vector<float> edges_of(const Object& object) { return {object.left, object.top, object.right, object.bottom}; }

TEST(Tiles, CoverTheImageAndOverlap) {
    Random random(1);
    for (int trial = 0; trial < 200; ++trial) {
        const int width = random.between(1, 3000);
        const int side = random.between(32, 700);
        const std::vector<Rectangle> tiles = tiles_of({width, 20}, {side, side});
        EXPECT_EQ(tiles.front().left, 0);
        EXPECT_EQ(tiles.back().right, width);
        for (size_t i = 0; i < tiles.size(); ++i) {
            EXPECT_EQ(tiles[i].width(), std::min(side, width));
            EXPECT_EQ(tiles[i].height(), 20);
            EXPECT_TRUE(i == 0 || tiles[i - 1].right - tiles[i].left >= side / 5);
        }
    }
}

TEST(Stitcher, GivesEachObjectOnceAndWhole) {
    constexpr Size image{500, 400};
    Random random(2);
    for (int trial = 0; trial < 300; ++trial) {
        const int left = random.between(0, 300);
        const int top = random.between(0, 200);
        const Rectangle box{left, top, left + random.between(6, 200), top + random.between(6, 200)};
        Stitcher stitcher(image);
        for (const Rectangle tile : tiles_of(image, {100, 100})) {
            const float score = static_cast<float>(random.between(50, 99)) / 100;
            if (box.within(tile).area() > 0) stitcher.add(tile, {seen_in(tile, box, score)});
        }
        stitcher.add(Rectangle::covering(image), {});
        const std::vector<Object> objects = std::move(stitcher).finish({});
        ASSERT_EQ(objects.size(), 1) << trial;
        const Object whole = seen_in(Rectangle::covering(image), box);
        EXPECT_EQ(edges_of(objects[0]), edges_of(whole)) << trial;
        EXPECT_EQ(objects[0].mask.value().runs, whole.mask.value().runs) << trial;
        EXPECT_NEAR(objects[0].box.width * image.width, box.width(), 1e-3);
        EXPECT_GE(objects[0].score, 0.5F);
    }
}

TEST(Stitcher, KeepsASmallObjectInsideALargeOneAndOtherClasses) {
    constexpr Rectangle large{10, 10, 250, 90};
    constexpr Rectangle small{110, 40, 130, 60};
    Stitcher stitcher(photo);
    stitcher.add(middle_tile, {seen_in(middle_tile, large), seen_in(middle_tile, small, 0.7F)});
    stitcher.add(Rectangle::covering(photo), {seen_in(Rectangle::covering(photo), large, 0.6F),
                                              seen_in(Rectangle::covering(photo), small, 0.4F, 1)});
    Stitcher same = stitcher;
    const std::vector<Object> objects = std::move(stitcher).finish({});
    ASSERT_EQ(objects.size(), 3);
    EXPECT_EQ(edges_of(objects[0]), (std::vector<float>{10, 10, 250, 90}));
    EXPECT_EQ(edges_of(objects[1]), (std::vector<float>{110, 40, 130, 60}));
    EXPECT_EQ(std::move(same).finish({.agnostic = true}).size(), 2);
}

TEST(Stitcher, JoinsKeypointsAndCorners) {
    constexpr Rectangle box{130, 20, 210, 60};
    Stitcher stitcher(photo);
    stitcher.add(left_tile, {});
    for (const Rectangle tile : {middle_tile, right_tile}) {
        Object piece = seen_in(tile, box);
        const bool is_left = tile.left == middle_tile.left;
        piece.keypoints = {{piece.left, 30, is_left ? 0.9F : 0.1F}, {piece.right, 50, is_left ? 0.2F : 0.8F}};
        piece.corners = {{piece.left, 20}, {piece.right, 20}, {piece.right, 60}, {piece.left, 60}};
        stitcher.add(tile, {piece});
    }
    const std::vector<Object> objects = std::move(stitcher).finish({});
    ASSERT_EQ(objects.size(), 1);
    EXPECT_EQ(objects[0].keypoints[0].x, 130);
    EXPECT_EQ(objects[0].keypoints[1].x, 210);
    EXPECT_EQ(objects[0].corners[0].x, 130);
    EXPECT_EQ(objects[0].corners[2].x, 210);
    EXPECT_EQ(objects[0].corners[2].y, 60);
}

}  // namespace
}  // namespace dusknet
