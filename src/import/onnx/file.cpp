#include "import/onnx/file.h"

#include <fmt/core.h>
#include <onnx.pb.h>

#include <algorithm>
#include <cstring>
#include <queue>

#include "formats/files/checksum.h"
#include "formats/text.h"
#include "formats/weights.h"
#include "import/onnx/foreign.h"
#include "import/onnx/tensors.h"

namespace dusknet::importer {
namespace {

using onnx::AttributeProto;
using onnx::GraphProto;
using onnx::ModelProto;
using onnx::NodeProto;

constexpr int oldest_opset = 7;
constexpr size_t max_entries = 4096;     // in any short list, such as a node's inputs
constexpr size_t max_links = 1'000'000;  // the inputs, outputs and attributes of all nodes

/// Runs `action`, and puts `kind` and `name` before the problem of its Error.
auto about(std::string_view kind, std::string_view name, const auto& action) {
    try {
        return action();
    } catch (const Error& error) {
        const Diagnostic& cause = error.diagnostic();
        if (!cause.where.file.empty()) throw;
        throw Error(fmt::format("the {} {} {}", kind, in_quotes(name), cause.problem), cause.remedy);
    }
}

std::vector<float> floats_in(const Message& message, int field) {
    const std::string bytes = message.fixed_width(field);
    std::vector<float> values(bytes.size() / sizeof(float));
    if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(float));
    return values;
}

Port read_port(const Message& info) {
    using Tensor = onnx::TypeProto::Tensor;
    using Dimension = onnx::TensorShapeProto::Dimension;
    const Message type = info.message(onnx::ValueInfoProto::kTypeFieldNumber);
    const Message tensor = type.message(onnx::TypeProto::kTensorTypeFieldNumber);
    Port port{info.text(onnx::ValueInfoProto::kNameFieldNumber)};
    if (const int64_t number = tensor.integer(Tensor::kElemTypeFieldNumber)) port.type = ElementType{number};
    port.is_integer = traits_of(port.type).is_integer;
    const Message shape = tensor.message(Tensor::kShapeFieldNumber);
    for (const std::string_view bytes : shape.list(onnx::TensorShapeProto::kDimFieldNumber, max_rank, "axes")) {
        const int64_t extent = Message(bytes).integer(Dimension::kDimValueFieldNumber);
        port.shape.push_back(extent > 0 ? extent : Port::any);
        port.extent_names.push_back(Message(bytes).text(Dimension::kDimParamFieldNumber));
    }
    return port;
}

/// The value of a Constant node, from whichever attribute it has.
Array constant_of(const OnnxNode& node) {
    if (node.attributes.size() == 1 && node.outputs.size() == 1) {
        const AttributeValue& value = node.attributes.begin()->second;
        if (const auto* array = std::get_if<Array>(&value)) return *array;
        if (const auto* number = std::get_if<int64_t>(&value)) return {{}, Integers{*number}};
        if (const auto* number = std::get_if<float>(&value)) return {{}, std::vector{*number}};
        if (const auto* list = std::get_if<Integers>(&value)) return {{std::ssize(*list)}, *list};
        if (const auto* list = std::get_if<std::vector<float>>(&value)) return {{std::ssize(*list)}, *list};
    }
    throw Error("is a Constant that holds no numbers");
}

/// The node that writes each value, or `given` for the inputs and constants.
class Writers {
public:
    static constexpr int given = -1;

    explicit Writers(const OnnxFile& file) {
        for (const Port& port : file.inputs) add(port.name, given);
        for (const auto& [name, array] : file.constants) add(name, given);
        for (int i = 0; i < std::ssize(file.nodes); ++i) {
            for (const std::string& name : file.nodes[i].outputs) {
                if (!name.empty()) add(name, i);
            }
        }
    }

    int of(const std::string& name) const {
        const auto found = writers_.find(name);
        if (found == writers_.end()) throw Error("uses the value " + in_quotes(name) + ", which nothing computes");
        return found->second;
    }

private:
    void add(std::string_view name, int writer) {
        if (name.empty()) throw Error("has an input or a constant without a name");
        if (!writers_.emplace(name, writer).second) throw Error("has two values named " + in_quotes(name));
    }

    std::unordered_map<std::string_view, int> writers_;
};

/// Keeps the file's order wherever it can.
void sort_nodes(OnnxFile& file) {
    const Writers writers(file);
    for (const Port& port : file.outputs) writers.of(port.name);
    std::vector<std::vector<int>> readers(file.nodes.size());
    std::vector<int> awaited(file.nodes.size());
    std::priority_queue<int, std::vector<int>, std::greater<>> ready;
    for (int i = 0; i < std::ssize(file.nodes); ++i) {
        for (const std::string& name : file.nodes[i].inputs) {
            const int writer = name.empty() ? Writers::given : writers.of(name);
            if (writer == Writers::given) continue;
            readers[writer].push_back(i);
            ++awaited[i];
        }
        if (awaited[i] == 0) ready.push(i);
    }
    std::vector<OnnxNode> sorted;
    sorted.reserve(file.nodes.size());
    while (!ready.empty()) {
        const int next = ready.top();
        ready.pop();
        sorted.push_back(std::move(file.nodes[next]));
        for (const int reader : readers[next]) {
            if (--awaited[reader] == 0) ready.push(reader);
        }
    }
    if (sorted.size() != file.nodes.size()) throw Error("has nodes that depend on their own outputs");
    file.nodes = std::move(sorted);
}

class FileReader {
public:
    explicit FileReader(const std::shared_ptr<const InputFile>& input) : tensors_(*input) { file_.stored.file = input; }

