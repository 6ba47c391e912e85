#include <fmt/core.h>

#include <exception>
#include <utility>

#include "api/dusknet/detect.h"
#include "core/arithmetic.h"
#include "core/bounds.h"
#include "core/stopwatch.h"
#include "image/codecs/encode.h"
#include "results/pictures.h"
#include "results/result_writer.h"
#include "runtime/detector.h"
#include "runtime/network.h"
#include "runtime/picture.h"
#include "video/playback.h"
#include "video/sinks.h"

namespace dusknet::video {
namespace {

bool has_drawings(const VideoOptions& options) {
    return options.draws && (options.video || options.picture_prefix || options.window);
}

/// The files and the window.
class FrameOutputs {
public:
    FrameOutputs(const VideoOptions& options, Names names, const Inputs& inputs, const Ffmpeg& ffmpeg)
        : options_(options), names_(names) {
        if (options.results && options.video && real_path(*options.results) == real_path(*options.video)) {
            throw Error({*options.video}, "is named for both the video and the results", "choose another name");
        }
        if (options.results) results_.emplace(*options.results, names, inputs);
        if (options.picture_prefix) pictures_.emplace(*options.picture_prefix, inputs);
        if (options.video) video_.emplace(*options.video, inputs, ffmpeg);
    }

    void write(VideoFrame& frame, const ResultRecord& record) {
        if (has_drawings(options_)) {
            frame.image = draw_objects(std::move(frame.image), record.result.objects, names_);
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

/// A frame on each core is fastest, but a live frame should be done as soon as it can be. A GPU or a frame's tiles are
/// parallel in themselves.
int best_frames_at_once(const VideoSource& source, int threads, bool is_parallel) {
    constexpr int most = 8;  // each needs memory, and a decoder feeds no more
    return source.seems_live() || is_parallel ? 1 : threads / divide_up(threads, most);
}

VideoResult detect_frames(const VideoOptions& options, DetectionListener& listener) {
    require_within("the time limit", options.time_limit_seconds, 0, 1e15);
    Network network(options.model, options.data, options.options, listener);
    const VideoSource source(options);
    if (options.live == true && !source.seems_live())
        listener.note(fmt::format("{} is a file, and so is not read as a live source", source.name()));
    const std::vector<std::string> names = network.class_names();
    const Request request = with_hidden_classes(options.request, names);
    const PlanOptions engine = plan_options(options.options);
    const int frames_at_once = best_frames_at_once(source, engine.threads, engine.on_gpu() || network.tile());
    const Detector detector = start_detection(network, frames_at_once, names, has_drawings(options), listener);
    network.inputs().add(source.file());
    const Ffmpeg ffmpeg;
    FrameOutputs outputs(options, names, network.inputs(), ffmpeg);

    VideoResult result;
    std::exception_ptr thrown;
    const Stopwatch running;
    const double limit_ms = 1000 * options.time_limit_seconds;
    const auto should_stop = [&] {
        return listener.should_stop() || (limit_ms > 0 && running.elapsed_ms() > limit_ms);
    };
    const auto detect = [&](const Image& frame) {
        return detector.detect({frame.pixel(0, 0), frame.size().width, frame.size().height}, request);
    };
    TileAdvice advice(detector, listener);
    const auto deliver = [&](VideoFrame& frame, const api::Result& found) {
        advice.consider(found);
        const ResultRecord record{found, frame.number, {}, seconds_of(frame.time)};
        outputs.write(frame, record);
        ++result.frames;
        try {
            listener.found(record);
        } catch (...) {
            thrown = std::current_exception();
        }
        return !thrown && outputs.show(frame);
    };
    const PlaybackReport played = play(
        source, ffmpeg, {should_stop, [&] { listener.reconnecting(source.name()); }, detect, deliver}, frames_at_once);

    // A signal may have ended the reader of a listener's lines too, and the files must then be finished. Only this
    // thread can tell: it runs the handler, perhaps after another thread has found the pipe closed.
    const bool was_stopped = listener.should_stop();
    if (thrown && !was_stopped) std::rethrow_exception(thrown);
    if (result.frames == 0 && was_stopped) return result;
    if (result.frames == 0) throw Error({source.name()}, "gave no frame within the time limit", "allow it longer");

    for (const Diagnostic& warning : outputs.commit(soundtrack_of(source, played.first_time))) listener.warn(warning);
    if (const std::optional<std::string> trouble = listener.should_stop() ? std::nullopt : outputs.finish_showing()) {
        listener.warn({{"ffplay"}, *trouble});
    }
    result.dropped = played.dropped;
    result.seconds = running.elapsed_ms() / 1000;
    if (!played.trouble.empty()) {
        result.damage = {
            {source.name()}, "is damaged: " + played.trouble, "the results cover the frames that could be read"};
    }
    return result;
}

}  // namespace
}  // namespace dusknet::video

namespace dusknet {

VideoResult api::detect_video(const VideoOptions& options, DetectionListener& listener) try {
    return video::detect_frames(options, listener);
} catch (...) {
    rethrow_as_error();
}

VideoResult api::detect_video(const VideoOptions& options) {
    DetectionListener deaf;
    return detect_video(options, deaf);
}

}  // namespace dusknet
