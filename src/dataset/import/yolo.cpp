#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "core/collect_error.h"
#include "dataset/import/importers.h"
#include "formats/labels.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

constexpr const char* line_format = "write the class, then centre x, centre y, width and height, or a polygon's points";

constexpr size_t box_numbers = 4;

int parse_class(std::string_view word, const Manifest& manifest, const Location& where) {
    const std::optional<int64_t> id = parse_integer(word);
    if (!id || *id < 0) throw Error(where, in_quotes(word) + " is not a class number", line_format);
    const auto classes = static_cast<int64_t>(manifest.classes);
    if (classes == 0 && *id >= most_unnamed_classes) {
        throw Error(where, fmt::format("class {} is over the limit of {} unnamed classes", *id, most_unnamed_classes),
                    "number the classes from 0, or name them in a classes.txt");
    }
    if (classes > 0 && *id >= classes) {
        throw Error(
            where,
            fmt::format("class {} is out of range for the {} in {}", *id,
                        manifest.names.empty() ? counted(classes, "class", "classes") : counted(classes, "name"),
                        manifest.file.string()),
            "number the classes from 0, and name each");
    }
    return static_cast<int>(*id);
}

Outline centred_box(int class_id, std::span<const double> numbers) {
    const double half_width = numbers[2] / 2;
    const double half_height = numbers[3] / 2;
    return {class_id, numbers[0] - half_width, numbers[1] - half_height, numbers[0] + half_width,
            numbers[1] + half_height};
}

/// Whether the numbers are a box and then triples that end in a visibility of 0, 1 or 2.
bool has_visibilities(std::span<const double> numbers) {
    if ((numbers.size() - box_numbers) % 3 != 0) return false;
    for (size_t i = box_numbers + 2; i < numbers.size(); i += 3) {
        if (numbers[i] != 0 && numbers[i] != 1 && numbers[i] != 2) return false;
    }
    return true;
}

/// Whether the numbers are a box in the image, and then keypoints of `columns` each that are in the box or missing.
bool has_points_in_box(std::span<const double> numbers, size_t columns) {
    constexpr double slack = 0.02;
    if ((numbers.size() - box_numbers) % columns != 0) return false;
    const Outline box = centred_box(0, numbers);
    if (std::max({-box.left, -box.top, box.right - 1, box.bottom - 1}) > slack) return false;
    for (size_t i = box_numbers; i < numbers.size(); i += columns) {
        const double x = numbers[i];
        const double y = numbers[i + 1];
        if ((x != 0 || y != 0) && std::max({box.left - x, x - box.right, box.top - y, y - box.bottom}) > slack)
            return false;
    }
    return true;
}

/// A turned rectangle stays a parallelogram when the image's sides are scaled to 1.
bool is_parallelogram(std::span<const double> numbers) {
    const auto is_closed = [&](size_t axis) {
        return std::abs(numbers[axis] + numbers[axis + 4] - numbers[axis + 2] - numbers[axis + 6]) < 0.005;
    };
    return numbers.size() == 8 && is_closed(0) && is_closed(1);
}

/// Nothing in a long line says whether it is a polygon, or a box and keypoints. But poses are all of one length, and
/// nearly all look like poses, as polygons do only by chance.
class PoseEvidence {
public:
    void add(std::span<const double> numbers, const Location& where) {
        lengths_.insert(numbers.size());
        if (numbers.size() == box_numbers) return;
        if (lines_++ == 0) first_ = where;
        with_visibilities_ += has_visibilities(numbers) ? 1 : 0;
        with_points_in_box_ +=
            !is_parallelogram(numbers) && (has_points_in_box(numbers, 2) || has_points_in_box(numbers, 3)) ? 1 : 0;
    }

    void refuse_poses() const {
        const bool are_alike = lengths_.size() - lengths_.count(box_numbers) == 1;
        const bool have_visibilities = are_alike && with_visibilities_ == lines_;
        if (!have_visibilities && (lines_ == 0 || lengths_.size() > 1 || with_points_in_box_ * 10 < lines_ * 9)) return;
        const size_t extra = *lengths_.rbegin() - box_numbers;
        const size_t columns = have_visibilities || extra % 2 != 0 ? 3 : 2;
        throw Error(
            first_,
            fmt::format("could be a polygon, or a box and {}",
                        counted(static_cast<int64_t>(extra / columns), "keypoint")),
            fmt::format(
                "say which in a data.yaml: 'kpt_shape: [{}, {}]' for keypoints, or 'task: segment' for polygons",
                extra / columns, columns));
    }

private:
    std::set<size_t> lengths_;
    Location first_;
    int64_t lines_ = 0;
    int64_t with_visibilities_ = 0;
    int64_t with_points_in_box_ = 0;
};

