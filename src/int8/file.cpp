#include "int8/file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "formats/files/checksum.h"
#include "formats/files/input_file.h"
#include "formats/json.h"
#include "formats/version.h"
#include "formats/weights.h"

namespace dusknet {
namespace {

using nlohmann::json;

constexpr uint32_t current_version = 1;

struct Preamble {
    std::array<char, 8> magic = int8_signature;
    uint32_t version = current_version;
    uint32_t table_bytes = 0;
    int64_t file_bytes = 0;
};
static_assert(sizeof(Preamble) == 24, "a new layout is a new version, and has no padding");

template <class Value>
std::string_view as_text(std::span<Value> values) {
    return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

json describe(const Int8Layer& layer) {
    json entry{{"kind", layer.kind}, {"fingerprint", layer.fingerprint}};
    if (layer.in_floats) entry["in_floats"] = true;
    if (!layer.exponents.empty()) entry["gains"] = layer.exponents.size();
    for (const auto& [op, all_qparams] : layer.all_qparams) {
        for (const QuantParams qparams : all_qparams) entry["grids"][op].push_back({qparams.scale, qparams.zero_point});
    }
    for (const auto& array : layer.arrays) {
        entry["arrays"].push_back({array->has_bytes() ? "int8" : "float32", array->rows, array->columns});
    }
    return entry;
}

/// Without an early exit, so that it vectorises.
template <class Value, class Predicate>
bool holds_for_all(const std::vector<Value>& values, Predicate holds) {
    uint8_t failures = 0;
    for (const Value value : values) failures |= holds(value) ? 0 : 1;
    return failures == 0;
}

/// Reads a file from its start to its end, and never sets aside more memory than the file has bytes left.
class Int8Reader {
public:
    using ReadAt = std::function<void(int64_t offset, std::span<std::byte> bytes)>;

    Int8Reader(Location where, int64_t size, ReadAt read_at)
        : where_(std::move(where)), size_(size), read_at_(std::move(read_at)) {}

    Int8File read() {
        const std::vector<char> table = take<char>(read_preamble().table_bytes);
        Int8File contents;
        try {
            const json root = parse_json({table.data(), table.size()});
            contents.size = {root.at("width").get<int>(), root.at("height").get<int>()};
            contents.class_names = root.value("class_names", std::vector<std::string>());
            for (const json& entry : root.at("layers")) contents.layers.push_back(read_layer(entry));
        } catch (const json::exception&) {
            throw damaged("its table of layers cannot be read");
        }
        const uint32_t computed = checksum_.value();
        if (take<uint32_t>(1).front() != computed || offset_ != size_) throw damaged("its checksum is wrong");
        return contents;
    }

private:
    Error damaged(std::string_view how) const {
        return {where_, fmt::format("is damaged: {}", how), "copy it again, or run 'detector quantize' again"};
    }

    template <class Value>
    std::vector<Value> take(int64_t rows, int64_t columns = 1) {
        const int64_t room = (size_ - offset_) / int64_t{sizeof(Value)};
        if (rows < 0 || columns < 1 || rows > room / columns) throw damaged("it ends too soon");
        std::vector<Value> values(rows * columns);
        read_at_(offset_, std::as_writable_bytes(std::span(values)));
        checksum_.add_values(values);
        offset_ += std::ssize(values) * int64_t{sizeof(Value)};
        return values;
    }

    Preamble read_preamble() {
        const Preamble preamble = take<Preamble>(1).front();
        if (preamble.magic != int8_signature) throw Error(where_, "is not an int8 file", {});
        require_version(where_, preamble.version, current_version);
        if (preamble.file_bytes == size_) return preamble;
        throw damaged(fmt::format("it is {}, with {} bytes of {}",
                                  size_ < preamble.file_bytes ? "cut short" : "too long", size_, preamble.file_bytes));
    }

    QuantParams read_qparams(const json& entry) const {
        const QuantParams qparams{entry.at(0).get<float>(), entry.at(1).get<int>()};
        if (std::isnormal(qparams.scale) && qparams.scale > 0 && qparams.zero_point >= 0 &&
            qparams.zero_point <= UINT8_MAX) {
            return qparams;
        }
        throw damaged("a scale or a zero point is out of range");
    }

    Int8Array read_array(const json& entry) {
        Int8Array array{entry.at(1).get<int64_t>(), entry.at(2).get<int64_t>()};
        const auto fill = [&]<class Value>(std::vector<Value> values, auto is_usable) {
            if (!holds_for_all(values, is_usable)) throw damaged("a weight is out of range");
            array.values = std::move(values);
        };
        if (entry.at(0) == "int8") {
            fill(take<int8_t>(array.rows, array.columns), [](int8_t value) { return value != INT8_MIN; });
        } else {
            fill(take<float>(array.rows, array.columns), [](float value) { return std::isfinite(value); });
        }
        return array;
    }

    Int8Layer read_layer(const json& entry) {
        Int8Layer layer{.kind = entry.at("kind").get<std::string>(),
                        .fingerprint = entry.at("fingerprint").get<uint32_t>(),
                        .in_floats = entry.value("in_floats", false),
                        .exponents = take<int8_t>(entry.value("gains", int64_t{0}))};
        if (entry.contains("grids")) {
            for (const auto& [op, all_qparams] : entry["grids"].items()) {
                for (const json& qparams : all_qparams) layer.all_qparams[op].push_back(read_qparams(qparams));
            }
        }
        if (!entry.contains("arrays")) return layer;
        for (const json& array : entry["arrays"])
            layer.arrays.push_back(std::make_shared<Int8Array>(read_array(array)));
        return layer;
    }

    Location where_;
    int64_t size_;
    ReadAt read_at_;
    int64_t offset_ = 0;
    Checksum checksum_;
};

}  // namespace

Int8File read_int8_file(const std::filesystem::path& path) {
    const InputFile file(path, "an int8 file");
    return Int8Reader(file.where(), file.size(),
                      [&](int64_t offset, std::span<std::byte> to) { file.read_at(offset, to); })
        .read();
}

Int8File parse_int8_file(std::string_view bytes, const Location& where) {
    const auto read_at = [&](int64_t offset, std::span<std::byte> to) {
        std::copy_n(std::as_bytes(std::span(bytes)).begin() + offset, to.size(), to.begin());
    };
    return Int8Reader(where, std::ssize(bytes), read_at).read();
}

std::string int8_file_bytes(const Int8File& contents) {
    json root{{"width", contents.size.width}, {"height", contents.size.height}};
    if (!contents.class_names.empty()) root["class_names"] = contents.class_names;
    std::vector<std::string_view> body;
    for (const Int8Layer& layer : contents.layers) {
        root["layers"].push_back(describe(layer));
        body.push_back(as_text(std::span(layer.exponents)));
        for (const auto& array : layer.arrays) {
            body.push_back(std::visit([](const auto& values) { return as_text(std::span(values)); }, array->values));
        }
    }
    const std::string table = root.dump(-1, ' ', false, json::error_handler_t::replace);
    Preamble preamble{.table_bytes = static_cast<uint32_t>(table.size()), .file_bytes = sizeof(uint32_t)};
    body.insert(body.begin(), {as_text(std::span(&preamble, 1)), table});
    for (const std::string_view piece : body) preamble.file_bytes += std::ssize(piece);

    std::string bytes;
    bytes.reserve(preamble.file_bytes);
    for (const std::string_view piece : body) bytes += piece;
    const uint32_t checksum = Checksum().add_values(bytes).value();
    bytes += as_text(std::span(&checksum, 1));
    return bytes;
}

int64_t write_int8_file(OutputFile& file, const Int8File& contents) {
    const std::string bytes = int8_file_bytes(contents);
    file.write(bytes);
    return std::ssize(bytes);
}

}  // namespace dusknet
