#include "formats/files/text_file.h"

#include <fmt/core.h>

#include <utility>

#include "formats/files/input_file.h"

namespace dusknet {
namespace {

void refuse_other_than_text(const InputFile& file, std::string_view bytes, std::string_view kind) {
    if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
        throw Error(file.where(), "is saved as UTF-16", "save it as UTF-8");
    }
    if (bytes.find('\0') != std::string_view::npos) {
        throw Error(file.where(), fmt::format("is binary, not {}", kind),
                    "check the order of the files; text must be saved as UTF-8");
    }
    file.refuse_failed_download(bytes);
}

}  // namespace

std::string read_text(const std::filesystem::path& file, std::string_view kind, size_t max_bytes) {
    constexpr size_t telling_bytes = 4096;
    InputFile input(file, kind);
    std::string start = input.read(telling_bytes);
    refuse_other_than_text(input, start, kind);  // before reading what may be a large file of another kind
    std::string bytes = input.read_rest(max_bytes, std::move(start));
    refuse_other_than_text(input, bytes, kind);
    return bytes;
}

}  // namespace dusknet