    OnnxFile read() && {
        const Message model = tensors_.model();
        if (!model.has(ModelProto::kGraphFieldNumber)) throw Error("is not an ONNX model: it has no graph");
        read_header(model);
        const Message graph = model.message(ModelProto::kGraphFieldNumber);
        if (file_.metadata.contains(own_export_key))
            file_.checksum = graph_checksum(model.bytes(ModelProto::kGraphFieldNumber));
        file_.graph_name = graph.text(GraphProto::kNameFieldNumber);
        const std::vector<std::string_view> nodes = graph.list(GraphProto::kNodeFieldNumber, max_nodes, "nodes");
        read_initializers(graph);
        file_.inputs = read_ports(graph, GraphProto::kInputFieldNumber, true);
        file_.outputs = read_ports(graph, GraphProto::kOutputFieldNumber, false);
        for (const std::string_view bytes : nodes) add_node(Message(bytes));
        type_zero_points();
        sort_nodes(file_);
        file_.stored.offsets = tensors_.offsets();
        return std::move(file_);
    }

private:
    static std::string_view domain_of(const Message& message, int field) {
        const std::string_view domain = message.bytes(field);
        return domain == "ai.onnx" ? "" : domain;
    }

    void read_header(const Message& model) {
        file_.producer = model.text(ModelProto::kProducerNameFieldNumber);
        file_.description = model.text(ModelProto::kDocStringFieldNumber);
        file_.version = model.integer(ModelProto::kModelVersionFieldNumber);
        for (const std::string_view bytes : model.list(ModelProto::kMetadataPropsFieldNumber, max_entries, "keys")) {
            using Entry = onnx::StringStringEntryProto;
            file_.metadata[Message(bytes).text(Entry::kKeyFieldNumber)] = Message(bytes).text(Entry::kValueFieldNumber);
        }
        for (const std::string_view bytes : model.list(ModelProto::kOpsetImportFieldNumber, max_entries, "opsets")) {
            using Opset = onnx::OperatorSetIdProto;
            const int64_t version = Message(bytes).integer(Opset::kVersionFieldNumber);
            opsets_[domain_of(Message(bytes), Opset::kDomainFieldNumber)] = std::clamp<int64_t>(version, 0, INT32_MAX);
        }
        if (!opsets_.contains("")) throw Error("does not state its opset", "download or export it again");
        if (opsets_[""] < oldest_opset) {
            throw Error(fmt::format("has opset {}, but the oldest that can be read is {}", opsets_[""], oldest_opset),
                        "export it again, or convert it with `onnx.version_converter`");
        }
    }

    void read_initializers(const Message& graph) {
        for (const std::string_view bytes : graph.list(GraphProto::kInitializerFieldNumber, max_nodes, "constants")) {
            const std::string name = Message(bytes).text(onnx::TensorProto::kNameFieldNumber);
            add_constant(name, about("constant", name, [&] { return read_tensor(Message(bytes), name); }));
        }
        for (const std::string_view bytes :
             graph.list(GraphProto::kSparseInitializerFieldNumber, max_nodes, "constants")) {
            const Message values = Message(bytes).message(onnx::SparseTensorProto::kValuesFieldNumber);
            const std::string name = values.text(onnx::TensorProto::kNameFieldNumber);
            add_constant(name, about("constant", name, [&] { return tensors_.read_sparse(Message(bytes)); }));
        }
    }

    Array read_tensor(const Message& tensor, const std::string& name) {
        const int64_t type = tensor.integer(onnx::TensorProto::kDataTypeFieldNumber);
        if (type != onnx::TensorProto::FLOAT) types_[name] = type;
        return tensors_.read(tensor);
    }

    void add_constant(const std::string& name, Array value) {
        if (!file_.constants.emplace(name, std::move(value)).second)
            throw Error("has two values named " + in_quotes(name));
    }

    std::vector<Port> read_ports(const Message& graph, int field, bool without_constants) const {
        std::vector<Port> ports;
        for (const std::string_view bytes : graph.list(field, max_nodes, "inputs and outputs")) {
            const std::string name = Message(bytes).text(onnx::ValueInfoProto::kNameFieldNumber);
            if (without_constants && file_.constants.contains(name)) continue;
            ports.push_back(about("value", name, [&] { return read_port(Message(bytes)); }));
        }
        return ports;
    }

