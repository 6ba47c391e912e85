#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "error.h"
#include "geometry.h"
#include "model.h"

namespace dusknet {

class Engine;

inline namespace api {

/// The bytes of one pixel. Alpha is ignored.
enum class PixelFormat { grey, rgb, bgr, rgba, bgra };

/// An image in the caller's memory, which is only read, and only during the call.
struct Pixels {
    const std::uint8_t* data = nullptr;  // the top left pixel
    int width = 0;
    int height = 0;
    PixelFormat format = PixelFormat::rgb;
    std::ptrdiff_t stride = 0;  // bytes from a row to the one below it, perhaps negative; 0 if there are no gaps
};

/// Pixels, or a JPEG, PNG, WebP, TIFF, BMP, GIF, PPM or PGM file.
using Input = std::variant<Pixels, std::filesystem::path>;

/// What one call asks for.
struct Request {
    float threshold = 0.25F;  // what a score must exceed
    /// Of two boxes that overlap by more, the worse is dropped. By default the model's `nms`, or else 0.45.
    std::optional<float> max_overlap = {};
    bool agnostic = false;            // even if their classes differ
    std::vector<int> hidden_classes;  // a detector never reports these
    int top = 5;                      // how many classes a classifier reports
    bool layer_times = false;         // fills Timings::layers
    bool picture = false;             // fills Result::picture
    bool proposals = false;          // scores each box once, as class 0, by its objectness, and suppresses by plain IoU
    bool overlap_in_pixels = false;  // NMS measures distances in pixels, not in fractions of the image
    bool masks = true;               // fills Object::mask, if the model has masks
};

/// A box as label files have it: centre and size in fractions of the image, past whose edges it may reach.
struct RelativeBox {
    float x = 0;
    float y = 0;
    float width = 0;
    float height = 0;
};

/// The edges are in pixels, and inside the image.
struct Object {
    float left = 0;
    float top = 0;
    float right = 0;
    float bottom = 0;
    float score = 0;  // of a box, at most 1
    int class_id = 0;
    RelativeBox box;
    int box_id = 0;       // the same for the classes of one box; -1 for those of a classifier, which cover the image
    float raw_score = 0;  // as Darknet has it: above 1 at times, for a [detection] head

    // Only some models give these.
    std::vector<Keypoint> keypoints = {};
    std::vector<Point> corners = {};  // four, clockwise, of an oriented box; the edges are then those round them
    std::optional<Mask> mask = {};
};

/// A layer of the cfg, or several that run as one.
struct LayerTime {
    std::vector<int> layers;
    std::string kind;  // such as "convolutional+maxpool"
    int channels = 0;  // of the output
    int height = 0;
    int width = 0;
    double ms = 0;
};

struct Timings {
    double read_ms = 0;  // decoding the file
    double resize_ms = 0;
    double forward_ms = 0;
    double boxes_ms = 0;
    double nms_ms = 0;
    std::vector<LayerTime> layers;  // the parts of `forward_ms`
};

struct NearMiss {
    int class_id = 0;
    float score = 0;
};

struct Result {
    int width = 0;  // of the image, turned upright if it came from a file
    int height = 0;
    std::vector<Object> objects;        // best first
    std::optional<NearMiss> near_miss;  // the best score, if none passed the threshold
    std::string picture;                // the image with its objects drawn, as the bytes of a JPEG file
    Timings timings;
};

/// A loaded model. Any number of threads may detect with it at once, copies share it, and it survives `fork`.
class DUSKNET_API Detector {
public:
    /// An ONNX file, the name of a shipped or pulled model such as "cpuNet", or a folder from `new` or `import`.
    explicit Detector(const std::string& model, const Options& options = {});

    /// `weights` is a .weights or int8 file, or a folder that holds <cfg name>.weights. They may also replace those of
    /// a model as above.
    Detector(const std::filesystem::path& cfg, const std::filesystem::path& weights, const Options& options = {});

    explicit Detector(const ModelSource& source, const Options& options = {});

    /// For Dusknet's own code, which has read the model already.
    explicit Detector(std::shared_ptr<Engine> engine);

    // With these there is no move, which would leave an empty detector behind.
    Detector(const Detector&) = default;
    Detector& operator=(const Detector&) = default;

    Result detect(const Pixels& pixels, const Request& request = {}) const;
    Result detect(const std::filesystem::path& file, const Request& request = {}) const;

    /// Runs the images side by side, one on each core. Throws for the first that cannot be read.
    std::vector<Result> detect_all(const std::vector<Input>& images, const Request& request = {}) const;

    /// The same, holding only a few results at a time. The callbacks come in order, on the calling thread, and what
    /// they throw ends the call. With `on_error`, it goes on past an image that cannot be read.
    void detect_each(const std::vector<Input>& images, const Request& request,
                     const std::function<void(std::size_t index, Result result)>& on_result,
                     const std::function<void(std::size_t index, const Error& error)>& on_error = {}) const;

    /// The size to which images are fitted. With the cfg's `size_multiple`, an image's input may be smaller.
    int input_width() const;
    int input_height() const;

    /// One for each `class_id`.
    const std::vector<std::string>& class_names() const;

    /// What its objects have besides a box.
    int keypoint_count() const;
    bool has_corners() const;
    bool has_masks() const;

    /// What is odd about the model's files, such as a misspelt key.
    const std::vector<std::string>& warnings() const;

    /// Says so if pictures show a class's number because the system has no font for its name.
    std::optional<std::string> picture_note() const;

    /// Says so if an image of this size is shrunk so far that tiles would find more in it.
    std::optional<std::string> tile_note(int width, int height) const;

private:
    std::shared_ptr<Engine> engine_;
};

}  // namespace api
}  // namespace dusknet
