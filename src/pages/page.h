#pragma once

#include <string>
#include <string_view>

namespace dusknet {

enum class PageKind { sweep, profile, map };

/// One HTML file that needs no other, made of those in this folder. Its script draws it from `json`.
std::string html_page(PageKind kind, std::string_view json);

}  // namespace dusknet
