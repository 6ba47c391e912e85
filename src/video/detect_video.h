#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "api/dusknet.h"
#include "core/error.h"
#include "formats/inputs.h"
#include "results/result_writer.h"
#include "video/source.h"

namespace dusknet::video {

struct VideoOptions {
    VideoSource source;
    api::Request request;
    int frames_at_once = 1;
    double time_limit_seconds = 0;  // 0 for none

    std::optional<std::filesystem::path> results;  // a `ResultWriter`
    std::optional<std::filesystem::path> video;
    std::optional<std::string> picture_prefix;
    bool window = false;
    bool draws = true;  // the objects, on the video, the pictures and the window
    Inputs inputs;      // other files that no output may replace, such as the model's
};

/// Its functions are called from any of the call's threads.
class VideoListener {
public:
    virtual ~VideoListener() = default;

    /// In order, once the frame is in the outputs. What it throws ends the call and abandons the outputs, unless a
    /// stop has been asked for.
    virtual void on_frame(const ResultRecord& /*record*/) {}

    /// A live source has stopped. It is tried again until a stop is asked for.
    virtual void on_reconnecting() {}

    /// Asked often, also beside the others. A stop finishes the outputs.
    virtual bool should_stop() { return false; }
};

struct VideoResult {
    size_t frames = 0;   // none only after a stop, and then nothing has been written
    size_t dropped = 0;  // of a live source, to keep up with it
    double seconds = 0;
    std::optional<Diagnostic> damage;  // of a source that is not live, of which some frames may be missing
    std::vector<Diagnostic> warnings;
};

/// A frame on each core is fastest, but a live frame should be done as soon as it can be. It is also the best
/// `api::Options::batch`.
int best_frames_at_once(const VideoSource& source, int threads, bool on_gpu);

/// Detects the objects in each frame, and writes the outputs. A source that is not live loses no frame, and ends.
/// Throws before any work if an output cannot be written or would do harm, and if the source gives no frame.
VideoResult detect_video(const api::Detector& detector, VideoOptions options, VideoListener& listener);

}  // namespace dusknet::video