    std::vector<std::string_view> links_of(const Message& node, int field) {
        std::vector<std::string_view> links = node.list(field, max_entries, "inputs, outputs or attributes of a node");
        links_ += links.size();
        if (links_ > max_links)
            throw Error(fmt::format("is over the limit of {} inputs, outputs and attributes", max_links));
        return links;
    }

    void add_node(const Message& message) {
        const std::string_view domain = domain_of(message, NodeProto::kDomainFieldNumber);
        OnnxNode node{std::string(domain) + (domain.empty() ? "" : ".") + message.text(NodeProto::kOpTypeFieldNumber),
                      message.text(NodeProto::kNameFieldNumber), opsets_[domain]};
        for (const std::string_view name : links_of(message, NodeProto::kInputFieldNumber))
            node.inputs.emplace_back(name);
        for (const std::string_view name : links_of(message, NodeProto::kOutputFieldNumber))
            node.outputs.emplace_back(name);
        if (node.outputs.empty()) throw Error("has a node " + in_quotes(node.name) + " without outputs");
        if (node.name.empty()) node.name = node.outputs.front();
        about("node", node.name, [&] {
            for (const std::string_view bytes : links_of(message, NodeProto::kAttributeFieldNumber)) {
                const std::string key = Message(bytes).text(AttributeProto::kNameFieldNumber);
                if (auto value = read_attribute(Message(bytes), node.outputs.front()))
                    node.attributes[key] = std::move(*value);
            }
            if (node.op == "Constant") add_constant(node.outputs.front(), constant_of(node));
        });
        if (node.op != "Constant") file_.nodes.push_back(std::move(node));
    }

    /// Nothing for a graph, or a list of anything but numbers.
    std::optional<AttributeValue> read_attribute(const Message& attribute, const std::string& output) {
        switch (attribute.integer(AttributeProto::kTypeFieldNumber)) {
            case AttributeProto::INT: return attribute.integer(AttributeProto::kIFieldNumber);
            case AttributeProto::STRING: return attribute.text(AttributeProto::kSFieldNumber);
            case AttributeProto::INTS: return attribute.integers(AttributeProto::kIntsFieldNumber, max_array_values);
            case AttributeProto::FLOATS: return floats_in(attribute, AttributeProto::kFloatsFieldNumber);
            case AttributeProto::FLOAT: {
                const std::vector<float> values = floats_in(attribute, AttributeProto::kFFieldNumber);
                return values.empty() ? 0.0F : values.back();
            }
            case AttributeProto::TENSOR: return read_tensor(attribute.message(AttributeProto::kTFieldNumber), output);
            case AttributeProto::SPARSE_TENSOR:
                return tensors_.read_sparse(attribute.message(AttributeProto::kSparseTensorFieldNumber));
            default: return std::nullopt;
        }
    }

    void type_zero_points() {
        for (OnnxNode& node : file_.nodes) {
            if (node.op != "QuantizeLinear" || node.inputs.size() < 3 || !types_.contains(node.inputs[2])) continue;
            node.attributes["output_dtype"] = types_[node.inputs[2]];
        }
    }

    TensorReader tensors_;
    OnnxFile file_;
    std::map<std::string_view, int> opsets_;
    std::unordered_map<std::string, int64_t> types_;  // of the constants that are not float32
    size_t links_ = 0;
};

}  // namespace

uint32_t graph_checksum(std::string_view graph) {
    Checksum checksum;
    for (const int field : {GraphProto::kNodeFieldNumber, GraphProto::kInitializerFieldNumber,
                            GraphProto::kInputFieldNumber, GraphProto::kOutputFieldNumber}) {
        for (const std::string_view bytes : Message(graph).list(field, max_nodes, "nodes")) checksum.add_values(bytes);
    }
    return checksum.value();
}

OnnxFile read_onnx_file(const std::filesystem::path& path) {
    refuse_foreign_model(path);
    const auto opened = std::make_shared<InputFile>(path, "an ONNX file");
    InputFile& input = *opened;
    if (input.size() == 0) throw Error(input.where(), "is empty", "download or export it again");
    if (input.size() > max_file_bytes) {
        throw Error(input.where(), "is over the limit of 2 GB for an ONNX file", "check that it is the right file");
    }
    const std::string start = input.read(256);
    refuse_foreign_model(path, start);
    input.refuse_failed_download(start);
    if (has_int8_signature(start)) {
        throw Error(input.where(), "is an int8 file, and not an ONNX file",
                    "end its name in .int8, and give it after the model that it was made from");
    }
    // Every writer starts with the first field, which is the number `ir_version`.
    if (!start.starts_with(char{ModelProto::kIrVersionFieldNumber << 3})) {
        throw Error(input.where(), "is not an ONNX file", "check that it is the right file");
    }
    try {
        return FileReader(opened).read();
    } catch (const Error& error) {
        const Diagnostic& cause = error.diagnostic();
        if (!cause.where.file.empty()) throw;
        throw Error(input.where(), cause.problem, cause.remedy.empty() ? "export the model again" : cause.remedy);
    }
}

}  // namespace dusknet::importer
