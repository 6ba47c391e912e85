#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>

#include "core/collect_error.h"
#include "dataset/import/importers.h"
#include "dataset/import/subsets.h"
#include "dataset/label_sources.h"
#include "formats/files/text_file.h"
#include "formats/json.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr const char* own_ids = "give each its own id, or keep the exports in separate files";

/// Null for a file about something else, such as Label Studio's notes or COCO's captions.
Json parse_coco(const std::string& text) {
    if (text.find("\"images\"") == std::string::npos) return {};
    Json root = parse_json(text);
    if (!root.contains("images") || !root.contains("annotations") || !root.contains("categories")) return {};
    return root;
}

/// Roboflow adds a category for the whole project, as the parent of the real ones.
std::map<Json, int> read_categories(const Json& root, const Location& where, Collection& collection) {
    std::set<Json> used;
    for (const Json& annotation : root.at("annotations")) used.insert(annotation.at("category_id"));
    std::map<Json, std::string> names;
    std::set<Json> parents;
    for (const Json& category : root.at("categories")) {
        const Json& name = category.at("name");
        const std::string text = name.is_string() ? name.get<std::string>() : name.dump();
        if (name.is_null() || trim(text).empty()) {
            throw Error(where, fmt::format("category {} has no name", category.at("id").dump()), export_again);
        }
        if (const std::string& first = names.emplace(category.at("id"), text).first->second; first != text) {
            throw Error(where,
                        fmt::format("gives the category id {} to both {} and {}", category.at("id").dump(),
                                    in_quotes(first), in_quotes(text)),
                        own_ids);
        }
        if (const Json parent = category.value("supercategory", Json()); parent != name) parents.insert(parent);
    }
    std::map<Json, int> ids;
    for (const auto& [id, name] : names) {
        if (used.contains(id) || !parents.contains(name)) ids[id] = collection.class_id(name);
    }
    return ids;
}

/// Roboflow puts some numbers in quotes, as "996.0000".
double number_in(const Json& value) {
    const std::optional<double> quoted = value.is_string() ? parse_real(value.get<std::string>()) : std::nullopt;
    return quoted ? *quoted : value.get<double>();
}

bool is_marked_as_crowd(const Json& annotation) {
    const Json mark = annotation.value("iscrowd", Json());
    return mark.is_boolean() ? mark.get<bool>() : !mark.is_null() && number_in(mark) != 0;
}

bool has_mask(const Json& annotation) {
    const auto segmentation = annotation.find("segmentation");
    return segmentation != annotation.end() && segmentation->contains("counts");
}

std::optional<Outline> outline_of_annotation(const Json& annotation, int class_id, const Location& where,
                                             Remarks& warnings) {
    const Json box = annotation.value("bbox", Json());
    if (box.empty()) {
        std::vector<double> points;
        if (const Json polygons = annotation.value("segmentation", Json()); polygons.is_array()) {
            for (const Json& polygon : polygons) std::ranges::transform(polygon, std::back_inserter(points), number_in);
        }
        return points.size() < 2 ? std::nullopt : std::optional(outline_of(class_id, points));
    }
    if (box.size() != 4 && (box.size() != 5 || box.at(4) != 0)) {
        throw Error(where, fmt::format("the bbox {} is not left, top, width and height", in_quotes(box.dump())),
                    "tools disagree on what other numbers mean, so export a turned box as a polygon");
    }
    const double left = number_in(box.at(0));
    const double top = number_in(box.at(1));
    const Outline outline = outline_between(
        class_id, {left, top, left + number_in(box.at(2)), top + number_in(box.at(3))}, where, warnings);
    // CVAT gives a turned box as it was before the turn. The box of a mask is that of its pixels.
    const Json attributes = annotation.value("attributes", Json());
    if (!attributes.contains("rotation") || has_mask(annotation)) return outline;
    return outline_of_turned(outline, number_in(attributes["rotation"]));
}

/// What a file says of one image.
struct Entry {
    std::string name;
    Photo photo;
};

std::map<Json, Entry> read_entries(const Json& root, const Location& where) {
    std::map<Json, Entry> entries;
    for (const Json& image : root.at("images")) {
        const auto side = [&](const char* key) {
            const Json value = image.value(key, Json());
            return value.is_null() ? 0 : Json(number_in(value)).get<int>();
        };
        const Entry entry{image.at("file_name"),
                          {.label_file = where.file, .in_pixels = true, .size = {side("width"), side("height")}}};
        if (const std::string& first = entries.emplace(image.at("id"), entry).first->second.name; first != entry.name) {
            throw Error(where,
                        fmt::format("gives the image id {} to both {} and {}, so its boxes could be on either",
                                    image.at("id").dump(), in_quotes(first), in_quotes(entry.name)),
                        own_ids);
        }
    }
    return entries;
}

