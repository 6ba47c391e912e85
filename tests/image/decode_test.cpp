#include "image/codecs/decode.h"

#include <gmock/gmock.h>

#include <cstdio>  // before jpeglib.h, which needs FILE

#include <jpeglib.h>

#include "image/codecs/encode.h"
#include "image/fixtures.h"
#include "image/image_view.h"
#include "image/orientation.h"
#include "support/files.h"

namespace dusknet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using namespace std::string_literals;

std::string big_endian(uint32_t value, int bytes) {
    std::string text;
    while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
    return text;
}

std::string little_endian(uint32_t value, int bytes) {
    const std::string text = big_endian(value, bytes);
    return {text.rbegin(), text.rend()};
}

/// With a checksum of 0, which the decoder does not read.
std::string png_chunk(const std::string& kind, const std::string& data) {
    return big_endian(data.size(), 4) + kind + data + big_endian(0, 4);
}

enum PngColour { grey = 0, rgb = 2, paletted = 3, grey_alpha = 4, rgba = 6 };

/// `rows` each start with a filter byte, and are stored uncompressed.
std::string png(Size size, int bits, PngColour colour, const std::string& rows, const std::string& chunks = "") {
    const std::string header =
        big_endian(size.width, 4) + big_endian(size.height, 4) + big_endian(bits << 8 | colour, 2) + big_endian(0, 3);
    const std::string stored =
        "\x78\x01\x01" + little_endian(rows.size(), 2) + little_endian(~rows.size(), 2) + rows + big_endian(0, 4);
    return "\x89PNG\r\n\x1A\n" + png_chunk("IHDR", header) + chunks + png_chunk("IDAT", stored) + png_chunk("IEND", "");
}

std::string bmp(Size size, const std::string& rows) {
    return "BM" + little_endian(54 + rows.size(), 4) + little_endian(0, 4) + little_endian(54, 4) +
           little_endian(40, 4) + little_endian(size.width, 4) + little_endian(size.height, 4) + little_endian(1, 2) +
           little_endian(24, 2) + std::string(24, '\0') + rows;
}

std::string exif(int orientation) {
    return "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01"s + big_endian(orientation, 2) + std::string(6, '\0');
}

std::string with_app1(const std::string& jpeg, const std::string& data) {
    return jpeg.substr(0, 2) + "\xFF\xE1" + big_endian(data.size() + 2, 2) + data + jpeg.substr(2);
}

using JpegSetting = void (*)(j_compress_ptr);
constexpr JpegSetting baseline = [](j_compress_ptr) {};
constexpr JpegSetting with_restarts = [](j_compress_ptr state) { state->restart_interval = 3; };
constexpr JpegSetting progressive_with_restarts = [](j_compress_ptr state) {
    jpeg_simple_progression(state);
    with_restarts(state);
};
constexpr std::array codings{baseline, with_restarts, &jpeg_simple_progression, progressive_with_restarts};

