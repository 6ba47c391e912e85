#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "import/onnx/file.h"
#include "int8/file.h"

// The metadata by which our own export reads back as the model that it was made from. It has the cfg, and for each
// parameter either the name of the constant that holds it, or its values. docs/export.md describes it.

namespace dusknet::importer {

struct OwnModel {
    std::string cfg;
    std::vector<std::string> class_names;  // none if they were only numbers
    std::vector<Array> arrays;             // by ParameterId, as [rows][columns]; none for an int8 model
    std::optional<Int8File> int8;
};

/// Nothing if the file is not our export. If its graph has been changed since, `warnings` is told so.
std::optional<OwnModel> read_own_export(const OnnxFile& file, const Location& where, std::vector<Diagnostic>& warnings);

/// What an export knows of its model, beside the graph and the parameters.
struct Origin {
    std::string cfg;
    const Int8File* int8 = nullptr;
    std::string licence;
};

struct WrittenGraph {
    uint32_t checksum = 0;  // as `graph_checksum` gives it
    /// The name of a constant of floats, or else of 8-bit integers, with just these bytes. "" if there is none.
    std::function<std::string(std::string_view bytes, bool has_floats)> constant_with;
};

/// The keys and values to add. `graph` has its batch norms folded, as it was written.
std::map<std::string, std::string> own_export_metadata(const Origin& origin, const Graph& graph,
                                                       const Parameters& parameters, const WrittenGraph& written);

}  // namespace dusknet::importer
