#include "dataset/import/sources.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <set>
#include <utility>

#include "dataset/import/importers.h"
#include "dataset/import/subsets.h"
#include "dataset/label_sources.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

constexpr const char* formats_read = "YOLO, PASCAL VOC, COCO or LabelMe";

int64_t count_labelled(const Collection& collection) {
    return std::ranges::count_if(collection.photos, [](const Photo& photo) { return !photo.label_file.empty(); });
}

std::string first_few(const std::set<std::string>& names) {
    constexpr size_t shown = 3;
    const auto end = std::next(names.begin(), std::min(names.size(), shown));
    return fmt::format("{}{}", fmt::join(names.begin(), end, ", "),
                       names.size() > shown ? fmt::format(" and {} more", names.size() - shown) : "");
}

/// One image as one format has it.
struct Account {
    const Collection& collection;
    const Photo& photo;

    bool names_classes() const { return photo.in_pixels || !collection.name_files.empty(); }
    bool has_scale() const { return !photo.in_pixels || (photo.size.width > 0 && photo.size.height > 0); }
    Size scale() const { return photo.in_pixels ? photo.size : Size{1, 1}; }
};

/// Converters round to whole pixels, and count them from 0 or from 1.
bool is_same_box(const Account& one, const Outline& a, const Account& other, const Outline& b) {
    if (one.names_classes() && other.names_classes() &&
        one.collection.names[a.class_id] != other.collection.names[b.class_id]) {
        return false;
    }
    if (!one.has_scale() || !other.has_scale()) return true;
    const auto is_near = [&](double Outline::*edge, int Size::*side) {
        const double first = one.scale().*side;
        const double second = other.scale().*side;
        const double gap = std::clamp(a.*edge / first, 0.0, 1.0) - std::clamp(b.*edge / second, 0.0, 1.0);
        return std::abs(gap) <= 0.002 + 2 / std::max(first, second);
    };
    return is_near(&Outline::left, &Size::width) && is_near(&Outline::right, &Size::width) &&
           is_near(&Outline::top, &Size::height) && is_near(&Outline::bottom, &Size::height);
}

/// Converters may leave out crowds and difficult objects. They keep the order, so each search starts at the last match.
bool has_every_object_of(const Account& one, const Account& other) {
    const std::vector<Outline>& boxes = one.photo.outlines;
    size_t at = 0;
    return std::ranges::all_of(other.photo.outlines, [&](const Outline& wanted) {
        if (wanted.kind != BoxKind::object || wanted.width() <= 0 || wanted.height() <= 0) return true;
        for (size_t tried = 0; tried < boxes.size(); ++tried, at = (at + 1) % boxes.size()) {
            if (is_same_box(one, boxes[at], other, wanted)) return true;
        }
        return false;
    });
}

/// A format that labels fewer images gives way, but must agree about those that both label: it may hold corrections.
void weigh_rival(Collection& chosen, const Collection& rival) {
    if (!rival.errors.empty()) {
        chosen.warnings.add(
            {rival.errors.front().where, "cannot be read, so the labels are taken from " + chosen.format});
        return;
    }
    for (size_t image = 0; image < chosen.photos.size(); ++image) {
        Photo& own = chosen.photos[image];
        const Photo& other = rival.photos[image];
        if (other.label_file.empty()) continue;
        if (own.label_file.empty()) {
            if (other.outlines.empty()) continue;
            own.lost_labels = true;
            chosen.warnings.add({{other.label_file},
                                 fmt::format("has boxes that are not read, since more images have {}", chosen.format),
                                 "export all the labels in one format"});
        } else if (!has_every_object_of({chosen, own}, {rival, other}) ||
                   !has_every_object_of({rival, other}, {chosen, own})) {
            throw disagreement(own.label_file, other.label_file, "about " + own.file.filename().string());
        }
    }
}

/// The files that hold boxes, but that no importer has taken and that are named after no image.
std::vector<fs::path> find_strays(const Folder& folder, const std::vector<Collection>& readings) {
    std::set<std::string_view> taken;
    for (const Collection& reading : readings) {
        for (const Photo& photo : reading.photos) taken.insert(photo.label_file);
    }
    std::vector<fs::path> strays;
    for (const char* extension : {".txt", ".xml", ".json", ".csv"}) {
        for (const fs::path& file : folder.files(extension)) {
            if (taken.contains(file.native()) || is_list_of_names(file) || is_subset_list(file)) continue;
            if (!plain_name(file).starts_with("readme") && holds_boxes(file)) strays.push_back(file);
        }
    }
    return strays;
}

/// A name's letters, and its numbers without their leading zeros.
std::pair<std::string, std::string> letters_and_numbers(const fs::path& file) {
    std::pair<std::string, std::string> name;
    for (const std::string& part : name_parts(plain_name(file))) {
        const bool is_number = part.front() >= '0' && part.front() <= '9';
        name.first += is_number ? "#" : part;
        if (is_number) name.second += part.substr(std::min(part.find_first_not_of('0'), part.size())) + " ";
    }
    return name;
}

