#pragma once

#include <cstdint>
#include <string_view>

namespace dusknet::importer {

/// The types that are read, under ONNX's own numbers.
enum class ElementType : int64_t {
    float32 = 1,
    uint8 = 2,
    int8 = 3,
    uint16 = 4,
    int16 = 5,
    int32 = 6,
    int64 = 7,
    boolean = 9,
    float16 = 10,
    float64 = 11,
    uint32 = 12,
    uint64 = 13,
    bfloat16 = 16,
};

struct ElementTraits {
    ElementType type;
    std::string_view name;  // as ONNX spells it
    int bytes;
    bool is_integer;
    bool is_signed;

    /// The integer of this type that has the low bits of `bits`.
    int64_t wrap(uint64_t bits) const {
        const int unused = 64 - 8 * bytes;
        const uint64_t high = bits << unused;
        return is_signed ? static_cast<int64_t>(high) >> unused : static_cast<int64_t>(high >> unused);
    }
};

/// Throws for any other number than those above.
const ElementTraits& traits_of(ElementType type);

}  // namespace dusknet::importer
