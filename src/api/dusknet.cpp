#include "api/dusknet.h"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <new>
#include <utility>

#include "api/engine.h"
#include "api/pixels.h"
#include "formats/model_cache.h"
#include "formats/text.h"
#include "image/annotate.h"
#include "runtime/objects.h"

namespace dusknet::api {
namespace {

namespace fs = std::filesystem;

/// Carries what a callback throws past `with_public_errors`.
struct CallersException {
    std::exception_ptr thrown;
};

template <class Work>
auto with_public_errors(const Work& work) {
    try {
        return work();
    } catch (const CallersException& exception) {
        std::rethrow_exception(exception.thrown);
    } catch (const std::bad_alloc&) {
        throw Error("out of memory; try a smaller size or fewer threads");
    } catch (const std::exception& error) {
        throw Error(error.what());
    }
}

std::shared_ptr<Engine> load(const fs::path& cfg, const fs::path& weights, const Options& options) {
    Model model(cfg, weights);
    const auto names = options.names.empty() ? std::nullopt : std::optional(options.names);
    std::vector<std::string> class_names = model.adopt_names(names);
    return std::make_shared<Engine>(model, std::move(class_names), options);
}

std::shared_ptr<Engine> load(const std::string& name, const Options& options) {
    const std::optional<CachedModel> files = find_named_model(name);
    if (files) return load(files->cfg, files->weights, options);
    throw dusknet::Error(in_quotes(name) + " is neither a shipped model, such as cpuNet, nor one that has been pulled",
                         "see `detector pull`, or give a cfg and its weights");
}

ImageSource source_of(const Input& image, size_t index) {
    if (const auto* file = std::get_if<fs::path>(&image)) return *file;
    try {
        return view_of(std::get<Pixels>(image));
    } catch (const dusknet::Error& error) {
        throw dusknet::Error({fmt::format("images[{}]", index)}, error.diagnostic().problem, error.diagnostic().remedy);
    }
}

Object object_of(const Detection& found, Size image) {
    const auto edge = [](float at, int length) { return std::clamp(at, 0.0F, 1.0F) * static_cast<float>(length); };
    const Box& box = found.box;
    return {.left = edge(box.left(), image.width),
            .top = edge(box.top(), image.height),
            .right = edge(box.right(), image.width),
            .bottom = edge(box.bottom(), image.height),
            .score = found.box_id == no_box ? found.score : as_probability(found.score),
            .class_id = found.class_id,
            .box = {box.x, box.y, box.width, box.height},
            .box_id = found.box_id,
            .raw_score = found.score};
}

Result result_of(const ImageResult& processed) {
    const Prediction& prediction = processed.prediction;
    const auto& [resize_ms, forward_ms, boxes_ms, nms_ms] = prediction.timings;
    const Size size = prediction.image_size;
    Result result{.width = size.width,
                  .height = size.height,
                  .picture = processed.jpeg,
                  .timings = {processed.read_ms, resize_ms, forward_ms, boxes_ms, nms_ms}};
    for (const Detection& found : objects_of(prediction)) result.objects.push_back(object_of(found, size));
    if (const auto& best = prediction.best_rejected) result.near_miss = {best->class_id, best->score};
    for (const LayerRow& row : processed.layers) {
        const auto [channels, height, width] = row.output;
        result.timings.layers.push_back({row.layers, row.kind, channels, height, width, row.ms});
    }
    return result;
}

}  // namespace

Detector::Detector(const std::string& name, const Options& options)
    : engine_(with_public_errors([&] { return load(name, options); })) {}

Detector::Detector(const fs::path& cfg, const fs::path& weights, const Options& options)
    : engine_(with_public_errors([&] { return load(cfg, weights, options); })) {}

Detector::Detector(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}

Result Detector::detect(const Pixels& pixels, const Request& request) const {
    return with_public_errors([&] { return result_of(engine_->run(view_of(pixels), request)); });
}

Result Detector::detect(const fs::path& file, const Request& request) const {
    return with_public_errors([&] { return result_of(engine_->run(file, request)); });
}

std::vector<Result> Detector::detect_all(const std::vector<Input>& images, const Request& request) const {
    std::vector<Result> results(images.size());
    detect_each(images, request, [&](size_t index, Result result) { results[index] = std::move(result); });
    return results;
}

void Detector::detect_each(const std::vector<Input>& images, const Request& request,
                           const std::function<void(size_t, Result)>& on_result,
                           const std::function<void(size_t, const Error&)>& on_error) const {
    const auto source_at = [&](size_t index) { return source_of(images[index], index); };
    const auto deliver = [&](const ImageResult& processed) {
        if (processed.failure && !on_error) throw dusknet::Error(*processed.failure);
        try {
            if (processed.failure) return on_error(processed.index, Error(processed.failure->text()));
            on_result(processed.index, result_of(processed));
        } catch (...) {
            throw CallersException{std::current_exception()};
        }
    };
    with_public_errors([&] { engine_->run(images.size(), source_at, request, deliver); });
}

int Detector::input_width() const { return engine_->input_size().width; }

int Detector::input_height() const { return engine_->input_size().height; }

const std::vector<std::string>& Detector::class_names() const { return engine_->class_names; }

const std::vector<std::string>& Detector::warnings() const { return engine_->warnings; }

std::optional<std::string> Detector::picture_note() const {
    const std::optional<Diagnostic> note = note_on_fonts(class_names());
    return note ? std::optional(note->text()) : std::nullopt;
}

}  // namespace dusknet::api
