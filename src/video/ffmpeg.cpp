#include "video/ffmpeg.h"

#include <climits>
#include <cstdint>
#include <optional>

#include "core/subprocess.h"
#include "formats/text.h"

namespace dusknet::video {
namespace {

/// What follows `key` in `text`.
std::optional<std::string_view> after(std::string_view text, std::string_view key) {
    const size_t found = text.find(key);
    return found == std::string_view::npos ? std::nullopt : std::optional(text.substr(found + key.size()));
}

std::string first_word(std::string_view text) { return std::string(text.substr(0, text.find_first_of(" ,."))); }

/// One that does not say is taken for the newest.
int libavformat_version() {
    constexpr size_t most_bytes = 1 << 16;
    const std::string text = run_program({"ffmpeg", "-version"}, most_bytes).output;
    const std::string major = first_word(trim(after(text, "\nlibavformat").value_or("")));
    return static_cast<int>(parse_integer(major).value_or(INT_MAX));
}

}  // namespace

Ffmpeg::Ffmpeg() : libavformat_(libavformat_version()) {}

// A line is "[level] text", after "[h264 @ 0x5581c0] " for each part of ffmpeg that it comes from.
void FfmpegLog::add(std::string_view line) {
    while (line.starts_with('[') && line.find(" @ ") < line.find("] ")) line = after(line, "] ").value_or("");
    const std::string_view text = after(line, "] ").value_or("");
    // A server that gives no length ends a file by hanging up. ffmpeg takes that for an error.
    has_ended_ |= text.starts_with("Stream ends prematurely") && text.ends_with(std::to_string(UINT64_MAX));
    if (has_ended_ &&
        (text.starts_with("Stream ends") || after(text, "Input/output error") || after(text, "I/O error")))
        return;
    // ffmpeg only warns of a playlist's missing segment, though its frames are lost.
    if (line.starts_with("[error]") || line.starts_with("[fatal]") || text.starts_with("Failed to open segment")) {
        if (complaint_.empty()) complaint_ = text;
    } else if (text.starts_with("Input #0, ")) {
        input_.format = first_word(*after(text, ", "));
    } else if (text.starts_with("  Duration: ")) {
        input_.has_length = !text.starts_with("  Duration: N/A") && !text.starts_with("  Duration: 00:00:00.00");
    } else if (text.starts_with("lavf.concatdec.duration=")) {
        input_.has_length = true;
    } else if (trim(text).starts_with("Stream #0:") && input_.codec.empty()) {
        input_.codec = first_word(after(text, ": Video: ").value_or(""));
    }
}

}  // namespace dusknet::video
