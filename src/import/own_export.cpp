#include "import/own_export.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "formats/base64.h"
#include "formats/json.h"
#include "formats/version.h"
#include "graph/fold.h"

namespace dusknet::importer {
namespace {

using nlohmann::json;

constexpr int own_export_version = 1;
constexpr const char* own_data_key = "dusknet_data";

// The graph has each weight times its filter's factor. Dividing gives the weight or a neighbour of it, so two bits for
// each say which: one of the three, or that the weight itself is in the data.
constexpr uint32_t spelled_out = 3;

float unfolded(float product, float factor, uint32_t code) {
    return std::bit_cast<float>(std::bit_cast<uint32_t>(product / factor) + code - 1);
}

uint32_t unfolding_code(float weight, float product, float factor) {
    // The reader's processor may take denormal numbers for 0.
    const bool is_safe =
        std::isnormal(factor) && (product == 0 || (std::isnormal(product) && std::isnormal(product / factor)));
    if (!is_safe) return spelled_out;
    return std::min(std::bit_cast<uint32_t>(weight) - std::bit_cast<uint32_t>(product / factor) + 1, spelled_out);
}

template <class Value>
std::string_view bytes_in(const std::vector<Value>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

class OwnExportWriter {
public:
    OwnExportWriter(const Parameters& parameters, const WrittenGraph& written)
        : parameters_(parameters), written_(written) {}

    void add_floats(const Graph& graph) {
        std::map<ParameterId, FoldedWeights> folded;
        for (const Node& node : graph.nodes) {
            const auto* op = std::get_if<Convolution>(&node.op);
            if (op != nullptr && op->folded_norm)
                folded.try_emplace(op->weights, *op, graph.shape(node.inputs[0]).channels, parameters_);
        }
        for (ParameterId id = 0; id < std::ssize(graph.parameters); ++id) {
            const std::vector<float> values = parameters_.values(id, graph.parameters[id].count());
            json& entry = start_entry(graph.parameters[id].rows, graph.parameters[id].columns);
            if (!folded.contains(id) || !add_folded(entry, values, folded.at(id))) add_plain(entry, values);
        }
    }

    /// The values come from the parameters, whose classes may be in another order than the file's.
    void add_int8(Int8File file) {
        ParameterId id = 0;
        for (Int8Layer& layer : file.layers) {
            for (auto& array : layer.arrays) {
                const std::vector<float> values = parameters_.values(id++, array->rows * array->columns);
                json& entry = start_entry(array->rows, array->columns);
                Int8Array hollow;
                if (array->has_bytes()) {
                    add_bytes(entry, {values.begin(), values.end()});
                } else {
                    add_plain(entry, values);
                    hollow.values = std::vector<float>();
                }
                array = std::make_shared<Int8Array>(std::move(hollow));
            }
        }
        const std::string outline = int8_file_bytes(file);
        table_["int8_bytes"] = outline.size();
        data_.insert(0, outline);
    }

    std::map<std::string, std::string> finish(const std::string& cfg) {
        table_["cfg"] = cfg;
        return {{std::string(own_export_key), json_text(table_)}, {own_data_key, to_base64(data_)}};
    }

private:
    json& start_entry(int64_t rows, int64_t columns) {
        return table_["arrays"].emplace_back(json{{"rows", rows}, {"columns", columns}});
    }

    template <class Value>
    bool refer_to(json& entry, const std::vector<Value>& values) const {
        const std::string name = written_.constant_with(bytes_in(values), std::is_same_v<Value, float>);
        if (!name.empty()) entry["constant"] = name;
        return !name.empty();
    }

    template <class Value>
    void add_plain(json& entry, const std::vector<Value>& values) {
        if (!refer_to(entry, values)) data_ += bytes_in(values);
    }

    void add_bytes(json& entry, const std::vector<int8_t>& values) {
        std::vector<uint8_t> shifted(values.begin(), values.end());
        for (uint8_t& value : shifted) value -= INT8_MIN;
        if (refer_to(entry, shifted)) {
            entry["unsigned"] = true;
        } else {
            add_plain(entry, values);
        }
    }

    bool add_folded(json& entry, const std::vector<float>& weights, const FoldedWeights& folded) {
        const std::vector<float> products = folded.read_all();
        if (entry["columns"] != folded.filter_size() || !refer_to(entry, products)) return false;
        entry["folded"] = true;
        std::vector<uint8_t> codes((weights.size() + 3) / 4);
        std::vector<float> exceptions;
        for (size_t i = 0; i < weights.size(); ++i) {
            const uint32_t code = unfolding_code(weights[i], products[i], folded.factors()[i / folded.filter_size()]);
            codes[i / 4] |= code << (i % 4 * 2);
            if (code == spelled_out) exceptions.push_back(weights[i]);
        }
        data_.append(bytes_in(folded.factors())).append(bytes_in(codes)).append(bytes_in(exceptions));
        return true;
    }

    const Parameters& parameters_;
    const WrittenGraph& written_;
    json table_{{"version", own_export_version}, {"checksum", written_.checksum}, {"arrays", json::array()}};
    std::string data_;
};

class OwnExportReader {
public:
    OwnExportReader(const OnnxFile& file, std::string_view data) : file_(file), rest_(data) {}

    OwnModel read(const json& table, const Location& where) {
        OwnModel model{table.at("cfg").get<std::string>(), read_class_names()};
        const json& entries = table.at("arrays");
        if (table.contains("int8_bytes")) {
            model.int8 = parse_int8_file(bytes_in(take<char>(table["int8_bytes"].get<int64_t>())), where);
            if (!model.int8->class_names.empty()) model.int8->class_names = model.class_names;
            size_t next = 0;
            for (Int8Layer& layer : model.int8->layers) {
                for (auto& array : layer.arrays)
                    array = std::make_shared<Int8Array>(read_int8(entries.at(next++), array->has_bytes()));
            }
        } else {
            for (const json& entry : entries) model.arrays.push_back(read_floats(entry));
        }
        expect(rest_.empty());
        return model;
    }

private:
    static void expect(bool holds) {
        if (!holds) throw Error("does not fit its graph");
    }

    std::vector<std::string> read_class_names() const {
        const auto found = file_.metadata.find("class_names");
        if (found == file_.metadata.end()) return {};
        const auto names = parse_json(found->second).get<std::vector<std::string>>();
        for (size_t id = 0; id < names.size(); ++id) {
            if (names[id] != std::to_string(id)) return names;
        }
        return {};
    }

    template <class Value>
    std::vector<Value> take(int64_t count) {
        expect(count > 0 && count <= static_cast<int64_t>(rest_.size() / sizeof(Value)));
        std::vector<Value> values(count);
        std::memcpy(values.data(), rest_.data(), count * sizeof(Value));
        rest_.remove_prefix(count * sizeof(Value));
        return values;
    }

    Integers claim(const json& entry) {
        const Integers shape{entry.at("rows").get<int64_t>(), entry.at("columns").get<int64_t>()};
        values_ += checked_count(shape);
        expect(product(shape) > 0 && values_ <= max_file_values);
        return shape;
    }

    Array constant_of(const json& entry, const Integers& shape) const {
        const auto found = file_.constants.find(entry.at("constant").get<std::string>());
        expect(found != file_.constants.end());
        return found->second.reshaped(shape);
    }

    Array read_floats(const json& entry) {
        const Integers shape = claim(entry);
        const Array stored =
            entry.contains("constant") ? constant_of(entry, shape) : Array(shape, take<float>(product(shape)));
        const Array array = entry.contains("folded") ? unfold(stored) : stored;
        const std::span<const float> values = array.floats();
        expect(std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); }));
        return array;
    }

