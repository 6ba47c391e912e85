#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace dusknet {

std::string to_base64(std::string_view bytes);

/// Nothing if `text` has a character from outside the alphabet.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace dusknet
