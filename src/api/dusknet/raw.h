#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "error.h"
#include "model.h"

namespace dusknet {

class RawEngine;

inline namespace api {

/// The input or an output, as the file declares it.
struct RawPort {
    std::string name;
    std::string type;                       // as ONNX spells it: "float", "float16", "int64", "bool" and so on
    std::vector<std::int64_t> shape;        // -1 where an extent is open
    std::vector<std::string> extent_names;  // one for each extent; empty where the file gives none
};

/// What an ONNX file says about itself.
struct RawDescription {
    RawPort input;
    std::vector<RawPort> outputs;
    std::string producer;
    std::string graph_name;
    std::string description;
    std::int64_t version = 0;
    std::map<std::string, std::string> metadata;
    std::string licence;  // from the metadata, if that has one
};

/// In row-major order.
struct RawArray {
    std::vector<std::int64_t> shape;
    bool is_integer = false;             // as booleans are too
    std::vector<float> floats;           // for any floating-point type
    std::vector<std::int64_t> integers;  // in their place
};

/// Runs an ONNX file as it is, with no preprocessing and no decoding. Threads may share one, and its copies share the
/// weights.
///
///     const RawNetwork network("model.onnx");
///     const std::vector<RawArray> outputs = network.run(pixels.data(), {1, 3, 640, 640});
class DUSKNET_API RawNetwork {
public:
    /// `file` may be a pulled model's name. Of the options, the size replaces the file's own; `threads`, `backend`,
    /// `gpu`, `fp16` and `int16` count too.
    explicit RawNetwork(const std::filesystem::path& file, const Options& options = {});

    const RawDescription& description() const;

    /// The file's outputs, in its order. `shape` has four extents, and must have those that the file fixes. But a batch
    /// may be a multiple of the file's, and the outputs are then joined along their first axis. The first call with a
    /// shape compiles the network for it, and the last four shapes are kept.
    std::vector<RawArray> run(const float* input, const std::vector<std::int64_t>& shape) const;

private:
    std::shared_ptr<RawEngine> engine_;
};

}  // namespace api
}  // namespace dusknet
