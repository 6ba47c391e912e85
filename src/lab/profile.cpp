#include "runtime/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>

#include "core/bounds.h"
#include "formats/files/inputs.h"
#include "lab/json.h"
#include "lab/latency.h"
#include "pages/page.h"
#include "runtime/detector.h"
#include "runtime/footprint.h"
#include "runtime/network.h"
#include "runtime/raw.h"

namespace dusknet {
namespace {

using nlohmann::json;

/// One network at one size.
struct LoweredModel {
    std::shared_ptr<const Model> model;
    Graph graph;
    bool kept_own_size = false;
};

void check_profile_options(const ProfileOptions& options) {
    if (options.models.empty()) throw Error("there is no model to profile", "name at least one");
    if (options.raw && options.image)
        throw Error("a raw network finds no objects in an image", "ask for one or the other");
    require_within("runs", options.runs.value_or(1), 1, 100'000);
    require_within("warmup", options.warmup.value_or(0), 0, 100'000);
    require_within("fps", options.fps.value_or(1), 0.1, 10'000);
    require_within("the budget", static_cast<double>(options.budget.value_or(1)), 1, 1e15);
}

/// The nodes after the layers hold the size, so each size is an import of its own.
LoweredModel lower_raw(const ModelSource& source, Size size) {
    const std::filesystem::path file = raw_file(source);
    const auto model = std::make_shared<const Model>(raw_model(importer::read_onnx_file(file), file, size));
    return {model, model->lower(model->size())};
}

std::vector<LoweredModel> lower_models(const ProfileOptions& options, Listener& listener) {
    std::vector<Size> asked;
    for (const auto [width, height] : options.sizes) asked.push_back({width, height});
    std::vector<LoweredModel> networks;
    for (const ModelSource& source : options.models) {
        if (options.raw) {
            if (asked.empty()) networks.push_back(lower_raw(source, {options.options.width, options.options.height}));
            for (const Size size : asked) networks.push_back(lower_raw(source, size));
            for (const std::string& note : networks.back().model->notes()) listener.note(note);
            continue;
        }
        const auto model = std::make_shared<const Model>(model_of(find_model_files(source)));
        for (const std::string& note : model->notes()) listener.note(note);
        warn_of(model->warnings(), listener);
        const auto add = [&](const InputSize& input, bool kept_own_size) {
            networks.push_back({model, model->lower(noted(input, listener)), kept_own_size});
        };
        if (asked.empty()) {
            add(input_size(*model, options.options), false);
        } else if (model->has_fixed_size()) {
            add({model->size()}, asked != std::vector{model->size()});
        } else {
            for (const Size size : asked) add(model->input_size(size), false);
        }
    }
    return networks;
}

TimedDetection time_image(const Model& model, Size size, const std::filesystem::path& image,
                          const ProfileOptions& options) {
    Options asked = options.options;
    asked.batch = 1;
    if (!options.sizes.empty()) std::tie(asked.width, asked.height) = std::pair(size.width, size.height);
    const Detector detector = make_detector(model, asked, model.class_names());
    return time_detection(detector, image, options.runs);
}

NetworkProfile profile_network(const LoweredModel& lowered, const ProfileOptions& options, PlanOptions engine,
                               Listener& listener) {
    const Model& model = *lowered.model;
    const Size size = lowered.graph.shape(Graph::input).size();
    listener.stage(fmt::format("Timing {} at {}", model.cfg_path().stem().string(), to_string(size)));
    if (options.unfused) engine.kept_layers = all_layers(lowered.graph);
    std::optional<TimedDetection> detection;
    if (options.image) detection = time_image(model, size, *options.image, options);
    Session session(std::make_shared<const Plan>(lowered.graph, model.parameters(), std::move(engine)));
    NetworkProfile network = time_passes(session, options, listener);
    if (options.raw) network.tail_ms = time_tail(model, session);
    if (detection) {
        network.detect_ms = detection->ms;
        network.stages = detection->stages;
    }
    network.cfg = model.cfg_path();
    network.has_fixed_size = model.has_fixed_size();
    network.kept_own_size = lowered.kept_own_size;
    network.precision = options.options.fp16 ? "fp16" : model.precision();
    if (options.options.int16 && network.precision == "fp32") network.precision = "int16";
    network.parameters = model.parameter_count();
    network.footprints = footprints(model, size, options.budget);
    if (options.measures_limits || options.report) {
        network.limits = measure_limits(session);
        for (LayerProfile& row : network.layers) place_on_roofline(row, network.limits);
        place_on_roofline(network.total, network.limits);
    }
    return network;
}

json layer_json(const LayerProfile& row) {
    return {{"indices", row.layers}, {"kind", row.kind},
            {"kernel", row.kernel},  {"output", to_string(Shape{row.channels, row.height, row.width})},
            {"ms", row.ms},          {"flops", row.flops},
            {"bytes", row.bytes},    {"executed_flops", row.executed_flops},
            {"limit", row.limit},    {"share_of_limit", row.share_of_limit}};
}

json network_json(const NetworkProfile& network) {
    json layers = json::array();
    for (const LayerProfile& row : network.layers) layers.push_back(layer_json(row));
    return {{"cfg", network.cfg.string()},
            {"size", to_string(Size{network.size.width, network.size.height})},
            {"ms", network.forward_ms},
            {"p95_ms", network.p95_ms},
            {"runs", network.runs},
            {"busy", network.is_busy},
            {"flops", network.flops},
            {"parameters", network.parameters},
            {"peak_bytes", network.peak_bytes()},
            {"flops_per_ms", network.limits.flops},
            {"activation_bytes_per_ms", network.limits.activation_bytes},
            {"weight_bytes_per_ms", network.limits.weight_bytes},
            {"layers", layers}};
}

std::string profile_page(const ProfileResult& result, const PlanOptions& engine) {
    json content{{"bench", describe_bench(engine)}, {"networks", json::array()}};
    for (const NetworkProfile& network : result.networks) content["networks"].push_back(network_json(network));
    return html_page(PageKind::profile, json_text(content));
}

}  // namespace

ProfileResult api::profile(const ProfileOptions& options, Listener& listener) try {
    check_profile_options(options);
    PlanOptions engine = plan_options(options.options);
    engine.batch = 1;
    const std::vector<LoweredModel> networks = lower_models(options, listener);
    Inputs inputs;
    if (options.image) inputs.add(*options.image);
    for (const LoweredModel& network : networks) {
        inputs.add(network.model->cfg_path());
        inputs.add(network.model->weights_path());
    }
    const std::unique_ptr<OutputFile> page =
        options.report ? inputs.create(*options.report, output_kinds::report()) : nullptr;

    ProfileResult result;
    for (const LoweredModel& network : networks)
        result.networks.push_back(profile_network(network, options, engine, listener));
    if (std::ranges::any_of(result.networks, &NetworkProfile::is_busy)) {
        listener.warn({Location(),
                       "the machine was busy, also when timed again, so each layer has its shortest time and the total "
                       "is an estimate",
                       "for true times, stop the other programs or use fewer threads"});
    }
    if (page) {
        page->write(profile_page(result, engine));
        page->commit();
    }
    return result;
} catch (...) {
    rethrow_as_error();
}

}  // namespace dusknet
