#include "video/matroska.h"

#include <bit>

namespace dusknet::video {
namespace {

enum class Element : uint32_t {
    ebml = 0x1A45DFA3,
    doc_type = 0x4282,
    segment = 0x18538067,
    info = 0x1549A966,
    timestamp_scale = 0x2AD7B1,
    tracks = 0x1654AE6B,
    track_entry = 0xAE,
    track_number = 0xD7,
    track_type = 0x83,
    default_duration = 0x23E383,
    codec_id = 0x86,
    video = 0xE0,
    pixel_width = 0xB0,
    pixel_height = 0xBA,
    display_width = 0x54B0,
    display_height = 0x54BA,
    uncompressed_four_cc = 0x2EB524,
    cluster = 0x1F43B675,
    timestamp = 0xE7,
    simple_block = 0xA3,
};

constexpr uint64_t eight_byte_size = uint64_t{1} << 56;
constexpr uint64_t unknown_size = eight_byte_size - 1;

std::string big_endian(uint64_t value, size_t bytes) {
    std::string text;
    while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
    return text;
}

/// `to_follow` more bytes of its content come after what is returned.
std::string element(Element id, const std::string& content, uint64_t to_follow = 0) {
    const auto code = static_cast<uint32_t>(id);
    return big_endian(code, (std::bit_width(code) + 7) / 8) +
           big_endian(eight_byte_size | (content.size() + to_follow), 8) + content;
}

std::string number(Element id, uint64_t value) { return element(id, big_endian(value, 8)); }

int64_t microseconds(int64_t ticks) { return ticks * 1'000'000 / ticks_per_second; }

}  // namespace

std::string matroska_header(const VideoFrame& first) {
    using enum Element;
    const Size size = first.image.size();
    const std::string picture = number(pixel_width, size.width) + number(pixel_height, size.height) +
                                number(display_width, int64_t{size.width} * first.pixel_shape.width) +
                                number(display_height, int64_t{size.height} * first.pixel_shape.height) +
                                element(uncompressed_four_cc, "RGB\x18");
    const std::string track = number(track_number, 1) + number(track_type, 1) + element(codec_id, "V_UNCOMPRESSED") +
                              number(default_duration, microseconds(1000 * first.duration)) + element(video, picture);
    return element(ebml, element(doc_type, "matroska")) + element(segment, "", unknown_size) +
           element(info, number(timestamp_scale, 1000)) + element(tracks, element(track_entry, track));
}

std::string matroska_frame_header(const VideoFrame& frame) {
    using enum Element;
    const std::string key_frame_of_track_1 = big_endian(0x81'0000'80, 4);
    const size_t pixels = frame.image.bytes().size();
    const std::string block = element(simple_block, key_frame_of_track_1, pixels);
    return element(cluster, number(timestamp, microseconds(frame.time)) + block, pixels);
}

}  // namespace dusknet::video
