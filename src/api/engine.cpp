#include "api/engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/fork.h"

namespace dusknet::api {
namespace {

float fraction(const char* name, float value) {
    if (value >= 0 && value <= 1) return value;
    throw dusknet::Error(fmt::format("{} cannot be {}", name, value), "give a number from 0 to 1");
}

int thread_count(int wanted) {
    if (wanted >= 0 && wanted <= Team::max_threads) return wanted > 0 ? wanted : usable_cores();
    throw dusknet::Error(fmt::format("threads cannot be {}", wanted),
                         fmt::format("give from 1 to {}, or 0 for every core", Team::max_threads));
}

InputSize input_size_for(const Model& model, const Options& options) {
    return model.input_size(Size{options.width != 0 ? options.width : model.size().width,
                                 options.height != 0 ? options.height : model.size().height});
}

std::vector<std::string> warnings_of(const Model& model, const InputSize& input) {
    std::vector<std::string> texts(model.warnings().size());
    std::ranges::transform(model.warnings(), texts.begin(), &Diagnostic::text);
    if (input.note) texts.push_back(input.note->text());
    return texts;
}

std::shared_ptr<const Plan> plan_for(const Model& model, const Options& options, int threads) {
    const Size size = input_size_for(model, options).size;
    Graph graph = model.lower(size);
    PlanOptions plan{.backend = options.backend, .threads = threads};
    plan.gpu.index = options.gpu;
    plan.gpu.half = options.fp16;
    if (options.fp16 && !plan.on_gpu()) throw dusknet::Error("fp16 is not available on a CPU", "use the cuda backend");
    share_among_images(plan, size, options.batch);
    const ForkDelay delay;  // a backend may be loading its library
    return std::make_shared<const Plan>(std::move(graph), model.parameters(), std::move(plan));
}

}  // namespace

Engine::Engine(const Model& model, std::vector<std::string> names, const Options& options)
    : class_names(std::move(names)),
      warnings(warnings_of(model, input_size_for(model, options))),
      letterbox_(options.letterbox || model.letter_box()),
      threads_(thread_count(options.threads)),
      detectors_(plan_for(model, options, threads_)) {
    detectors_.lend({}, threads_, [](dusknet::Detector& /*first*/) {});  // what would fail in every call fails now
}

PipelineOptions Engine::pipeline_options(const Request& request) const {
    return {.detector = {.letterbox = letterbox_,
                         .threshold = fraction("threshold", request.threshold),
                         .max_overlap = fraction("max_overlap", request.max_overlap),
                         .agnostic = request.agnostic,
                         .hidden_classes = request.hidden_classes,
                         .top = request.top},
            .workers = threads_,
            .times_layers = request.layer_times,
            .draws = request.picture,
            .names = request.picture ? class_names : std::vector<std::string>()};
}

ImageResult Engine::run(ImageSource image, const Request& request) {
    const PipelineOptions options = pipeline_options(request);
    ImageResult result;
    detectors_.lend(options.detector, threads_, [&](dusknet::Detector& detector) {
        result = process_image(detector, 0, std::move(image), options);
    });
    if (result.failure) throw dusknet::Error(*result.failure);
    return result;
}

void Engine::run(size_t count, const ImageSources& source_at, const Request& request, const Delivery& deliver) {
    PipelineOptions options = pipeline_options(request);
    options.max_threads = threads_for_each(threads_, count);
    run_pipeline(detectors_, options, count, source_at, deliver);
}

}  // namespace dusknet::api
