#include "cli/network.h"

#include <fmt/core.h>

#include <algorithm>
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

bool Network::letterbox() const { return model_.letter_box() || arguments_.has(letter_box_flag); }

Options Network::options() const {
    Options options = engine_options(arguments_);
    options.letterbox = letterbox();
    options.width = size().width;
    options.height = size().height;
    return options;
}

Request Network::request(Request defaults) const {
    defaults.max_overlap = arguments_.real(nms_flag, fraction).value_or(defaults.max_overlap);
    defaults.agnostic = arguments_.has(agnostic_flag);
    return defaults;
}

bool Network::run(const std::vector<std::string>& images, const Request& defaults, const OnResult& on_result) const {
    return run(lower(), model_.parameters(), images, defaults, on_result);
}

bool Network::run(Graph graph, const Parameters& parameters, const std::vector<std::string>& images,
                  const Request& defaults, const OnResult& on_result) const {
    const Request asked = request(defaults);
    PlanOptions engine = plan_options(arguments_);
    engine.batch = images.size();
    const Detector detector =
        make_detector(std::make_shared<const Plan>(std::move(graph), parameters, engine), letterbox());
    std::vector<Input> files(images.size());
    std::ranges::transform(images, files.begin(), [](const std::string& image) { return find_image(image); });

    Progress progress(images.size());
    detector.detect_each(
        files, asked,
        [&](size_t index, const Result& result) {
            on_result(index, result);
            progress.advance(false);
        },
        [&](size_t /*index*/, const Error& error) {
            report(error.diagnostic());
            progress.advance(true);
        });
    print_aside(progress.summary());
    return progress.failures() == 0;
}

}  // namespace dusknet::cli
