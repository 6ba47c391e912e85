#include <fmt/core.h>

#include <climits>
#include <cstdlib>

#include "api/dusknet/detect.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/detecting.h"
#include "cli/flags.h"
#include "cli/interruption.h"
#include "cli/operands.h"
#include "core/stopwatch.h"
#include "formats/image_list.h"
#include "formats/text.h"
#include "results/result_writer.h"

namespace dusknet::cli::demo_command {
namespace {

namespace fs = std::filesystem;

constexpr Flag video_flag{"out_filename", "FILE",
                          "Write the video with its boxes: .mp4, .mkv, .mov, .ts, .webm or .avi"};
constexpr Flag out_flag{"out", "FILE", "Write the results: JSON, .jsonl, .csv, or - for JSON Lines on stdout"};
constexpr Flag json_flag{"json_file_output", "FILE", "The same as -out"};
constexpr Flag prefix_flag{"prefix", "NAME", "Write each frame as NAME_00000001.jpg and so on"};
constexpr Flag show_flag{"show", "", "Show the video in a window"};
constexpr Flag no_boxes_flag{"dontdraw_bbox", "", "Draw nothing on the frames"};
constexpr Flag camera_flag{"c", "N", "Without VIDEO, read the camera /dev/videoN (default: 0)"};
constexpr Flag live_flag{"live", "", "Take a pipe or URL for a camera: drop frames rather than fall behind"};
constexpr Flag every_frame_flag{"every_frame", "", "Read a camera or stream as a file: drop no frame, and end with it"};
constexpr Flag time_limit_flag{"time_limit_sec", "N", "Stop after this many seconds"};

/// The programs that are started have no use for it.
std::string take_password() {
    constexpr const char* variable = "DUSKNET_PASSWORD";
    const char* value = std::getenv(variable);
    std::string password = value != nullptr ? value : "";
    unsetenv(variable);
    return password;
}

std::string video_source(const ModelOperands& operands, const Arguments& arguments) {
    if (!operands.rest.empty()) expect_operands(operands.rest, {"VIDEO"});
    const std::string camera = fmt::format("/dev/video{}", arguments.integer(camera_flag, {0, INT_MAX}).value_or(0));
    if (operands.rest.empty() && !fs::exists(camera)) throw UsageError("VIDEO is missing, and there is no " + camera);
    return operands.rest.empty() ? camera : find_image(operands.rest.front()).string();
}

std::optional<bool> liveness(const Arguments& arguments) {
    const bool live = arguments.has(live_flag);
    if (live && arguments.has(every_frame_flag))
        throw Error("-live and -every_frame are opposites", "give one of them");
    return live || arguments.has(every_frame_flag) ? std::optional(live) : std::nullopt;
}

std::optional<std::string> results_name(const Arguments& arguments) {
    if (arguments.has(out_flag) && arguments.has(json_flag)) {
        throw Error("-out and -json_file_output mean the same", "give one of them");
    }
    return arguments.text(arguments.has(out_flag) ? out_flag : json_flag);
}

class FramePrinter : public ConsoleListener<DetectionListener> {
public:
    FramePrinter(bool as_json, bool coordinates) : as_json_(as_json), coordinates_(coordinates) {}

    void start(const ModelSummary& model) override {
        defer_interruptions();
        names_ = model.class_names;
        since_start_ = since_last_ = {};
    }

    void found(const ResultRecord& record) override {
        if (as_json_) return print(json_line(record, names_));
        print(fmt::format("Objects:\n\n{}\nFPS:{:.1f} \t AVG_FPS:{:.1f}\n",
                          object_lines(record.result, names_, coordinates_), 1000 / since_last_.lap_ms(),
                          1000.0 * ++count_ / since_start_.elapsed_ms()));
    }

    void reconnecting(const std::string& source) override {
        note(fmt::format("{} has stopped; reconnecting until Ctrl-C", source));
    }

    bool should_stop() override { return is_interrupted(); }

private:
    std::vector<std::string> names_;
    bool as_json_;
    bool coordinates_;
    size_t count_ = 0;
    Stopwatch since_start_;
    Stopwatch since_last_;
};

bool print_summary(const VideoResult& result) {
    if (result.frames == 0) return false;
    print_aside(fmt::format("{} in {:.2f} s, {:.1f} a second\n", counted(result.frames, "frame"), result.seconds,
                            result.frames / result.seconds));
    if (result.dropped > 0) {
        note(fmt::format("dropped {} to keep up; -every_frame keeps them all", counted(result.dropped, "frame")));
    }
    if (result.damage) report(*result.damage);
    return !result.damage;
}

bool detect_in_video(const Arguments& arguments) {
    const ModelOperands operands = model_operands(arguments);
    const std::optional<std::string> results = results_name(arguments);
    const bool prints_json = results == "-";
    const VideoOptions options{.model = operands.trained_model(),
                               .source = video_source(operands, arguments),
                               .data = operands.data,
                               .options = model_options(operands, arguments),
                               .request = request_for(arguments, {}),
                               .live = liveness(arguments),
                               .password = take_password(),
                               .time_limit_seconds = 1.0 * arguments.integer(time_limit_flag, {0, INT_MAX}).value_or(0),
                               .results = prints_json ? std::nullopt : results,
                               .video = arguments.text(video_flag),
                               .picture_prefix = arguments.text(prefix_flag),
                               .window = arguments.has(show_flag),
                               .draws = !arguments.has(no_boxes_flag)};
    FramePrinter printer(prints_json, arguments.has(ext_output_flag));
    return print_summary(detect_video(options, printer));
}

}  // namespace

Command describe() {
    return {
        .name = "demo",
        .operands = "[DATA] MODEL [VIDEO, CAMERA, URL or -]",
        .summary = "Detects the objects in a video, a camera or a stream",
        .details =
            "Needs ffmpeg. A file, a pipe or a recording at a URL keeps every frame. A camera or a live stream drops\n"
            "frames rather than fall behind. Ctrl-C stops, and keeps the outputs. The password for a URL such as\n"
            "rtsp://admin@camera/live is read from DUSKNET_PASSWORD.",
        .example = "yolo26n.onnx street.mp4 -out_filename boxes.mp4 -out boxes.json",
        .flags =
            with_engine_flags({video_flag, out_flag, json_flag, prefix_flag, show_flag, no_boxes_flag, camera_flag,
                               live_flag, every_frame_flag, time_limit_flag, thresh_flag, ext_output_flag, names_flag,
                               size_flag, letter_box_flag, tile_flag, tile_size_flag, nms_flag, agnostic_flag}),
        .run = [](const Arguments& arguments) {
            const bool succeeded = detect_in_video(arguments);
            obey_interruption();
            return succeeded;
        }};
}

}  // namespace dusknet::cli::demo_command
