#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "detector.h"
#include "listener.h"
#include "model.h"

// Detection in files and in video, with the outputs that go with it. No output replaces an input or a file of another
// kind, and a refusal comes before the work.

namespace dusknet {
inline namespace api {

/// What results can only be read with.
struct ModelSummary {
    std::vector<std::string> class_names;
    std::vector<std::string> layers;  // the kind of each, as the cfg has it
    int width = 0;                    // of the input
    int height = 0;
    bool is_detector = false;  // or a classifier
};

/// The result of one image or frame, and which that was.
struct ResultRecord {
    const Result& result;
    std::size_t frame_id = 0;         // from 1
    std::string_view file = {};       // of an image
    std::optional<double> time = {};  // of a frame, in seconds from the first
};

class DetectionListener : public Listener {
public:
    /// Once the model is loaded.
    virtual void start(const ModelSummary& /*model*/) {}

    /// In order, once the image or frame is in the outputs.
    virtual void found(const ResultRecord& /*record*/) {}

    /// If `detect_images` is given no images, it asks for one at a time, until there is none.
    virtual std::optional<std::string> next_image() { return std::nullopt; }

    /// A live source of video has stopped. It is tried again until a stop is asked for.
    virtual void reconnecting(const std::string& /*source*/) {}
};

struct ImageFiles {
    std::vector<std::string> paths;
    std::vector<std::filesystem::path> lists = {};  // that named them, and that no output may replace either
};

/// A folder stands for the images directly in it, sorted by name, and a .txt or .list file for those that it names.
DUSKNET_API ImageFiles list_images(const std::vector<std::string>& files_and_folders);

struct DetectImagesOptions {
    ModelSource model;
    ImageFiles images = {};
    std::filesystem::path data = {};  // may name the classes
    Options options = {};
    Request request = {};  // classes whose names start with "dont_show" are hidden too

    std::optional<std::filesystem::path> results = {};         // JSON Lines for .jsonl, CSV for .csv, else JSON
    std::optional<std::filesystem::path> picture_folder = {};  // for a picture of each image
    std::optional<std::filesystem::path> last_picture = {};    // replaces a drawn picture, or any predictions.jpg
    bool labels = false;                                       // writes a label file for each image that has none
    bool replaces_labels = false;                              // and for the others too

    // As Darknet's commands have it.
    bool top_from_data = false;                    // the data file's `top`, if it has one, overrules the request's
    std::filesystem::path fallback_data = {};      // names the classes if no file is given for that, and its names fit
    std::vector<std::string> fallback_names = {};  // stand in for numbers, if there is one for each class
};

struct LabelReport {
    std::size_t written = 0;
    std::size_t replaced = 0;  // of those written
    std::size_t kept = 0;
    std::vector<std::filesystem::path> new_class_lists;
    std::set<std::filesystem::path> followed_lists;  // which number the classes otherwise than the model
    bool assumed_numbering = false;                  // no list says that the kept files count as the model does
};

struct DetectImagesResult {
    std::size_t images = 0;    // that could be read
    std::size_t pictures = 0;  // in the folder
    bool has_last_picture = false;
    LabelReport labels;
};

/// Runs the images side by side, and writes the outputs. One that cannot be read is a fault for the listener.
DUSKNET_API DetectImagesResult detect_images(const DetectImagesOptions& options, DetectionListener& listener);
DUSKNET_API DetectImagesResult detect_images(const DetectImagesOptions& options);

struct VideoOptions {
    ModelSource model;
    std::string source;               // a file, a named pipe, a camera's device, a URL, or "-" for stdin
    std::filesystem::path data = {};  // may name the classes
    Options options = {};
    Request request = {};  // classes whose names start with "dont_show" are hidden too

    /// Whether to drop frames rather than fall behind. By default a camera is live, a pipe is not, and a URL is judged
    /// by what it serves. A file never is.
    std::optional<bool> live = {};

    /// For a URL: it takes the place of "{password}", or else follows the user's name in "rtsp://user@host". It is in
    /// no program's arguments, and in no message.
    std::string password = {};
    double time_limit_seconds = 0;  // 0 for none

    std::optional<std::filesystem::path> results = {};  // as for files
    std::optional<std::filesystem::path> video = {};    // .mp4, .mkv, .mov, .ts, .webm or .avi
    std::optional<std::string> picture_prefix = {};     // for PREFIX_00000001.jpg and so on
    bool window = false;
    bool draws = true;  // the objects, on the video, the pictures and the window
};

struct VideoResult {
    std::size_t frames = 0;   // none only after a stop, and then nothing has been written
    std::size_t dropped = 0;  // of a live source, to keep up with it
    double seconds = 0;
    std::optional<Diagnostic> damage;  // of a source that is not live, of which some frames may be missing
};

/// Detects the objects in each frame, and writes the outputs. It needs the program ffmpeg. A source that is not live
/// loses no frame, and ends. Throws if the source gives no frame.
///
/// `found`, `note`, `reconnecting` and `should_stop` are called from any of the call's threads. A stop finishes the
/// outputs. What `found` throws abandons them, unless a stop has been asked for.
DUSKNET_API VideoResult detect_video(const VideoOptions& options, DetectionListener& listener);
DUSKNET_API VideoResult detect_video(const VideoOptions& options);

}  // namespace api
}  // namespace dusknet
