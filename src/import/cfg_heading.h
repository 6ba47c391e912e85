#pragma once

#include <span>
#include <string>
#include <string_view>

namespace dusknet::importer {

/// Starts the comment in which an imported cfg keeps its model's licence.
constexpr std::string_view licence_heading = "Its licence: ";

/// The licence in such a comment, which also binds a model that is fine-tuned from that cfg. Empty if there is none.
inline std::string licence_in(std::span<const std::string> cfg_lines) {
    const std::string start = "# " + std::string(licence_heading);
    for (const std::string& line : cfg_lines) {
        if (line.starts_with(start)) return line.substr(start.size());
    }
    return {};
}

}  // namespace dusknet::importer
