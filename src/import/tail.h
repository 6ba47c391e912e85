#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "import/onnx/file.h"

namespace dusknet::importer {

/// The nodes of a file that come after its last layers, and lead from those to the file's own outputs.
struct Tail {
    /// A value that a layer computes: the images of the batch one after another, each with its channels last.
    struct Feed {
        std::string name;
        int layer = 0;
        Integers shape;
    };

    Port input;                  // with the extents that the tail was made for
    bool channels_last = false;  // the input is [batch][rows][columns][channels]
    std::vector<Feed> feeds;
    std::unordered_map<std::string, Array> constants;
    std::vector<OnnxNode> nodes;
    std::vector<Port> outputs;
};

}  // namespace dusknet::importer
