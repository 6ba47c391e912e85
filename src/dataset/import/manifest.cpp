#include "dataset/import/manifest.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "dataset/import/encoding.h"
#include "dataset/label_sources.h"
#include "formats/files/text_file.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

constexpr std::array usual_lists{"obj.names", "_darknet.labels", "classes.txt", "names.txt", "labels.txt"};
constexpr const char* backslash_problem = "has backslashes between double quotes, which YAML reads as escapes";
constexpr const char* backslash_remedy = "write the path with / or between single quotes";

std::vector<std::string> names_in_list(const fs::path& file) {
    std::vector<std::string> names = read_lines(file, "a list of class names");
    while (!names.empty() && names.back().empty()) names.pop_back();
    if (const auto blank = std::ranges::find(names, ""); blank != names.end()) {
        throw Error({file.string(), static_cast<int>(blank - names.begin()) + 1}, "a class has no name",
                    "name it, or remove the line if the labels do not count it");
    }
    for (size_t id = 0; id < names.size(); ++id) require_utf8(names[id], {file.string(), static_cast<int>(id) + 1});
    return names;
}

Location place_in_yaml(const fs::path& file, const YAML::Mark& mark) { return {file.string(), mark.line + 1}; }

/// yaml-cpp reads a missing value as the word "null".
std::string name_in_yaml(const YAML::Node& name, const YAML::Node& list) {
    if (name.IsNull() || trim(name.as<std::string>()).empty()) {
        throw YAML::Exception(list.Mark(), "a class has no name, or is null without quotes");
    }
    return name.Scalar();
}

std::vector<std::string> names_in_yaml(const YAML::Node& node) {
    std::vector<std::string> names;
    if (!node.IsMap()) {
        for (const YAML::Node& name : node.as<std::vector<YAML::Node>>()) names.push_back(name_in_yaml(name, node));
        return names;
    }
    for (const auto& [id, name] : node.as<std::map<int, YAML::Node>>()) {
        if (id != std::ssize(names)) throw YAML::Exception(node.Mark(), "the classes are not numbered 0, 1, 2...");
        names.push_back(name_in_yaml(name, node));
    }
    if (names.size() != node.size()) throw YAML::Exception(node.Mark(), "two classes have the same number");
    return names;
}

void read_classes(const YAML::Node& root, Manifest& manifest) {
    if (const YAML::Node names = root["names"]; names && !names.IsNull()) {
        const Location where = place_in_yaml(manifest.file, names.Mark());
        try {
            manifest.names = names_in_yaml(names);
        } catch (const YAML::Exception& error) {
            throw Error(where, "cannot be read: " + error.msg, "list the classes as in names: [cat, dog]");
        }
        for (const std::string& name : manifest.names) require_utf8(name, where);
    }
    manifest.classes = manifest.names.size();
    const YAML::Node count = root["nc"];
    if (!count || count.IsNull()) return;
    const Location where = place_in_yaml(manifest.file, count.Mark());
    const int64_t stated = parse_integer(count.Scalar()).value_or(0);
    if (!manifest.names.empty() && stated != std::ssize(manifest.names)) {
        throw Error(where,
                    fmt::format("nc is {}, but there {} {}", in_quotes(count.Scalar()),
                                manifest.classes == 1 ? "is" : "are", counted(std::ssize(manifest.names), "name")),
                    "make them agree");
    }
    if (manifest.names.empty() && (stated < 1 || stated > most_unnamed_classes)) {
        throw Error(where,
                    fmt::format("nc is {}, not a number from 1 to {}", in_quotes(count.Scalar()), most_unnamed_classes),
                    "give the number of classes, or their names");
    }
    manifest.classes = stated;
}

/// "images\train" is good YAML, with a tab in it.
std::string path_in_yaml(const YAML::Node& node, const fs::path& file) {
    const Location where = place_in_yaml(file, node.Mark());
    if (std::ranges::any_of(node.Scalar(), [](unsigned char letter) { return letter < ' '; })) {
        throw Error(where, backslash_problem, backslash_remedy);
    }
    require_utf8(node.Scalar(), where);
    return node.Scalar();
}

