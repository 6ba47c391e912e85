#include "dataset/audit.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "core/collect_error.h"
#include "formats/files/input_file.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// Nothing if the file has any fault, which is for `check_dataset` to report.
std::optional<std::vector<Label>> faultless_labels(const fs::path& file, int classes) {
    std::vector<Diagnostic> faults;
    std::vector<Label> labels;
    collect_error(faults, [&] { labels = read_labels(file, classes, faults); });
    return faults.empty() ? std::optional(labels) : std::nullopt;
}

/// Only the part inside the image counts.
bool is_small(const Label& label, Size fitted) {
    const auto inside = [](float centre, float length) {
        return std::min(centre + length / 2, 1.0F) - std::max(centre - length / 2, 0.0F);
    };
    return std::min(inside(label.x, label.width) * fitted.width, inside(label.y, label.height) * fitted.height) <
           Audit::least_box_side;
}

std::optional<size_t> hash_of(const std::string& file, size_t bytes) {
    try {
        return std::hash<std::string>()(InputFile(file, "an image").read(bytes));
    } catch (const Error&) {
        return std::nullopt;  // `check_dataset` reports it
    }
}

}  // namespace

Audit audit_dataset(const DatasetCheck& check, Size size, const Preprocessing& preprocessing) {
    Audit audit;
    const int classes = static_cast<int>(check.dataset.labels_per_class.size());
    std::vector<bool> is_shown(classes);
    for (size_t index = 0; index < check.facts.size(); ++index) {
        const std::string& image = check.dataset.images[index];
        const std::optional<ImageFacts>& facts = check.facts[index];
        const std::optional<fs::path> file = find_label_file(image);
        const std::optional<std::vector<Label>> labels = file ? faultless_labels(*file, classes) : std::vector<Label>();
        if (!file) audit.unlabelled.add(image);
        if (file && labels && labels->empty()) audit.empty.add(file->string());
        if (facts && facts->is_turned) audit.turned.add(image);
        if (!facts || !labels) continue;

        audit.sound.push_back(index);
        bool shows_new_class = false;
        for (const Label& label : *labels) {
            if (is_small(label, fitted_size(facts->size, size, preprocessing))) audit.small_boxes.add(file->string());
            shows_new_class = shows_new_class || !is_shown[label.class_id];
            is_shown[label.class_id] = true;
        }
        if (shows_new_class) audit.first_of_each_class.push_back(index);
    }
    return audit;
}

Occurrences find_orphan_labels(std::span<const std::string> images, int classes) {
    std::map<fs::path, std::set<std::string>> names_by_folder;
    std::error_code ignored;
    for (const std::string& image : images) {
        if (const std::optional<fs::path> file = find_label_file(image)) {
            names_by_folder[fs::canonical(fs::absolute(*file).parent_path(), ignored)].insert(file->filename());
        }
    }
    std::set<std::string> orphans;  // sorted, so that the first does not depend on the file system
    for (const auto& [folder, names] : names_by_folder) {
        for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
            const fs::path& file = entry.path();
            if (lower_case(file.extension().string()) != ".txt" || names.contains(file.filename()) ||
                !entry.is_regular_file(ignored))
                continue;
            // Lists, class names and notes are .txt files too, but do not parse as labels.
            const std::optional<std::vector<Label>> labels = faultless_labels(file, classes);
            if (labels && !labels->empty()) orphans.insert(file);
        }
    }
    return {std::ssize(orphans), orphans.empty() ? "" : *orphans.begin()};
}

// Only files that are as long as one in the other list are read.
Occurrences find_shared_images(std::span<const std::string> train, std::span<const std::string> valid) {
    struct OfOneLength {
        std::vector<const std::string*> unread;
        std::set<size_t> hashes;
    };
    std::map<uintmax_t, OfOneLength> by_length;
    std::error_code failure;
    for (const std::string& image : train) {
        const uintmax_t bytes = fs::file_size(image, failure);
        if (!failure) by_length[bytes].unread.push_back(&image);
    }
    Occurrences shared;
    for (const std::string& image : valid) {
        const auto found = by_length.find(fs::file_size(image, failure));
        if (failure || found == by_length.end()) continue;
        // Enough to tell any two photos apart, and a limit for a huge file that was listed by mistake.
        const size_t bytes = std::min<uintmax_t>(found->first, 64 << 20);
        auto& [unread, hashes] = found->second;
        for (const std::string* other : std::exchange(unread, {})) {
            if (const std::optional<size_t> hash = hash_of(*other, bytes)) hashes.insert(*hash);
        }
        const std::optional<size_t> hash = hash_of(image, bytes);
        if (hash && hashes.contains(*hash)) shared.add(image);
    }
    return shared;
}

}  // namespace dusknet
