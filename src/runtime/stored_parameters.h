#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "formats/weights.h"
#include "graph/graph.h"

namespace dusknet {

/// A network's arrays in a .weights file, read as they are asked for.
class StoredParameters : public Parameters {
public:
    /// Throws unless the file has just the length that `graph` needs. `cfg` is for messages. If only the first
    /// `layers` will be read, the file need only reach that far.
    StoredParameters(const std::filesystem::path& file, const Graph& graph, const std::filesystem::path& cfg,
                     std::optional<int> layers = {});

    /// Whether the length is that of the whole network, which is the only sign that the file was made for it.
    bool fits_whole_network() const { return fits_whole_network_; }

    void read(ParameterId id, int64_t first, std::span<float> values) const override;

    /// Reads everything, and returns an error for each layer that has unusable values.
    std::vector<Diagnostic> verify() const;

private:
    struct Array {
        ParameterSpec spec;
        std::optional<int64_t> start;  // in floats; none if the file leaves the array out, which makes it zeros
        bool is_transposed = false;
    };

    void read_as_stored(const Array& array, int64_t first, std::span<float> values) const;
    const std::vector<float>& untransposed(ParameterId id) const;

    WeightsFile file_;
    std::vector<Array> arrays_;
    std::vector<Layer> layers_;
    bool fits_whole_network_ = false;

    mutable std::mutex mutex_;
    mutable std::vector<std::vector<float>> untransposed_;  // by id; filled on first use
};

/// A copy of all arrays in memory.
class LoadedParameters : public Parameters {
public:
    LoadedParameters(std::span<const ParameterSpec> specs, const Parameters& source);

    void read(ParameterId id, int64_t first, std::span<float> values) const override;

private:
    std::vector<std::vector<float>> arrays_;
};

/// Writes the arrays of the layers before `layers` as a .weights file.
void write_parameters(OutputFile& file, std::span<const ParameterSpec> specs, const Parameters& parameters, int layers,
                      int64_t seen = 0);

}  // namespace dusknet
