#include "api/dusknet/quantize.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "core/bounds.h"
#include "core/collect_error.h"
#include "evaluate/validation.h"
#include "formats/image_list.h"
#include "formats/weights.h"
#include "int8/calibration/drift.h"
#include "int8/calibration/mixed_precision.h"
#include "int8/network.h"

namespace dusknet {
namespace {

/// Bounds the time and the memory that a large network takes.
int default_image_count(const Graph& graph) {
    constexpr double most_flops = 4e12;
    constexpr double most_bytes = 256e6;
    const double fitting =
        std::min(most_flops / graph.flops(), most_bytes / static_cast<double>(graph.shape(Graph::input).count()));
    return static_cast<int>(std::clamp(fitting, 16.0, 256.0));
}

/// Takes every fourth image out of `images`. A network that never clips on the images that set its ranges.
std::vector<CalibrationImage> hold_out(std::vector<CalibrationImage>& images) {
    constexpr size_t one_in = 4;
    if (images.size() < 2 * one_in) return {};
    std::vector<CalibrationImage> held;
    std::vector<CalibrationImage> kept;
    for (size_t index = 0; index < images.size(); ++index) {
        (index % one_in == one_in - 1 ? held : kept).push_back(std::move(images[index]));
    }
    images = std::move(kept);
    return held;
}

LayerPrecisions precisions_with_floats(const Graph& graph, const std::vector<int>& float_layers) {
    LayerPrecisions precisions(graph.layers.size(), LayerPrecision::int8);
    for (const int layer : float_layers) {
        const auto convolves = [&](const Node& node) {
            return node.layers.front() == layer && std::holds_alternative<Convolution>(node.op);
        };
        if (std::ranges::none_of(graph.nodes, convolves)) {
            throw Error(fmt::format("layer {} has no convolution to keep in floats", layer),
                        "'detector profile' lists the layers");
        }
        precisions[layer] = LayerPrecision::fp32;
    }
    return precisions;
}

/// None if the data file has no such list. They count among the inputs.
std::vector<std::string> listed_images(Network& network, std::string_view key) {
    const DataFile& data = network.required_data();
    if (!data.has(key)) return {};
    std::vector<std::string> images = read_image_list(data.file(key));
    for (const std::string& image : images) network.inputs().add_with_labels(image);
    return images;
}

/// Those of `train` that `valid` does not list under any name.
std::vector<std::string> not_in_valid(std::vector<std::string> train, const std::vector<std::string>& valid) {
    Inputs evaluated;
    for (const std::string& image : valid) evaluated.add(image);
    std::erase_if(train, [&](const std::string& image) { return evaluated.contains(image); });
    return train;
}

/// What DATA has for calibration and for measuring.
struct QuantizationImages {
    std::vector<std::string> train;
    std::vector<std::string> valid;
    std::optional<GroundTruth> truth;  // if the valid images have labels
};

QuantizationImages images_in_data_file(Network& network, Listener& listener) {
    const DataFile& data = network.required_data();
    QuantizationImages images{.valid = listed_images(network, "valid")};
    images.train = not_in_valid(listed_images(network, "train"), images.valid);
    if (images.train.empty() && images.valid.empty())
        throw Error({data.path().string()}, "lists no images to calibrate on", "add a line such as train = train.txt");

    // Images of any classes will do for calibration, so the names matter only if labels are compared by them.
    const auto is_labelled = [](const std::string& image) { return find_label_file(image).has_value(); };
    const bool reads_labels = network.model().is_detector() && std::ranges::any_of(images.valid, is_labelled);
    if (reads_labels) listed_images(network, "difficult");  // only to count them among the inputs
    if (reads_labels && !network.model().trained_names().empty() && data.file_if_any("names")) {
        images.truth = read_validation(network, {}, listener).truth;
        return images;
    }
    std::vector<Diagnostic> ignored;
    collect_error(ignored, [&] { network.class_names(); });
    if (reads_labels) images.truth.emplace(validation_set(network, network.model().classes(), listener), data);
    return images;
}

/// If its labels cannot be used, all its images serve for calibration.
QuantizationImages images_in_folder(Network& network, const std::filesystem::path& folder, Listener& listener) {
    std::optional<Validation> validation;
    std::vector<Diagnostic> faults;
    if (network.model().is_detector())
        collect_error(faults, [&] { validation = read_validation(network, folder, listener); });
    if (validation) return {std::move(validation->train), validation->truth.images(), std::move(validation->truth)};
    QuantizationImages images{.train = images_of_folder(folder)};
    if (!faults.empty()) listener.note("mAP is not measured: " + faults.front().text());
    return images;
}

std::vector<CalibrationImage> readable_images(const std::vector<std::string>& files, int count, const Graph& graph,
                                              ThreadPool& thread_pool, Listener& listener) {
    std::vector<Diagnostic> unreadable;
    std::vector<CalibrationImage> images =
        load_calibration_images(files, count, graph.shape(Graph::input), graph.preprocessing, thread_pool, unreadable);
    if (images.empty()) throw Error("no image to calibrate on can be read, starting with " + unreadable.at(0).text());
    for (const Diagnostic& failure : unreadable) listener.fault(failure);
    return images;
}

/// Calibrates on some of `files`, and notes in `result` how that went.
Int8File calibrate(const Network& network, const std::vector<std::string>& files, const QuantizeOptions& options,
                   Listener& listener, QuantizeResult& result) {
    const Graph graph = network.lower();
    const Parameters& parameters = network.model().parameters();
    const PlanOptions engine = plan_options(network.options());
    LayerPrecisions precisions = precisions_with_floats(graph, options.float_layers.value_or(std::vector<int>()));
    ThreadPool thread_pool(engine.threads);

    listener.stage("Reading images");
    std::vector<CalibrationImage> images =
        readable_images(files, options.images.value_or(default_image_count(graph)), graph, thread_pool, listener);
    const std::vector<CalibrationImage> held_out = hold_out(images);
    result.calibration_images = static_cast<int>(images.size());
    result.held_out_images = static_cast<int>(held_out.size());

    listener.stage("Calibrating");
    const Calibration calibration(graph, parameters, engine, images, thread_pool);
    const DriftMeter meter(graph, parameters, engine, held_out.empty() ? images : held_out, thread_pool);
    const auto drift = [&](const LayerPrecisions& tried, size_t most_images) {
        const Int8Network int8(calibration.file(tried));
        return meter.drift(int8.quantized(graph), int8, most_images);
    };
    result.drift = result.drift_all_int8 = drift(precisions_with_floats(graph, {}), SIZE_MAX);
    if (!options.float_layers && result.drift > options.tolerance) {
        int trials = 0;
        precisions = cheapest_precisions(graph, options.tolerance, [&](const LayerPrecisions& tried, size_t most) {
            listener.stage(fmt::format("Looking for the layers that lose the most: trial {}", ++trials));
            return drift(tried, most);
        });
    }
    for (int layer = 0; layer < std::ssize(precisions); ++layer) {
        if (precisions[layer] != LayerPrecision::int8) result.float_layers.push_back({layer, graph.layers[layer].kind});
    }
    if (!result.float_layers.empty()) result.drift = drift(precisions, SIZE_MAX);
    return calibration.file(precisions);
}

/// Nothing if no image that can be read has a label.
std::optional<QuantizedAccuracy> compare_accuracy(const Network& network, const Model& int8, const GroundTruth& truth,
                                                  Listener& listener) {
    const size_t images = truth.images().size();
    const PrecisionReport before = measure_map(network.detector(images), truth, {}, listener);
    if (before.tally.labels == 0) return std::nullopt;
    const PrecisionReport after = measure_map(network.detector(int8, images), truth, {}, listener);
    return QuantizedAccuracy{static_cast<int>(images), before.map, after.map};
}

}  // namespace

QuantizeResult api::quantize(const QuantizeOptions& options, Listener& listener) try {
    if (options.images) require_within("images", *options.images, 1, QuantizeOptions::most_images);
    require_within("tolerance", options.tolerance, 0, 1);
    if (options.options.int16)
        throw Error("int16 cannot calibrate", "quantize in fp32, which int8 is measured against");
    Network network(options.model, unless_labelled_folder(options.data), options.options, listener);
    if (network.model().int8() != nullptr) throw not_for_int8({network.model().weights_path().string()});

    network.model().require_image_input();
    const auto [train, valid, truth] = is_labelled_folder(options.data)
                                           ? images_in_folder(network, options.data, listener)
                                           : images_in_data_file(network, listener);
    const std::unique_ptr<OutputFile> file = network.inputs().create(options.out, output_kinds::int8_model());

    QuantizeResult result{.file = file->path(), .calibrated_on_valid = train.empty()};
    Int8File contents = calibrate(network, train.empty() ? valid : train, options, listener, result);
    contents.class_names = network.model().trained_names();
    listener.stage("Writing");
    result.bytes = write_int8_file(*file, contents);
    file->sync();
    file->commit();

    if (!truth) return result;
    const Model int8 = network.model().with_int8(std::make_shared<const Int8Network>(std::move(contents)));
    result.accuracy = compare_accuracy(network, int8, *truth, listener);
    if (result.calibrated_on_valid) {
        listener.note(
            "there are no training images apart from the valid ones, so the mAP in int8 is not independent of the "
            "calibration");
    }
    return result;
} catch (...) {
    rethrow_as_error();
}

}  // namespace dusknet
