#include "dataset/import/held_out.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "dataset/import/import.h"
#include "dataset/import/inspect.h"
#include "dataset/label_sources.h"
#include "formats/image_list.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// A folder, and the data.yaml that was chosen for it, if one was.
struct DescribedFolder {
    fs::path root;
    std::optional<Manifest> manifest;
    std::optional<fs::path> part = {};  // the folder in it that was asked for, if not all of it
};

bool lies_in(const fs::path& path, const fs::path& folder) {
    const fs::path inside = path.lexically_relative(folder);
    return !inside.empty() && *inside.begin() != "..";
}

/// The folder that has both the labels and `images`, which is a folder such as images/val, or a list.
fs::path home_of_subset(const fs::path& images) {
    if (!fs::is_directory(images)) return images.parent_path();
    for (const fs::path& folder : {images, images.parent_path()}) {
        if (lower_case(folder.filename().string()) == "images") return folder.parent_path();
    }
    return images;
}

/// A data.yaml usually lies in its set, but its `path` and `val` may lead anywhere.
DescribedFolder folder_of_yaml(const fs::path& file) {
    std::optional<Manifest> manifest = read_manifest(file);
    if (!manifest) throw Error({file.string()}, "does not describe a data set", "give one that has `val` and `names`");
    const fs::path beside = file.has_parent_path() ? file.parent_path() : ".";
    const auto place_of = [&](const std::string& written) {
        return (fs::absolute(beside) / unix_spelling(manifest->base) / unix_spelling(written) / "")
            .lexically_normal()
            .parent_path();
    };
    const auto valid = std::ranges::find(manifest->subsets, Subset::valid, &std::pair<Subset, std::string>::first);
    std::error_code ignored;
    if (valid == manifest->subsets.end() || !fs::exists(place_of(valid->second), ignored)) {
        manifest->file = beside / file.filename();
        return {beside, std::move(manifest)};  // the paths may be those of another machine, which end as ours do
    }
    const fs::path images = place_of(valid->second);
    const fs::path root = lies_in(images, place_of(".")) ? place_of(".") : home_of_subset(images);
    std::erase_if(manifest->subsets, [&](const auto& subset) {
        return fs::exists(place_of(subset.second), ignored) && !lies_in(place_of(subset.second), root);
    });
    for (auto& [subset, written] : manifest->subsets) written = place_of(written).lexically_relative(root);
    manifest->base.clear();
    manifest->file = root / file.filename();
    return {root, std::move(manifest)};
}

/// A folder of images alone, such as set/images/val or set/valid/images, has its labels in the set that it is part of.
DescribedFolder with_labels(const fs::path& folder) {
    const Folder own(folder);
    const fs::path images = (fs::absolute(folder) / "").lexically_normal().parent_path();
    const fs::path home = home_of_subset(images);
    const auto has_boxes = [&](const char* extension) {
        return std::ranges::any_of(own.files(extension), holds_boxes);
    };
    if (home == images || has_boxes(".txt") || has_boxes(".xml") || !own.files(".json").empty()) return {folder};
    std::error_code ignored;
    const bool is_subset = home == images.parent_path() && fs::exists(home.parent_path() / "data.yaml", ignored) &&
                           !fs::exists(home / "data.yaml", ignored);
    const fs::path root = is_subset ? home.parent_path() : home;
    const fs::path as_written = (folder / root.lexically_relative(images)).lexically_normal();
    return {as_written, {}, as_written / images.lexically_relative(root)};
}

DescribedFolder described_folder(const fs::path& data) {
    std::error_code ignored;
    return fs::is_directory(data, ignored) ? DescribedFolder{data} : folder_of_yaml(data);
}

HeldLabels held_labels(const Photo& photo) {
    HeldLabels held;
    for (const Outline& box : photo.outlines) {
        (box.kind == BoxKind::object      ? held.objects
         : box.kind == BoxKind::difficult ? held.difficult
                                          : held.crowds)
            .push_back({box.class_id, static_cast<float>((box.left + box.right) / 2),
                        static_cast<float>((box.top + box.bottom) / 2), static_cast<float>(box.width()),
                        static_cast<float>(box.height())});
    }
    return held;
}

/// Leaves only the photos to measure on, and says which those are.
const char* keep_held_out(Collection& collection, std::vector<std::string>& train) {
    const bool has_valid = collection.count(Subset::valid) > 0;
    if (!has_valid && (collection.count(Subset::test) == 0 || collection.count(Subset::train) == 0)) return "image";
    for (const Photo& photo : collection.photos) {
        if (photo.subset == Subset::train) train.push_back(photo.file);
    }
    const Subset kept = has_valid ? Subset::valid : Subset::test;
    std::erase_if(collection.photos, [&](const Photo& photo) { return photo.subset != kept; });
    return has_valid ? "valid image" : "test image";
}

}  // namespace

HeldOutSet read_held_out_set(const fs::path& data, int threads) {
    std::error_code ignored;
    const DescribedFolder described = fs::is_directory(data, ignored) ? with_labels(data) : folder_of_yaml(data);
    Import import = read_labelled_folder(described.root, described.manifest, described.part);
    Collection& collection = import.collection;
    if (!collection.errors.empty()) throw Error(collection.errors.front());

    HeldOutSet set{.names = collection.names};
    const char* kind = described.part ? "image" : keep_held_out(collection, set.train);
    inspect(collection, threads);
    set.valid.labels_per_class.resize(set.names.size());
    for (const Photo& photo : collection.photos) {
        set.valid.images.push_back(photo.file);
        for (const Label& label : set.valid.held.emplace_back(held_labels(photo)).objects)
            ++set.valid.labels_per_class[label.class_id];
    }
    if (std::ranges::all_of(set.valid.labels_per_class, [](int64_t labels) { return labels == 0; })) {
        throw Error({data.string()}, fmt::format("has no {} that can be read and has a label", kind),
                    "label some objects");
    }
    set.has_names = !collection.name_files.empty() || set.names.front() != "class0";
    set.valid.warnings = collection.warnings.list();
    if (!set.has_names) {  // their remedy is for `new`
        std::erase_if(set.valid.warnings,
                      [](const Diagnostic& each) { return each.problem.starts_with("has no names"); });
    }
    set.summary = fmt::format("{}, labelled as {}", counted(std::ssize(set.valid.images), kind), import.labels);
    return set;
}

std::vector<std::string> images_of_folder(const fs::path& data) {
    const Folder folder(described_folder(data).root);
    return {folder.images().begin(), folder.images().end()};
}

}  // namespace dusknet
