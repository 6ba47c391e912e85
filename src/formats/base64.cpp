#include "formats/base64.h"

#include <array>
#include <cstdint>

namespace dusknet {
namespace {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace

std::string to_base64(std::string_view bytes) {
    std::string text;
    uint32_t pending = 0;
    int bits = 0;
    for (const char byte : bytes) {
        pending = pending << 8 | static_cast<uint8_t>(byte);
        for (bits += 8; bits >= 6; bits -= 6) text += base64_digits[pending >> (bits - 6) & 63];
    }
    if (bits > 0) text += base64_digits[pending << (6 - bits) & 63];
    text.resize((text.size() + 3) / 4 * 4, '=');
    return text;
}

std::optional<std::string> from_base64(std::string_view text) {
    std::array<int, 256> values{};
    values.fill(-1);
    for (int value = 0; value < 64; ++value) values[static_cast<uint8_t>(base64_digits[value])] = value;
    std::string bytes;
    uint32_t pending = 0;
    int bits = 0;
    for (const char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
        const int value = values[static_cast<uint8_t>(digit)];
        if (value < 0) return std::nullopt;
        pending = pending << 6 | value;
        for (bits += 6; bits >= 8; bits -= 8) bytes += static_cast<char>(pending >> (bits - 8));
    }
    return bytes;
}

}  // namespace dusknet
