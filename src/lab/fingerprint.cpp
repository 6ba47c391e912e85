#include "lab/fingerprint.h"

#include <fmt/core.h>

#include "formats/files/input_file.h"

namespace dusknet {

Fingerprint& Fingerprint::add(std::string_view text) {
    checksum_.add_values(fmt::format("{}:", text.size())).add_values(text);
    return *this;
}

Fingerprint& Fingerprint::add_lines(std::span<const std::string> lines) {
    for (const std::string& line : lines) add(line);
    return *this;
}

Fingerprint& Fingerprint::add_file(const std::filesystem::path& file, std::string_view kind) {
    constexpr size_t piece_bytes = size_t{1} << 20;
    InputFile input(file, kind);
    for (std::string piece; !(piece = input.read(piece_bytes)).empty();) add(piece);
    return *this;
}

std::string Fingerprint::text() const { return fmt::format("{:08x}", checksum_.value()); }

}  // namespace dusknet
