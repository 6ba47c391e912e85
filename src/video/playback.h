#pragma once

#include <functional>
#include <string>

#include "api/dusknet/detector.h"
#include "video/frame.h"
#include "video/source.h"

namespace dusknet::video {

struct PlaybackStages {
    std::function<bool()> should_stop;                             // asked from the reading thread
    std::function<void()> on_reconnecting;                         // likewise
    std::function<api::Result(const Image&)> detect;               // on several threads at once
    std::function<bool(VideoFrame&, const api::Result&)> deliver;  // in order; returns whether to go on
};

struct PlaybackReport {
    size_t read = 0;
    size_t dropped = 0;
    int64_t first_time = 0;  // of the first frame in the source, from which the frames' times count
    std::string trouble;     // what ffmpeg found wrong with a source that is not live
};

/// Reads, detects `frames_at_once` frames and delivers side by side, until the source ends or a stage stops it. Of a
/// live source, only the newest frame waits. Throws if the source gives no frame at all.
PlaybackReport play(const VideoSource& source, const Ffmpeg& ffmpeg, const PlaybackStages& stages, int frames_at_once);

}  // namespace dusknet::video
