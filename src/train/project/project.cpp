#include "train/project/project.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "dataset/dataset.h"
#include "formats/output_file.h"
#include "formats/staged_folder.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

StagedFolder::Entries entries() {
    return {"model.cfg", "model.names", "train.txt", "valid.txt", "images", "labels", "backup", "model.data"};
}

fs::path resolved(const fs::path& path) {
    std::error_code code;
    const fs::path real = fs::weakly_canonical(fs::absolute(path, code), code);
    if (code) throw Error({path.string()}, "cannot be reached: " + code.message(), "check the path");
    return real;
}

void write_lines(const fs::path& path, const std::vector<std::string>& lines) {
    OutputFile file(path);
    for (const std::string& line : lines) file.write(line + "\n");
    file.commit();
}

std::string label_line(const Outline& box) {
    return fmt::format("{} {:.6f} {:.6f} {:.6f} {:.6f}", box.class_id, (box.left + box.right) / 2,
                       (box.top + box.bottom) / 2, box.width(), box.height());
}

/// `stem` is the path of the files, without their extensions.
void write_photo_labels(const Photo& photo, const std::string& stem) {
    std::map<std::string, std::vector<std::string>> lines{{".txt", {}}};
    for (const Outline& box : photo.outlines) lines[".txt"].push_back(label_line(box));
    for (const Outline& box : photo.ignored) {
        lines[box.kind == BoxKind::crowd ? crowd_extension : difficult_extension].push_back(label_line(box));
    }
    for (const auto& [extension, of_file] : lines) write_lines(stem + extension, of_file);
}

/// Some file systems, such as exFAT, have no links.
void link_or_copy(const fs::path& image, const fs::path& link) {
    std::error_code code;
    fs::create_symlink(resolved(image), link, code);
    if (code) copy_output(image, link);
}

/// Gives images from different folders different names, even where case does not count.
class UniqueNames {
public:
    std::string stem_for(const fs::path& image) {
        std::string stem = image.stem().string();
        std::ranges::replace_if(
            stem, [](char letter) { return letter == '\n' || letter == '\r'; }, '_');
        int& uses = uses_[lower_case(stem)];
        if (++uses == 1) return stem;
        return stem_for(fmt::format("{}-{}.any", stem, uses));
    }

private:
    std::unordered_map<std::string, int> uses_;
};

}  // namespace

Project::Project(fs::path folder, const fs::path& source) : folder_(std::move(folder)) {
    if (folder_.empty()) throw Error("the name of the output folder is empty", "give it a name");
    const Location where{folder_.string()};
    if ((resolved(folder_) / "").native().starts_with((resolved(source) / "").native())) {
        throw Error(where, "is inside the labelled folder, which is never changed", "choose a folder outside it");
    }
    StagedFolder::check(folder_, entries());
}

void Project::write(const Collection& collection, const std::vector<std::string>& cfg_lines) const {
    StagedFolder folder(folder_, entries());
    const fs::path stage = folder.stage();
    create_output_folder(stage / "backup");
    write_subset(collection, Subset::train, "train", stage);
    write_subset(collection, Subset::valid, "valid", stage);
    write_lines(stage / "model.names", collection.names);
    write_lines(stage / cfg_file().filename(), cfg_lines);
    write_lines(stage / data_file().filename(),
                {fmt::format("classes = {}", collection.names.size()), "train = ./train.txt", "valid = ./valid.txt",
                 "names = ./model.names", "backup = backup"});
    folder.commit();
}

void Project::write_subset(const Collection& collection, Subset subset, const std::string& name,
                           const fs::path& stage) const {
    const fs::path images = fs::path("images") / name;
    const fs::path labels = create_output_folder(stage / "labels" / name);
    create_output_folder(stage / images);
    UniqueNames names;
    std::vector<std::string> list;
    for (const Photo& photo : collection.photos) {
        if (photo.subset != subset) continue;
        const std::string stem = names.stem_for(photo.file);
        const fs::path link = images / (stem + photo.file.extension().string());
        link_or_copy(photo.file, stage / link);
        list.push_back("./" + link.string());
        write_photo_labels(photo, labels / stem);
    }
    write_lines(stage / (name + ".txt"), list);
}

}  // namespace dusknet
