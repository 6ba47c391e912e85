#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "import/own_export.h"

namespace dusknet {

/// Whose programs the input, the outputs and the metadata are to suit.
enum class OnnxLayout { dusknet, ultralytics, yolov5, yolox };

struct OnnxOptions {
    OnnxLayout layout = OnnxLayout::dusknet;  // unless it is raw
    bool raw = false;                         // stop at the tensors that feed the heads, instead of decoding them
    bool unsigned_activations = false;        // even with signed weights

    /// As integer-only devices want them. On x86 without VNNI, runtimes then add pairs of products in 16 bits, which
    /// saturates; with unsigned weights they cannot use that instruction.
    bool signed_weights = false;

    // For the file's metadata: what its user needs to name the results.
    std::vector<std::string> class_names;

    /// With a cfg, the file reads back as that model.
    importer::Origin origin = {};
};

/// The bytes of an ONNX file that computes `graph`, which is as the layers emitted it at the wanted size.
/// docs/export.md describes its input, outputs and metadata. Throws an Error, before it reads any parameter, if they
/// would not fit the format's 2 GB.
std::string onnx_bytes(const Graph& graph, const Parameters& parameters, const OnnxOptions& options);

}  // namespace dusknet
