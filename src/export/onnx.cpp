#include "export/onnx.h"

#include <fmt/core.h>

#include <algorithm>

#include "export/heads.h"
#include "export/nodes.h"
#include "export/symbols.h"
#include "formats/json.h"
#include "graph/fuse.h"
#include "heads/branches.h"

namespace dusknet {
namespace {

/// Each is named after its layer, like the files that `dump` writes.
void write_raw_outputs(OnnxBuilder& builder, const Graph& graph, const std::vector<Symbol>& symbols) {
    const auto write = [&](int layer, ValueId value) {
        builder.output("layer_" + graph.tensor_name(layer, value), symbols[value], dimensions_of(graph.shape(value)));
    };
    for (const Head& head : graph.heads) {
        write(head.feeder ? head.layer - 1 : head.layer, head.input);
    }
    for (const int layer : heads::layers_of_extras(graph)) write(layer, graph.layers[layer].output);
    if (graph.heads.empty()) write(static_cast<int>(graph.layers.size()) - 1, graph.outputs.front());
}

/// Those that an [outputs] section lists, in its order.
void write_listed_outputs(OnnxBuilder& builder, const Graph& graph, const std::vector<Symbol>& symbols) {
    int index = 0;
    for (const ValueId value : graph.outputs)
        builder.output(fmt::format("output_{}", index++), symbols[value], dimensions_of(graph.shape(value)));
}

void write_class_scores(OnnxBuilder& builder, const Graph& graph, const std::vector<Symbol>& symbols) {
    const ValueId last = graph.outputs.front();
    builder.output("scores", call("Flatten", {symbols[last]}), {1, graph.shape(last).count()});
}

/// "RGB / 255", or "(BGR - [103.53, 116.28, 123.675]) / 57.5".
std::string pixel_formula(const Normalization& normalization, int channels) {
    const auto text = [](const std::array<float, 3>& values) {
        const auto [a, b, c] = values;
        return a == b && b == c ? fmt::format("{}", a) : fmt::format("[{}, {}, {}]", a, b, c);
    };
    std::string levels = normalization.blue_first ? "BGR" : "RGB";
    if (channels == 1) levels = "grey";
    if (normalization.mean != Normalization{}.mean) levels = fmt::format("({} - {})", levels, text(normalization.mean));
    return fmt::format("{} / {}", levels, text(normalization.deviation));
}

/// What is as in Darknet goes without saying.
void write_metadata(OnnxBuilder& builder, const Graph& graph, const OnnxOptions& options) {
    const auto write = [&](const char* key, const auto& value) { builder.metadata(key, fmt::format("{}", value)); };
    const Preprocessing& preprocessing = graph.preprocessing;
    const Preprocessing usual;
    write("class_names", json_text(options.class_names));
    write("pixels", pixel_formula(preprocessing.normalization, graph.shape(Graph::input).channels));
    write("resize", fit_names[static_cast<size_t>(preprocessing.fit)]);
    if (preprocessing.interpolation != usual.interpolation)
        write("interpolation", interpolation_names[static_cast<size_t>(preprocessing.interpolation)]);
    if (preprocessing.align != usual.align) write("align", align_names[static_cast<size_t>(preprocessing.align)]);
    if (preprocessing.padding_level != usual.padding_level) write("padding_level", preprocessing.padding_level);
    if (graph.heads.empty()) return;
    if (graph.selection.max_overlap) write("max_overlap", *graph.selection.max_overlap);
    if (graph.selection.best_class_only) write("best_class_only", 1);
    if (graph.selection.max_objects) write("max_objects", *graph.selection.max_objects);
    const OverlapRule overlap = graph.heads.back().overlap;
    builder.metadata("nms", overlap.penalises_distance ? fmt::format("diou beta={}", overlap.beta) : "iou");
}

/// What Ultralytics' programs read, as Python spells it. A JSON string is one of Python's too.
void write_ultralytics_metadata(OnnxBuilder& builder, const Graph& graph, std::span<const std::string> class_names) {
    const Shape input = graph.shape(Graph::input);
    int stride = 1;
    for (const Head& head : graph.heads) stride = std::max(stride, input.width / head.grid.width);
    std::string names;
    for (size_t id = 0; id < class_names.size(); ++id)
        names += fmt::format("{}{}: {}", id > 0 ? ", " : "", id, json_text(class_names[id]));
    builder.metadata("task", "detect");
    builder.metadata("batch", "1");
    builder.metadata("stride", std::to_string(stride));
    builder.metadata("channels", std::to_string(input.channels));
    builder.metadata("imgsz", fmt::format("[{}, {}]", input.height, input.width));
    builder.metadata("names", "{" + names + "}");
    builder.metadata("end2end", is_end_to_end(graph) ? "True" : "False");
}

void write_origin(OnnxBuilder& builder, const Graph& graph, const Parameters& parameters,
                  const importer::Origin& origin) {
    const importer::WrittenGraph written{
        importer::graph_checksum(builder.serialize_graph()),
        [&](std::string_view bytes, bool has_floats) { return builder.array_with(bytes, has_floats); }};
    for (const auto& [key, value] : own_export_metadata(origin, graph, parameters, written))
        builder.metadata(key, value);
}

}  // namespace

std::string onnx_bytes(const Graph& graph, const Parameters& parameters, const OnnxOptions& options) {
    OnnxBuilder::check_size(graph.parameter_count() * sizeof(float));
    // OpenVINO gets wrong results from signed activations, so only a file for devices has them.
    OnnxBuilder builder(options.unsigned_activations || !options.signed_weights, options.signed_weights);
    const OnnxLayout layout = options.raw || graph.heads.empty() ? OnnxLayout::dusknet : options.layout;
    const Symbol input =
        builder.input(layout == OnnxLayout::dusknet ? "image" : "images", dimensions_of(graph.shape(Graph::input)));
    const Graph folded = fuse_batch_norms(prune(graph));
    const std::vector<Symbol> symbols = write_nodes(folded, parameters, input);
    if (graph.heads.empty() && graph.outputs.size() > 1) {
        write_listed_outputs(builder, graph, symbols);
    } else if (options.raw) {
        write_raw_outputs(builder, graph, symbols);
    } else if (graph.heads.empty()) {
        write_class_scores(builder, graph, symbols);
    } else if (layout == OnnxLayout::dusknet) {
        write_heads(builder, graph, symbols);
    } else {
        write_heads_as(layout, builder, graph, symbols);
    }
    write_metadata(builder, graph, options);
    if (layout == OnnxLayout::ultralytics || layout == OnnxLayout::yolov5)
        write_ultralytics_metadata(builder, graph, options.class_names);
    if (!options.origin.cfg.empty()) write_origin(builder, folded, parameters, options.origin);
    return builder.serialize();
}

}  // namespace dusknet
