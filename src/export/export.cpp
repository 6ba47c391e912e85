#include "api/dusknet/export.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <tuple>

#include "core/bounds.h"
#include "export/onnx.h"
#include "formats/cfg/keys.h"
#include "formats/npy.h"
#include "formats/text.h"
#include "heads/branches.h"
#include "image/codecs/decode.h"
#include "image/image_view.h"
#include "import/cfg_heading.h"
#include "int8/network.h"
#include "runtime/network.h"
#include "runtime/profile.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// How many floats a .weights file has up to the end of each layer.
std::vector<int64_t> layer_ends(const Model& model) {
    std::vector<int64_t> ends(model.layer_count());
    const Graph graph = model.lower(model.size());
    for (const ParameterSpec& spec : graph.parameters) ends[spec.layer] += spec.count();
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    return ends;
}

std::vector<int> layers_to_dump(const DumpOptions& options, const Graph& graph) {
    if (options.all_layers) return all_layers(graph);
    const int last = static_cast<int>(graph.layers.size()) - 1;
    std::vector<int> layers = options.layers;
    for (const int layer : layers) require_within("a layer's index", layer, 0, last);
    if (layers.empty()) {
        layers = heads::layers_of_extras(graph);
        for (const Head& head : graph.heads) layers.push_back(head.layer);
    }
    if (layers.empty()) layers.push_back(last);
    std::sort(layers.begin(), layers.end());
    layers.erase(std::unique(layers.begin(), layers.end()), layers.end());
    return layers;
}

Tensor read_input_tensor(const fs::path& file, Shape wanted) {
    Tensor tensor = read_npy(file);
    const Shape found = tensor.shape;
    if (found == wanted) return tensor;
    throw Error({file},
                fmt::format("has shape ({}, {}, {}), but the network takes ({}, {}, {})", found.channels, found.height,
                            found.width, wanted.channels, wanted.height, wanted.width),
                found.channels == wanted.channels ? "set the size to " + to_string(found.size())
                                                  : "save it as (channels, height, width)");
}

/// With the size and the fit of the export, so that it reads back as it was made.
std::string cfg_text_of(const Network& network) {
    const Model& model = network.model();
    std::vector<std::string> lines = model.cfg().lines;
    while (lines.back().empty()) lines.pop_back();
    const Section net = parse_cfg(lines, {}).net;
    const auto set = [&](std::string_view key, const auto& value) {
        std::string& line = lines[net.location_of(key).line - 1];
        line = fmt::format("{}{}={}", net.find(key) != nullptr ? "" : line + "\n", key, value);
    };
    if (network.size().width != model.size().width) set("width", network.size().width);
    if (network.size().height != model.size().height) set("height", network.size().height);
    if (network.options().letterbox && model.preprocessing().fit != Fit::letterbox) set("fit", "letterbox");
    return fmt::format("{}\n", fmt::join(lines, "\n"));
}

importer::Origin origin_of(const Network& network) {
    const Model& model = network.model();
    return {cfg_text_of(network), model.int8() != nullptr ? &model.int8()->file() : nullptr,
            model.imported() != nullptr ? model.imported()->licence : importer::licence_in(model.cfg().lines)};
}

OnnxLayout layout_of(const Section& net) {
    const std::vector<std::string_view> layouts{"dusknet", "ultralytics", "yolov5", "yolox"};
    std::vector<Diagnostic> errors;
    const std::string_view word = Keys(net, errors).choice("export_layout", layouts);
    if (!errors.empty()) throw Error(errors.front());
    return static_cast<OnnxLayout>(std::ranges::find(layouts, word) - layouts.begin());
}

}  // namespace

ExportResult api::export_onnx(const ExportOptions& options, Listener& listener) try {
    Network network(options.model, options.data, options.options, listener,
                    options.raw ? Network::Sizing::exact : Network::Sizing::rounded);
    const OnnxOptions onnx{.layout = layout_of(network.model().cfg().net),
                           .raw = options.raw,
                           .unsigned_activations = options.unsigned_activations,
                           .signed_weights = options.signed_weights,
                           .class_names = network.class_names(),
                           .origin = origin_of(network)};
    const std::unique_ptr<OutputFile> file = network.inputs().create(options.out, output_kinds::onnx_export());
    if (network.model().is_raw() && network.model().imported() != nullptr)
        listener.note("the export ends at the last layers, so its outputs may have other shapes than the file's own");
    const Rounding rounding = options.round_every_op ? Rounding::after_every_op : Rounding::between_kernels;
    const std::string bytes = onnx_bytes(network.lower(rounding), network.model().parameters(), onnx);
    file->write(bytes);
    file->commit();
    return {file->path(), std::ssize(bytes)};
} catch (...) {
    rethrow_as_error();
}

fs::path api::save_first_layers(const FirstLayersOptions& options, Listener& listener) try {
    const ModelFiles files = trained_files(options.model);
    require_cfg(files.cfg, "cutting the weights", "`detector import` writes one, in a folder that serves as the model");
    const Model model(files.cfg);
    warn_of(model.warnings(), listener);
    require_within("the number of layers", options.layers, 1, model.layer_count());
    const fs::path& weights = files.weights;

    Inputs inputs;
    for (const fs::path& input : {files.cfg, weights, options.data}) inputs.add(input);
    const std::unique_ptr<OutputFile> file =
        inputs.create(options.out, output_kinds::first_layers(weights, layer_ends(model)));
    warn_of(model.copy_first_layers(weights, options.layers, *file), listener);
    file->commit();
    return file->path();
} catch (...) {
    rethrow_as_error();
}

DumpResult api::dump_layers(const DumpOptions& options, Listener& listener) try {
    const bool takes_tensor = has_extension(options.input, ".npy");
    Network network(options.model, options.data, options.options, listener,
                    takes_tensor ? Network::Sizing::exact : Network::Sizing::rounded);
    network.inputs().add(options.input);

    std::optional<Image> image;
    if (!takes_tensor) {
        network.model().require_image_input();
        image = load_image(options.input, network.model().channels());
    }
    const Graph graph = image ? network.lower_for(image->size()) : network.lower();
    PlanOptions engine = plan_options(options.options);
    engine.kept_layers = layers_to_dump(options, graph);
    std::vector<std::tuple<fs::path, int, ValueId>> tensors;
    for (const int layer : engine.kept_layers) {
        for (const ValueId value : graph.tensors_of(layer))
            tensors.emplace_back(options.out / (graph.tensor_name(layer, value) + ".npy"), layer, value);
    }
    create_output_folder(options.out);
    for (const auto& [path, layer, value] : tensors) network.inputs().check(path, output_kinds::tensor());

    Session session(std::make_shared<const Plan>(graph, network.model().parameters(), engine));
    if (image) {
        session.set_image(*image);
    } else {
        copy(read_input_tensor(options.input, session.plan().input()).view(), session.input());
    }
    session.forward();

    DumpResult result{engine.kept_layers};
    for (const auto& [path, layer, value] : tensors) {
        const std::unique_ptr<OutputFile> file = network.inputs().create(path, output_kinds::tensor());
        Tensor output(session.output(value));
        if (const Int8Network* int8 = network.model().int8()) int8->undo_equalization(layer, output);
        write_npy(*file, output);
        file->commit();
        result.files.push_back(path);
    }
    return result;
} catch (...) {
    rethrow_as_error();
}

}  // namespace dusknet
