#include "formats/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "formats/text.h"

namespace dusknet {

std::vector<std::string> read_names(const std::filesystem::path& file, int classes) {
    std::vector<std::string> names = read_lines(file, "a names file");
    while (!names.empty() && names.back().empty()) names.pop_back();

    // Darknet's 1000-class ImageNet models all take their names from the top of its list of every ImageNet class.
    if (classes == 1000 && names.size() == 21842) names.resize(classes);

    if (std::cmp_not_equal(names.size(), classes)) std::erase(names, "");
    if (std::cmp_not_equal(names.size(), classes)) {
        throw Error({file.string()},
                    fmt::format("has {}, but the network has {}", counted(std::ssize(names), "name"),
                                counted(classes, "class", "classes")),
                    "use the names file of this model, with one name on each line");
    }
    for (size_t id = 0; id < names.size(); ++id) {
        if (names[id].empty()) names[id] = std::to_string(id);
    }
    return names;
}

}  // namespace dusknet
