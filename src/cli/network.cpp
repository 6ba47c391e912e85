#include "cli/network.h"

#include <fmt/core.h>

#include <utility>

#include "cli/console.h"
#include "cli/flags.h"
#include "cli/progress.h"

namespace dusknet::cli {
namespace {

namespace fs = std::filesystem;

const fs::path& weights_of(const ModelFiles& files) {
    if (!files.weights) throw UsageError("WEIGHTS is missing");
    return *files.weights;
}

}  // namespace

Size noted(const InputSize& input) {
    if (input.note) note(input.note->text());
    return input.size;
}

Network::Network(const ModelFiles& files, const Arguments& arguments, Sizing sizing)
    : arguments_(arguments), names_file_(files.names), data_(files.data), model_(files.cfg, weights_of(files)) {
    check_precision(arguments, model_);
    warn(model_.warnings());
    const std::optional<Size> wanted = arguments.size(size_flag);
    size_ = sizing == Sizing::rounded ? noted(model_.input_size(wanted)) : wanted.value_or(model_.size());
    inputs_.add(model_.cfg_path());
    inputs_.add(model_.weights_path());
    if (names_file_) inputs_.add(*names_file_);
    if (!data_) return;
    warn(data_->warnings());
    inputs_.add_data(*data_);
}

std::optional<fs::path> Network::names_file() const {
    if (!data_) return names_file_;
    if (!names_file_) return data_->names_file();
    std::optional<fs::path> from_data = data_->file_if_any(data_->has("names") ? "names" : "labels");
    if (!from_data) return names_file_;
    note(fmt::format("{} is ignored: {} names the classes", names_file_->string(), data_->path().string()));
    return from_data;
}

std::vector<std::string> Network::class_names() { return class_names(names_file()); }

std::vector<std::string> Network::class_names(const std::optional<fs::path>& file) {
    if (file) inputs_.add(*file);
    const fs::path namesake = model_.cfg_path().filename().replace_extension(".names");
    inputs_.add(model_.cfg_path().parent_path() / namesake);
    inputs_.add(model_.weights_path().parent_path() / namesake);
    const std::vector<std::string> before = model_.trained_names();
    std::vector<std::string> names = model_.adopt_names(file);
    if (file && model_.trained_names() != before)
        note(file->string() + " has the model's classes in another order, so they are matched by name");
    return names;
}

Graph Network::lower() const { return model_.lower(size()); }

std::shared_ptr<const Plan> Network::plan(Graph graph, PlanOptions options) const {
    return std::make_shared<const Plan>(std::move(graph), model_.parameters(), std::move(options));
}

DetectorOptions Network::detector_options(DetectorOptions defaults) const {
    defaults.letterbox = model_.letter_box() || arguments_.has(letter_box_flag);
    defaults.max_overlap = arguments_.real(nms_flag, fraction).value_or(defaults.max_overlap);
    defaults.agnostic = arguments_.has(agnostic_flag);
    return defaults;
}

bool Network::run(const std::vector<std::string>& images, PipelineOptions options,
                  const std::function<void(const ImageResult&)>& deliver) const {
    return run(lower(), model_.parameters(), images, std::move(options), deliver);
}

bool Network::run(Graph graph, const Parameters& parameters, const std::vector<std::string>& images,
                  PipelineOptions options, const std::function<void(const ImageResult&)>& deliver) const {
    PlanOptions engine = plan_options(arguments_);
    options.workers = share_among_images(engine, size(), images.size());
    const auto shared_plan = std::make_shared<const Plan>(std::move(graph), parameters, engine);

    Progress progress(images.size());
    run_pipeline(
        shared_plan, options, images.size(), [&](size_t index) { return find_image(images[index]); },
        [&](const ImageResult& result) {
            deliver(result);
            if (result.failure) report(*result.failure);
            progress.advance(result.failure.has_value());
        });
    print_aside(progress.summary());
    return progress.failures() == 0;
}

}  // namespace dusknet::cli
