#include "video/sinks.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>
#include <utility>

#include "core/error.h"
#include "formats/text.h"
#include "video/matroska.h"

namespace dusknet::video {
namespace {

namespace fs = std::filesystem;

/// The frames' header says all, so there is nothing to wait for and analyse.
constexpr std::string_view from_stdin = "-loglevel error -probesize 32 -f matroska -i pipe:0";

struct VideoFormat {
    std::string_view extensions;
    std::string_view container;
    std::string_view flags;
    bool keeps_times;  // otherwise frames go to the nearest places at the nominal rate
};

constexpr std::string_view h264 = "-c:v libx264 -preset veryfast";
constexpr VideoFormat formats[] = {
    {".mp4 .m4v", "mp4", h264, true},
    {".mov", "mov", h264, true},
    {".mkv", "matroska", h264, true},
    {".ts", "mpegts", h264, true},
    {".webm", "webm", "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -crf 30 -b:v 0", true},
    {".avi", "avi", "-c:v mpeg4 -q:v 3", false},
};

const VideoFormat& format_of(const fs::path& file) {
    const auto is_its = [&](std::string_view extension) { return has_extension(file, extension); };
    for (const VideoFormat& format : formats) {
        if (std::ranges::any_of(words_of(format.extensions), is_its)) return format;
    }
    throw Error({file}, "is not the name of a video", "end it in .mp4, .mkv, .mov, .ts, .webm or .avi");
}

std::vector<std::string> command(std::string_view line) {
    const std::vector<std::string_view> words = words_of(line);
    return {words.begin(), words.end()};
}

/// In a video's metadata, it tells a later run that this is no one's footage.
constexpr std::string_view video_mark = "Drawn by Dusknet";

/// A transport stream has no comment, but names its provider.
std::vector<std::string> with_marked_output(std::vector<std::string> words, const VideoFormat& format) {
    const char* key = format.container == "mpegts" ? "service_provider" : "comment";
    // By a path, since ffmpeg would not seek in pipe:3.
    words.insert(words.end(), {"-metadata", fmt::format("{}={}", key, video_mark), "-f", std::string(format.container),
                               "file:/dev/fd/3"});
    return words;
}

/// MP4 and MOV have their metadata at the end, and the others near the start.
OutputKind video_kind() {
    return {"a video that Dusknet drew", [](std::string_view /*start*/, const InputFile& file) {
                std::string bytes(std::min<int64_t>(file.size(), 1 << 16), '\0');
                return std::ranges::any_of(std::array{int64_t{0}, file.size() - std::ssize(bytes)},
                                           [&](int64_t offset) {
                                               file.read_at(offset, std::as_writable_bytes(std::span(bytes)));
                                               return bytes.find(video_mark) != std::string::npos;
                                           });
            }};
}

std::vector<std::string> encoder_words(const VideoFormat& format, const Ffmpeg& ffmpeg) {
    // Players expect 4:2:0, which needs even sides. ffmpeg converts by BT.601, and they would guess otherwise for HD.
    constexpr std::string_view picture =
        "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2,format=yuv420p -colorspace smpte170m -color_range tv";
    const std::string times =
        format.keeps_times ? fmt::format("passthrough -enc_time_base 1/{}", ticks_per_second) : "vfr";
    return with_marked_output(command(fmt::format("ffmpeg -nostdin -y {} {} {} {} {}", from_stdin, picture,
                                                  ffmpeg.timing_flag(), times, format.flags)),
                              format);
}

/// The silent video is on stdin. Sound that comes from a file of the same kind is sure to fit as it is.
std::vector<std::string> dubbing_words(const Soundtrack& sound, int64_t length, const fs::path& output) {
    const auto seconds = [](int64_t ticks) { return fmt::format("{:f}", seconds_of(ticks)); };
    std::vector<std::string> words = command("ffmpeg -nostdin -y -loglevel error");
    words.insert(words.end(), {"-itsoffset", seconds(sound.first_time), "-i", "file:/dev/fd/0"});
    words.insert(words.end(), {"-t", seconds(sound.first_time + length), "-i", "file:" + sound.file.string()});
    words.insert(words.end(), {"-map", "0:v", "-map", "1:a:0",
                               sound.file.extension() == output.extension() ? "-c" : "-c:v", "copy"});
    return with_marked_output(std::move(words), format_of(output));
}

StdioFile stream_of(OutputFile& file) { return adopt(fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0), "w"); }

/// Returns false if the reader has gone, where `write` would raise a signal.
bool send_all(const Pipe& pipe, std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const ssize_t count = send(fileno(pipe.writer.get()), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR) return false;
        if (count > 0) bytes = bytes.subspan(count);
    }
    return true;
}

