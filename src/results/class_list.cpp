#include "results/class_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "core/collect_error.h"
#include "dataset/import/manifest.h"
#include "dataset/label_sources.h"
#include "formats/files/output_file.h"
#include "formats/labels.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// Where lists are kept, the nearest first: beside the labels, and up to the root of `set/images/train`.
std::vector<fs::path> places_of_lists(const fs::path& folder) {
    std::vector<fs::path> places{folder};
    if (const std::optional<fs::path> list = find_label_file(folder / class_list_name)) {
        places.push_back(list->parent_path());
    }
    const fs::path parent = fs::absolute(folder / "image").lexically_normal().parent_path().parent_path();
    places.insert(places.end(), {parent, parent.parent_path(), parent.parent_path() / "labels"});
    return places;
}

/// Whether a YAML file in `place` has a subset in the same branch of it as `labels`.
bool describes(const Manifest& yaml, const fs::path& place, const fs::path& labels) {
    const fs::path branch = *real_path(labels / ".").lexically_relative(real_path(place / ".")).begin();
    return std::ranges::any_of(yaml.subsets, [&](const auto& subset) {
        const fs::path written = subset.second;
        return branch == "." || std::ranges::find(written, branch) != written.end();
    });
}

/// The lists with the names that tools give them: any other .names file may as well be some model's. Without one, the
/// YAML files that describe `labels`.
std::vector<Manifest> lists_in(const fs::path& place, const fs::path& labels) {
    std::vector<Manifest> lists;
    std::error_code failure;
    for (const char* name : {class_list_name, "data.yaml", "data.yml", "dataset.yaml", "obj.names", "classes.names",
                             "_darknet.labels", "names.txt", "labels.txt"}) {
        if (!fs::is_regular_file(place / name, failure) || holds_boxes(place / name)) continue;
        std::optional<Manifest> list = read_manifest(place / name);
        if (list && (!list->names.empty() || is_list_of_names(name))) lists.push_back(std::move(*list));
    }
    if (!lists.empty()) return lists;
    std::vector<Diagnostic> unrelated;
    for (const fs::path& file : fs::directory_iterator(place / ".", failure)) {
        if (!has_extension(file, ".yaml") && !has_extension(file, ".yml")) continue;
        collect_error(unrelated, [&] {
            std::optional<Manifest> yaml = read_manifest(file.lexically_normal());
            if (yaml && !yaml->names.empty() && describes(*yaml, place, labels)) lists.push_back(std::move(*yaml));
        });
    }
    std::ranges::sort(lists, {}, &Manifest::file);
    return lists;
}

std::vector<int> numbers_in(const Manifest& list, Names model) {
    std::map<std::string, int> by_name;
    for (int number = 0; number < std::ssize(list.names); ++number) {
        by_name.try_emplace(lower_case(list.names[number]), number);
    }
    const std::vector<int> hidden = hidden_classes(model);
    std::vector<int> numbers;
    for (int id = 0; id < std::ssize(model); ++id) {
        const bool stays = id < std::ssize(list.names) && list.names[id] == model[id];
        if (stays || std::ranges::binary_search(hidden, id)) {
            numbers.push_back(id);
        } else if (const auto found = by_name.find(lower_case(model[id])); found != by_name.end()) {
            numbers.push_back(found->second);
        } else {
            throw Error({list.file},
                        fmt::format("has no class {}, so the model's labels would contradict it", in_quotes(model[id])),
                        "add the class, or give the model the list's names, and dont_show for any other");
        }
    }
    return numbers;
}

}  // namespace

bool ClassList::renumbers() const {
    int id = 0;
    return std::ranges::any_of(numbers, [&](int number) { return number != id++; });
}

ClassList class_list_for(const fs::path& folder, Names model) {
    for (const fs::path& place : places_of_lists(folder)) {
        const std::vector<Manifest> lists = lists_in(place, folder);
        if (lists.empty()) continue;
        ClassList nearest{lists.front().file, lists.front().names, numbers_in(lists.front(), model)};
        for (const Manifest& other : lists) {
            if (numbers_in(other, model) == nearest.numbers) continue;
            throw Error({other.file}, "numbers the classes otherwise than " + nearest.source.string(),
                        "remove the one that is out of date");
        }
        return nearest;
    }
    ClassList own{.names = {model.begin(), model.end()}, .numbers = std::vector<int>(model.size())};
    std::iota(own.numbers.begin(), own.numbers.end(), 0);
    return own;
}

}  // namespace dusknet
