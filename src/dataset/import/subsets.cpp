#include "dataset/import/subsets.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "dataset/import/encoding.h"
#include "dataset/label_sources.h"
#include "formats/image_list.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

Subset subset_called(std::string_view word) {
    static const std::map<std::string_view, Subset> subsets{{"train", Subset::train},    {"training", Subset::train},
                                                            {"trainval", Subset::train}, {"val", Subset::valid},
                                                            {"valid", Subset::valid},    {"validation", Subset::valid},
                                                            {"test", Subset::test},      {"testing", Subset::test}};
    const auto found = subsets.find(word);
    return found == subsets.end() ? Subset::none : found->second;
}

struct SubsetName {
    Subset subset = Subset::none;
    std::string other_words;
};

SubsetName parse_subset_name(std::string_view name) {
    static const std::set<std::string_view> fillers{
        "obj",        "data", "dataset", "set",    "split",  "images",    "image",
        "imgs",       "img",  "photos",  "labels", "label",  "instances", "annotations",
        "annotation", "coco", "voc",     "yolo",   "person", "keypoints", "dev"};
    SubsetName parsed;
    for (const std::string& word : name_parts(name)) {
        const Subset subset = subset_called(word);
        parsed.subset = std::min(parsed.subset, subset);
        if (subset == Subset::none && !fillers.contains(word) && !parse_integer(word)) parsed.other_words += word + " ";
    }
    return parsed;
}

/// The first word on an image counts, so one that is in both train and valid is only trained on.
void assign(Photo& photo, Subset subset) {
    if (photo.subset == Subset::none) photo.subset = subset;
}

void assign_listed(const Folder& folder, const fs::path& list, Subset subset, Collection& collection) {
    Location where{list.string()};
    for (const std::string& line : read_lines(list, "a list of images", max_list_bytes)) {
        ++where.line;
        if (line.empty()) continue;
        if (const std::optional<size_t> image = folder.find_image(line, list, list.stem().string())) {
            Photo& photo = collection.photos[*image];
            if (photo.subset == Subset::train && subset == Subset::valid) {
                collection.warnings.add({where, "this image is in train too, so it is not in valid"});
            }
            assign(photo, subset);
        } else {
            require_utf8(line, where);
            collection.warnings.add(
                {where, "no one image has the name on this line", "check that the export is whole"});
        }
    }
}

/// The longest ending of a path that exists in `base`. Manifests often hold the paths of another machine.
std::optional<fs::path> find_ending(const fs::path& base, const fs::path& written) {
    std::error_code ignored;
    for (auto start = written.begin(); start != written.end(); ++start) {
        if (start->empty() || *start == "/" || *start == "." || *start == "..") continue;
        fs::path path = base;
        for (auto part = start; part != written.end(); ++part) path /= *part;
        if (fs::exists(path, ignored)) return path;
    }
    return {};
}

/// The folder or list that a manifest names, spelt as the files of `folder` are.
std::optional<fs::path> find_subset(const Folder& folder, const Manifest& manifest, const std::string& written) {
    const fs::path path = fs::path(unix_spelling(manifest.base)) / unix_spelling(written);
    const fs::path beside = manifest.file.parent_path();
    std::error_code ignored;
    const fs::path inside = fs::relative(beside / path, folder.root(), ignored);
    const bool is_inside = fs::exists(beside / path, ignored) && !inside.empty() && *inside.begin() != "..";
    // `inside` has followed any links, but the walk gave the images the paths of the links.
    std::optional<fs::path> found = find_ending(beside, path);
    if (is_inside && !(found && fs::equivalent(*found, beside / path, ignored))) {
        return inside == "." ? folder.root() : folder.root() / inside;
    }
    return found ? found : find_ending(folder.root(), path);
}

/// Returns whether it gave images to both train and valid.
bool follow_manifest(const Folder& folder, const Manifest& manifest, std::set<fs::path>& followed,
                     Collection& collection) {
    std::multimap<int64_t, std::pair<Subset, fs::path>> places;  // a folder inside another comes first
    for (const auto& [subset, written] : manifest.subsets) {
        if (const std::optional<fs::path> path = find_subset(folder, manifest, written)) {
            places.insert(
                {fs::is_directory(*path) ? -std::ranges::count((*path / "").native(), '/') : 0, {subset, *path}});
        } else if (subset != Subset::test) {
            collection.warnings.add({{manifest.file.string()},
                                     fmt::format("names {}, which is not in the folder", in_quotes(written)),
                                     "correct the path to keep this split"});
        }
    }
    const int64_t train = collection.count(Subset::train);
    const int64_t valid = collection.count(Subset::valid);
    for (const auto& [order, place] : places) {
        const auto& [subset, path] = place;
        followed.insert(manifest.file);
        if (!fs::is_directory(path)) {
            if (followed.insert(path).second) assign_listed(folder, path, subset, collection);
            continue;
        }
        const std::string prefix = (path / "").string();
        for (Photo& photo : collection.photos) {
            if (photo.file.native().starts_with(prefix)) assign(photo, subset);
        }
    }
    return collection.count(Subset::train) > train && collection.count(Subset::valid) > valid;
}

}  // namespace