/// Waits for its end. ffmpeg can report success after it has failed to write a file's end.
std::optional<std::string> trouble_of(Subprocess& program) {
    const bool succeeded = program.wait();
    const std::string complaint = program.complaint();
    constexpr std::string_view erases_the_line = "\x1b[2K";  // as a new ffplay does at its end
    if (!complaint.empty() && trim(complaint) != erases_the_line) return complaint;
    return succeeded ? std::nullopt : std::optional("the program was stopped");
}

}  // namespace

FrameSink::FrameSink(std::vector<std::string> words, FILE* file)
    : program_(std::move(words), {.input = pipe_.reader.get(), .second_output = file, .interruptible = false}) {
    pipe_.reader.reset();
}

bool FrameSink::add(const VideoFrame& frame) {
    const auto send = [&](const auto& bytes) { return send_all(pipe_, std::as_bytes(std::span(bytes))); };
    if (!std::exchange(started_, true) && !send(matroska_header(frame))) return false;
    return send(matroska_frame_header(frame)) && send(frame.image.bytes());
}

std::optional<std::string> FrameSink::finish() {
    pipe_.writer.reset();
    return trouble_of(program_);
}

std::vector<std::string> window_words(bool live) {
    return command(fmt::format("ffplay -autoexit -window_title Dusknet {} {}", live ? "-vf setpts=0" : "", from_stdin));
}

VideoFile::VideoFile(const fs::path& path, const Inputs& inputs, const Ffmpeg& ffmpeg) {
    const VideoFormat& format = format_of(path);
    if (fs::exists(path) && !fs::is_regular_file(path)) throw Error({path}, "is not a file", "name a file");
    file_ = inputs.create(path, video_kind());
    encoder_.emplace(encoder_words(format, ffmpeg), stream_of(*file_).get());
}

void VideoFile::add(const VideoFrame& frame) {
    length_ = frame.time + frame.duration;
    if (encoder_->add(frame)) return;
    throw Error({file_->path()}, "cannot be written: " + encoder_->finish().value_or("ffmpeg has ended"), "");
}

std::vector<Diagnostic> VideoFile::commit(const std::optional<Soundtrack>& sound) {
    if (const std::optional<std::string> trouble = encoder_->finish()) {
        throw Error({file_->path()}, "cannot be written: " + *trouble, "");
    }
    std::vector<Diagnostic> warnings = sound ? add_sound(*sound) : std::vector<Diagnostic>();
    file_->commit();
    return warnings;
}

// A second run, because the length is known only now, and so that trouble with the sound costs no frames.
std::vector<Diagnostic> VideoFile::add_sound(const Soundtrack& sound) {
    auto dubbed = std::make_unique<OutputFile>(file_->path());
    Subprocess ffmpeg(
        dubbing_words(sound, length_, file_->path()),
        {.input = stream_of(*file_).get(), .second_output = stream_of(*dubbed).get(), .interruptible = false});
    const std::optional<std::string> trouble = trouble_of(ffmpeg);
    if (!trouble) file_ = std::move(dubbed);
    if (!trouble || trouble->find("matches no streams") != std::string::npos) return {};
    return {{{file_->path()}, "has no sound: " + *trouble}};
}

}  // namespace dusknet::video
