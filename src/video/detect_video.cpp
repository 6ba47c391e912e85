#include "video/detect_video.h"

#include <exception>
#include <utility>

#include "core/arithmetic.h"
#include "core/stopwatch.h"
#include "image/encode.h"
#include "results/pictures.h"
#include "runtime/picture.h"
#include "video/playback.h"
#include "video/sinks.h"

namespace dusknet::video {
namespace {

/// The files and the window.
class FrameOutputs {
public:
    FrameOutputs(const VideoOptions& options, Names names, const Ffmpeg& ffmpeg) : options_(options), names_(names) {
        if (options.results && options.video && real_path(*options.results) == real_path(*options.video)) {
            throw Error({*options.video}, "is named for both the video and the results", "choose another name");
        }
        if (options.results) results_.emplace(*options.results, names, options.inputs);
        if (options.picture_prefix) pictures_.emplace(*options.picture_prefix, options.inputs);
        if (options.video) video_.emplace(*options.video, options.inputs, ffmpeg);
    }

    void write(VideoFrame& frame, const ResultRecord& record) {
        if (options_.draws && (video_ || pictures_ || options_.window)) {
            frame.image = draw_objects(std::move(frame.image), detections_of(record.result), names_);
        }
        if (video_) video_->add(frame);
        if (pictures_) pictures_->write(frame.number, encode_jpeg(frame.image));
        if (results_) results_->add(record);
    }

    /// Returns false once the window has been closed.
    bool show(const VideoFrame& frame) {
        if (options_.window && !window_) window_.emplace(window_words(frame.is_live));
        return !window_ || window_->add(frame);
    }

    /// Returns its warnings.
    std::vector<Diagnostic> commit(const std::optional<Soundtrack>& sound) {
        if (results_) results_->commit();
        return video_ ? video_->commit(sound) : std::vector<Diagnostic>();
    }

    /// Waits until the window has shown every frame, and returns what went wrong, if anything did.
    std::optional<std::string> finish_showing() { return window_ ? window_->finish() : std::nullopt; }

private:
    const VideoOptions& options_;
    Names names_;
    std::optional<ResultWriter> results_;
    std::optional<FramePictures> pictures_;
    std::optional<VideoFile> video_;
    std::optional<FrameSink> window_;
};

}  // namespace

int best_frames_at_once(const VideoSource& source, int threads, bool on_gpu) {
    constexpr int most = 8;  // each needs memory, and a decoder feeds no more
    return source.seems_live() || on_gpu ? 1 : threads / divide_up(threads, most);
}

VideoResult detect_video(const api::Detector& detector, VideoOptions options, VideoListener& listener) {
    const VideoSource& source = options.source;
    options.inputs.add(source.file());
    const Ffmpeg ffmpeg;
    FrameOutputs outputs(options, detector.class_names(), ffmpeg);

    VideoResult result;
    std::exception_ptr thrown;
    const Stopwatch running;
    const double limit_ms = 1000 * options.time_limit_seconds;
    const auto should_stop = [&] {
        return listener.should_stop() || (limit_ms > 0 && running.elapsed_ms() > limit_ms);
    };
    const auto detect = [&](const Image& frame) {
        return detector.detect({frame.pixel(0, 0), frame.size().width, frame.size().height}, options.request);
    };
    const auto deliver = [&](VideoFrame& frame, const api::Result& found) {
        const ResultRecord record{found, frame.number, {}, seconds_of(frame.time)};
        outputs.write(frame, record);
        ++result.frames;
        try {
            listener.on_frame(record);
        } catch (...) {
            thrown = std::current_exception();
        }
        return !thrown && outputs.show(frame);
    };
    const PlaybackReport played = play(
        source, ffmpeg, {should_stop, [&] { listener.on_reconnecting(); }, detect, deliver}, options.frames_at_once);

    // A signal may have ended the reader of a listener's lines too, and the files must then be finished. Only this
    // thread can tell: it runs the handler, perhaps after another thread has found the pipe closed.
    const bool was_stopped = listener.should_stop();
    if (thrown && !was_stopped) std::rethrow_exception(thrown);
    if (result.frames == 0 && was_stopped) return result;
    if (result.frames == 0) throw Error({source.name()}, "gave no frame within the time limit", "allow it longer");

    result.warnings = outputs.commit(soundtrack_of(source, played.first_time));
    if (const std::optional<std::string> trouble = listener.should_stop() ? std::nullopt : outputs.finish_showing()) {
        result.warnings.push_back({{"ffplay"}, *trouble});
    }
    result.dropped = played.dropped;
    result.seconds = running.elapsed_ms() / 1000;
    if (!played.trouble.empty()) {
        result.damage = {
            {source.name()}, "is damaged: " + played.trouble, "the results cover the frames that could be read"};
    }
    return result;
}

}  // namespace dusknet::video
