#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/onnx/array.h"

namespace dusknet::importer {

/// The bytes of a protobuf message, whose fields are decoded when they are asked for. Protobuf's own parser would copy
/// every weight, and would build all that a file claims before a limit could be checked.
class Message {
public:
    explicit Message(std::string_view bytes) : bytes_(bytes) {}

    const char* start() const { return bytes_.data(); }

    bool has(int field) const;

    // A field that is absent is zero or empty.
    int64_t integer(int field) const;
    std::string_view bytes(int field) const;
    std::string text(int field) const { return std::string(bytes(field)); }
    Message message(int field) const { return Message(bytes(field)); }

    /// A repeated string or message. Throws if there are more than `limit` of `what`.
    std::vector<std::string_view> list(int field, size_t limit, std::string_view what) const;

    /// Repeated numbers, packed or not. The second gives the bytes of floats or doubles.
    Integers integers(int field, int64_t limit) const;
    std::string fixed_width(int field) const;

private:
    /// Gives `take` the bytes of each value of `field`: those of a number, or those after a length.
    void each(int field, const std::function<void(std::string_view)>& take) const;

    std::string_view bytes_;
};

}  // namespace dusknet::importer
