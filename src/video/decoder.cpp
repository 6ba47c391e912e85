#include "video/decoder.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>
#include <utility>

#include "core/arithmetic.h"
#include "core/cores.h"
#include "formats/text.h"
#include "image/huge_pages.h"

namespace dusknet::video {
namespace {

constexpr int poll_ms = 100;

std::vector<std::string> decoder_words(const InputCommand& input, bool live, const Ffmpeg& ffmpeg,
                                       std::optional<Size> size) {
    std::vector<std::string> words = FfmpegLog::flags();
    words.insert(words.begin(), {"ffmpeg", "-nostdin"});
    if (live) words.insert(words.end(), {"-analyzeduration", std::to_string(live_analysis_microseconds)});
    // ffmpeg's own choice is more than the cores. Each thread holds back a frame, which a live source shows as lag.
    words.insert(words.end(), {"-threads", std::to_string(std::min(usable_cores(), live ? 4 : 16))});
    words.insert(words.end(), input.words.begin(), input.words.end());
    const auto add_output = [&](std::initializer_list<std::string> format) {
        words.insert(words.end(), {"-map", "0:V:0", "-enc_time_base", fmt::format("1/{}", ticks_per_second)});
        words.insert(words.end(), {ffmpeg.timing_flag(), "passthrough"});
        if (size) words.insert(words.end(), {"-s", fmt::format("{}x{}", size->width, size->height)});
        words.insert(words.end(), {"-threads", "1", "-flush_packets", "1"});
        words.insert(words.end(), format);
    };
    if (!input.script.empty()) words.insert(words.end(), {"-vf", FfmpegLog::length_filter});
    // The lines come first, as they are read. A wrapped frame is a reference, so its checksum costs nothing.
    add_output({"-c:v", "wrapped_avframe", "-f", "framecrc", "pipe:3"});
    // Unbuffered, a frame takes one write instead of one for each 32 KiB.
    add_output({"-pix_fmt", "rgb24", "-avioflags", "direct", "-f", "rawvideo", "pipe:1"});
    return words;
}

/// The pair at the end of a line such as "#dimensions 0: 640x480".
Size pair_in(std::string_view line, char separator) {
    const std::vector<std::string_view> pair = split(words_of(line).back(), separator);
    return {static_cast<int>(parse_integer(pair.front()).value_or(0)),
            static_cast<int>(parse_integer(pair.back()).value_or(0))};
}

/// A frame is written and read from end to end, which otherwise takes a walk of the page tables for every row.
Image image_in_huge_pages(Size size) {
    const size_t bytes = round_up(size_t{3} * size.width * size.height + Image::slack, huge_page_bytes);
    Image::Pixels pixels(static_cast<uint8_t*>(std::aligned_alloc(huge_page_bytes, bytes)), &std::free);
    if (!pixels) throw std::bad_alloc();
    on_huge_pages(pixels.get(), bytes);
    return {size, 3, std::move(pixels)};
}

/// Takes the first line out of `unread`, if it is whole.
std::optional<std::string> take_line(std::string& unread) {
    const size_t end = unread.find('\n');
    if (end == std::string::npos) return std::nullopt;
    std::string line = unread.substr(0, end);
    unread.erase(0, end + 1);
    return line;
}

}  // namespace

VideoDecoder::VideoDecoder(const VideoSource& source, const Ffmpeg& ffmpeg, std::optional<Size> size,
                           std::function<bool()> gives_up)
    : source_(source), gives_up_(std::move(gives_up)) {
    const InputCommand input = source.input_command(ffmpeg);
    const StdioFile script = file_holding(input.script);
    ffmpeg_.emplace(decoder_words(input, source.seems_live(), ffmpeg, size),
                    Subprocess::Wiring{.input = input.script.empty() ? stdin : script.get(),
                                       .output = pixels_.writer.get(),
                                       .second_output = lines_.writer.get(),
                                       .errors = errors_.writer.get(),
                                       .setting = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"});  // it decodes faster
    for (Pipe* pipe : {&pixels_, &lines_, &errors_}) pipe->writer.reset();
}

std::optional<VideoFrame> VideoDecoder::next(std::optional<Image> spare) {
    while (const std::optional<std::string> line = next_line()) {
        if (line->starts_with("#dimensions")) size_ = pair_in(*line, 'x');
        if (line->starts_with("#sar") && pair_in(*line, '/').width > 0) pixel_shape_ = pair_in(*line, '/');
        const std::vector<std::string_view> fields = split(*line, ',');  // stream, dts, pts, duration, ...
        if (line->starts_with('#') || fields.size() < 4) continue;
        if (!spare) spare = image_in_huge_pages(size_);
        if (!fill(*spare)) break;
        return VideoFrame{std::move(*spare), parse_integer(fields[2]).value_or(0), parse_integer(fields[3]).value_or(0),
                          pixel_shape_};
    }
    return std::nullopt;
}

const InputFacts& VideoDecoder::input() {
    while (read_log(0)) {
    }
    return log_.input();
}

std::string VideoDecoder::trouble() {
    if (gave_up_) return "no frames come";
    while (read_log(-1)) {
    }
    const bool succeeded = ffmpeg_->wait();
    const std::string complaint = source_.without_password(log_.complaint());
    if (complaint.find("matches no streams") != std::string::npos) return "it holds no video";
    return complaint.empty() && !succeeded ? "ffmpeg was stopped" : complaint;
}

/// Returns whether there was anything to read.
bool VideoDecoder::read_log(int wait_ms) {
    pollfd waiting{.fd = fileno(errors_.reader.get()), .events = POLLIN};
    std::array<char, 4096> bytes{};
    const ssize_t count = poll(&waiting, 1, wait_ms) > 0 ? read(waiting.fd, bytes.data(), bytes.size()) : 0;
    if (count <= 0) return false;
    unread_log_.append(bytes.data(), count);
    while (const std::optional<std::string> line = take_line(unread_log_)) log_.add(*line);
    return true;
}

/// Returns 0 at the end, or on giving up. It reads the log meanwhile, for which ffmpeg would otherwise wait.
size_t VideoDecoder::read_some(const Pipe& pipe, std::span<uint8_t> bytes) {
    std::array waiting{pollfd{.fd = fileno(pipe.reader.get()), .events = POLLIN},
                       pollfd{.fd = fileno(errors_.reader.get()), .events = POLLIN}};
    auto& [data, log] = waiting;
    while (true) {
        const bool is_ready = poll(waiting.data(), waiting.size(), poll_ms) > 0;
        if (is_ready && log.revents != 0 && !read_log(0)) log.fd = -1;
        if (is_ready && data.revents != 0) return std::max<ssize_t>(read(data.fd, bytes.data(), bytes.size()), 0);
        gave_up_ = gives_up_();
        if (gave_up_) return 0;
    }
}

bool VideoDecoder::fill(Image& image) {
    for (std::span rest(image.pixel(0, 0), image.bytes().size()); !rest.empty();) {
        const size_t count = read_some(pixels_, rest);
        if (count == 0) return false;
        rest = rest.subspan(count);
    }
    return true;
}

std::optional<std::string> VideoDecoder::next_line() {
    while (unread_lines_.find('\n') == std::string::npos) {
        std::array<uint8_t, 256> bytes{};
        const size_t count = read_some(lines_, bytes);
        if (count == 0) return std::nullopt;
        unread_lines_.append(bytes.begin(), bytes.begin() + count);
    }
    return take_line(unread_lines_);
}

}  // namespace dusknet::video
