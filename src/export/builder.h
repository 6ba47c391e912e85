#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/shape.h"

namespace onnx {
class ModelProto;
}

namespace dusknet {

class OnnxBuilder;

using Integers = std::vector<int64_t>;

/// A tensor of the file that is being built.
struct Symbol {
    OnnxBuilder* builder = nullptr;  // none for a plain number, which joins the file when an operator takes it
    std::string name;
    float number = 0;
};

struct Attribute {
    std::string name;
    std::variant<int, float, std::string, Integers> value;
};

/// Collects the nodes and arrays of an ONNX file. Of the export, this class alone knows protobuf.
class OnnxBuilder {
public:
    OnnxBuilder(bool unsigned_activations, bool signed_weights);
    ~OnnxBuilder();
    OnnxBuilder(const OnnxBuilder&) = delete;
    OnnxBuilder& operator=(const OnnxBuilder&) = delete;

    /// Throws if a file cannot hold that much.
    static void check_size(uint64_t bytes);

    Symbol input(const std::string& name, const Integers& dimensions);
    Symbol floats(std::span<const float> values, const Integers& dimensions);
    /// In the type that the file's weights have: as they are, or unsigned and 128 higher.
    Symbol wholes(std::span<const int8_t> values, const Integers& dimensions);
    Symbol wholes(std::span<const int32_t> values, const Integers& dimensions);
    /// That of a grid, in the type that the file's activations have.
    Symbol zero_point(int byte);
    Symbol integers(const Integers& values);

    /// Appends one of the operators of opset 13, and returns its output.
    Symbol call(const std::string& op, const std::vector<Symbol>& inputs,
                const std::vector<Attribute>& attributes = {});

    /// The `count` largest values along the last axis, and their positions.
    std::pair<Symbol, Symbol> top_k(const Symbol& values, int64_t count);
    Symbol as_floats(const Symbol& integers);

    void output(const std::string& name, const Symbol& value, const Integers& dimensions);
    void metadata(const std::string& key, const std::string& value);

    /// The name of an array of floats, or else of 8-bit integers, with just these bytes. "" if there is none.
    std::string array_with(std::string_view bytes, bool has_floats) const;

    std::string serialize_graph() const;
    std::string serialize() const;

private:
    Symbol array(int type, std::span<const std::byte> bytes, const Integers& dimensions);

    std::unique_ptr<onnx::ModelProto> model_;
    bool unsigned_activations_;
    bool signed_weights_;
    uint64_t array_bytes_ = 0;
};

/// A batch of one.
inline Integers dimensions_of(Shape shape) { return {1, shape.channels, shape.height, shape.width}; }

}  // namespace dusknet
