#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dusknet::video {

/// The ffmpeg on the PATH. Its flags differ between 4.4 and the newest.
class Ffmpeg {
public:
    /// Throws if there is none.
    Ffmpeg();

    /// The flag that says what becomes of frames' times. Version 5.1 added -fps_mode, and 9 has no -vsync.
    std::string timing_flag() const { return libavformat_ >= 60 ? "-fps_mode" : "-vsync"; }

    /// Whether a concat script may have `option` lines, which came with version 5.
    bool takes_options_in_scripts() const { return libavformat_ >= 59; }

private:
    int libavformat_;  // its major version, which even a build between releases has
};

/// What ffmpeg says about an input.
struct InputFacts {
    std::string format;  // such as "hls"
    std::string codec;   // of the first video
    bool has_length = false;
};

/// Reads what a decoding ffmpeg writes on stderr, when it is given `flags()`.
class FfmpegLog {
public:
    static std::vector<std::string> flags() { return {"-hide_banner", "-nostats", "-loglevel", "repeat+level+info"}; }

    /// A filter that logs the length of a script's input, which ffmpeg's summary leaves out.
    static constexpr const char* length_filter = "metadata=print:key=lavf.concatdec.duration";

    void add(std::string_view line);

    /// Complete by the time of the first frame.
    const InputFacts& input() const { return input_; }

    /// The first error, if there was one.
    const std::string& complaint() const { return complaint_; }

private:
    InputFacts input_;
    std::string complaint_;
    bool has_ended_ = false;
};

}  // namespace dusknet::video
