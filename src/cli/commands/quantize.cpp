#include "quantize/quantize.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/evaluation.h"
#include "cli/flags.h"
#include "cli/wording.h"
#include "core/collect_error.h"
#include "formats/image_list.h"
#include "formats/text.h"
#include "runtime/int8_network.h"

namespace dusknet::cli {
namespace {

constexpr Flag out_flag{"out", "FILE", "The int8 file to write"};
constexpr Flag images_flag{"images", "N", "The most images to calibrate on (default: 256, fewer for a large network)"};
constexpr Flag tolerance_flag{"tolerance", "X", "The drift beyond which layers stay in floats (default: 0.1)"};
constexpr Flag float_flag{"float", "LIST",
                          "The layers to keep in floats, as 0,12, or none (default: those that need it)"};

constexpr int most_images = 4096;

QuantizeOptions quantize_options(const Arguments& arguments, const Network& network) {
    QuantizeOptions options{.engine = plan_options(arguments),
                            .letterbox = network.letterbox(),
                            .images = arguments.integer(images_flag, {1, most_images}),
                            .show_stage = show_status};
    options.tolerance = arguments.real(tolerance_flag, fraction).value_or(options.tolerance);
    if (!arguments.has(float_flag)) return options;
    if (arguments.has(tolerance_flag)) throw UsageError("-float names the layers, so -tolerance has none to choose");
    options.float_layers = arguments.text(float_flag) == "none"
                               ? std::vector<int>()
                               : arguments.integers(float_flag, {0, network.model().layer_count() - 1});
    return options;
}

std::vector<std::string> listed_images(Network& network, std::string_view key) {
    if (!network.data()->has(key)) return {};
    const std::filesystem::path list = network.data()->file(key);
    std::vector<std::string> images = read_image_list(list);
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

std::optional<AnswerKey> answer_key(Network& network, const std::vector<std::string>& valid) {
    const auto is_labelled = [](const std::string& image) { return find_label_file(image).has_value(); };
    if (!network.model().is_detector() || std::ranges::none_of(valid, is_labelled)) return std::nullopt;
    listed_images(network, "difficult");  // only to count them among the inputs
    return AnswerKey(validation_set(network), *network.data());
}

/// Images of any classes will do for calibration, so a fault of the names matters only if labels are compared by them.
void match_names(Network& network, bool reads_labels) {
    std::vector<Diagnostic> faults;
    collect_error(faults, [&] { network.class_names(); });
    const bool needs_names = reads_labels && !network.model().trained_names().empty();
    if (!faults.empty() && needs_names && network.data()->file_if_any("names")) throw Error(faults.front());
}

std::string summary_of(const Quantized& result) {
    const std::string judged = result.judging_images > 0 ? counted(result.judging_images, "other") : "the same";
    std::string text =
        fmt::format("Calibrated on {}, and judged on {}\n", counted(result.calibration_images, "image"), judged);
    text += fmt::format("Drift from fp32: {:.3f}", result.drift);
    if (result.float_layers.empty()) return text + "\nLayers kept in floats: none\n";
    const auto named = [&](int layer) { return fmt::format("{} [{}]", layer, result.file.layers[layer].kind); };
    return text + fmt::format(" ({:.3f} with every layer in 8 bits)\nLayers kept in floats: {}\n",
                              result.drift_all_int8, joined(result.float_layers, ", ", named));
}

/// Returns whether every image could be read.
bool print_accuracy(const Network& network, const Int8Network& int8, const AnswerKey& answers) {
    const Graph graph = network.lower();
    const Evaluation before = evaluate(network, answers, {}, graph, network.model().parameters());
    if (before.report.tally.labels == 0) return before.all_read;
    const Evaluation after = evaluate(network, answers, {}, int8.quantized(graph), int8);
    print(fmt::format("mAP@0.50 on {}: {:.4f} in fp32, {:.4f} in int8 ({:+.4f})\n",
                      counted(std::ssize(answers.images()), "valid image"), before.report.map, after.report.map,
                      after.report.map - before.report.map));
    return before.all_read && after.all_read;
}

bool run(const Arguments& arguments) {
    const ModelFiles files = model_files_with_data(arguments);
    const std::filesystem::path out = arguments.required(out_flag);
    Network network(files, arguments);
    if (network.model().int8() != nullptr) throw not_for_int8({network.model().weights_path().string()});
    const QuantizeOptions options = quantize_options(arguments, network);

    const std::vector<std::string> valid = listed_images(network, "valid");
    const std::vector<std::string> train = not_in_valid(listed_images(network, "train"), valid);
    if (train.empty() && valid.empty()) {
        throw Error({files.data->string()}, "lists no images to calibrate on", "add a line such as train = train.txt");
    }
    const std::optional<AnswerKey> answers = answer_key(network, valid);
    match_names(network, answers.has_value());
    const std::unique_ptr<OutputFile> file = network.inputs().create(out, output_kinds::int8_model());

    Quantized result = quantize(network.lower(), network.model().parameters(), train.empty() ? valid : train, options);
    result.file.class_names = network.model().trained_names();
    for (const Diagnostic& failure : result.unreadable) report(failure);
    const int64_t bytes = write_int8_file(*file, result.file);
    file->sync();
    file->commit();
    print(summary_of(result));

    const bool all_read = !answers || print_accuracy(network, Int8Network(result.file), *answers);
    if (answers && train.empty()) {
        note(
            "there are no training images apart from the valid ones, so the mAP in int8 is not independent of the "
            "calibration");
    }
    announce(with_prefix(static_cast<double>(bytes), "B"), file->path());
    return all_read && result.unreadable.empty();
}

}  // namespace

Command quantize_command() {
    return {.name = "quantize",
            .operands = "DATA CFG WEIGHTS -out FILE",
            .summary = "Makes an int8 model, which serves as WEIGHTS in the other commands",
            .details =
                "Calibrates on DATA's training images, or its valid ones if it has no others. Labels are optional;\n"
                "with them, it prints the mAP before and after. Layers that cost too much accuracy stay in floats.",
            .example = "obj.data yolo-obj.cfg yolo-obj.weights -out yolo-obj.int8",
            .flags = with_engine_flags({out_flag, images_flag, tolerance_flag, float_flag, size_flag, letter_box_flag}),
            .run = run};
}

}  // namespace dusknet::cli
