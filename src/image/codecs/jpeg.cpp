#include "image/codecs/jpeg.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>  // before jpeglib.h, which needs FILE
#include <memory>
#include <vector>

#include <jpeglib.h>
// After jpeglib.h, whose settings decide how the messages are numbered.
#include <jerror.h>

#include "core/arithmetic.h"
#include "core/thread_pool.h"
#include "image/orientation.h"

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

/// One pass through a file, which reads a band of its rows.
class JpegReader {
public:
    JpegReader(const Survey& survey, const JpegRequest& request) : orientation_(request.orientation) {
        jpeg_create_decompress(&state_);
        owner_.reset(&state_);
        jpeg_mem_src(&state_, reinterpret_cast<const unsigned char*>(survey.data.data()), survey.data.size());
        jpeg_read_header(&state_, TRUE);
        if (state_.out_color_space != JCS_CMYK)
            state_.out_color_space = request.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
        const int side = static_cast<int>(std::min(state_.image_width, state_.image_height));
        if (request.least_side > 0 && side / 2 >= request.least_side) {
            state_.scale_num = divide_up(8 * request.least_side, side);
            state_.scale_denom = 8;
        }
        jpeg_start_decompress(&state_);  // reads all the scans, if there are several
        has_one_scan_ = jpeg_has_multiple_scans(&state_) == 0;
        if (!has_one_scan_ && !has_every_scan(state_)) throw truncated_image(ImageFormat::jpeg);
    }

    Size size() const { return {static_cast<int>(state_.output_width), static_cast<int>(state_.output_height)}; }
    int channels() const { return std::min(state_.output_components, 3); }
    int block_rows() const { return state_.max_v_samp_factor * DCTSIZE; }

    /// Whether a second reader gets to a later row much sooner than this one.
    bool skips_quickly() const { return has_one_scan_ && state_.arith_code == 0; }

    void read(Range rows, Image& image) {
        if (rows.begin > 0) jpeg_skip_scanlines(&state_, rows.begin);
        if (orientation_ == 1) return read_next(rows, image);
        constexpr int strip_rows = 64;  // turned while they are in the cache
        Image strip({size().width, std::min(strip_rows, rows.size())}, channels());
        for (int top = rows.begin; top < rows.end; top += strip_rows) {
            const Range part{top, std::min(top + strip_rows, rows.end)};
            read_next({0, part.size()}, strip);
            paste_upright(strip, part, orientation_, image);
        }
    }

private:
    void read_next(Range rows, Image& to) {
        std::vector<uint8_t> inks(state_.out_color_space == JCS_CMYK ? size_t{4} * state_.output_width : 0);
        for (int y = rows.begin; y < rows.end; ++y) {
            JSAMPROW row = inks.empty() ? to.pixel(y, 0) : inks.data();
            jpeg_read_scanlines(&state_, &row, 1);
            inks_to_rgb(inks, to.pixel(y, 0));
        }
    }

    int orientation_;
    bool has_one_scan_ = true;
    JpegErrors errors_;
    jpeg_decompress_struct state_{.err = &errors_};
    std::unique_ptr<jpeg_decompress_struct, decltype(&jpeg_destroy_decompress)> owner_{nullptr,
                                                                                       &jpeg_destroy_decompress};
};

/// The share of the rows that lies above band number `band`. To skip a row, its Huffman codes must still be read, so
/// later bands are narrower if all are to end together.
double share_above(int band, int bands, const Survey& survey) {
    constexpr double pixels_per_byte = 6.5;  // whose other steps take as long as reading a byte's codes
    const auto pixels = static_cast<double>(survey.width * survey.height);
    const double spared = pixels / (pixels + pixels_per_byte * static_cast<double>(survey.data.size()));
    return (1 - std::pow(spared, band)) / (1 - std::pow(spared, bands));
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

Image decode_jpeg(const Survey& survey, const JpegRequest& request) {
    constexpr int64_t least_shared_pixels = 1 << 20;
    constexpr int most_bands = 4;
    JpegReader first(survey, request);
    Image image(upright(first.size(), request.orientation), first.channels());
    const bool is_shared = first.skips_quickly() && survey.width * survey.height >= least_shared_pixels;
    const int bands = is_shared ? std::min(request.threads, most_bands) : 1;
    const int height = first.size().height;
    const int block = first.block_rows();
    if (bands == 1) {
        first.read({0, height}, image);
        return image;
    }
    const auto top_of = [&](int band) {
        return band == bands ? height : static_cast<int>(share_above(band, bands, survey) * height) / block * block;
    };
    ThreadPool(bands).for_each(bands, [&](int band, int /*worker*/) {
        const Range rows{top_of(band), top_of(band + 1)};
        if (rows.size() > 0) band == 0 ? first.read(rows, image) : JpegReader(survey, request).read(rows, image);
    });
    return image;
}

}  // namespace dusknet