Manifest manifest_in(const YAML::Node& root, const fs::path& file) {
    std::map<std::string, std::string> values;
    for (const auto& entry : root) {
        const std::string value = YAML::Dump(entry.second);
        if (values.emplace(entry.first.Scalar(), value).first->second == value) continue;
        throw Error(place_in_yaml(file, entry.first.Mark()),
                    fmt::format("gives {} twice", in_quotes(entry.first.Scalar())), "keep one");
    }
    Manifest manifest{.file = file};
    read_classes(root, manifest);
    if (const YAML::Node task = root["task"]; task && (task.Scalar() == "segment" || task.Scalar() == "obb")) {
        manifest.keypoint_columns = 0;
    }
    if (const YAML::Node shape = root["kpt_shape"]) {
        const auto [points, columns] = shape.as<std::pair<uint16_t, uint16_t>>();
        manifest.keypoint_columns = size_t{points} * columns;
    }
    if (const YAML::Node base = root["path"]) manifest.base = path_in_yaml(base, file);
    for (const auto& [key, subset] :
         {std::pair{"train", Subset::train}, std::pair{"val", Subset::valid}, std::pair{"valid", Subset::valid},
          std::pair{"validation", Subset::valid}, std::pair{"test", Subset::test}}) {
        const YAML::Node paths = root[key];
        if (!paths) continue;
        if (paths.IsScalar()) manifest.subsets.emplace_back(subset, path_in_yaml(paths, file));
        if (!paths.IsSequence()) continue;
        for (const YAML::Node& path : paths) manifest.subsets.emplace_back(subset, path_in_yaml(path, file));
    }
    return manifest;
}

/// Nothing for a file about something else, such as a network, which has an `nc` too.
std::optional<Manifest> read_yaml(const fs::path& file) {
    std::string text = read_text(file, "a YAML file", max_text_bytes);
    if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');  // yaml-cpp knows no bare CR
    const auto mentions = [&](const char* word) { return text.find(word) != std::string::npos; };
    if (!mentions("names") && !mentions("nc:") && !mentions("train:")) return {};
    try {
        const YAML::Node root = YAML::Load(text);
        if (!root.IsMap()) return {};
        const auto has_path = [&](const char* key) { return root[key] && !root[key].IsMap(); };
        const bool has_split = has_path("train") && (has_path("val") || has_path("valid"));
        if (!root["names"] && !has_split && (!root["nc"] || root["backbone"])) return {};
        return manifest_in(root, file);
    } catch (const YAML::Exception& error) {
        const Location where = place_in_yaml(file, error.mark);
        const bool is_escape =
            error.msg.find("escape") != std::string::npos || error.msg.find("hex number") != std::string::npos;
        if (is_escape) throw Error(where, backslash_problem, backslash_remedy);
        throw Error(where, "cannot be read as YAML: " + error.msg, "correct this line or the one before it");
    }
}

bool is_usual_list(const fs::path& list) {
    return std::ranges::count(usual_lists, lower_case(list.filename().string())) > 0;
}

/// A list that another continues gives no number another meaning.
bool agree_on_classes(const Manifest& a, const Manifest& b) {
    if (a.classes == 0 || b.classes == 0) return true;
    if (a.names.empty() || b.names.empty()) return a.classes == b.classes;
    const auto [in_a, in_b] = std::ranges::mismatch(a.names, b.names);
    return in_a == a.names.end() || in_b == b.names.end();
}

Diagnostic overruled(const Manifest& manifest, const Manifest& usual) {
    return {{manifest.file.string()},
            fmt::format("is not read: it disagrees with {}, which is the usual name", usual.file.filename().string())};
}

/// Those in the nearest place round `place`. Failing that, those that belong to no images of their own.
std::vector<const Manifest*> nearest_manifests(const std::string& place, const Folder& folder,
                                               const std::vector<Manifest>& manifests) {
    std::map<int64_t, std::vector<const Manifest*>> by_depth;
    for (const Manifest& manifest : manifests) {
        const std::string& own = manifest.place;
        if ((place + "/").starts_with(own + "/")) {
            by_depth[std::ssize(own)].push_back(&manifest);
        } else if (!folder.has_images_under(own)) {
            by_depth[-1].push_back(&manifest);
        }
    }
    return by_depth.empty() ? std::vector<const Manifest*>() : by_depth.rbegin()->second;
}

