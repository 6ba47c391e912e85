#include "dataset/import/importers.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "dataset/import/encoding.h"

namespace dusknet {

Collection unlabelled(const Folder& folder, std::string format) {
    Collection collection{.format = std::move(format)};
    for (const std::filesystem::path& image : folder.images()) collection.photos.push_back({.file = image});
    return collection;
}

void sort_classes(Collection& collection) {
    std::vector<std::string> sorted = collection.names;
    std::ranges::sort(sorted);
    std::vector<int> ids;
    for (const std::string& name : collection.names) {
        ids.push_back(static_cast<int>(std::ranges::lower_bound(sorted, name) - sorted.begin()));
    }
    collection.renumber(ids, sorted);
}

Diagnostic not_json_of(std::string_view format, const std::filesystem::path& file, std::string_view text,
                       const std::exception& failure) {
    try {
        require_utf8(text, {file.string()});
    } catch (const Error& error) {
        return error.diagnostic();
    }
    const std::string_view cause = failure.what();  // after a tag in brackets
    return {{file.string()}, fmt::format("is not {} JSON:{}", format, cause.substr(cause.find(']') + 1)), export_again};
}

Outline outline_between(int class_id, const std::vector<double>& edges, const Location& where, Remarks& warnings) {
    if (edges[2] < edges[0] || edges[3] < edges[1]) {
        warnings.add(
            {where, "a box has a negative size, so its edges are swapped", "see that it fits, with `detector check`"});
    }
    return outline_of(class_id, edges);
}

}  // namespace dusknet
