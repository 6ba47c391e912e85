#include "image/codecs/encode.h"

#include <array>
#include <cstdio>  // before jpeglib.h, which needs FILE

#include <jpeglib.h>

#include "core/error.h"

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

}  // namespace

std::string encode_jpeg(const Image& image) {
    constexpr int quality = 85;
    jpeg_error_mgr errors{};
    jpeg_compress_struct state{.err = jpeg_std_error(&errors)};
    errors.error_exit = throw_jpeg_error;
    jpeg_create_compress(&state);
    const std::unique_ptr<jpeg_compress_struct, decltype(&jpeg_destroy_compress)> owner(&state, &jpeg_destroy_compress);
    Destination destination;
    state.dest = &destination;
    state.image_width = image.size().width;
    state.image_height = image.size().height;
    state.input_components = image.channels();
    state.in_color_space = image.channels() == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&state);
    jpeg_set_quality(&state, quality, TRUE);
    // Colour at half resolution would smear thin lines and small text.
    state.comp_info[0].h_samp_factor = state.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&state, TRUE);
    for (int y = 0; y < image.size().height; ++y) {
        auto* row = const_cast<JSAMPLE*>(image.pixel(y, 0));
        jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
    return std::move(destination.bytes);
}

}  // namespace dusknet
