#include "export/builder.h"

#include <fmt/core.h>
#include <onnx.pb.h>

#include <algorithm>
#include <bit>
#include <climits>

#include "core/error.h"
#include "graph/ops.h"

namespace dusknet {
namespace {

// Old enough for nearly every runtime and converter, and all that the ops need.
constexpr int opset = 13;
constexpr int ir_version = onnx::IR_VERSION_2020_5_8;

static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian");

void describe(onnx::ValueInfoProto& info, const std::string& name, const Integers& dimensions) {
    info.set_name(name);
    onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
    type.set_elem_type(onnx::TensorProto::FLOAT);
    for (const int64_t extent : dimensions) type.mutable_shape()->add_dim()->set_dim_value(extent);
}

void store(const Attribute& attribute, onnx::AttributeProto& proto) {
    proto.set_name(attribute.name);
    const Overloaded store_value{
        [&](int value) { return proto.set_i(value), onnx::AttributeProto::INT; },
        [&](float value) { return proto.set_f(value), onnx::AttributeProto::FLOAT; },
        [&](const std::string& value) { return proto.set_s(value), onnx::AttributeProto::STRING; },
        [&](const Integers& values) {
            proto.mutable_ints()->Add(values.begin(), values.end());
            return onnx::AttributeProto::INTS;
        }};
    proto.set_type(std::visit(store_value, attribute.value));
}

}  // namespace

OnnxBuilder::OnnxBuilder(bool unsigned_activations, bool signed_weights)
    : model_(std::make_unique<onnx::ModelProto>()),
      unsigned_activations_(unsigned_activations),
      signed_weights_(signed_weights) {
    model_->set_ir_version(ir_version);
    model_->set_producer_name("dusknet");
    model_->add_opset_import()->set_version(opset);
    model_->mutable_graph()->set_name("network");
}

OnnxBuilder::~OnnxBuilder() = default;

void OnnxBuilder::check_size(uint64_t bytes) {
    if (bytes <= INT_MAX) return;
    throw Error(fmt::format("the network needs at least {:.2f} GB, but an ONNX file holds no more than 2 GB",
                            static_cast<double>(bytes) / (1 << 30)),
                "export a network with fewer parameters");
}

Symbol OnnxBuilder::input(const std::string& name, const Integers& dimensions) {
    describe(*model_->mutable_graph()->add_input(), name, dimensions);
    return {this, name};
}

Symbol OnnxBuilder::floats(std::span<const float> values, const Integers& dimensions) {
    return array(onnx::TensorProto::FLOAT, std::as_bytes(values), dimensions);
}

Symbol OnnxBuilder::wholes(std::span<const int8_t> values, const Integers& dimensions) {
    if (signed_weights_) return array(onnx::TensorProto::INT8, std::as_bytes(values), dimensions);
    std::vector<std::byte> shifted(values.size());
    std::ranges::transform(values, shifted.begin(),
                           [](int8_t value) { return static_cast<std::byte>(value - INT8_MIN); });
    return array(onnx::TensorProto::UINT8, shifted, dimensions);
}

Symbol OnnxBuilder::wholes(std::span<const int32_t> values, const Integers& dimensions) {
    return array(onnx::TensorProto::INT32, std::as_bytes(values), dimensions);
}

Symbol OnnxBuilder::zero_point(int byte) {
    const auto stored = static_cast<std::byte>(unsigned_activations_ ? byte : byte + INT8_MIN);
    return array(unsigned_activations_ ? onnx::TensorProto::UINT8 : onnx::TensorProto::INT8, {&stored, 1}, {});
}

Symbol OnnxBuilder::integers(const Integers& values) {
    return array(onnx::TensorProto::INT64, std::as_bytes(std::span(values)), {std::ssize(values)});
}

Symbol OnnxBuilder::array(int type, std::span<const std::byte> bytes, const Integers& dimensions) {
    check_size(array_bytes_ += bytes.size());
    onnx::GraphProto& graph = *model_->mutable_graph();
    onnx::TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(fmt::format("array_{}", graph.initializer_size()));
    tensor.set_data_type(type);
    tensor.mutable_dims()->Add(dimensions.begin(), dimensions.end());
    tensor.set_raw_data(bytes.data(), bytes.size());
    return {this, tensor.name()};
}

Symbol OnnxBuilder::call(const std::string& op, const std::vector<Symbol>& inputs,
                         const std::vector<Attribute>& attributes) {
    onnx::GraphProto& graph = *model_->mutable_graph();
    onnx::NodeProto& node = *graph.add_node();
    node.set_op_type(op);
    node.set_name(fmt::format("{}_{}", op, graph.node_size()));
    node.add_output(node.name() + "_out");
    for (const Symbol& operand : inputs) {
        node.add_input(operand.builder != nullptr ? operand.name : floats({&operand.number, 1}, {}).name);
    }
    for (const Attribute& attribute : attributes) store(attribute, *node.add_attribute());
    return {this, node.output(0)};
}

std::pair<Symbol, Symbol> OnnxBuilder::top_k(const Symbol& values, int64_t count) {
    const Symbol largest = call("TopK", {values, integers({count})});
    const Symbol positions{this, largest.name + "_positions"};
    model_->mutable_graph()->mutable_node()->rbegin()->add_output(positions.name);
    return {largest, positions};
}

Symbol OnnxBuilder::as_floats(const Symbol& integers) {
    return call("Cast", {integers}, {{"to", int{onnx::TensorProto::FLOAT}}});
}

void OnnxBuilder::output(const std::string& name, const Symbol& value, const Integers& dimensions) {
    call("Identity", {value});
    onnx::GraphProto& graph = *model_->mutable_graph();
    graph.mutable_node()->rbegin()->set_output(0, name);
    describe(*graph.add_output(), name, dimensions);
}

void OnnxBuilder::metadata(const std::string& key, const std::string& value) {
    onnx::StringStringEntryProto& entry = *model_->add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
}

std::string OnnxBuilder::array_with(std::string_view bytes, bool has_floats) const {
    const int weight_type = signed_weights_ ? onnx::TensorProto::INT8 : onnx::TensorProto::UINT8;
    const int type = has_floats ? onnx::TensorProto::FLOAT : weight_type;
    for (const onnx::TensorProto& tensor : model_->graph().initializer()) {
        if (tensor.data_type() == type && tensor.raw_data() == bytes) return tensor.name();
    }
    return {};
}

std::string OnnxBuilder::serialize_graph() const {
    check_size(model_->ByteSizeLong());
    return model_->graph().SerializeAsString();
}

std::string OnnxBuilder::serialize() const {
    check_size(model_->ByteSizeLong());
    return model_->SerializeAsString();
}

}  // namespace dusknet
