#include "image/codecs/jpeg.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>  // before jpeglib.h, which needs FILE
#include <memory>
#include <vector>

#include <jpeglib.h>
// After jpeglib.h, whose settings decide how the messages are numbered.
#include <jerror.h>

#include "core/arithmetic.h"

namespace dusknet {
namespace {

namespace marker {
constexpr uint32_t first_frame = 0xC0;
constexpr uint32_t huffman_tables = 0xC4;
constexpr uint32_t arithmetic_tables = 0xCC;
constexpr uint32_t last_frame = 0xCF;
constexpr uint32_t first_restart = 0xD0;
constexpr uint32_t end_of_image = 0xD9;
constexpr uint32_t start_of_scan = 0xDA;
constexpr uint32_t exif = 0xE1;

bool has_segment(uint32_t code) { return code >= first_frame && (code < first_restart || code > end_of_image); }
bool is_frame(uint32_t code) { return code <= last_frame && code != huffman_tables && code != arithmetic_tables; }
}  // namespace marker

/// A scan of a few bytes can cost a pass over the whole image. This allows one for each coefficient of four channels.
constexpr int max_jpeg_scans = 256;

void survey_segment(uint32_t code, Cursor segment, Survey& survey) {
    constexpr std::string_view exif_prefix("Exif\0\0", 6);
    if (marker::is_frame(code) && survey.width == 0) {
        segment.take(1);
        survey.height = segment.big_endian(2);
        survey.width = segment.big_endian(2);
        survey.check_size();
    } else if (code == marker::exif && segment.rest().starts_with(exif_prefix) && survey.orientation == 1) {
        survey.orientation = orientation_in(segment.rest());
    }
}

/// libjpeg makes up what is missing, and only warns. This throws then, and passes over warnings that cost no pixel.
class JpegErrors : public jpeg_error_mgr {
public:
    JpegErrors() : jpeg_error_mgr{} {
        jpeg_std_error(this);
        error_exit = fail;
        emit_message = on_message;
    }

private:
    [[noreturn]] static void fail(j_common_ptr state) {
        if (static_cast<JpegErrors*>(state->err)->ran_dry_) throw truncated_image(ImageFormat::jpeg);
        std::array<char, JMSG_LENGTH_MAX> message{};
        state->err->format_message(state, message.data());
        throw damaged_image(ImageFormat::jpeg, message.data());
    }

    static void on_message(j_common_ptr state, int /*level*/) {
        const int code = state->err->msg_code;
        static_cast<JpegErrors*>(state->err)->ran_dry_ |= code == JWRN_JPEG_EOF;
        // Only the Huffman decoder can tell whether it needed the bytes that are not there.
        const bool is_arithmetic = reinterpret_cast<j_decompress_ptr>(state)->arith_code != 0;
        if (code == JWRN_HIT_MARKER || (is_arithmetic && (code == JWRN_JPEG_EOF || code == JWRN_MUST_RESYNC))) {
            throw truncated_image(ImageFormat::jpeg);
        }
        if (code == JWRN_HUFF_BAD_CODE || code == JWRN_ARITH_BAD_CODE || code == JWRN_BOGUS_PROGRESSION) fail(state);
    }

    bool ran_dry_ = false;
};

/// A file that is cut between two scans draws no warning.
bool has_every_scan(const jpeg_decompress_struct& state) {
    for (int index = 0; index < state.num_components; ++index) {
        if (state.comp_info[index].quant_table == nullptr) return false;  // set by the component's first scan
        const auto lacks_bits = [](int lowest_known) { return lowest_known != 0; };
        if (state.progressive_mode != 0 && std::ranges::any_of(state.coef_bits[index], lacks_bits)) return false;
    }
    return true;
}

/// The inks are inverted, as Adobe stores them.
void inks_to_rgb(const std::vector<uint8_t>& inks, uint8_t* out) {
    for (size_t at = 0; at < inks.size(); at += 4) {
        for (size_t colour = 0; colour < 3; ++colour) *out++ = (inks[at + colour] * inks[at + 3] + 127) / 255;
    }
}

Image read_scanlines(jpeg_decompress_struct& state) {
    Image image({static_cast<int>(state.output_width), static_cast<int>(state.output_height)},
                std::min(state.output_components, 3));
    std::vector<uint8_t> inks(state.out_color_space == JCS_CMYK ? size_t{4} * state.output_width : 0);
    for (int y = 0; y < image.size().height; ++y) {
        JSAMPROW row = inks.empty() ? image.pixel(y, 0) : inks.data();
        jpeg_read_scanlines(&state, &row, 1);
        inks_to_rgb(inks, image.pixel(y, 0));
    }
    return image;
}

}  // namespace

// Segments are skipped whole, so a thumbnail's markers are never taken for the image's. Whatever follows the image's
// end, such as a phone's motion clip, is left alone.
void survey_jpeg(Cursor file, Survey& survey) {
    const std::string_view whole = survey.data = file.rest();
    for (int scans = 0; scans <= max_jpeg_scans;) {
        const size_t place = file.rest().find_first_not_of('\xFF', file.rest().find('\xFF'));
        if (place == std::string_view::npos) {
            if (scans == 0 || file.rest().size() < 2) throw truncated_image(ImageFormat::jpeg);
            // With no end marker, a run of zeros is the rest of a download that stopped. libjpeg would decode it.
            constexpr size_t likely_zeros = 2;
            survey.data = whole.substr(0, whole.find_last_not_of('\0') + 1 + likely_zeros);
            return;
        }
        file.take(place);
        const uint32_t code = file.big_endian(1);
        if (code == marker::end_of_image && scans == 0) throw truncated_image(ImageFormat::jpeg);
        if (code == marker::end_of_image) return;
        if (!marker::has_segment(code)) continue;
        survey_segment(code, {file.take(std::max(file.big_endian(2), 2U) - 2), ImageFormat::jpeg}, survey);
        if (code == marker::start_of_scan) ++scans;
    }
    throw Error(fmt::format("this JPEG is over the limit of {} scans", max_jpeg_scans),
                "save it again from an image editor");
}

Image decode_jpeg(const Survey& survey, int channels, int least_side) {
    JpegErrors errors;
    jpeg_decompress_struct state{.err = &errors};
    jpeg_create_decompress(&state);
    const std::unique_ptr<jpeg_decompress_struct, decltype(&jpeg_destroy_decompress)> owner(&state,
                                                                                            &jpeg_destroy_decompress);
    jpeg_mem_src(&state, reinterpret_cast<const unsigned char*>(survey.data.data()), survey.data.size());
    jpeg_read_header(&state, TRUE);

    if (state.out_color_space != JCS_CMYK) state.out_color_space = channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    const int side = static_cast<int>(std::min(state.image_width, state.image_height));
    if (least_side > 0 && side / 2 >= least_side) {
        state.scale_num = divide_up(8 * least_side, side);
        state.scale_denom = 8;
    }
    jpeg_start_decompress(&state);  // reads all the scans, if there are several
    if (jpeg_has_multiple_scans(&state) != 0 && !has_every_scan(state)) throw truncated_image(ImageFormat::jpeg);
    return read_scanlines(state);
}

}  // namespace dusknet