/// The label files that one manifest describes.
class YoloExport {
public:
    YoloExport(Manifest manifest, Collection& collection) : manifest_(std::move(manifest)), collection_(collection) {
        for (const std::string& name : manifest_.names) ids_.push_back(collection.class_id(name));
        number_classes(manifest_.classes);
        if (std::set(ids_.begin(), ids_.end()).size() < ids_.size()) {
            collection.warnings.add({{manifest_.file.string()}, "gives several classes one name, so they become one"});
        }
        if (!manifest_.names.empty()) collection.name_files.push_back(manifest_.file);
    }

    Outline read_line(const std::vector<std::string_view>& words, const Location& where) {
        const int id = parse_class(words[0], manifest_, where);
        const size_t keypoints = manifest_.keypoint_columns.value_or(0);
        const size_t count = words.size() - 1;
        const bool is_box = count == box_numbers || (keypoints > 0 && count == box_numbers + keypoints);
        if (!is_box && (keypoints > 0 || count < 6 || count % 2 != 0)) refuse_columns(words.size(), where);
        std::vector<double> numbers;
        for (size_t i = 1; i <= (is_box ? box_numbers : count); ++i) numbers.push_back(parse_fraction(words[i], where));
        if (is_box && std::min(numbers[2], numbers[3]) < 0)
            throw Error(where, "the box has a negative size", line_format);
        if (!manifest_.keypoint_columns) evidence_.add(numbers, where);
        number_classes(id + 1);
        return is_box ? centred_box(ids_[id], numbers) : outline_of(ids_[id], numbers);
    }

    void finish() const { evidence_.refuse_poses(); }

private:
    void number_classes(size_t count) {
        while (ids_.size() < count) ids_.push_back(collection_.class_id(fmt::format("class{}", ids_.size())));
    }

    [[noreturn]] void refuse_columns(size_t columns, const Location& where) const {
        const std::string problem = "has " + counted(static_cast<int64_t>(columns), "column");
        const size_t keypoints = manifest_.keypoint_columns.value_or(0);
        if (keypoints > 0)
            throw Error(where, fmt::format("{}, but kpt_shape calls for {}", problem, 1 + box_numbers + keypoints),
                        "make them agree");
        if (columns == 6)
            throw Error(where, problem + ", and the extra one could be a score, a track or an angle",
                        "remove it, or export a turned box as its four corners");
        if (columns > 6 && (columns - 5) % 3 == 0) {
            throw Error(where, problem + ", which is no polygon",
                        fmt::format("if they are a box and keypoints, put 'kpt_shape: [{}, 3]' in a data.yaml",
                                    (columns - 5) / 3));
        }
        throw Error(where, problem, line_format);
    }

    Manifest manifest_;
    Collection& collection_;
    std::vector<int> ids_;  // in the collection
    PoseEvidence evidence_;
};

void read_yolo_files(const Folder& folder, const std::vector<Manifest>& yamls, Collection& collection) {
    const std::vector<Manifest> lists = read_lists_of_names(folder);
    std::map<fs::path, YoloExport> exports;  // by their manifests
    std::map<fs::path, YoloExport*> export_by_folder;
    for (Photo& photo : collection.photos) {
        if (photo.label_file.empty()) continue;
        const fs::path file = photo.label_file;
        YoloExport*& own = export_by_folder[file.parent_path()];
        if (own == nullptr) {
            const Manifest manifest = manifest_for(file, folder, yamls, lists, collection.warnings);
            own = &exports.try_emplace(manifest.file, manifest, collection).first->second;
        }
        read_label_lines(file, collection.errors, [&](const auto& words, const Location& where) {
            photo.outlines.push_back(own->read_line(words, where));
        });
    }
    for (const auto& [manifest, each] : exports) each.finish();
}

}  // namespace

Collection import_yolo(const Folder& folder, const std::vector<Manifest>& yamls) {
    Collection collection = unlabelled(folder, "YOLO text files");
    const std::vector<fs::path> files = folder.label_files(".txt", collection);
    if (std::ranges::all_of(files, &fs::path::empty)) return collection;
    for (size_t image = 0; image < files.size(); ++image) collection.photos[image].label_file = files[image];
    collect_error(collection.errors, [&] { read_yolo_files(folder, yamls, collection); });
    if (collection.name_files.empty()) {
        collection.warnings.add({{folder.root().string()},
                                 "has no names in a classes.txt, obj.names or data.yaml, so the classes are numbered",
                                 "name them with the option classes, as in 0=cat,1=dog"});
    }
    return collection;
}

}  // namespace dusknet
