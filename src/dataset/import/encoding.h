#pragma once

#include <string>
#include <string_view>

#include "core/error.h"

namespace dusknet {

/// `bytes`, which are in `encoding`, as UTF-8. Throws if they are not, or if the system does not know the encoding.
std::string to_utf8(std::string_view bytes, const std::string& encoding, const Location& where);

/// Throws unless `text` is UTF-8.
inline void require_utf8(std::string_view text, const Location& where) { to_utf8(text, "UTF-8", where); }

}  // namespace dusknet
