#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "formats/files/input_file.h"
#include "import/onnx/array.h"
#include "import/onnx/element_type.h"

namespace dusknet::importer {

using AttributeValue = std::variant<int64_t, float, std::string, Integers, std::vector<float>, Array>;

struct OnnxNode {
    std::string op;    // after its domain and a dot, unless that is ONNX's own
    std::string name;  // that of its first output, if the file gives it none
    int opset = 0;
    std::vector<std::string> inputs;  // an optional one that is left out is empty
    std::vector<std::string> outputs;
    std::map<std::string, AttributeValue, std::less<>> attributes;

    // Each throws if the attribute has another type.
    int64_t integer(std::string_view key, int64_t fallback) const;
    float real(std::string_view key, float fallback) const;
    std::string text(std::string_view key, std::string_view fallback) const;
    Integers integers(std::string_view key, Integers fallback = {}) const;
};

/// One of the graph's inputs or outputs.
struct Port {
    static constexpr int64_t any = -1;

    std::string name;
    Integers shape;  // `any` where the file leaves an extent open; empty if it states none
    bool is_integer = false;
    ElementType type = ElementType::float32;
    std::vector<std::string> extent_names;  // one for each extent; empty where the file gives none
};

/// Where the floats of arrays can be read again.
struct StoredFloats {
    std::shared_ptr<const InputFile> file;
    std::unordered_map<const float*, int64_t> offsets;  // in bytes, by the address of an array's first value
};

/// An ONNX file as plain data. Each node comes after those whose outputs it reads, and no value is written twice.
struct OnnxFile {
    std::string producer;
    std::string graph_name;
    std::string description;
    int64_t version = 0;  // of the model, as its author counts
    std::map<std::string, std::string, std::less<>> metadata;
    std::vector<Port> inputs;  // without the weights that some files list there
    std::vector<Port> outputs;
    std::unordered_map<std::string, Array> constants;  // the initializers, and the values of the Constant nodes
    std::vector<OnnxNode> nodes;                       // without the Constant nodes
    uint32_t checksum = 0;                             // of its graph, if the metadata has `own_export_key`
    StoredFloats stored;                               // which keeps the file open
};

constexpr std::string_view own_export_key = "dusknet";

/// Of the nodes, constants, inputs and outputs in the bytes of a GraphProto: all that decides what it computes.
uint32_t graph_checksum(std::string_view graph);

constexpr int64_t max_file_bytes = (int64_t{1} << 31) - 1;  // as in protobuf
constexpr int64_t max_file_values = int64_t{1} << 29;       // in all its constants, external ones too
constexpr size_t max_nodes = 100'000;

/// A QuantizeLinear node gets the type of its zero point as `output_dtype`, since an Array does not keep it.
/// Throws if the file is not ONNX, is damaged, or passes a limit. External weights must lie in its own folder.
OnnxFile read_onnx_file(const std::filesystem::path& path);

}  // namespace dusknet::importer
