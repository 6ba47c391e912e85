#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "core/subprocess.h"
#include "video/frame.h"
#include "video/source.h"

namespace dusknet::video {

/// One run of ffmpeg on a source. It sends bare pixels down one pipe, and a line about each frame down another.
class VideoDecoder {
public:
    /// Frames have `size`, or else that of the first. `gives_up` is asked now and then while no data comes.
    VideoDecoder(const VideoSource& source, const Ffmpeg& ffmpeg, std::optional<Size> size,
                 std::function<bool()> gives_up);

    /// Nothing at the end, or on giving up. The frame goes into `spare`, an earlier one's image, if there is one.
    std::optional<VideoFrame> next(std::optional<Image> spare);

    /// What the source has turned out to be, once `next` has given a frame.
    const InputFacts& input();

    /// What went wrong, if anything did, once `next` has given nothing.
    std::string trouble();

private:
    bool read_log(int wait_ms);
    size_t read_some(const Pipe& pipe, std::span<uint8_t> bytes);
    bool fill(Image& image);
    std::optional<std::string> next_line();

    const VideoSource& source_;
    std::function<bool()> gives_up_;
    Pipe pixels_{Pipe::Load::heavy};
    Pipe lines_;
    Pipe errors_;
    std::optional<Subprocess> ffmpeg_;
    FfmpegLog log_;
    std::string unread_lines_;
    std::string unread_log_;
    Size size_;
    Size pixel_shape_{1, 1};
    bool gave_up_ = false;
};

}  // namespace dusknet::video
