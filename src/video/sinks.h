#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/subprocess.h"
#include "formats/files/inputs.h"
#include "video/frame.h"
#include "video/source.h"

namespace dusknet::video {

/// A program that reads frames of one size on its stdin.
class FrameSink {
public:
    /// `file` becomes its descriptor 3.
    explicit FrameSink(std::vector<std::string> words, FILE* file = nullptr);

    /// Returns false if the program has gone.
    bool add(const VideoFrame& frame);

    /// Waits for the program's end, and returns what went wrong, if anything did.
    std::optional<std::string> finish();

private:
    Pipe pipe_{Pipe::Load::heavy};
    Subprocess program_;
    bool started_ = false;
};

/// ffplay's command for a window. The frames of a live source are shown as they come.
std::vector<std::string> window_words(bool live);

/// A video that appears whole or not at all, in the format that its extension names.
class VideoFile {
public:
    /// Throws if `path` cannot be written, or holds anything but a video that carries our mark.
    VideoFile(const std::filesystem::path& path, const Inputs& inputs, const Ffmpeg& ffmpeg);

    void add(const VideoFrame& frame);

    /// Returns a warning if there is sound that cannot be added.
    std::vector<Diagnostic> commit(const std::optional<Soundtrack>& sound);

private:
    std::vector<Diagnostic> add_sound(const Soundtrack& sound);

    std::unique_ptr<OutputFile> file_;
    std::optional<FrameSink> encoder_;
    int64_t length_ = 0;  // in ticks
};

}  // namespace dusknet::video
