#include "import/onnx/message.h"

#include <fmt/core.h>

#include "core/error.h"

namespace dusknet::importer {
namespace {

enum WireType { varint = 0, fixed64 = 1, length_delimited = 2, fixed32 = 5 };

[[noreturn]] void fail_to_decode() { throw Error("is damaged or cut short", "download or export it again"); }

uint64_t take_varint(std::string_view& rest) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !rest.empty(); shift += 7) {
        const auto byte = static_cast<uint8_t>(rest.front());
        rest.remove_prefix(1);
        value |= uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80) return value;
    }
    fail_to_decode();
}

std::string_view take_value(std::string_view& rest, uint64_t wire_type) {
    uint64_t length = 0;
    switch (wire_type) {
        case varint: {
            std::string_view after = rest;
            take_varint(after);
            length = rest.size() - after.size();
            break;
        }
        case fixed64: length = 8; break;
        case length_delimited: length = take_varint(rest); break;
        case fixed32: length = 4; break;
        default: fail_to_decode();
    }
    if (length > rest.size()) fail_to_decode();
    const std::string_view value = rest.substr(0, length);
    rest.remove_prefix(length);
    return value;
}

}  // namespace

void Message::each(int field, const std::function<void(std::string_view)>& take) const {
    for (std::string_view rest = bytes_; !rest.empty();) {
        const uint64_t tag = take_varint(rest);
        if (tag >> 3 == 0) fail_to_decode();
        const std::string_view value = take_value(rest, tag & 7);
        if (tag >> 3 == static_cast<uint64_t>(field)) take(value);
    }
}

bool Message::has(int field) const { return bytes(field).data() != nullptr; }

int64_t Message::integer(int field) const {
    std::string_view value = bytes(field);
    return value.empty() ? 0 : static_cast<int64_t>(take_varint(value));
}

std::string_view Message::bytes(int field) const {
    std::string_view last;
    each(field, [&](std::string_view value) { last = value; });
    return last;
}

std::vector<std::string_view> Message::list(int field, size_t limit, std::string_view what) const {
    std::vector<std::string_view> values;
    each(field, [&](std::string_view value) {
        if (values.size() == limit) throw Error(fmt::format("is over the limit of {} {}", limit, what));
        values.push_back(value);
    });
    return values;
}

Integers Message::integers(int field, int64_t limit) const {
    Integers values;
    each(field, [&](std::string_view packed) {
        while (!packed.empty()) {
            if (std::ssize(values) == limit) throw Error(fmt::format("has a list of more than {} numbers", limit));
            values.push_back(static_cast<int64_t>(take_varint(packed)));
        }
    });
    return values;
}

std::string Message::fixed_width(int field) const {
    std::string values;
    each(field, [&](std::string_view value) { values += value; });
    return values;
}

}  // namespace dusknet::importer
