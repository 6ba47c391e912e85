#include "api/dusknet/export.h"
#include "api/dusknet/import.h"
#include "api/dusknet/quantize.h"
#include "python/bindings.h"

namespace dusknet::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;

nb::dict dict_of(const QuantizeResult& result) {
    nb::list float_layers;
    for (const FloatLayer& layer : result.float_layers) float_layers.append(layer.index);
    nb::dict fields;
    fields["file"] = result.file;
    fields["bytes"] = result.bytes;
    fields["calibration_images"] = result.calibration_images;
    fields["held_out_images"] = result.held_out_images;
    fields["drift"] = result.drift;
    fields["drift_all_int8"] = result.drift_all_int8;
    fields["float_layers"] = float_layers;
    fields["fp32_map"] = result.accuracy ? std::optional(result.accuracy->fp32_map) : std::nullopt;
    fields["int8_map"] = result.accuracy ? std::optional(result.accuracy->int8_map) : std::nullopt;
    fields["calibrated_on_valid"] = result.calibrated_on_valid;
    return fields;
}

nb::dict run_quantize(const fs::path& data, const fs::path& cfg, const fs::path& weights, const fs::path& out,
                      std::optional<int> images, std::optional<double> tolerance,
                      const std::optional<std::vector<int>>& float_layers, bool letterbox, const OptionalSize& size,
                      int threads, const std::string& backend) {
    QuantizeOptions options{.model = {cfg, weights},
                            .data = data,
                            .out = out,
                            .options = options_of(size, letterbox, threads, backend),
                            .images = images,
                            .float_layers = float_layers};
    options.tolerance = tolerance.value_or(options.tolerance);
    PythonListener listener;
    return dict_of(listener.run([&] { return quantize(options, listener); }));
}

nb::dict run_export(const fs::path& cfg, const fs::path& weights, const fs::path& out,
                    const std::optional<fs::path>& data, const std::optional<fs::path>& names, bool raw, bool every_op,
                    bool unsigned_activations, bool signed_weights, bool letterbox, const OptionalSize& size) {
    ExportOptions options{.model = {cfg, weights},
                          .out = out,
                          .data = data.value_or(""),
                          .options = options_of(size, letterbox, 0, "cpu"),
                          .raw = raw,
                          .round_every_op = every_op,
                          .unsigned_activations = unsigned_activations,
                          .signed_weights = signed_weights};
    options.options.names = names.value_or("");
    PythonListener listener;
    const ExportResult result = listener.run([&] { return export_onnx(options, listener); });
    nb::dict fields;
    fields["file"] = result.file;
    fields["bytes"] = result.bytes;
    return fields;
}

nb::dict run_import(const fs::path& model, const fs::path& out, const std::optional<fs::path>& names,
                    const OptionalSize& size, bool raw) {
    const auto [width, height] = size.value_or(std::pair(0, 0));
    const OnnxImportOptions options{model, out, names.value_or(""), width, height, raw};
    PythonListener listener;
    const OnnxImportResult result = listener.run([&] { return import_onnx(options, listener); });
    const auto text_or_none = [](const std::string& text) {
        return text.empty() ? nb::none() : nb::object(text_of(text));
    };
    nb::list assumptions;
    for (const std::string& assumption : result.assumptions) assumptions.append(text_of(assumption));
    nb::dict fields;
    fields["cfg"] = result.cfg;
    fields["weights"] = result.weights;
    fields["names"] = unless_empty(result.names);
    fields["family"] = text_or_none(result.family);
    fields["size"] = std::pair(result.width, result.height);
    fields["classes"] = result.classes;
    fields["layers"] = result.layers;
    fields["parameters"] = result.parameters;
    fields["licence"] = text_or_none(result.licence);
    fields["assumptions"] = assumptions;
    return fields;
}

}  // namespace

void bind_convert(nb::module_& module) {
    module.def("import_onnx", run_import, "model"_a, "out"_a, "names"_a.none(), "size"_a.none(), "raw"_a);
    module.def("quantize", run_quantize, "data"_a, "cfg"_a, "weights"_a, "out"_a, "images"_a.none(),
               "tolerance"_a.none(), "float_layers"_a.none(), "letterbox"_a, "size"_a.none(), "threads"_a, "backend"_a);
    module.def("export", run_export, "cfg"_a, "weights"_a, "out"_a, "data"_a.none(), "names"_a.none(), "raw"_a,
               "every_op"_a, "unsigned"_a, "signed_weights"_a, "letterbox"_a, "size"_a.none());
}

}  // namespace dusknet::python
