#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "api/dusknet/detect.h"
#include "video/ffmpeg.h"

namespace dusknet::video {

/// How much of a live source ffmpeg studies before it gives the first frame.
constexpr int live_analysis_microseconds = 1'000'000;

/// What ffmpeg is given to read a source.
struct InputCommand {
    std::vector<std::string> words;
    std::string script;  // for its stdin, if that is where the URL is
};

/// Where frames come from.
class VideoSource {
public:
    /// Throws if `options.source` is none of the things that it may be.
    explicit VideoSource(const VideoOptions& options);

    /// For messages.
    const std::string& name() const { return name_; }

    /// Empty for a URL.
    const std::filesystem::path& file() const { return file_; }

    /// Whether it is expected not to wait for its reader. For a URL that is a guess, which `is_live` settles.
    bool seems_live() const { return seems_live_; }
    bool is_live(const InputFacts& input) const;

    /// Whether a live source of this kind comes back after it has stopped.
    bool can_reconnect() const { return is_camera_ || !url_.empty(); }

    InputCommand input_command(const Ffmpeg& ffmpeg) const;

    /// `text` with stars for any password of this source.
    std::string without_password(std::string text) const;

private:
    void open_url(const std::string& url, const VideoOptions& options);

    std::string name_;
    std::filesystem::path file_;
    std::string url_;       // ffmpeg's name for a stream, with its password
    std::string password_;  // as the URL has it, if it was given apart
    bool is_camera_ = false;
    bool seems_live_ = false;
    bool is_certain_ = true;
};

/// Where a video's sound is to be had.
struct Soundtrack {
    std::filesystem::path file;
    int64_t first_time = 0;  // in ticks: where the first frame stands in it
};

/// Nothing unless the source is a file, which can be read again.
std::optional<Soundtrack> soundtrack_of(const VideoSource& source, int64_t first_time);

}  // namespace dusknet::video
