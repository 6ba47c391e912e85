#include "video/playback.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <mutex>
#include <thread>
#include <tuple>
#include <vector>

#include "core/error.h"
#include "core/stopwatch.h"
#include "video/decoder.h"
#include "video/handover.h"

namespace dusknet::video {
namespace {

constexpr double max_silence_ms = 20'000;
constexpr std::chrono::milliseconds pause_before_reconnecting{500};
constexpr int64_t min_ticks_apart = ticks_per_second / 1000;  // Matroska counts in milliseconds

/// Feeds a queue from a source, over as many connections as that takes.
class FrameReader {
public:
    FrameReader(const VideoSource& source, const Ffmpeg& ffmpeg, const PlaybackStages& stages,
                Handover<VideoFrame>& frames, Handover<Image>& spares)
        : source_(source),
          ffmpeg_(ffmpeg),
          stages_(stages),
          frames_(frames),
          spares_(spares),
          live_(source.seems_live()) {}

    PlaybackReport run() {
        const Handover<VideoFrame>::Closer closer(frames_);
        while (!stops()) {
            const size_t before = report_.read;
            std::string trouble = read_connection();
            if (stops()) break;
            if (report_.read == 0) {
                std::error_code ignored;
                const bool must_seek = trouble.find("partial file") != std::string::npos &&
                                       !std::filesystem::is_regular_file(source_.file(), ignored);
                throw Error({source_.name()}, "cannot be read as a video: " + (trouble.empty() ? "no frames" : trouble),
                            must_seek
                                ? "an MP4 or MOV whose index is at its end cannot be streamed, so give it as a file"
                                : "check that ffplay shows it");
            }
            // A live stream is often joined in the middle, which its decoder complains of.
            if (!live_) report_.trouble = std::move(trouble);
            if (!reconnects()) break;
            if (report_.read > before) stages_.on_reconnecting();
            std::this_thread::sleep_for(pause_before_reconnecting);
        }
        return report_;
    }

private:
    bool stops() { return stages_.should_stop() || frames_.is_closed(); }
    bool reconnects() const { return live_ && source_.can_reconnect(); }

    /// Returns what went wrong, if anything did.
    std::string read_connection() {
        Stopwatch silence;
        VideoDecoder decoder(source_, ffmpeg_, size_,
                             [&] { return stops() || (reconnects() && silence.elapsed_ms() > max_silence_ms); });
        while (std::optional<VideoFrame> frame = decoder.next(spares_.pop_at_once())) {
            if (report_.read == 0) live_ = source_.is_live(decoder.input());
            stamp(*frame);
            if (std::optional<VideoFrame> stale = live_ ? frames_.pop_at_once() : std::nullopt) {
                spares_.push(std::move(stale->image));
                ++report_.dropped;
            }
            if (!frames_.push(std::move(*frame)) || stops()) return {};
            silence = {};
        }
        return decoder.trouble();
    }

    /// A live frame gets the time of its arrival: a bare H.264 stream has no times, and a new connection starts anew.
    void stamp(VideoFrame& frame) {
        if (report_.read == 0) {
            size_ = frame.image.size();
            report_.first_time = frame.time;
            since_first_ = {};
        }
        const auto arrival = static_cast<int64_t>(since_first_.elapsed_ms() * ticks_per_second / 1000);
        frame.time = std::max(live_ ? arrival : frame.time - report_.first_time, last_time_ + min_ticks_apart);
        last_time_ = frame.time;
        frame.number = ++report_.read;
        frame.is_live = live_;
    }

    const VideoSource& source_;
    const Ffmpeg& ffmpeg_;
    const PlaybackStages& stages_;
    Handover<VideoFrame>& frames_;
    Handover<Image>& spares_;
    bool live_;
    PlaybackReport report_;
    std::optional<Size> size_;
    Stopwatch since_first_;
    int64_t last_time_ = -min_ticks_apart;
};

struct DetectedFrame {
    VideoFrame frame;
    api::Result result;
};

/// Takes frames, and queues their results in the same order, until either queue closes. Threads share `turn`.
void detect_frames(const PlaybackStages& stages, std::mutex& turn, Handover<VideoFrame>& frames,
                   Handover<std::future<DetectedFrame>>& results) {
    while (true) {
        std::unique_lock lock(turn);
        std::optional<VideoFrame> frame = frames.pop();
        if (!frame) return;
        std::packaged_task<DetectedFrame()> task([&] {
            api::Result result = stages.detect(frame->image);
            return DetectedFrame{std::move(*frame), std::move(result)};
        });
        if (!results.push(task.get_future())) return;
        lock.unlock();
        task();
    }
}

/// Lowers the priority of this thread and of the programs that it starts. A file's decoder can run ahead in the gaps,
/// and need not push the detector off its core and out of its cache.
void give_way() {
    constexpr int steps = 5;
    std::ignore = nice(steps);
}

}  // namespace

// The stages wait on each other and on pipes, so they must run at once, which a thread pool's tasks need not.
PlaybackReport play(const VideoSource& source, const Ffmpeg& ffmpeg, const PlaybackStages& stages, int frames_at_once) {
    const size_t depth = source.seems_live() ? 1 : 4;
    Handover<VideoFrame> frames(depth);
    Handover<std::future<DetectedFrame>> results(depth + frames_at_once - 1);
    Handover<Image> spares(SIZE_MAX);  // fresh memory for each frame would cost as much as filling it
    std::mutex turn;
    std::future<PlaybackReport> reading;
    std::future<void> delivering;
    std::vector<std::future<void>> helping;
    {
        const Handover<VideoFrame>::Closer stops_reading(frames);
        const Handover<std::future<DetectedFrame>>::Closer stops_delivering(results);
        reading = std::async(std::launch::async, [&] {
            if (!source.seems_live()) give_way();
            return FrameReader(source, ffmpeg, stages, frames, spares).run();
        });
        delivering = std::async(std::launch::async, [&] {
            const Handover<VideoFrame>::Closer stops_source(frames);
            const Handover<std::future<DetectedFrame>>::Closer stops_detecting(results);
            while (std::optional<std::future<DetectedFrame>> next = results.pop()) {
                DetectedFrame detected = next->get();
                if (!stages.deliver(detected.frame, detected.result)) break;
                spares.push(std::move(detected.frame.image));
            }
        });
        const auto detect = [&] { detect_frames(stages, turn, frames, results); };
        while (std::ssize(helping) + 1 < frames_at_once) helping.push_back(std::async(std::launch::async, detect));
        detect();
    }
    for (std::future<void>& helper : helping) helper.get();
    delivering.get();
    return reading.get();
}

}  // namespace dusknet::video
