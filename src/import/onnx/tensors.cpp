#include "import/onnx/tensors.h"

#include <fmt/core.h>
#include <onnx.pb.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/arithmetic.h"
#include "formats/text.h"
#include "import/onnx/file.h"

namespace dusknet::importer {
namespace {

using onnx::TensorProto;

static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian");

constexpr int max_stated_rank = 64;  // over `max_rank`, whose check has the better message

float float_of_half(uint32_t bits) {
    const uint32_t magnitude = (bits & 0x7FFFU) << 13;
    const float value = magnitude >= 0x7C00U << 13 ? std::bit_cast<float>(magnitude | 0x7F800000U)
                        : magnitude < 1U << 23     ? static_cast<float>(bits & 0x3FFU) * 0x1p-24F
                                                   : std::bit_cast<float>(magnitude + (112U << 23));
    return std::bit_cast<float>(std::bit_cast<uint32_t>(value) | (bits & 0x8000U) << 16);
}

float float_of_bits(uint64_t bits, ElementType type) {
    const auto low = static_cast<uint32_t>(bits);
    switch (type) {
        case ElementType::float16: return float_of_half(low);
        case ElementType::bfloat16: return std::bit_cast<float>(low << 16);
        case ElementType::float64: return static_cast<float>(std::bit_cast<double>(bits));
        default: return std::bit_cast<float>(low);
    }
}

/// `bits_at` gives those of each value.
Array array_of_bits(const Integers& shape, const ElementTraits& type, const auto& bits_at) {
    const int64_t count = product(shape);
    if (type.is_integer) {
        Integers values(count);
        for (int64_t i = 0; i < count; ++i) values[i] = type.wrap(bits_at(i));
        return {shape, std::move(values)};
    }
    std::vector<float> values(count);
    for (int64_t i = 0; i < count; ++i) values[i] = float_of_bits(bits_at(i), type.type);
    return {shape, std::move(values)};
}

void require_length(int64_t found, int64_t wanted) {
    if (found != wanted) throw Error("has a length that does not fit its shape", "download or export it again");
}

template <class Word>
Array array_of_words(const Integers& shape, const ElementTraits& type, std::string_view bytes) {
    return array_of_bits(shape, type, [&](int64_t i) {
        Word word = 0;
        std::memcpy(&word, bytes.data() + i * sizeof word, sizeof word);
        return word;
    });
}

Array array_of_bytes(const Integers& shape, const ElementTraits& type, std::string_view bytes) {
    require_length(std::ssize(bytes), product(shape) * type.bytes);
    switch (type.bytes) {
        case 1: return array_of_words<uint8_t>(shape, type, bytes);
        case 2: return array_of_words<uint16_t>(shape, type, bytes);
        case 4: return array_of_words<uint32_t>(shape, type, bytes);
        default: return array_of_words<uint64_t>(shape, type, bytes);
    }
}

Array array_of_typed_field(const Message& tensor, const Integers& shape, const ElementTraits& type) {
    int field = TensorProto::kInt32DataFieldNumber;
    switch (type.type) {
        case ElementType::float32:
            return array_of_bytes(shape, type, tensor.fixed_width(TensorProto::kFloatDataFieldNumber));
        case ElementType::float64:
            return array_of_bytes(shape, type, tensor.fixed_width(TensorProto::kDoubleDataFieldNumber));
        case ElementType::int64: field = TensorProto::kInt64DataFieldNumber; break;
        case ElementType::uint32:
        case ElementType::uint64: field = TensorProto::kUint64DataFieldNumber; break;
        default: break;
    }
    const Integers words = tensor.integers(field, product(shape));
    require_length(std::ssize(words), product(shape));
    return array_of_bits(shape, type, [&](int64_t i) { return words[i]; });
}

/// A model from a stranger must not make a file from elsewhere part of its results.
std::filesystem::path file_within(const std::filesystem::path& folder, const std::filesystem::path& location) {
    namespace fs = std::filesystem;
    const auto refusal = [&](const char* problem, const char* remedy) {
        return Error(fmt::format("has its values in {}, which {}", in_quotes(location.string()), problem), remedy);
    };
    const auto leads_out = [](const fs::path& path) {
        return path.empty() || path.is_absolute() || std::find(path.begin(), path.end(), "..") != path.end();
    };
    const Error outside =
        refusal("is outside the model's folder", "keep the weights beside the model, and not as a link");
    if (leads_out(location)) throw Error(outside);
    std::error_code error;
    const fs::path file = fs::canonical(folder / location, error);
    if (!error && leads_out(file.lexically_relative(fs::canonical(folder, error)))) throw Error(outside);
    if (error || !fs::is_regular_file(file, error)) throw refusal("is missing", "put that file beside the model");
    return file;
}

}  // namespace

TensorReader::TensorReader(const InputFile& file)
    : folder_(std::filesystem::absolute(file.where().file).parent_path()),
      buffer_(std::make_shared<Buffer>(divide_up<size_t>(file.size(), sizeof(float)))),
      bytes_(reinterpret_cast<const char*>(buffer_->data()), file.size()) {
    file.read_at(0, {reinterpret_cast<std::byte*>(buffer_->data()), bytes_.size()});
}

int64_t TensorReader::claim(const Integers& shape) {
    const int64_t count = checked_count(shape);
    values_ += count;
    if (values_ > max_file_values) throw Error(fmt::format("passes the limit of {} values in a file", max_file_values));
    return count;
}

Array TensorReader::read(const Message& tensor) {
    const ElementTraits& type = traits_of(ElementType{tensor.integer(TensorProto::kDataTypeFieldNumber)});
    const Integers shape = tensor.integers(TensorProto::kDimsFieldNumber, max_stated_rank);
    const int64_t count = claim(shape);
    if (tensor.integer(TensorProto::kDataLocationFieldNumber) == TensorProto::EXTERNAL)
        return read_external(tensor, shape, type);
    const std::string_view raw = tensor.bytes(TensorProto::kRawDataFieldNumber);
    if (raw.empty()) return array_of_typed_field(tensor, shape, type);
    const bool has_room = raw.data() - tensor.start() >= 3;
    if (type.type != ElementType::float32 || !has_room) return array_of_bytes(shape, type, raw);

    require_length(std::ssize(raw), count * type.bytes);
    float* aligned = buffer_->data() + (raw.data() - bytes_.data()) / sizeof(float);
    std::memmove(aligned, raw.data(), raw.size());
    offsets_[aligned] = raw.data() - bytes_.data();
    return {shape, aligned, buffer_};
}

Array TensorReader::read_external(const Message& tensor, const Integers& shape, const ElementTraits& type) const {
    std::map<std::string_view, std::string_view> entries{{"offset", "0"}};
    for (const std::string_view bytes : tensor.list(TensorProto::kExternalDataFieldNumber, 64, "keys")) {
        const Message entry(bytes);
        entries[entry.bytes(onnx::StringStringEntryProto::kKeyFieldNumber)] =
            entry.bytes(onnx::StringStringEntryProto::kValueFieldNumber);
    }
    const InputFile file(file_within(folder_, entries["location"]), "a file of weights");
    const int64_t offset = parse_integer(entries["offset"]).value_or(-1);
    const int64_t length = product(shape) * type.bytes;
    if (entries.contains("length")) require_length(parse_integer(entries["length"]).value_or(-1), length);
    if (offset < 0 || offset > file.size() - length) {
        throw Error("lies past the end of " + in_quotes(entries["location"]), "download or export that file again");
    }
    std::vector<float> values(divide_up<size_t>(length, sizeof(float)));
    file.read_at(offset, std::as_writable_bytes(std::span(values)).first(length));
    if (type.type == ElementType::float32) return {shape, std::move(values)};
    return array_of_bytes(shape, type, {reinterpret_cast<const char*>(values.data()), static_cast<size_t>(length)});
}

Array TensorReader::read_sparse(const Message& tensor) {
    using onnx::SparseTensorProto;
    const Integers shape = tensor.integers(SparseTensorProto::kDimsFieldNumber, max_stated_rank);
    const int64_t count = claim(shape);
    const Array values = read(tensor.message(SparseTensorProto::kValuesFieldNumber));
    const Array indices = read(tensor.message(SparseTensorProto::kIndicesFieldNumber));
    const Integers extents = indices.rank() == 1 ? Integers{count} : shape;  // flat, or one for each axis
    require_length(indices.count(), values.count() * std::ssize(extents));
    const auto scatter = [&]<class Value>(std::span<const Value> given) {
        std::vector<Value> dense(count);
        auto index = indices.integers().begin();
        for (const Value value : given) {
            int64_t at = 0;
            for (const int64_t extent : extents) {
                if (*index < 0 || *index >= extent) throw Error("has an index outside its shape");
                at = at * extent + *index++;
            }
            dense[at] = value;
        }
        return Array(shape, std::move(dense));
    };
    return values.is_integer() ? scatter(values.integers()) : scatter(values.floats());
}

}  // namespace dusknet::importer