SubsetNames::SubsetNames(const Folder& folder, const std::vector<fs::path>& files) : root_(folder.root()) {
    std::set<fs::path> folders;
    for (const fs::path& image : folder.images()) folders.insert(image.parent_path());
    const auto add = [&](const fs::path& name) {
        const SubsetName parsed = parse_subset_name(name.native());
        if (parsed.subset != Subset::none) subsets_[parsed.other_words].insert(parsed.subset);
    };
    for (const fs::path& path : folders) std::ranges::for_each(path.lexically_relative(root_), add);
    for (const fs::path& file : files) add(file.stem());
}

Subset SubsetNames::of_name(std::string_view name) const {
    const auto [subset, other_words] = parse_subset_name(name);
    if (subset == Subset::none || other_words.empty()) return subset;
    if (const auto twins = subsets_.find(other_words); twins != subsets_.end() && twins->second.size() > 1)
        return subset;
    // Beside a plain train/, val_night/ is the other side.
    const auto plain = subsets_.find("");
    const Subset partner = subset == Subset::train ? Subset::valid : Subset::train;
    const bool is_missing_side = subset != Subset::test && plain != subsets_.end() && plain->second.contains(partner) &&
                                 !plain->second.contains(subset);
    return is_missing_side ? subset : Subset::none;
}

Subset SubsetNames::of_folders(const fs::path& file) const {
    Subset found = Subset::none;
    for (const fs::path& part : file.parent_path().lexically_relative(root_)) {
        const Subset subset = of_name(part.native());
        if (subset != Subset::none && parse_subset_name(part.native()).other_words.empty()) return subset;
        if (found == Subset::none) found = subset;
    }
    return found;
}

bool is_subset_list(const fs::path& file) {
    const std::string stem = lower_case(file.stem().string());
    // PASCAL VOC has other splits for its other tasks.
    const bool for_another_task =
        file.parent_path().parent_path().filename() == "ImageSets" && file.parent_path().filename() != "Main";
    return !for_another_task && subset_called(stem.substr(0, stem.find_last_not_of("0123456789") + 1)) != Subset::none;
}

std::set<fs::path> find_subsets(const Folder& folder, const std::vector<Manifest>& manifests, Collection& collection) {
    std::set<fs::path> followed;
    std::vector<std::string> settled;  // the folders whose manifest has the last word on train and valid
    for (const Manifest& manifest : manifests) {
        if (!follow_manifest(folder, manifest, followed, collection)) continue;
        fs::path scope = manifest.file.parent_path();
        while (!folder.has_images_under(folder.place_of_folder(scope))) scope = scope.parent_path();
        settled.push_back(scope / "");
    }
    const auto is_settled = [&](const fs::path& file, Subset subset) {
        return subset != Subset::test && std::ranges::any_of(settled, [&](const std::string& prefix) {
                   return file.native().starts_with(prefix);
               });
    };

    std::multimap<std::pair<bool, Subset>, fs::path> lists;  // trainval.txt comes last
    for (const fs::path& file : folder.files(".txt")) {
        // train1.jpg has a train1.txt.
        if (!is_subset_list(file) || followed.contains(file) || !folder.match(file).images.empty()) continue;
        const std::string stem = lower_case(file.stem().string());
        const Subset subset = parse_subset_name(stem).subset;
        if (!is_settled(file, subset)) lists.insert({{stem.starts_with("trainval"), subset}, file});
    }
    for (const auto& [order, list] : lists) {
        assign_listed(folder, list, order.second, collection);
        followed.insert(list);
    }

    const SubsetNames names(folder);
    for (Photo& photo : collection.photos) {
        if (const Subset subset = names.of_folders(photo.file); !is_settled(photo.file, subset)) assign(photo, subset);
    }
    return followed;
}

}  // namespace dusknet
