#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "formats/files/checksum.h"

namespace dusknet {

/// Stands for what a result was made from: contents, and never paths.
class Fingerprint {
public:
    Fingerprint& add(std::string_view text);
    Fingerprint& add_lines(std::span<const std::string> lines);
    Fingerprint& add_file(const std::filesystem::path& file, std::string_view kind);

    /// 8 hexadecimal digits.
    std::string text() const;

private:
    Checksum checksum_;
};

}  // namespace dusknet
