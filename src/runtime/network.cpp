#include "runtime/network.h"

#include <fmt/core.h>

#include <memory>
#include <utility>

namespace dusknet {

namespace fs = std::filesystem;

namespace {

std::optional<DataFile> data_file_if_any(const fs::path& file) {
    return file.empty() ? std::nullopt : std::make_optional<DataFile>(file);
}

}  // namespace

Network::Network(const ModelSource& source, const fs::path& data, Options options, Listener& listener, Sizing sizing)
    : listener_(listener),
      options_(std::move(options)),
      data_(data_file_if_any(find_data_file(data, source.model))),
      model_(open_model(source)) {
    model_.leave_weights_in_file();
    warn_of(model_.warnings(), listener);
    for (const std::string& note : model_.notes()) listener.note(note);
    if (source.weights.empty() && !find_data_file({}, source.model).empty())
        listener.note(fmt::format("the weights of {} are {}", source.model.string(), model_.weights_path().string()));
    const Size settled =
        sizing == Sizing::rounded ? noted(input_size(model_, options_), listener) : wanted_size(model_, options_);
    options_.width = settled.width;
    options_.height = settled.height;
    inputs_.add(model_.cfg_path());
    inputs_.add(model_.weights_path());
    if (!options_.names.empty()) inputs_.add(options_.names);
    if (!data_) return;
    warn_of(data_->warnings(), listener);
    inputs_.add_data(*data_);
}

const DataFile& Network::required_data() const {
    if (!data_) throw Error("no data file was given", "name the .data file that lists the images");
    return *data_;
}

std::optional<fs::path> Network::names_file() const {
    if (options_.names.empty()) return data_ ? data_->names_file() : std::nullopt;
    if (!data_) return options_.names;
    std::optional<fs::path> from_data = data_->file_if_any(data_->has("names") ? "names" : "labels");
    if (!from_data) return options_.names;
    listener_.note(fmt::format("{} is ignored: {} names the classes", options_.names.string(), data_->path().string()));
    return from_data;
}

std::vector<std::string> Network::class_names() { return class_names(names_file()); }

std::vector<std::string> Network::class_names(const std::optional<fs::path>& file) {
    if (file) inputs_.add(*file);
    const fs::path namesake = model_.cfg_path().filename().replace_extension(".names");
    inputs_.add(model_.cfg_path().parent_path() / namesake);
    inputs_.add(model_.weights_path().parent_path() / namesake);
    if (const std::optional<std::string> note = model_.note_on_names(file)) listener_.note(*note);
    const std::vector<std::string> before = model_.trained_names();
    std::vector<std::string> names = model_.adopt_names(file);
    if (file && model_.trained_names() != before)
        listener_.note(file->string() + " has the model's classes in another order, so they are matched by name");
    return names;
}

Graph Network::lower(Rounding rounding) const {
    Graph graph = model_.lower(size(), rounding);
    graph.preprocessing = preprocessing_;
    return graph;
}

Detector Network::detector(const Model& form, size_t batch, std::vector<std::string> names) const {
    model_.require_image_input();
    model_.require_known_head();
    PlanOptions engine = plan_options(options_);
    engine.batch = batch_with(tile(), batch);
    engine.sparse_heads = true;
    return Detector(std::make_shared<Engine>(
        std::make_unique<PlanCache>(form, size(), preprocessing_, std::move(engine)), tile(), std::move(names)));
}

Size noted(const InputSize& input, Listener& listener) {
    if (input.note) listener.note(input.note->text());
    return input.size;
}

void warn_of(std::span<const Diagnostic> warnings, Listener& listener) {
    for (const Diagnostic& warning : warnings) listener.warn(warning);
}

void TileAdvice::consider(const Result& result) {
    const std::optional<std::string> note = is_given_ ? std::nullopt : detector_.tile_note(result.width, result.height);
    if (!note) return;
    is_given_ = true;
    listener_.note(*note);
}

void detect_files(const Detector& detector, std::span<const std::string> images, const Request& request,
                  Listener& listener, const OnResult& on_result) {
    listener.progress(0, images.size());
    TileAdvice advice(detector, listener);
    detector.detect_each(
        {images.begin(), images.end()}, request,
        [&](size_t index, Result result) {
            advice.consider(result);
            on_result(index, std::move(result));
            listener.progress(index + 1, images.size());
        },
        [&](size_t index, const Error& error) {
            listener.fault(error.diagnostic());
            listener.progress(index + 1, images.size());
        });
}

}  // namespace dusknet