/// For labels that have no manifest round them: those with the most folders in common.
std::vector<const Manifest*> closest_relatives(const fs::path& label_file, const std::vector<Manifest>& yamls,
                                               const std::vector<Manifest>& lists) {
    std::map<int64_t, std::vector<const Manifest*>> by_kinship;
    for (const std::vector<Manifest>* manifests : {&yamls, &lists}) {
        for (const Manifest& manifest : *manifests) {
            by_kinship[std::distance(manifest.file.begin(), std::ranges::mismatch(manifest.file, label_file).in1)]
                .push_back(&manifest);
        }
    }
    return by_kinship.empty() ? std::vector<const Manifest*>() : by_kinship.rbegin()->second;
}

}  // namespace

std::optional<Manifest> read_manifest(const fs::path& file) {
    if (!is_list_of_names(file)) return read_yaml(file);
    const std::vector<std::string> names = names_in_list(file);
    return Manifest{.file = file, .names = names, .classes = names.size()};
}

bool is_list_of_names(const fs::path& file) {
    return is_usual_list(file) || lower_case(file.extension().string()) == ".names";
}

std::vector<Manifest> read_yaml_manifests(const Folder& folder, Remarks& warnings) {
    // One in a folder without images, such as configs/, is a rival of those in the root.
    std::map<std::string, std::vector<Manifest>> by_place;
    for (const char* extension : {".yaml", ".yml"}) {
        for (const fs::path& file : folder.files(extension)) {
            std::optional<Manifest> manifest = read_yaml(file);
            if (!manifest) continue;
            std::string place = manifest->place = folder.place_of_folder(file.parent_path());
            while (!folder.has_images_under(place)) place.erase(place.rfind('/'));
            by_place[place].push_back(std::move(*manifest));
        }
    }
    const auto standing = [](const Manifest& manifest) {
        const bool is_usual = plain_name(manifest.file) == "data";
        return std::pair(!is_usual, is_usual ? std::distance(manifest.file.begin(), manifest.file.end()) : 0);
    };
    const auto content = [](const Manifest& manifest) {
        return std::tie(manifest.names, manifest.classes, manifest.subsets);
    };
    std::vector<Manifest> manifests;
    for (const auto& [place, rivals] : by_place) {
        const Manifest& chosen = *std::ranges::min_element(rivals, {}, standing);
        for (const Manifest& rival : rivals) {
            if (content(rival) == content(chosen)) continue;
            if (standing(rival) == standing(chosen))
                throw disagreement(chosen.file, rival.file, "about the classes or the split");
            warnings.add(overruled(rival, chosen));
        }
        manifests.push_back(chosen);
    }
    return manifests;
}

std::vector<Manifest> read_lists_of_names(const Folder& folder) {
    std::vector<Manifest> lists;
    for (const char* extension : {".names", ".labels", ".txt"}) {
        for (const fs::path& file : folder.files(extension)) {
            if (!is_list_of_names(file)) continue;
            const std::vector<std::string> names = names_in_list(file);
            if (!names.empty())
                lists.push_back({file, names, names.size(), folder.place_of_folder(file.parent_path())});
        }
    }
    return lists;
}

Manifest manifest_for(const fs::path& label_file, const Folder& folder, const std::vector<Manifest>& yamls,
                      const std::vector<Manifest>& lists, Remarks& warnings) {
    const std::string place = folder.place_of_folder(label_file.parent_path());
    std::vector<const Manifest*> sources = nearest_manifests(place, folder, yamls);
    const std::vector<const Manifest*> near_lists = nearest_manifests(place, folder, lists);
    const auto usual = std::ranges::find_if(near_lists, is_usual_list, &Manifest::file);
    for (const Manifest* list : near_lists) {
        if (usual == near_lists.end() || is_usual_list(list->file)) {
            sources.push_back(list);
        } else if (!agree_on_classes(*list, **usual)) {
            warnings.add(overruled(*list, **usual));  // Darknet's data/ has coco.names beside obj.names
        }
    }
    if (sources.empty()) sources = closest_relatives(label_file, yamls, lists);
    if (sources.empty()) return {};

    Manifest fullest =
        **std::ranges::max_element(sources, {}, [](const Manifest* source) { return source->names.size(); });
    for (const Manifest* source : sources) {
        if (!agree_on_classes(*source, fullest)) throw disagreement(fullest.file, source->file, "about the classes");
        if (source->keypoint_columns) fullest.keypoint_columns = source->keypoint_columns;
    }
    return fullest;
}

}  // namespace dusknet
