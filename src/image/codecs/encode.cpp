#include "image/codecs/encode.h"

#include <algorithm>
#include <array>
#include <cstdio>  // before jpeglib.h, which needs FILE
#include <vector>

#include <jpeglib.h>

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/thread_pool.h"

namespace dusknet {
namespace {

[[noreturn]] void throw_jpeg_error(j_common_ptr state) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    state->err->format_message(state, message.data());
    throw Error(std::string("cannot make a JPEG of the picture: ") + message.data(), "scale the image down");
}

/// Collects libjpeg's output in a string, which is freed whatever goes wrong.
struct Destination : jpeg_destination_mgr {
    std::string bytes;

    Destination()
        : jpeg_destination_mgr{.init_destination = [](j_compress_ptr state) { of(state).grow(); },
                               .empty_output_buffer = [](j_compress_ptr state) { return of(state).grow(); },
                               .term_destination = [](j_compress_ptr state) { of(state).trim(); }} {}

    static Destination& of(j_compress_ptr state) { return *static_cast<Destination*>(state->dest); }

    boolean grow() {
        free_in_buffer = 1 << 16;
        bytes.resize(bytes.size() + free_in_buffer);
        next_output_byte = reinterpret_cast<JOCTET*>(&bytes[bytes.size() - free_in_buffer]);
        return TRUE;
    }

    void trim() { bytes.resize(bytes.size() - free_in_buffer); }
};

/// A file of `rows` alone. Its colour has one sample for `colour_step` pixels each way.
std::string encode_rows(const Image& image, Range rows, int colour_step, int restart_interval) {
    constexpr int quality = 85;
    jpeg_error_mgr errors{};
    jpeg_compress_struct state{.err = jpeg_std_error(&errors)};
    errors.error_exit = throw_jpeg_error;
    jpeg_create_compress(&state);
    const std::unique_ptr<jpeg_compress_struct, decltype(&jpeg_destroy_compress)> owner(&state, &jpeg_destroy_compress);
    Destination destination;
    state.dest = &destination;
    state.image_width = image.size().width;
    state.image_height = rows.size();
    state.input_components = image.channels();
    state.in_color_space = image.channels() == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&state);
    jpeg_set_quality(&state, quality, TRUE);
    state.comp_info[0].h_samp_factor = state.comp_info[0].v_samp_factor = colour_step;
    state.restart_interval = restart_interval;
    jpeg_start_compress(&state, TRUE);
    for (int y = rows.begin; y < rows.end; ++y) {
        auto* row = const_cast<JSAMPLE*>(image.pixel(y, 0));
        jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
    return std::move(destination.bytes);
}

/// Where the content of the first segment of a kind lies in a file that libjpeg wrote.
Range segment_in(std::string_view file, uint8_t marker) {
    const auto byte = [&](int at) { return static_cast<uint8_t>(file[at]); };
    for (int at = 2;;) {
        const Range content{at + 4, at + 2 + (byte(at + 2) << 8 | byte(at + 3))};
        if (byte(at + 1) == marker) return content;
        at = content.end;
    }
}

/// Each strip is one restart interval, and all have the same tables. So the file is the first's headers and all codes.
std::string joined_strips(const std::vector<std::string>& strips, int height) {
    constexpr uint8_t start_of_frame = 0xC0;
    constexpr uint8_t start_of_scan = 0xDA;
    const int headers = segment_in(strips.front(), start_of_scan).end;
    std::string file = strips.front().substr(0, headers);
    const int height_at = segment_in(file, start_of_frame).begin + 1;
    file[height_at] = static_cast<char>(height >> 8);
    file[height_at + 1] = static_cast<char>(height);
    size_t length = 0;
    for (const std::string& strip : strips) length += strip.size();
    file.reserve(length);
    for (size_t index = 0; index < strips.size(); ++index) {
        file.append(strips[index], headers);
        if (index + 1 < strips.size()) file.back() = static_cast<char>(JPEG_RST0 + index % 8);  // in place of its end
    }
    return file;
}

}  // namespace

std::string encode_jpeg(const Image& image, int threads) {
    // In a smaller picture, colour at half resolution would smear thin lines and small text.
    constexpr int64_t large = 3'000'000;
    constexpr int blocks_in_strip = 4096;
    const auto [width, height] = image.size();
    if (int64_t{width} * height < large || std::max(width, height) > JPEG_MAX_DIMENSION || image.channels() == 1)
        return encode_rows(image, {0, height}, 1, 0);

    constexpr int block = 2 * DCTSIZE;
    const int blocks_across = divide_up(width, block);
    const int blocks_down = blocks_in_strip / blocks_across;
    const int rows = blocks_down * block;
    std::vector<std::string> strips(divide_up(height, rows));
    const int count = static_cast<int>(strips.size());
    ThreadPool(std::min(threads, count)).for_each(count, [&](int strip, int /*worker*/) {
        const Range own{strip * rows, std::min((strip + 1) * rows, image.size().height)};
        strips[strip] = encode_rows(image, own, 2, blocks_across * blocks_down);
    });
    return joined_strips(strips, height);
}

}  // namespace dusknet
