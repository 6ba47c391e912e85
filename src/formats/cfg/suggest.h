#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace dusknet {

/// In lower case and without spaces, hyphens and underscores, so that HardSwish is hard-swish.
std::string bare_spelling(std::string_view name);

/// The candidate that `word` is most likely a slip for, if any is near enough.
std::optional<std::string_view> nearest_word(std::string_view word, std::span<const std::string_view> candidates);

/// A remedy: "use one of: x, y, z".
std::string list_choices(std::span<const std::string_view> candidates);

/// A remedy: "did you mean 'x'?" if a candidate is near, else the list.
std::string suggest(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace dusknet
