#include "import/onnx/element_type.h"

#include <fmt/core.h>

#include "core/error.h"

namespace dusknet::importer {

const ElementTraits& traits_of(ElementType type) {
    using enum ElementType;
    static constexpr ElementTraits known[] = {
        {float32, "float", 4, false, true},     {uint8, "uint8", 1, true, false},
        {int8, "int8", 1, true, true},          {uint16, "uint16", 2, true, false},
        {int16, "int16", 2, true, true},        {int32, "int32", 4, true, true},
        {int64, "int64", 8, true, true},        {boolean, "bool", 1, true, false},
        {float16, "float16", 2, false, true},   {float64, "double", 8, false, true},
        {uint32, "uint32", 4, true, false},     {uint64, "uint64", 8, true, false},
        {bfloat16, "bfloat16", 2, false, true},
    };
    for (const ElementTraits& traits : known) {
        if (traits.type == type) return traits;
    }
    throw Error(fmt::format("has the element type {}, but text, complex numbers, 8-bit floats and 4-bit numbers are "
                            "not supported",
                            static_cast<int64_t>(type)),
                "export the model in float32");
}

}  // namespace dusknet::importer
