#include "formats/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "core/error.h"
#include "formats/cfg/suggest.h"
#include "formats/image_list.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// The names file of the project that has `weights` in its backup/, or among the earlier runs there. With a second
/// .data file in the project, either may have filled that folder.
std::optional<fs::path> names_of_checkpoint(const fs::path& weights) {
    std::error_code failure;
    fs::path backup = fs::absolute(weights, failure).lexically_normal().parent_path();
    if (backup.filename().native().starts_with("earlier-")) backup = backup.parent_path();
    if (backup.filename() != "backup") return {};
    std::vector<fs::path> data_files;
    for (const fs::path& file : fs::directory_iterator(backup.parent_path(), failure)) {
        if (file.extension() == ".data") data_files.push_back(file);
    }
    if (data_files.size() != 1 || !weights.filename().native().starts_with(data_files[0].stem().native() + "_")) {
        return {};
    }
    return data_files[0].replace_extension(".names");
}

std::vector<fs::path> files_naming(const fs::path& weights) {
    const fs::path folder = weights.parent_path();
    const fs::path name = weights.filename().replace_extension(".names");
    std::vector<fs::path> files{folder / name};
    if (is_same_place(folder, folder / "../weights")) files.push_back(folder / "../cfg" / name);
    if (const std::optional<fs::path> file = names_of_checkpoint(weights)) files.push_back(*file);
    return files;
}

std::string bare_singular(const std::string& name) {
    const std::string bare = bare_spelling(name);
    return bare.size() > 3 && bare.ends_with('s') ? bare.substr(0, bare.size() - 1) : bare;
}

/// Darknet's coco.names follows PASCAL VOC.
std::string coco_spelling(const std::string& name) {
    static const std::map<std::string, std::string> spellings{{"motorbike", "motorcycle"}, {"aeroplane", "airplane"},
                                                              {"sofa", "couch"},           {"tvmonitor", "tv"},
                                                              {"tv/monitor", "tv"},        {"hairdryer", "hairdrier"}};
    const std::string bare = bare_singular(name);
    const auto found = spellings.find(bare);
    return found == spellings.end() ? bare : found->second;
}

/// Gives each name that has no class yet a free one with the same `key`: that at its own position, else the first.
template <class Key>
void pair_names(std::span<const std::string> own, std::span<const std::string> names, const Key& key,
                std::vector<int>& order) {
    std::vector<bool> taken(own.size());
    for (const int id : order) {
        if (id != no_namesake) taken[id] = true;
    }
    std::map<std::string, std::deque<int>> free;
    for (int id = 0; id < std::ssize(own); ++id) {
        if (taken[id]) continue;
        if (id < std::ssize(names) && order[id] == no_namesake && key(own[id]) == key(names[id])) {
            order[id] = id;
        } else {
            free[key(own[id])].push_back(id);
        }
    }
    for (int name = 0; name < std::ssize(names); ++name) {
        const auto found = order[name] == no_namesake ? free.find(key(names[name])) : free.end();
        if (found == free.end() || found->second.empty()) continue;
        order[name] = found->second.front();
        found->second.pop_front();
    }
}

}  // namespace

std::vector<std::string> read_names(const std::filesystem::path& file, int classes) {
    if (has_extension(file, ".yaml") || has_extension(file, ".yml") || has_extension(file, ".json"))
        throw Error({file.string()}, "is not a plain list of names", "give a file with one name on each line");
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

std::vector<std::string> names_of_weights(const fs::path& weights, int classes) {
    for (const fs::path& file : files_naming(weights)) {
        std::error_code ignored;
        if (!fs::is_regular_file(file, ignored)) continue;
        try {
            return read_names(file, classes);
        } catch (const Error&) {
            return {};  // it is for another network
        }
    }
    return {};
}

std::vector<int> find_namesakes(std::span<const std::string> own, std::span<const std::string> names) {
    std::vector<int> order(names.size(), no_namesake);
    pair_names(own, names, std::identity(), order);  // "a" and "A" may be two classes
    pair_names(own, names, bare_spelling, order);
    pair_names(own, names, bare_singular, order);
    pair_names(own, names, coco_spelling, order);
    return order;
}

ClassMatch match_classes(std::span<const std::string> own, std::span<const std::string> names) {
    ClassMatch match{find_namesakes(own, names)};
    std::vector<int>& order = match.order;
    for (int name = 0; name < std::ssize(names); ++name) {
        match.is_complete &= order[name] != no_namesake;
        if (order[name] != no_namesake && order[name] != name && !match.misplaced) match.misplaced = name;
    }
    pair_names(
        own, names, [](const std::string& /*name*/) { return std::string(); }, order);
    return match;
}

}  // namespace dusknet
