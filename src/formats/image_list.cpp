#include "formats/image_list.h"

#include <algorithm>
#include <string>

#include "core/error.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_list_bytes = size_t{256} << 20;

/// Without the quotes and backslashes of a path copied on Windows.
std::string unix_spelling(std::string_view written) {
    const bool quoted = written.size() > 2 && written.front() == '"' && written.back() == '"';
    std::string path(quoted ? written.substr(1, written.size() - 2) : written);
    std::ranges::replace(path, '\\', '/');
    return path;
}

}  // namespace

fs::path locate(std::string_view written, const fs::path& referrer) {
    const fs::path folder = referrer.parent_path();
    std::error_code ignored;
    for (const fs::path& base : {fs::path(), folder, folder / ".."}) {
        for (const fs::path& path : {base / written, base / unix_spelling(written)}) {
            if (fs::exists(path, ignored)) return path;
        }
    }
    return written;
}

std::vector<std::string> read_image_list(const fs::path& file) {
    std::vector<std::string> images = read_lines(file, "a list of images", max_list_bytes);
    std::erase(images, "");
    for (std::string& image : images) image = locate(image, file).native();
    if (images.empty()) throw Error({file.string()}, "lists no images", "write one path on each line");
    return images;
}

}  // namespace dusknet
