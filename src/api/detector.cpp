#include "runtime/detector.h"

#include <utility>

#include "core/error.h"
#include "image/annotate.h"
#include "runtime/extras.h"
#include "runtime/model.h"
#include "runtime/pipeline.h"
#include "runtime/tiling.h"

namespace dusknet {
namespace {

Detector load_detector(const ModelSource& source, const Options& options) try {
    Model model = open_model(source);
    const auto names = options.names.empty() ? std::nullopt : std::optional(options.names);
    std::vector<std::string> class_names = model.adopt_names(names);
    return make_detector(std::move(model), options, std::move(class_names));
} catch (...) {
    rethrow_as_error();
}

Result detect_image(Engine& engine, const Input& image, const Request& request) {
    return engine.tile ? detect_one_in_tiles(engine, image, request) : detect_one(engine, image, request);
}

}  // namespace

Detector::Detector(const std::string& model, const Options& options) : Detector(ModelSource{model}, options) {}

Detector::Detector(const std::filesystem::path& cfg, const std::filesystem::path& weights, const Options& options)
    : Detector(ModelSource{cfg, weights}, options) {}

Detector::Detector(const ModelSource& source, const Options& options) : Detector(load_detector(source, options)) {}

Detector::Detector(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}

Result Detector::detect(const Pixels& pixels, const Request& request) const {
    return detect_image(*engine_, pixels, request);
}

Result Detector::detect(const std::filesystem::path& file, const Request& request) const {
    return detect_image(*engine_, file, request);
}

std::vector<Result> Detector::detect_all(const std::vector<Input>& images, const Request& request) const {
    std::vector<Result> results(images.size());
    detect_each(images, request, [&](size_t index, Result result) { results[index] = std::move(result); });
    return results;
}

void Detector::detect_each(const std::vector<Input>& images, const Request& request,
                           const std::function<void(size_t, Result)>& on_result,
                           const std::function<void(size_t, const Error&)>& on_error) const {
    (engine_->tile ? detect_in_tiles : detect_many)(*engine_, images, request, on_result, on_error);
}

int Detector::input_width() const { return engine_->plans->full_input().width; }

int Detector::input_height() const { return engine_->plans->full_input().height; }

const std::vector<std::string>& Detector::class_names() const { return engine_->class_names; }

int Detector::keypoint_count() const {
    const Extras extras = extras_of(engine_->plans->full_plan()->graph());
    return extras.keypoints ? extras.keypoints->count : 0;
}

bool Detector::has_corners() const { return extras_of(engine_->plans->full_plan()->graph()).angles.has_value(); }

bool Detector::has_masks() const { return extras_of(engine_->plans->full_plan()->graph()).masks.has_value(); }

const std::vector<std::string>& Detector::warnings() const { return engine_->warnings; }

std::optional<std::string> Detector::picture_note() const {
    const std::optional<Diagnostic> note = note_on_fonts(class_names());
    return note ? std::optional(note->text()) : std::nullopt;
}

std::optional<std::string> Detector::tile_note(int width, int height) const {
    return note_on_shrinking(*engine_, {width, height});
}

}  // namespace dusknet