void read_annotations(const Json& root, const Location& where, std::map<Json, Entry>& entries, Collection& collection) {
    const std::map<Json, int> classes = read_categories(root, where, collection);
    const bool has_only_crowds = std::ranges::all_of(root.at("annotations"), is_marked_as_crowd);
    for (const Json& annotation : root.at("annotations")) {
        const auto look_up = [&](auto& table, const char* key) -> auto& {
            const auto found = table.find(annotation.at(key));
            if (found != table.end()) return found->second;
            throw Error(where, fmt::format("an annotation has the unknown {} {}", key, annotation.at(key).dump()),
                        export_again);
        };
        Photo& photo = look_up(entries, "image_id").photo;
        std::optional<Outline> outline =
            outline_of_annotation(annotation, look_up(classes, "category_id"), where, collection.warnings);
        if (!outline) {
            collection.warnings.add({where, "an annotation with neither a box nor a polygon is left out"});
            photo.lost_labels = true;
            continue;
        }
        // CVAT marks every mask as a crowd. It also adds attributes, and no real set has nothing but crowds.
        const bool is_marked = is_marked_as_crowd(annotation);
        if (is_marked && has_mask(annotation) && (has_only_crowds || annotation.contains("attributes"))) {
            collection.warnings.add(
                {where, "a mask marked iscrowd is read as one object, since CVAT marks every mask so"});
        } else if (is_marked) {
            collection.warnings.add(
                {where, "a crowd region is not trained on, and counts neither for nor against in map"});
            outline->kind = BoxKind::crowd;
        }
        photo.outlines.push_back(*outline);
    }
}

bool have_the_same_boxes(const Photo& a, const Photo& b) {
    return std::set(a.outlines.begin(), a.outlines.end()) == std::set(b.outlines.begin(), b.outlines.end());
}

/// Gives a photo the labels of an entry. Entries for one photo must agree, unless one in the same file is empty.
void adopt_entry(Entry& entry, Photo& photo) {
    const bool is_same_file = photo.label_file == entry.photo.label_file;
    if (photo.label_file.empty() || (is_same_file && photo.outlines.empty())) {
        entry.photo.file = photo.file;
        photo = std::move(entry.photo);
        return;
    }
    if (have_the_same_boxes(photo, entry.photo) || (is_same_file && entry.photo.outlines.empty())) return;
    if (!is_same_file) throw disagreement(photo.label_file, entry.photo.label_file, "about " + in_quotes(entry.name));
    throw Error({photo.label_file}, fmt::format("has {} twice, with different boxes", in_quotes(entry.name)),
                "keep one annotation of each image, and give different images different names");
}

void read_coco_file(const Json& root, const fs::path& file, const Folder& folder, const SubsetNames& subsets,
                    Collection& collection) {
    std::map<Json, Entry> entries = read_entries(root, {file.string()});
    read_annotations(root, {file.string()}, entries, collection);

    const std::string stem = file.stem().string();
    const std::string subfolder = stem.substr(stem.find('_') + 1);  // instances_val2017.json is about val2017/
    const Subset named = subsets.of_name(stem);
    const Subset subset = std::min(named, subsets.of_folders(file));
    std::map<size_t, std::string> names;
    for (auto& [id, entry] : entries) {
        const std::optional<size_t> found = folder.find_image(entry.name, file, subfolder);
        if (const std::string& first = found ? names.emplace(*found, entry.name).first->second : entry.name;
            first != entry.name) {
            throw Error({file.string()},
                        fmt::format("has both {} and {}, but there is only one such image", in_quotes(first),
                                    in_quotes(entry.name)),
                        "export the images too");
        }
        // Where the test images are missing, their labels must not go to namesakes in train/.
        const auto is_namesake = [&](const Photo& photo) {
            return !photo.label_file.empty() && subset != Subset::none && subsets.of_folders(photo.file) < subset;
        };
        if (!found || is_namesake(collection.photos[*found])) {
            collection.warnings.add(
                {{entry.name}, "is labelled, but no one image has that name", "export the images too"});
            continue;
        }
        entry.photo.subset = named;
        adopt_entry(entry, collection.photos[*found]);
    }
}

/// COCO and CVAT put files for other tasks beside instances_*.json.
std::vector<fs::path> files_for_detection(const Folder& folder) {
    std::vector<fs::path> files = folder.files(".json");
    const auto is_for = [](const fs::path& file, const char* task) { return file.stem().native().starts_with(task); };
    if (std::ranges::none_of(files, [&](const fs::path& file) { return is_for(file, "instances_"); })) return files;
    for (const char* task : {"person_keypoints_", "captions_", "stuff_", "panoptic_", "labels_", "image_info_"}) {
        std::erase_if(files, [&](const fs::path& file) { return is_for(file, task); });
    }
    return files;
}

}  // namespace

Collection import_coco(const Folder& folder) {
    Collection collection = unlabelled(folder, "COCO JSON");
    std::vector<fs::path> files = files_for_detection(folder);
    const SubsetNames subsets(folder, files);
    std::ranges::stable_sort(files, {}, [&](const fs::path& file) {  // train comes first
        return std::min(subsets.of_name(file.stem().native()), subsets.of_folders(file));
    });
    collect_error(collection.errors, [&] {
        for (const fs::path& file : files) {
            const std::string text = read_text(file, "a JSON file", max_json_bytes);
            try {
                if (const Json root = parse_coco(text); !root.is_null())
                    read_coco_file(root, file, folder, subsets, collection);
            } catch (const Json::exception& error) {
                throw Error(not_json_of("COCO", file, text, error));
            }
        }
    });
    return collection;
}

}  // namespace dusknet
