#pragma once

#include <cstdint>
#include <string_view>

#include "image/codecs/survey.h"

namespace dusknet {

/// Reads an image file from front to back, and throws if it ends too soon.
class Cursor {
public:
    Cursor(std::string_view bytes, ImageFormat format) : rest_(bytes), format_(format) {}

    ImageFormat format() const { return format_; }
    std::string_view rest() const { return rest_; }

    std::string_view take(size_t count) {
        if (count > rest_.size()) throw truncated_image(format_);
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }

    uint32_t big_endian(size_t count) {
        uint32_t value = 0;
        for (const char byte : take(count)) value = value << 8 | static_cast<uint8_t>(byte);
        return value;
    }

    uint32_t little_endian(size_t count) { return __builtin_bswap32(big_endian(count)) >> (32 - 8 * count); }

private:
    std::string_view rest_;
    ImageFormat format_;
};

}  // namespace dusknet
