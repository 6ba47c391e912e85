#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "api/dusknet/project.h"
#include "dataset/dataset.h"
#include "dataset/import/import.h"
#include "formats/files/output_file.h"
#include "formats/files/staged_folder.h"
#include "formats/text.h"
#include "runtime/network.h"
#include "train/project/adapt_cfg.h"
#include "train/project/start_weights.h"
#include "train/training_data.h"

// A project is model.{data,cfg,names}, two lists, labels, links to the images, and the weights to start from. Its files
// name each other by paths that start with "./", so it can be moved, and used from any working directory.

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// `more` are those that not every project has.
StagedFolder::Entries entries(StagedFolder::Entries more) {
    more.insert(more.end(), {ProjectFolder::cfg_name, ProjectFolder::names_name, "train.txt", "valid.txt", "images",
                             "labels", "backup", ProjectFolder::data_name});
    return more;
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

void write_subset(const Collection& collection, Subset subset, const std::string& name, const fs::path& stage) {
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

/// Throws if `out` is inside `source`, or already has one of a project's files.
void check_destination(const fs::path& out, const fs::path& source) {
    if (out.empty()) throw Error("the name of the output folder is empty", "give it a name");
    if ((resolved(out) / "").native().starts_with((resolved(source) / "").native())) {
        throw Error({out.string()}, "is inside the labelled folder, which is never changed",
                    "choose a folder outside it");
    }
    StagedFolder::check(out, entries({}));
}

/// If it fails, it leaves none of its files behind.
void write_project(const fs::path& out, const Collection& collection, const std::vector<std::string>& cfg_lines,
                   const BaseNetwork& base, int threads) {
    StagedFolder folder(out, entries(start_entries(base)));
    const fs::path stage = folder.stage();
    create_output_folder(stage / "backup");
    write_subset(collection, Subset::train, "train", stage);
    write_subset(collection, Subset::valid, "valid", stage);
    write_lines(stage / ProjectFolder::names_name, collection.names);
    write_lines(stage / ProjectFolder::cfg_name, cfg_lines);
    write_lines(stage / ProjectFolder::data_name,
                {fmt::format("classes = {}", collection.names.size()), "train = ./train.txt", "valid = ./valid.txt",
                 "names = ./model.names", "backup = backup"});
    write_start_weights(base, stage, threads);
    folder.commit();
}

std::vector<ClassCount> count_classes(const Collection& collection) {
    const std::vector<int64_t> in_train = collection.boxes_per_class(Subset::train);
    const std::vector<int64_t> in_valid = collection.boxes_per_class(Subset::valid);
    std::vector<ClassCount> counts(in_train.size());
    for (size_t id = 0; id < counts.size(); ++id) counts[id] = {collection.names[id], in_train[id], in_valid[id]};
    return counts;
}

std::optional<Size> wanted_size(const NewOptions& options) {
    if (options.width == 0 && options.height == 0) return {};
    return Size{options.width, options.height};
}

/// A name becomes a line of model.names.
void check_class_choices(const std::vector<ClassChoice>& choices) {
    for (const ClassChoice& choice : choices) {
        const std::string& name = choice.name;
        if (trim(name) != name || name.find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos) {
            throw Error("a class cannot be called " + in_quotes(name), "use one line, with no space at either end");
        }
    }
}

}  // namespace

NewResult api::new_project(const NewOptions& options, Listener& listener) try {
    const int threads = plan_options({.threads = options.threads}).threads;
    if (options.folder.empty()) throw Error("no labelled folder is given", "name the one that holds images and labels");
    check_class_choices(options.classes);
    check_destination(options.out, options.folder);
    const BaseNetwork base = find_base_network(options.base, wanted_size(options));

    const Import import = import_folder(options.folder, {options.classes, options.seed, threads});
    const Collection& collection = import.collection;
    throw_faults(collection.errors,
                 {{options.folder.string()},
                  "has " + counted(collection.errors.size(), "fault") + " in its labels",
                  "nothing was written"},
                 listener);

    const Recipe recipe = recipe_for(collection, base);
    const NewCfg cfg = adapt_cfg(base, collection, recipe, size_for(collection, base));
    warn_of(collection.warnings.list(), listener);
    for (const std::string& note : base.notes) listener.note(note);
    warn_of(cfg.warnings, listener);
    if (listener.should_stop()) throw Error("stopped before anything was written");
    write_project(options.out, collection, cfg.lines, base, threads);
    return {.data = options.out / ProjectFolder::data_name,
            .cfg = options.out / ProjectFolder::cfg_name,
            .weights = base.model ? options.out / ProjectFolder::start_weights_name : base.weights.value_or(""),
            .labels = import.labels,
            .split = import.split,
            .base = fs::path(base.cfg.net.where.file).filename().string(),
            .width = cfg.size.width,
            .height = cfg.size.height,
            .steps = recipe.steps,
            .mirrored_class = recipe.mirrored_class,
            .train_images = collection.count(Subset::train),
            .valid_images = collection.count(Subset::valid),
            .classes = count_classes(collection)};
} catch (...) {
    rethrow_as_error();
}

}  // namespace dusknet
