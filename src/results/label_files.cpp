#include "results/label_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/labels.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// A link counts even if it leads nowhere, as it does while its disk is not mounted.
bool has_entry(const fs::path& file) {
    std::error_code failure;
    return fs::exists(fs::symlink_status(file, failure));
}

/// A photo's .txt file may as well be its caption.
OutputKind labels_kind() {
    return {"a label file", [](std::string_view start, const InputFile& /*file*/) {
                for (const std::string_view line : split(without_byte_order_mark(start), '\n')) {
                    const std::vector<std::string_view> words = words_of(line.substr(0, line.find('#')));
                    if (!words.empty())
                        return words.size() >= 5 && parse_integer(words[0]) &&
                               words[1].find_first_of("0123456789.-") == 0;
                }
                return true;
            }};
}

}  // namespace

fs::path label_file_for(const fs::path& image) {
    return find_label_file(image).value_or(fs::path(image).replace_extension(".txt"));
}

void LabelFiles::admit(const fs::path& image, const Inputs& inputs) {
    const fs::path file = label_file_for(image);
    if (lower_case(file.filename().native()) == class_list_name) {
        throw Error({image}, "its label file would have the name of the list of classes", "rename the image");
    }
    if (!replaces_ && (has_entry(file) || survey_.any_boxes_for(image)) && !owners_.contains(real_path(file))) return;
    inputs.check(file, labels_kind());
    const std::string& owner = owners_.try_emplace(real_path(file), real_path(image)).first->second;
    std::error_code failure;
    if (owner != real_path(image) && fs::exists(owner, failure)) {
        throw Error({file}, fmt::format("is the label file of both {} and {}", owner, image.string()),
                    "rename one of the images");
    }
    class_list(file.parent_path());
}

// It looks again, because someone may be labelling the same folder meanwhile.
void LabelFiles::write(const fs::path& image, const api::Result& result, const Inputs& inputs) {
    const fs::path file = label_file_for(image);
    const bool is_there = has_entry(file);
    if (!replaces_ && (is_there || survey_.any_boxes_for(image))) {
        ++report_.kept;
        return;
    }
    const ClassList& list = class_list(file.parent_path());
    if (const fs::path beside = file.parent_path() / class_list_name; !has_entry(beside)) {
        inputs.write(beside, output_kinds::fixed_name(), fmt::format("{}\n", fmt::join(list.names, "\n")));
        report_.new_class_lists.push_back(beside);
    }
    std::string lines;
    for (const auto& [box, class_id, score, box_id] : best_of_each_box(result)) {
        lines += fmt::format("{} {:.4f} {:.4f} {:.4f} {:.4f}\n", list.numbers[class_id], box.x, box.y, box.width,
                             box.height);
    }
    inputs.write(file, labels_kind(), lines);
    ++report_.written;
    report_.replaced += is_there ? 1 : 0;
}

LabelReport LabelFiles::report() const {
    LabelReport report = report_;
    for (const auto& [folder, list] : class_lists_) {
        if (list.renumbers()) report.followed_lists.insert(list.source);
        report.assumed_numbering |= list.source.empty() && report.kept > 0;
    }
    return report;
}

const ClassList& LabelFiles::class_list(const fs::path& folder) {
    const auto known = class_lists_.find(folder);
    if (known != class_lists_.end()) return known->second;
    return class_lists_[folder] = class_list_for(folder, names_);
}

}  // namespace dusknet
