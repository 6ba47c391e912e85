#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "graph/graph.h"
#include "int8/file.h"
#include "int8/rounding.h"

namespace dusknet {

constexpr float scale_steps_per_octave = 8;

/// The factor that one of `Int8Layer::exponents` stands for.
inline float channel_scale(int8_t exponent) { return std::exp2(static_cast<float>(exponent) / scale_steps_per_octave); }

std::vector<float> channel_scales(const std::vector<int8_t>& exponents);

/// The arrays of an op other than a convolution, in the order in which an int8 file has them.
std::vector<ParameterId*> float_arrays_of(Op& op);

/// A file for `graph`, which is as the layers emitted it, with all but the exponents and the arrays. `all_qparams` is
/// by value.
Int8File outline_int8_file(const Graph& graph, const std::vector<QuantParams>& all_qparams);

/// An int8 file's values, and the way to the graph that uses them.
class Int8Network : public Parameters {
public:
    /// `where` is the file, for messages.
    explicit Int8Network(Int8File file, Location where = {});

    const Int8File& file() const { return file_; }

    /// Throws unless the file was made for `graph`, which is what `cfg` lowers to at the file's size.
    void check_fit(const Graph& graph, const std::string& cfg) const;

    /// The quantized form of `graph`, which is as the layers emitted it at any size.
    Graph quantized(Graph graph, Rounding rounding = Rounding::between_kernels) const;

    /// Turns what the quantized graph has as a layer's output into the values that it stands for.
    void undo_equalization(int layer, Tensor& output) const;

    void read(ParameterId id, int64_t first, std::span<float> values) const override;

private:
    void claim_arrays(Graph& graph) const;
    Error unusable(int layer) const;

    Int8File file_;
    Location where_;
    std::vector<const Int8Array*> arrays_;  // by id
};

}  // namespace dusknet