/// Four channels are CMYK.
std::string jpeg(const Image& image, JpegSetting setting) {
    jpeg_error_mgr errors{};
    jpeg_compress_struct state{.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&state);
    std::string bytes(4 << 20, '\0');
    auto* buffer = reinterpret_cast<unsigned char*>(bytes.data());
    unsigned long length = bytes.size();
    jpeg_mem_dest(&state, &buffer, &length);
    state.image_width = image.size().width;
    state.image_height = image.size().height;
    state.input_components = image.channels();
    state.in_color_space = image.channels() == 4 ? JCS_CMYK : JCS_RGB;
    jpeg_set_defaults(&state);
    setting(&state);
    jpeg_start_compress(&state, TRUE);
    for (int y = 0; y < image.size().height; ++y) {
        auto* row = const_cast<JSAMPLE*>(image.pixel(y, 0));
        jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
    jpeg_destroy_compress(&state);
    return bytes.substr(0, length);
}

int largest_difference(const Image& a, const Image& b) {
    if (a.size() != b.size() || a.channels() != b.channels()) return 256;
    int largest = 0;
    for (size_t i = 0; i < a.bytes().size(); ++i) largest = std::max(largest, std::abs(a.bytes()[i] - b.bytes()[i]));
    return largest;
}

class Decode : public ::testing::Test {
protected:
    // The one name serves every format, so each test also shows that the extension is not trusted.
    Image load(const std::string& bytes, int channels = 3) {
        return load_image(folder.write("a é.JPG", bytes), channels);
    }

    std::vector<int> pixels(const std::string& bytes, int channels = 3) {
        const Image image = load(bytes, channels);
        return {image.bytes().begin(), image.bytes().end()};
    }

    std::string refusal(const std::string& bytes) {
        return error_from([&] { load(bytes); });
    }

    TemporaryFolder folder;
};

TEST_F(Decode, EveryLosslessFormGivesTheSamePixels) {
    for (const std::string& file :
         {png({2, 1}, 8, rgb, "\0\xFF\0\0\x11\x22\x33"s), png({2, 1}, 8, rgba, "\0\xFF\0\0\0\x11\x22\x33\x80"s),
          png({2, 1}, 16, rgb, "\0\xFF\xFF\0\0\0\0\x11\x01\x22\x02\x33\x03"s),
          png({2, 1}, 8, paletted, "\0\x01\0"s, png_chunk("PLTE", "\x11\x22\x33\xFF\0\0"s)),
          bmp({2, 1}, "\0\0\xFF\x33\x22\x11\0\0"s), bmp({2, -1}, "\0\0\xFF\x33\x22\x11\0\0"s),
          "GIF89a\2\0\1\0\x80\0\0\xFF\0\0\x11\x22\x33,\0\0\0\0\2\0\1\0\0\2\2\x44\x0A\0;"s,
          "P6\n# a comment\n2 1\n255\n\xFF\0\0\x11\x22\x33"s, "P6 2 1 15\n\x0F\0\0\1\2\3"s,
          "P6 2 1 65535\n\xFF\xFF\0\0\0\0\x11\x01\x22\x02\x33\x03"s}) {
        EXPECT_THAT(pixels(file), ElementsAre(255, 0, 0, 0x11, 0x22, 0x33)) << file;
        EXPECT_THAT(pixels(file, 1), ElementsAre(76, 30)) << file;
    }
}

TEST_F(Decode, GreyIsRepeatedInEachChannel) {
    EXPECT_THAT(pixels(png({2, 1}, 8, grey, "\0\7\x09"s)), ElementsAre(7, 7, 7, 9, 9, 9));
    EXPECT_THAT(pixels("P5 2 1 255\n\7\x09"), ElementsAre(7, 7, 7, 9, 9, 9));
    EXPECT_LE(largest_difference(load(encode_jpeg(flat_image({9, 9}, {90}))), flat_image({9, 9}, {90, 90, 90})), 1);
}

TEST_F(Decode, TheCodingOfAJpegDoesNotChangeItsPixels) {
    for (int seed = 0; seed < 40; ++seed) {
        Random random(seed);
        const Image image = noise_image({random.between(1, 70), random.between(1, 70)}, 3, seed);
        const Image expected = load(jpeg(image, baseline));
        for (const JpegSetting setting : codings) {
            EXPECT_EQ(largest_difference(load(jpeg(image, setting)), expected), 0);
        }
    }
}

TEST_F(Decode, CmykBecomesRgb) {
    const Image inks = flat_image({16, 16}, {255, 128, 0, 128});  // inverted, as Adobe stores them
    EXPECT_LE(largest_difference(load(jpeg(inks, baseline)), flat_image({16, 16}, {128, 64, 0})), 2);
}

TEST_F(Decode, WhatIsEncodedComesBackAt24Megapixels) {
    Image image({6000, 4000}, 3);
    for (int y = 3984; y < 4000; ++y) {
        for (int x = 5984; x < 6000; ++x) image.pixel(y, x)[0] = 200;
    }
    const Image loaded = load(encode_jpeg(image));
    ASSERT_EQ(loaded.size(), image.size());
    EXPECT_NEAR(loaded.pixel(3999, 5999)[0], 200, 3);
    EXPECT_NEAR(loaded.pixel(3999, 5999)[2], 0, 3);
    EXPECT_EQ(loaded.pixel(2000, 3000)[0], 0);
}

TEST_F(Decode, ThreadsChangeNoPixel) {
    constexpr JpegSetting full_colour = [](j_compress_ptr state) {
        state->comp_info[0].h_samp_factor = state->comp_info[0].v_samp_factor = 1;
    };
    constexpr JpegSetting half_width = [](j_compress_ptr state) { state->comp_info[0].v_samp_factor = 1; };
    constexpr JpegSetting half_height = [](j_compress_ptr state) { state->comp_info[0].h_samp_factor = 1; };
    const Image noise = noise_image({1031, 1027}, 3);
    int orientation = 0;
    for (const JpegSetting setting : {baseline, with_restarts, full_colour, half_width, half_height}) {
        const std::string photo = jpeg(noise, setting);
        const Image alone = load(photo);
        for (const int threads : {2, 4}) {
            orientation = orientation % 8 + 1;
            const auto file = folder.write("turned.jpg", with_app1(photo, "Exif\0\0"s + exif(orientation)));
            const Image expected = upright(ImageView(alone).copy(3), orientation);
            EXPECT_EQ(largest_difference(load_image(file, 3, threads), expected), 0) << orientation;
        }
    }
}

TEST_F(Decode, ThreadsStillNoticeACut) {
    const std::string photo = jpeg(noise_image({1031, 1027}, 3), baseline);
    for (const size_t length : {photo.size() / 4, photo.size() - 3000}) {
        const auto file = folder.write("cut.jpg", photo.substr(0, length) + "\xFF\xD9");
        EXPECT_THAT(error_from([&] { load_image(file, 3, 4); }), HasSubstr("truncated"));
    }
}

// A palette takes a file to stb_image, so the same filtered bytes are decoded both ways.
TEST_F(Decode, EveryPngFilterGivesStbsPixels) {
    constexpr Size size{23, 25};
    const auto rows_of = [&](const Image& filtered, const std::vector<int>& channels) {
        std::string rows;
        for (int y = 0; y < size.height; ++y) {
            rows += static_cast<char>((y + 4) % 5);
            for (int x = 0; x < size.width; ++x) {
                for (const int channel : channels) rows += static_cast<char>(filtered.pixel(y, x)[channel]);
            }
        }
        return rows;
    };
    std::string greys;
    for (int level = 0; level < 256; ++level) greys += std::string(3, static_cast<char>(level));
    const Image filtered = noise_image(size, 4);
    const std::vector<int> colour = pixels(png(size, 8, rgb, rows_of(filtered, {0, 1, 2})));
    EXPECT_EQ(pixels(png(size, 8, rgba, rows_of(filtered, {0, 1, 2, 3}))), colour);
    for (int channel = 0; channel < 3; ++channel) {
        const std::string rows = rows_of(filtered, {channel});
        const std::vector<int> expected = pixels(png(size, 8, paletted, rows, png_chunk("PLTE", greys)), 1);
        EXPECT_EQ(pixels(png(size, 8, grey, rows), 1), expected);
        EXPECT_EQ(pixels(png(size, 8, grey_alpha, rows_of(filtered, {channel, 3})), 1), expected);
        for (size_t at = 0; at < expected.size(); ++at) ASSERT_EQ(colour[3 * at + channel], expected[at]);
    }
    EXPECT_THAT(refusal(png({2, 1}, 8, grey, "\5\1\2"s)), HasSubstr("invalid filter"));
    EXPECT_THAT(refusal(png({2, 2}, 8, grey, "\0\1\2"s)), HasSubstr("not enough pixels"));
}

TEST_F(Decode, ALargePictureIsEncodedAlikeOnAnyThreads) {
    Image image({3001, 3203}, 3);  // of more strips than there are restart markers
    for (int y = 0; y < image.size().height; ++y) std::fill_n(image.pixel(y, 0), image.row_bytes(), y / 16);
    const std::string file = encode_jpeg(image, 3);
    EXPECT_TRUE(file == encode_jpeg(image));
    EXPECT_LE(largest_difference(load(file), image), 1);
}

TEST(Encode, RefusesWhatAJpegCannotHold) {
    EXPECT_THAT(error_from([] { encode_jpeg(Image({70000, 1}, 3)); }), HasSubstr("65500"));
}

TEST_F(Decode, ExifOrientationsAreUndone) {
    const std::vector<std::vector<int>> expected{{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                                 {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                                                 {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
    const std::string photo = jpeg(noise_image({100, 70}, 3), baseline);
    for (int orientation = 1; orientation <= 8; ++orientation) {
        const std::string file = png({3, 2}, 8, grey, "\0\1\2\3\0\4\5\6"s, png_chunk("eXIf", exif(orientation)));
        EXPECT_THAT(pixels(file, 1), ElementsAreArray(expected[orientation - 1])) << orientation;
        EXPECT_EQ(load(file).size().width, orientation < 5 ? 3 : 2);
        const Image turned = load(with_app1(photo, "Exif\0\0"s + exif(orientation)));
        EXPECT_EQ(largest_difference(turned, upright(load(photo), orientation)), 0);
    }
}

TEST_F(Decode, BytesAroundAJpegAreHarmless) {
    const std::string photo = jpeg(noise_image({40, 30}, 3), baseline);
    const std::string body = photo.substr(0, photo.size() - 2);
    for (const std::string& file :
         {photo + std::string(999, '\0'), photo + photo.substr(0, 700), body + "\xFF\xFF\xFF\xD9",
          body + std::string(300, '\0') + "\xFF\xD9", body + "\xFF\xFE\0\4hi\xFF\xD9"s, with_app1(photo, photo),
          with_app1(photo, "Exif\0\0nonsense"s)}) {
        EXPECT_EQ(largest_difference(load(file), load(photo)), 0);
    }
}

TEST_F(Decode, ATruncatedJpegIsRefused) {
    for (const JpegSetting setting : codings) {
        const std::string photo = with_app1(jpeg(noise_image({64, 64}, 3), setting), "a thumbnail's end: \xFF\xD9");
        for (size_t length = 2; length < photo.size() - 2; length += 37) {
            EXPECT_THAT(refusal(photo.substr(0, length)), AllOf(HasSubstr("a é.JPG"), HasSubstr("JPEG is truncated")));
        }
    }
}

TEST_F(Decode, AJpegMayLackItsEndMarkerButNoPixel) {
    for (const JpegSetting setting : codings) {
        const std::string photo = jpeg(noise_image({40, 30}, 3), setting);
        EXPECT_EQ(largest_difference(load(photo.substr(0, photo.size() - 2)), load(photo)), 0);
        EXPECT_THAT(refusal(photo.substr(0, photo.size() - 4)), HasSubstr("JPEG is truncated"));
        EXPECT_THAT(refusal(photo.substr(0, photo.size() - 50) + std::string(5000, '\0')),
                    HasSubstr("JPEG is truncated"));
    }
}

TEST_F(Decode, ArithmeticCodingIsRead) {
    const Image image = noise_image({40, 30}, 3);
    const std::string photo = jpeg(image, [](j_compress_ptr state) { state->arith_code = TRUE; });
    EXPECT_EQ(largest_difference(load(photo), load(jpeg(image, baseline))), 0);
    EXPECT_THAT(refusal(photo.substr(0, photo.size() - 50)), HasSubstr("JPEG is truncated"));
}

TEST_F(Decode, AJpegWithAScanForEachChannelNeedsThemAll) {
    const Image image = noise_image({40, 30}, 3);
    const std::string photo = jpeg(image, [](j_compress_ptr state) {
        static constexpr auto scans =
            std::to_array<jpeg_scan_info>({{1, {0}, 0, 63}, {1, {1}, 0, 63}, {1, {2}, 0, 63}});
        state->scan_info = scans.data();
        state->num_scans = scans.size();
    });
    EXPECT_EQ(largest_difference(load(photo), load(jpeg(image, baseline))), 0);
    EXPECT_THAT(refusal(photo.substr(0, photo.rfind("\xFF\xDA")) + "\xFF\xD9"), HasSubstr("JPEG is truncated"));
}

TEST_F(Decode, EndlessScansAreRefused) {
    std::string photo = jpeg(noise_image({8, 8}, 3), &jpeg_simple_progression);
    photo.resize(photo.size() - 2);
    const std::string scan = photo.substr(photo.rfind("\xFF\xDA"));
    for (int count = 0; count < 256; ++count) photo += scan;
    EXPECT_THAT(refusal(photo), HasSubstr("the limit of 256 scans"));
}

/// Where each marker with a code from `first` to `last` starts.
std::vector<size_t> markers_in(const std::string& photo, uint8_t first, uint8_t last) {
    std::vector<size_t> places;
    for (size_t place = 0; place + 1 < photo.size(); ++place) {
        const uint8_t code = photo[place + 1];
        if (photo[place] == '\xFF' && code >= first && code <= last) places.push_back(place);
    }
    return places;
}

TEST_F(Decode, AnEndMarkerDoesNotMendATruncatedJpeg) {
    for (const JpegSetting setting : codings) {
        const std::string photo = jpeg(noise_image({70, 50}, 3), setting);
        std::vector<size_t> lengths = markers_in(photo, 0xD0, 0xDA);  // restarts and scans
        std::erase_if(lengths, [&](size_t length) { return length == 0 || length == photo.size() - 2; });
        for (size_t length = photo.size() / 3; length < photo.size() - 100; length += 37) lengths.push_back(length);
        for (const size_t length : lengths) {
            EXPECT_THAT(refusal(photo.substr(0, length) + "\xFF\xD9"), HasSubstr("JPEG is truncated")) << length;
        }
    }
}

TEST_F(Decode, AJpegThatHasLostARestartIntervalIsRefused) {
    for (const JpegSetting setting : {with_restarts, progressive_with_restarts}) {
        std::string photo = jpeg(noise_image({70, 50}, 3), setting);
        const std::vector<size_t> restarts = markers_in(photo, 0xD0, 0xD7);
        EXPECT_THAT(refusal(photo.erase(restarts[1], restarts[2] - restarts[1])), HasSubstr("JPEG is truncated"));
    }
}

TEST_F(Decode, AWebcamsFrameGetsTheStandardHuffmanTables) {
    const std::string photo = jpeg(noise_image({40, 30}, 3), baseline);
    const std::string frame = photo.substr(0, photo.find("\xFF\xC4")) + photo.substr(photo.find("\xFF\xDA"));
    EXPECT_EQ(largest_difference(load(frame), load(photo)), 0);
}

TEST_F(Decode, AJpegThatLacksOneOfItsTablesIsRefused) {
    for (const JpegSetting coding : codings) {
        const std::string photo = jpeg(noise_image({16, 16}, 3), coding);
        std::string damaged = photo;
        damaged[photo.find("\xFF\xDB") + 4] = 3;  // the first table gets another number
        EXPECT_THAT(refusal(damaged), HasSubstr("Quantization table 0x00 was not defined"));
        damaged = photo;
        damaged[photo.find("\xFF\xDA") + 6] = 0x33;  // the scan names tables that are not among the standard's either
        EXPECT_THAT(refusal(damaged), HasSubstr("Huffman table 0x03 was not defined"));
    }
}

TEST_F(Decode, AHuffmanTableOfMoreThan256SymbolsIsRefused) {
    const std::string photo = jpeg(noise_image({8, 8}, 3), baseline);
    const std::string table = "\3" + std::string(16, '\xFF') + std::string(size_t{16} * 255, '\0');
    const std::string segment = "\xFF\xC4" + big_endian(table.size() + 2, 2) + table;
    EXPECT_THAT(refusal(photo.substr(0, 2) + segment + photo.substr(2)), HasSubstr("Bogus Huffman table"));
}

TEST_F(Decode, OtherTruncatedFilesAreRefused) {
    for (const std::string& file :
         {png({2, 1}, 8, grey, "\0\1\2"s), bmp({20, 20}, std::string(1200, 'x')), pnm_of(noise_image({20, 20}, 3))}) {
        EXPECT_THAT(refusal(file.substr(0, file.size() * 2 / 3)), HasSubstr("is truncated"));
    }
}

TEST_F(Decode, AHeaderPastTheLimitIsRefused) {
    std::string photo = jpeg(noise_image({8, 8}, 3), baseline);
    photo.replace(photo.find("\xFF\xC0") + 5, 4, big_endian(60000, 2) + big_endian(60000, 2));
    for (const std::string& file : {photo, png({60000, 60000}, 8, rgb, ""), bmp({60000, 60000}, ""),
                                    "GIF89a\x60\xEA\x60\xEA"s, "P6 60000 60000 255\n"s}) {
        EXPECT_THAT(refusal(file), AllOf(HasSubstr("60000x60000"), HasSubstr("250 megapixels")));
    }
}

TEST_F(Decode, WhatCannotBeReadIsNamed) {
    const std::vector<std::pair<std::string, std::string>> cases{{"\0\0\0\x18"s + "ftypheic", "HEIC"},
                                                                 {"\0\0\0\x18"s + "ftypavif", "AVIF"},
                                                                 {"", "empty"},
                                                                 {"<!DOCTYPE html>", "HTML"},
                                                                 {"version https://git-lfs", "Git LFS"},
                                                                 {"P6 0 4 255\n", "no pixels"},
                                                                 {"hello", "not an image"}};
    for (const auto& [bytes, cause] : cases) EXPECT_THAT(refusal(bytes), AllOf(HasSubstr("a é.JPG"), HasSubstr(cause)));
    EXPECT_THAT(error_from([&] { load_image(folder.path()); }), HasSubstr("folder"));
    EXPECT_THAT(error_from([&] { load_image(folder.path() / "no.png"); }), HasSubstr("no.png: cannot open"));
}

TEST(ImageExtension, IgnoresCase) {
    EXPECT_TRUE(has_image_extension("a/b.JpEg"));
    EXPECT_TRUE(has_image_extension("b.webp"));
    EXPECT_FALSE(has_image_extension("b.jpg.txt"));
}

}  // namespace
}  // namespace dusknet::testing
