#include "dataset/mirrored_classes.h"

#include <gtest/gtest.h>

namespace dusknet::testing {
namespace {

TEST(MirroredClasses, AreSidesDirectionsAndWriting) {
    for (const char* name : {"keepleft",
                             "NOLEFTTURN",
                             "turn_left",
                             "RightHand",
                             "halfright",
                             "curbright",
                             "trafficleft",
                             "bright_left",
                             "L_hand",
                             "shoe-R",
                             "UTurn",
                             "no u-turn",
                             "uparrow",
                             "ARROWS",
                             "anticlockwise",
                             "Counter-Clockwise",
                             "ccw",
                             "speed_limit_50",
                             "50kmh",
                             "7",
                             "seven",
                             "b",
                             "sign_B",
                             "Ж",
                             "handwrittentext",
                             "letters",
                             "NumberPlate",
                             "west",
                             "左转",
                             "derecha"}) {
        EXPECT_TRUE(may_change_in_a_mirror(name)) << name;
    }
}

TEST(MirroredClasses, AreNotWordsThatOnlyLookLikeThose) {
    for (const char* name : {"traffic light",
                             "trafficlight",
                             "bright",
                             "BRIGHT_SPOT",
                             "too_bright",
                             "copyright",
                             "nocopyright",
                             "upright",
                             "leftovers",
                             "cleft lip",
                             "sparrow",
                             "wheelbarrow",
                             "narrow road",
                             "textile",
                             "digital clock",
                             "sword",
                             "yeast",
                             "phone",
                             "t-shirt",
                             "x-ray",
                             "tv",
                             "stop sign",
                             "猫",
                             "café",
                             ""}) {
        EXPECT_FALSE(may_change_in_a_mirror(name)) << name;
    }
}

}  // namespace
}  // namespace dusknet::testing
