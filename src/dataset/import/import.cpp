#include "dataset/import/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "dataset/import/earlier_split.h"
#include "dataset/import/inspect.h"
#include "dataset/import/sources.h"
#include "dataset/import/subsets.h"
#include "dataset/split.h"
#include "formats/cfg/suggest.h"
#include "formats/text.h"

namespace dusknet {
namespace {

/// Some converters write fractions where the format has pixels, which would make every box a dot in the corner.
void refuse_fractions_for_pixels(const Collection& collection) {
    const Photo* first = nullptr;
    for (const Photo& photo : collection.photos) {
        for (const Outline& box : photo.outlines) {
            if (!photo.in_pixels || std::max(box.right, box.bottom) > 2) return;
            if (first == nullptr) first = &photo;
        }
    }
    if (first == nullptr) return;
    throw Error({first->label_file},
                fmt::format("has boxes in fractions of the image, but {} is in pixels", collection.format),
                "multiply them by the image's width and height");
}

/// YOLO's tools write no file for an image that shows nothing. But unless someone has put it in a split, it is as
/// likely not to have been labelled yet.
void settle_unlabelled(Collection& collection) {
    const bool is_yolo = std::ranges::none_of(collection.photos, &Photo::in_pixels);
    std::erase_if(collection.photos, [&](const Photo& photo) {
        if (!photo.label_file.empty()) return false;
        const bool kept =
            is_yolo && !photo.lost_labels && (photo.subset == Subset::train || photo.subset == Subset::valid);
        if (kept) {
            collection.warnings.add({{photo.file.string()},
                                     "has no label file, so it counts as showing nothing",
                                     "if it shows something, label it or remove it"});
        } else if (photo.subset != Subset::test && photo.lost_labels) {
            collection.warnings.add(
                {{photo.file.string()}, "may have labels among those that were not read, so it is left out"});
        } else if (photo.subset != Subset::test) {
            collection.warnings.add({{photo.file.string()}, "has no labels, so it is left out"});
        }
        return !kept;
    });
}

void choose_classes(Collection& collection, const std::vector<ClassChoice>& choices) {
    const std::vector<std::string_view> names(collection.names.begin(), collection.names.end());
    Collection chosen;
    std::vector<int> ids(names.size(), -1);
    for (const ClassChoice& choice : choices) {
        int64_t id = std::ranges::find(names, choice.source) - names.begin();
        if (id == std::ssize(names)) id = parse_integer(choice.source).value_or(-1);
        if (id < 0 || id >= std::ssize(names)) {
            throw Error("the labels have no class " + in_quotes(choice.source), suggest(choice.source, names));
        }
        if (ids[id] >= 0)
            throw Error(fmt::format("the class {} is chosen twice", in_quotes(names[id])), "name it once");
        ids[id] = chosen.class_id(choice.name.empty() ? names[id] : choice.name);
    }
    collection.renumber(ids, std::move(chosen.names));
}

void set_aside(Photo& photo, BoxKind kind) {
    const auto rest = std::stable_partition(photo.outlines.begin(), photo.outlines.end(),
                                            [&](const Outline& box) { return box.kind != kind; });
    photo.ignored.insert(photo.ignored.end(), rest, photo.outlines.end());
    photo.outlines.erase(rest, photo.outlines.end());
}

/// Difficult objects are trained on, since they would otherwise be learnt as background. So would what a photo shows
/// if all its labels were lost.
void settle_what_counts(Collection& collection) {
    for (Photo& photo : collection.photos) {
        if (photo.subset == Subset::valid) set_aside(photo, BoxKind::difficult);
    }
    std::erase_if(collection.photos, [&](const Photo& photo) {
        const bool is_false_background =
            photo.subset == Subset::train && photo.outlines.empty() && (photo.lost_labels || !photo.ignored.empty());
        if (is_false_background)
            collection.warnings.add(
                {{photo.file.string()}, "has labels, but none that can be trained on, so it is left out"});
        return is_false_background;
    });
}

/// Leaves only train and valid, and says how. Nothing if the folder has no split to keep.
std::optional<std::string> keep_split(Collection& collection, const std::vector<std::string>& sources) {
    const int64_t tests = collection.count(Subset::test);
    const bool has_valid = collection.count(Subset::valid) > 0;
    if (collection.count(Subset::train) == 0 || (!has_valid && tests == 0)) return {};
    for (Photo& photo : collection.photos) {
        if (photo.subset == Subset::test && !has_valid) photo.subset = Subset::valid;
        if (photo.subset != Subset::none) continue;
        collection.warnings.add({{photo.file.string()}, "is in neither train nor valid, so it is left out"});
    }
    std::erase_if(collection.photos, [](const Photo& photo) { return photo.subset > Subset::valid; });
    const std::string own =
        sources.empty() ? "the folder's own" : fmt::format("the folder's own, from {}", fmt::join(sources, ", "));
    if (!has_valid) return own + ", with test as valid";
    return tests == 0 ? own : fmt::format("{}, less its {}", own, counted(tests, "test image"));
}

std::vector<std::filesystem::path> find_backgrounds(const ImportOptions& options, std::span<const PhotoRecord> earlier,
                                                    Remarks& warnings) {
    if (!options.backgrounds.empty()) return Folder(options.backgrounds).images();
    std::vector<std::filesystem::path> files;
    for (const PhotoRecord& record : earlier) {
        if (!record.is_background) continue;
        std::error_code ignored;
        if (std::filesystem::exists(record.source, ignored)) {
            files.emplace_back(record.source);
        } else {
            warnings.add(
                {{record.source}, "was a background of the earlier project, and is gone", "name their folder again"});
        }
    }
    return files;
}

/// Leaves out those that are among the labelled photos, or are there twice.
void add_backgrounds(Collection& collection, const std::vector<std::filesystem::path>& files, int threads) {
    Collection backgrounds;
    for (const std::filesystem::path& file : files) backgrounds.photos.push_back({.file = file, .is_background = true});
    inspect(backgrounds, threads);
    identify(backgrounds.photos, threads);
    for (const Diagnostic& warning : backgrounds.warnings.list()) collection.warnings.add(warning);
    std::set<uint64_t> with_objects;
    std::set<uint64_t> present;
    for (const Photo& photo : collection.photos)
        (photo.outlines.empty() ? present : with_objects).insert(photo.identity);
    for (Photo& photo : backgrounds.photos) {
        if (with_objects.contains(photo.identity)) {
            collection.warnings.add({{photo.file.string()}, "is also a photo with labels, so it is no background"});
        } else if (present.insert(photo.identity).second) {
            collection.photos.push_back(std::move(photo));
        }
    }
}

/// Gives each photo its side, and says how.
void choose_sides(Import& import, const ImportOptions& options) {
    Collection& collection = import.collection;
    const std::optional<std::string> own = keep_split(collection, import.split_files);
    identify(collection.photos, options.threads);
    std::vector<PhotoRecord> earlier;
    if (options.earlier) earlier = read_photo_records(*options.earlier, options.threads);
    add_backgrounds(collection, find_backgrounds(options, earlier, collection.warnings), options.threads);

    KeptSides kept = keep_earlier_sides(collection, std::move(earlier), own.has_value());
    if (own) split_backgrounds(collection, options.seed);
    import.split = own ? *own : make_split(collection, options.seed);
    import.absent = std::move(kept.absent);
    if (kept.photos == 0) return;
    const int64_t others = std::ssize(collection.photos) - kept.photos;
    import.split =
        fmt::format("as in {} for {}{}", options.earlier.value().path().string(), counted(kept.photos, "photo"),
                    others == 0 ? "" : fmt::format("; for {}, {}", counted(others, "new one"), import.split));
}

void warn_of_absent_classes(Collection& collection, const Location& where) {
    const std::vector<int64_t> train = collection.boxes_per_class(Subset::train);
    const std::vector<int64_t> valid = collection.boxes_per_class(Subset::valid);
    if (std::ranges::all_of(train, [](int64_t boxes) { return boxes == 0; })) {
        throw Error(where, "has no boxes to train on", "label some objects");
    }
    std::string unlearnt;
    std::string unmeasured;
    for (size_t id = 0; id < train.size(); ++id) {
        if (train[id] > 0 && valid[id] > 0) continue;
        std::string& list = train[id] == 0 ? unlearnt : unmeasured;
        list += (list.empty() ? "" : ", ") + collection.names[id];
    }
    const char* const remedy = "add images of other scenes that show them, or choose the classes to keep";
    if (!unlearnt.empty()) collection.warnings.add({where, "train has no boxes of " + unlearnt, remedy});
    if (!unmeasured.empty()) collection.warnings.add({where, "valid has no boxes of " + unmeasured, remedy});
}

}  // namespace

Import read_labelled_folder(const std::filesystem::path& root, const std::optional<Manifest>& yaml,
                            const std::optional<std::filesystem::path>& part) {
    const Folder folder(root);
    Remarks overruled;
    const std::vector<Manifest> yamls = yaml ? std::vector{*yaml} : read_yaml_manifests(folder, overruled);
    Import import{read_any_format(folder, yamls)};
    Collection& collection = import.collection;
    if (!collection.errors.empty()) return import;
    for (const Diagnostic& warning : overruled.list()) collection.warnings.add(warning);
    refuse_fractions_for_pixels(collection);
    import.labels = describe_sources(collection, folder);

    for (const std::filesystem::path& file : find_subsets(folder, yamls, collection))
        import.split_files.push_back(folder.name_of(file));
    if (part) {
        const std::string start = (*part / "").string();
        std::erase_if(collection.photos, [&](const Photo& photo) { return !photo.file.native().starts_with(start); });
    }
    settle_unlabelled(collection);
    return import;
}

Import import_folder(const std::filesystem::path& root, const ImportOptions& options) {
    Import import = read_labelled_folder(root);
    Collection& collection = import.collection;
    if (!collection.errors.empty()) return import;
    if (!options.classes.empty()) choose_classes(collection, options.classes);
    inspect(collection, options.threads);
    if (collection.photos.empty()) {
        const std::vector<Diagnostic> causes = collection.warnings.list();
        throw Error({root.string()}, "has no labelled image that can be read", causes.empty() ? "" : causes[0].text());
    }
    for (Photo& photo : collection.photos) set_aside(photo, BoxKind::crowd);
    choose_sides(import, options);
    settle_what_counts(collection);
    warn_of_absent_classes(collection, {root.string()});
    return import;
}

}  // namespace dusknet
