#include "core/error.h"
#include "formats/text.h"
#include "import/onnx/file.h"

namespace dusknet::importer {
namespace {

template <class Value>
Value attribute_or(const OnnxNode& node, std::string_view key, Value fallback) {
    const auto found = node.attributes.find(key);
    if (found == node.attributes.end()) return fallback;
    if (const Value* value = std::get_if<Value>(&found->second)) return *value;
    throw Error("has an attribute " + in_quotes(key) + " of the wrong type");
}

}  // namespace

int64_t OnnxNode::integer(std::string_view key, int64_t fallback) const { return attribute_or(*this, key, fallback); }

float OnnxNode::real(std::string_view key, float fallback) const { return attribute_or(*this, key, fallback); }

std::string OnnxNode::text(std::string_view key, std::string_view fallback) const {
    return attribute_or(*this, key, std::string(fallback));
}

Integers OnnxNode::integers(std::string_view key, Integers fallback) const {
    return attribute_or(*this, key, std::move(fallback));
}

}  // namespace dusknet::importer
