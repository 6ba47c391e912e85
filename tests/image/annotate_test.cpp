#include "image/annotate.h"

#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <set>

#include "image/text.h"

namespace dusknet::testing {
namespace {

constexpr Colour blue{0, 0, 255};
constexpr Colour green{0, 99, 0};

Colour colour_at(const Image& image, int y, int x) {
    return {image.pixel(y, x)[0], image.pixel(y, x)[1], image.pixel(y, x)[2]};
}

/// White text on blue or green is the only source of red.
struct Ink {
    Rectangle bounds{INT32_MAX, INT32_MAX, 0, 0};
    std::set<int> shades;
    int amount = 0;

    Ink(Size size, const std::vector<Annotation>& annotations) {
        Image image(size, 3);
        annotate(image, annotations);
        for (int y = 0; y < size.height; ++y) {
            for (int x = 0; x < size.width; ++x) {
                if (const int red = *image.pixel(y, x); red > 0) add(x, y, red);
            }
        }
    }

    void add(int x, int y, int red) {
        bounds = {std::min(bounds.left, x), std::min(bounds.top, y), std::max(bounds.right, x + 1), y + 1};
        shades.insert(red);
        amount += red;
    }
};

TEST(Annotate, FramesLeaveTheirInsideAndOutsideAlone) {
    Image image({300, 300}, 3);
    annotate(image, std::vector<Annotation>{{{50, 50, 250, 250}, blue, "dog", "71%"}});
    for (const auto& [y, x] : {std::pair{150, 50}, {150, 249}, {249, 150}, {50, 200}})
        EXPECT_EQ(colour_at(image, y, x), blue);
    for (const auto& [y, x] : {std::pair{150, 49}, {150, 250}, {250, 150}, {150, 150}})
        EXPECT_EQ(colour_at(image, y, x), Colour{});
}

TEST(Annotate, TextIsAntialiasedAndGrowsWithThePicture) {
    const std::vector<Annotation> dog{{{20, 20, 40, 40}, blue, "Dog", "71%"}};
    const Ink small({64, 64}, dog);
    EXPECT_GE(small.bounds.height(), 7);
    EXPECT_GT(small.shades.size(), 20);
    EXPECT_GE(Ink({2000, 1500}, dog).bounds.height(), 1500 / 50);
}

TEST(Annotate, CaptionsAreWholeInEveryCorner) {
    const auto ink_at = [](int x, int y) {
        return Ink({200, 200}, {{Rectangle{0, 0, 4, 4}.moved(x, y), blue, "Fußgänger", "9%"}}).amount;
    };
    for (const int x : {0, 196}) {
        for (const int y : {0, 196}) EXPECT_EQ(ink_at(x, y), ink_at(50, 100));
    }
}

TEST(Annotate, ALongNameIsShortenedToFit) {
    EXPECT_LT(Ink({64, 64}, {{{0, 0, 64, 64}, blue, std::string(5000, 'W'), "71%"}}).bounds.right, 64);
    EXPECT_EQ(Ink({1, 1}, {{{0, 0, 1, 1}, blue, "dog", "71%"}}).amount, 0);
}

TEST(Annotate, CaptionsOfOneBoxDoNotCoverEachOther) {
    const Annotation dog{{50, 50, 150, 150}, blue, "dog", "71%"};
    const Annotation cat{dog.frame, green, "cat", "40%"};
    EXPECT_EQ(Ink({200, 200}, {dog, cat}).amount, Ink({200, 200}, {dog}).amount + Ink({200, 200}, {cat}).amount);
}

TEST(Annotate, ACrowdOfCaptionsDoesNotBuryThePicture) {
    std::vector<Annotation> crowd;
    for (uint8_t top = 0; top < 64; top += 4) crowd.push_back({{0, top, 2, top + 2}, {0, top, 255}, "person", "50%"});
    EXPECT_EQ(Ink({64, 64}, crowd).amount, 2 * Ink({64, 64}, {crowd[0]}).amount);
}

TEST(Annotate, OnlyTheFirstCaptionOfAColourHidesAnObject) {
    std::vector<Annotation> pawns;
    for (int top = 0; top < 200; top += 20) {
        for (int left = 0; left < 200; left += 20) pawns.push_back({{left, top, left + 20, top + 20}, blue, "pawn"});
    }
    const int one = Ink({200, 200}, {pawns[0]}).amount;
    EXPECT_EQ(Ink({200, 200}, pawns).amount, one);
    EXPECT_EQ(Ink({200, 200}, {pawns[0], pawns[55], pawns[99]}).amount, 3 * one);
}

/// The ink of a line of text.
std::vector<uint8_t> drawn(std::u32string_view text) {
    Image image({200, 80}, 3);
    Font().draw(image, text, 30, 0, 0, {255, 255, 255});
    return {image.bytes().begin(), image.bytes().end()};
}

// These need the fonts that tools/packages.sh lists for the tests.
TEST(Text, OtherScriptsHaveTheirOwnGlyphs) {
    EXPECT_FALSE(note_on_fonts(std::vector<std::string>{"dog", "停车标志", "रुकने का चिह्न", "رکنے کا نشان"}));
    EXPECT_NE(drawn(U"停"), drawn(U"车"));
    EXPECT_NE(drawn(U"क"), drawn(U"न"));
}

TEST(Text, LettersAreJoined) {
    const auto width = [](std::u32string_view text) { return Font().measure(text, 30).width; };
    EXPECT_LT(width(U"ششش"), 0.9 * width(U"ش\u200Cش\u200Cش"));  // with non-joiners between them
    EXPECT_LT(width(U"क्ष"), 0.7 * width(U"कष"));                // a conjunct
}

TEST(Text, RunsFromRightToLeftWhereItShould) {
    EXPECT_EQ(drawn(U"אב"), drawn(U"\u202Dבא"));  // forced to run from the left
    EXPECT_NE(drawn(U"אב"), drawn(U"\u202Dאב"));
}

TEST(Text, IsShapedInAForkedChildToo) {
    const std::vector<uint8_t> expected = drawn(U"停车");
    EXPECT_EXIT(std::_Exit(drawn(U"停车") == expected ? 0 : 1), ::testing::ExitedWithCode(0), "");
}

TEST(Annotate, ANameThatNoFontCoversBecomesItsNumber) {
    const std::string name = "dog \U0010FFF0";
    const auto ink_of = [](const std::string& text) {
        return Ink({200, 200}, {{{50, 50, 99, 99}, blue, text, "9%", 17}}).amount;
    };
    EXPECT_EQ(ink_of(name), ink_of("17"));
    EXPECT_THAT(note_on_fonts(std::vector<std::string>{"cat", name}).value().text(), ::testing::HasSubstr(name));
}

TEST(Annotate, ALongShapedNameIsShortenedToFit) {
    std::string name;
    for (int count = 0; count < 50; ++count) name += "نشان ";
    const Ink ink({90, 90}, {{{0, 0, 90, 90}, blue, name, "71%"}});
    EXPECT_GT(ink.bounds.right, 70);
    EXPECT_LT(ink.bounds.right, 90);
}

TEST(Text, DecodesUtf8AndMarksWhatIsNot) {
    EXPECT_EQ(code_points("aßж€🐕"), U"aßж€🐕");
    EXPECT_EQ(code_points("caf\xE9 au lait\xC3"), U"caf\uFFFD au lait\uFFFD");
    EXPECT_EQ(code_points(""), U"");
}

TEST(Colours, TwentyClassesAreEasilyToldApart) {
    for (int a = 0; a < 20; ++a) {
        for (int b = 0; b < a; ++b) {
            const Colour one = class_colour(a);
            const Colour other = class_colour(b);
            EXPECT_GT(std::hypot(one[0] - other[0], one[1] - other[1], one[2] - other[2]), 40) << a << " and " << b;
        }
    }
}

TEST(Colours, TextStandsOut) {
    EXPECT_EQ(text_colour_on({255, 220, 0}), (Colour{0, 0, 0}));
    EXPECT_EQ(text_colour_on(blue), (Colour{255, 255, 255}));
}

}  // namespace
}  // namespace dusknet::testing
