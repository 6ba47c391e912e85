#include "formats/image_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "formats/labels.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// `base / path`, without a needless "./" in the middle.
fs::path path_from(const fs::path& base, std::string_view path) {
    if (!base.empty() && path.starts_with("./") && !path.starts_with(".//")) path.remove_prefix(2);
    return base / path;
}

/// A broken link counts, or another folder's file would stand in for the one that is gone.
std::optional<Meaning> meaning_from(const fs::path& base, std::string_view written) {
    std::error_code ignored;
    for (const fs::path& path : {path_from(base, written), path_from(base, unix_spelling(written))}) {
        if (fs::exists(fs::symlink_status(path, ignored))) return Meaning{base, path};
    }
    return std::nullopt;
}

/// The folders from which the paths inside one file count.
class BaseFolders {
public:
    explicit BaseFolders(const fs::path& referrer)
        : folder_(unless_here(referrer.parent_path())), parent_(unless_here(referrer.parent_path() / "..")) {}

    std::vector<Meaning> meanings_of(std::string_view written) const {
        const std::string plain = unix_spelling(written);
        std::optional<Meaning> own = meaning_from(folder_, written);
        if (own && (plain.starts_with("./") || plain.starts_with('/'))) return {*std::move(own)};
        if (!own) own = meaning_from(parent_, written);
        std::vector<Meaning> meanings;
        if (!own || !own->base.empty()) {
            if (std::optional<Meaning> here = meaning_from({}, written)) meanings.push_back(*std::move(here));
        }
        if (own) meanings.push_back(*std::move(own));
        return meanings;
    }

private:
    static fs::path unless_here(const fs::path& folder) { return is_same_place(folder, {}) ? fs::path() : folder; }

    fs::path folder_;
    fs::path parent_;
};

/// Projects link to the same photos, and label them differently.
bool is_same_labelled_image(const fs::path& a, const fs::path& b) {
    if (!is_same_place(a, b)) return false;
    const std::optional<fs::path> labels_of_a = find_label_file(a);
    const std::optional<fs::path> labels_of_b = find_label_file(b);
    return labels_of_a && labels_of_b ? is_same_place(*labels_of_a, *labels_of_b) : !labels_of_a && !labels_of_b;
}

}  // namespace

std::string unix_spelling(std::string_view written) {
    const bool quoted = written.size() > 2 && written.front() == '"' && written.back() == '"';
    std::string path(quoted ? written.substr(1, written.size() - 2) : written);
    std::ranges::replace(path, '\\', '/');
    return path;
}

bool is_same_place(const fs::path& a, const fs::path& b) {
    std::error_code missing;
    return fs::equivalent(a.empty() ? "." : a, b.empty() ? "." : b, missing);
}

std::vector<Meaning> meanings_of(std::string_view written, const fs::path& referrer) {
    return BaseFolders(referrer).meanings_of(written);
}

Error ambiguous_path(Location where, std::string_view written, const fs::path& from_here, const fs::path& from_file) {
    const auto in_full = [](const fs::path& path) {
        std::error_code failure;  // links are resolved only in the folder, as both may lead to one photo
        const fs::path folder = fs::weakly_canonical(fs::absolute(path, failure).parent_path(), failure);
        return (failure ? path : folder / path.filename()).string();
    };
    return {std::move(where),
            fmt::format("{} could mean {} or {}", in_quotes(written), in_full(from_here), in_full(from_file)),
            "write the whole path, or start it with ./ to count from this file's folder"};
}

fs::path locate(std::string_view written, const fs::path& referrer) {
    const std::vector<Meaning> meanings = meanings_of(written, referrer);
    return meanings.empty() ? written : meanings.front().path;
}

std::vector<std::string> read_image_list(const fs::path& file) {
    std::vector<std::string> images = read_lines(file, "a list of images", max_list_bytes);
    const BaseFolders bases(file);
    int line = 0;
    for (std::string& image : images) {
        ++line;
        const std::vector<Meaning> meanings = image.empty() ? std::vector<Meaning>() : bases.meanings_of(image);
        if (meanings.size() > 1 && !is_same_labelled_image(meanings.front().path, meanings.back().path))
            throw ambiguous_path({file.string(), line}, image, meanings.front().path, meanings.back().path);
        if (!meanings.empty()) image = meanings.front().path.native();
    }
    std::erase(images, "");
    if (images.empty()) throw Error({file.string()}, "lists no images", "write one path on each line");
    return images;
}

fs::path find_image(const fs::path& given) {
    std::error_code failure;
    return !fs::exists(given, failure) && fs::exists("data" / given, failure) ? "data" / given : given;
}

}  // namespace dusknet
