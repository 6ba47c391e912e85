#include "export/onnx.h"

#include <fmt/core.h>

#include "export/heads.h"
#include "export/nodes.h"
#include "export/symbols.h"
#include "formats/json.h"
#include "graph/fuse.h"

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
    if (graph.heads.empty()) write(static_cast<int>(graph.layers.size()) - 1, graph.outputs.front());
}

void write_class_scores(OnnxBuilder& builder, const Graph& graph, const std::vector<Symbol>& symbols) {
    const ValueId last = graph.outputs.front();
    builder.output("scores", call("Flatten", {symbols[last]}), {1, graph.shape(last).count()});
}

void write_boxes_and_scores(OnnxBuilder& builder, const Graph& graph, const std::vector<Symbol>& symbols) {
    int64_t count = 0;
    std::vector<Symbol> boxes;
    std::vector<Symbol> scores;
    for (const Head& head : graph.heads) {
        const DecodedHead decoded = write_head(head, symbols[head.input]);
        count += head.boxes();
        boxes.push_back(decoded.boxes);
        scores.push_back(decoded.scores);
    }
    builder.output("boxes", concat(boxes, 1), {1, count, 4});
    builder.output("scores", concat(scores, 1), {1, count, graph.heads.back().classes});
}

void write_metadata(OnnxBuilder& builder, const Graph& graph, const OnnxOptions& options) {
    builder.metadata("class_names", json_text(options.class_names));
    builder.metadata("pixels", graph.shape(Graph::input).channels == 1 ? "grey / 255" : "RGB / 255");
    const char* plain_fit = graph.heads.empty() ? "centre_crop" : "stretch";
    builder.metadata("resize", options.letter_box ? "letterbox" : plain_fit);
    if (graph.heads.empty()) return;
    const OverlapRule overlap = graph.heads.back().overlap;
    builder.metadata("nms", overlap.penalises_distance ? fmt::format("diou beta={}", overlap.beta) : "iou");
}

}  // namespace

std::string onnx_bytes(const Graph& graph, const Parameters& parameters, const OnnxOptions& options) {
    OnnxBuilder::check_size(graph.parameter_count() * sizeof(float));
    OnnxBuilder builder(options.unsigned_activations, options.signed_weights);
    const Symbol input = builder.input("image", dimensions_of(graph.shape(Graph::input)));
    const std::vector<Symbol> symbols = write_nodes(fuse_batch_norms(prune(graph)), parameters, input);
    if (options.raw) {
        write_raw_outputs(builder, graph, symbols);
    } else if (graph.heads.empty()) {
        write_class_scores(builder, graph, symbols);
    } else {
        write_boxes_and_scores(builder, graph, symbols);
    }
    write_metadata(builder, graph, options);
    return builder.serialize();
}

}  // namespace dusknet
