#include "api/dusknet/quantize.h"

#include <fmt/core.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/wording.h"
#include "formats/text.h"

namespace dusknet::cli::quantize_command {
namespace {

constexpr Flag out_flag{"out", "FILE", "The int8 file to write"};
constexpr Flag images_flag{"images", "N", "The most images to calibrate on (default: 256, fewer for a large network)"};
constexpr Flag tolerance_flag{"tolerance", "X", "The drift beyond which layers stay in floats (default: 0.1)"};
constexpr Flag float_flag{"float", "LIST",
                          "The layers to keep in floats, as 0,12, or none (default: those that need it)"};

QuantizeOptions quantize_options(const Arguments& arguments) {
    auto options = call_options<QuantizeOptions>(model_operands_with_data(arguments), arguments);
    options.out = arguments.required(out_flag);
    options.images = arguments.integer(images_flag, {1, QuantizeOptions::most_images});
    options.tolerance = arguments.real(tolerance_flag, fraction).value_or(options.tolerance);
    if (!arguments.has(float_flag)) return options;
    if (arguments.has(tolerance_flag)) throw UsageError("-float names the layers, so -tolerance has none to choose");
    options.float_layers =
        arguments.text(float_flag) == "none" ? std::vector<int>() : arguments.integers(float_flag, {0, INT_MAX});
    return options;
}

std::string summary_of(const QuantizeResult& result) {
    const std::string held_out = result.held_out_images > 0 ? counted(result.held_out_images, "other") : "the same";
    std::string text =
        fmt::format("Calibrated on {}, and judged on {}\n", counted(result.calibration_images, "image"), held_out);
    text += fmt::format("Drift from fp32: {:.3f}", result.drift);
    if (result.float_layers.empty()) return text + "\nLayers kept in floats: none\n";
    const auto named = [](const FloatLayer& layer) { return fmt::format("{} [{}]", layer.index, layer.kind); };
    return text + fmt::format(" ({:.3f} with every layer in 8 bits)\nLayers kept in floats: {}\n",
                              result.drift_all_int8, joined(result.float_layers, ", ", named));
}

bool run(const Arguments& arguments) {
    ConsoleListener listener;
    const QuantizeResult result = quantize(quantize_options(arguments), listener);
    print(summary_of(result));
    if (result.accuracy) {
        const auto [images, before, after] = *result.accuracy;
        print(fmt::format("mAP@0.50 on {}: {:.4f} in fp32, {:.4f} in int8 ({:+.4f})\n", counted(images, "valid image"),
                          before, after, after - before));
    }
    announce(with_prefix(static_cast<double>(result.bytes), "B"), result.file);
    return listener.faults() == 0;
}

}  // namespace

Command describe() {
    return {.name = "quantize",
            .operands = "[DATA] MODEL -out FILE",
            .summary = "Makes an int8 model, which serves as WEIGHTS in the other commands",
            .details =
                "Calibrates on DATA's training images, or its valid ones if it has no others. Labels are optional;\n"
                "with them, it prints the mAP before and after. Layers that cost too much accuracy stay in floats.\n"
                "DATA may also be a folder of images or a data.yaml.",
            .example = "yolo26n.onnx photos -out yolo26n.int8",
            .flags = with_engine_flags({out_flag, images_flag, tolerance_flag, float_flag, size_flag, letter_box_flag}),
            .run = run};
}

}  // namespace dusknet::cli::quantize_command