    Array unfold(const Array& array) {
        const std::vector<float> factors = take<float>(array.shape()[0]);
        const std::vector<uint8_t> codes = take<uint8_t>((array.count() + 3) / 4);
        const std::span<const float> products = array.floats();
        std::vector<float> weights(products.size());
        size_t i = 0;
        for (const float factor : factors) {
            for (const size_t end = i + array.shape()[1]; i < end; ++i) {
                const uint32_t code = codes[i / 4] >> (i % 4 * 2) & 3;
                weights[i] = code == spelled_out ? take<float>(1).front() : unfolded(products[i], factor, code);
            }
        }
        return {array.shape(), std::move(weights)};
    }

    Int8Array read_int8(const json& entry, bool has_bytes) {
        if (!has_bytes) {
            const Array array = read_floats(entry);
            return {array.shape()[0], array.shape()[1], std::vector(array.floats().begin(), array.floats().end())};
        }
        const Integers shape = claim(entry);
        std::vector<int8_t> values;
        if (entry.contains("constant")) {
            const int offset = entry.contains("unsigned") ? INT8_MIN : 0;
            const Array stored = constant_of(entry, shape);
            values.reserve(stored.count());
            for (const int64_t value : stored.integers())
                values.push_back(static_cast<int8_t>(static_cast<uint8_t>(value) + offset));
        } else {
            values = take<int8_t>(product(shape));
        }
        expect(std::find(values.begin(), values.end(), INT8_MIN) == values.end());
        return {shape[0], shape[1], std::move(values)};
    }

    const OnnxFile& file_;
    std::string_view rest_;
    int64_t values_ = 0;
};

}  // namespace

std::optional<OwnModel> read_own_export(const OnnxFile& file, const Location& where,
                                        std::vector<Diagnostic>& warnings) {
    const auto table_text = file.metadata.find(own_export_key);
    if (table_text == file.metadata.end()) return std::nullopt;
    const Error damaged(where, "has damaged metadata under the key 'dusknet'", "export the model again");
    try {
        const json table = parse_json(table_text->second);
        require_version(where, table.at("version").get<int64_t>(), own_export_version);
        if (table.at("checksum").get<uint32_t>() != file.checksum) {
            warnings.push_back({where,
                                "has been changed since it was exported, so the model in its metadata is ignored",
                                "use the file as `detector export` wrote it"});
            return std::nullopt;
        }
        const auto data_text = file.metadata.find(own_data_key);
        const std::optional<std::string> data = from_base64(data_text == file.metadata.end() ? "" : data_text->second);
        if (data) return OwnExportReader(file, *data).read(table, where);
    } catch (const json::exception&) {
        throw Error(damaged);
    } catch (const Error& error) {
        if (!error.diagnostic().where.file.empty()) throw;
    }
    throw Error(damaged);
}

std::map<std::string, std::string> own_export_metadata(const Origin& origin, const Graph& graph,
                                                       const Parameters& parameters, const WrittenGraph& written) {
    OwnExportWriter writer(parameters, written);
    if (origin.int8 != nullptr) {
        writer.add_int8(*origin.int8);
    } else {
        writer.add_floats(graph);
    }
    std::map<std::string, std::string> metadata = writer.finish(origin.cfg);
    if (!origin.licence.empty()) metadata["license"] = origin.licence;
    return metadata;
}

}  // namespace dusknet::importer