/// A stray may be the labels of any image that has none, unless it is clearly another of that image's series.
void suspect_strays(const Folder& folder, const std::vector<fs::path>& strays, Collection& collection) {
    std::set<std::string> letters;
    std::set<std::string> numbers;
    for (const fs::path& file : strays) {
        const std::vector<size_t> images = folder.match(file).images;
        const auto is_labelled = [&](size_t image) { return !collection.photos[image].label_file.empty(); };
        if (!images.empty() && std::ranges::all_of(images, is_labelled)) continue;  // a rival that gave way
        collection.warnings.add(
            {{file.string()},
             "has boxes, but belongs to no image or is in a format that is not read",
             fmt::format("give an image and its labels the same name, and export as {}", formats_read)});
        auto name = letters_and_numbers(file);
        letters.insert(std::move(name.first));
        numbers.insert(std::move(name.second));
    }
    if (letters.empty()) return;
    for (Photo& photo : collection.photos) {
        if (!photo.label_file.empty()) continue;
        const auto name = letters_and_numbers(photo.file);
        if (letters.size() > 1 || *letters.begin() != name.first || numbers.contains(name.second))
            photo.lost_labels = true;
    }
}

Error nothing_to_read(const Folder& folder) {
    std::set<std::string> unread;
    for (const fs::path& file : find_strays(folder, {})) unread.insert(folder.name_of(file));
    if (unread.empty()) {
        for (const char* extension : {".csv", ".tsv", ".xlsx", ".xml", ".json", ".jsonl", ".ndjson", ".manifest",
                                      ".vott", ".tfrecord", ".record", ".mat", ".parquet", ".zip"}) {
            for (const fs::path& file : folder.files(extension)) unread.insert(folder.name_of(file));
        }
    }
    const Location where{folder.root().string()};
    const std::string images = counted(std::ssize(folder.images()), "image");
    if (unread.empty()) {
        return {where, fmt::format("has {}, but no labels for any", images),
                fmt::format("name the folder that holds both, exported as {}", formats_read)};
    }
    return {where,
            fmt::format("has {}, but no labels that could be matched to them: {} {} not understood", images,
                        first_few(unread), unread.size() == 1 ? "was" : "were"),
            fmt::format("export as {}, and give an image and its label file the same name", formats_read)};
}

/// Among formats that label as many images, the one that says most comes first.
int richness(const Collection& collection) {
    const auto has = [&](BoxKind kind) {
        return std::ranges::any_of(collection.photos, [&](const Photo& photo) {
            return std::ranges::count(photo.outlines, kind, &Outline::kind) > 0;
        });
    };
    if (has(BoxKind::crowd) || has(BoxKind::difficult)) return 3;
    if (!collection.name_files.empty()) return 2;  // they have the user's order
    return std::ranges::any_of(collection.photos, &Photo::in_pixels) ? 1 : 0;
}

}  // namespace

Collection read_any_format(const Folder& folder, const std::vector<Manifest>& yamls) {
    std::vector<Collection> readings;
    const auto add = [&](Collection reading) {
        if (count_labelled(reading) > 0 || !reading.errors.empty()) readings.push_back(std::move(reading));
    };
    add(import_voc(folder));
    add(import_coco(folder));
    add(import_labelme(folder));
    add(import_yolo(folder, yamls));
    if (readings.empty()) throw nothing_to_read(folder);

    // A file that cannot be read at all may label every image, so only a format that labels most of them overrules it.
    const auto merit = [&](const Collection& reading) {
        const int64_t labelled = count_labelled(reading);
        const int64_t half = std::ssize(folder.images()) / 2;
        return std::pair(labelled > 0 ? labelled : half, labelled > 0 ? richness(reading) : INT_MAX);
    };
    const std::vector<fs::path> strays = find_strays(folder, readings);
    const auto best = std::ranges::max_element(readings, {}, merit);
    Collection chosen = std::move(*best);
    readings.erase(best);
    if (!chosen.errors.empty()) return chosen;
    for (const Collection& rival : readings) weigh_rival(chosen, rival);
    suspect_strays(folder, strays, chosen);
    return chosen;
}

std::string describe_sources(const Collection& collection, const Folder& folder) {
    std::set<std::string> files;
    for (const Photo& photo : collection.photos) files.insert(photo.label_file);
    files.erase("");
    std::set<std::string> places;
    for (const fs::path file : files) {
        const bool is_for_one_image = !folder.match(file).images.empty();
        places.insert(is_for_one_image ? folder.name_of(file.parent_path()) + "/" : folder.name_of(file));
    }
    std::set<std::string> name_files;
    for (const fs::path& file : collection.name_files) name_files.insert(folder.name_of(file));
    return fmt::format("{} in {}{}", collection.format, first_few(places),
                       name_files.empty() ? "" : ", with the classes of " + first_few(name_files));
}

}  // namespace dusknet
