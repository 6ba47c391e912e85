#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/dusknet/project.h"
#include "core/bounds.h"
#include "dataset/import/import.h"
#include "formats/files/output_file.h"
#include "formats/files/staged_folder.h"
#include "formats/text.h"
#include "layers/limits.h"
#include "layers/lowering.h"
#include "runtime/network.h"
#include "train/project/adapt_cfg.h"
#include "train/project/cfg_editor.h"
#include "train/project/photo_files.h"
#include "train/project/start_weights.h"
#include "train/project/tiled_photos.h"
#include "train/training_data.h"

// A project is model.{data,cfg,names}, two lists, a record of the photos, labels, links to the images, and the weights
// to start from. Its files name each other by paths that start with "./", so it can be moved, and used from any working
// directory.

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// `more` are those that not every project has.
StagedFolder::Entries entries(StagedFolder::Entries more) {
    more.insert(more.end(), {ProjectFolder::cfg_name, ProjectFolder::names_name, "train.txt", "valid.txt",
                             photo_records_name, "images", "labels", "backup", ProjectFolder::data_name});
    return more;
}

fs::path resolved(const fs::path& path) {
    std::error_code code;
    const fs::path real = fs::weakly_canonical(fs::absolute(path, code), code);
    if (code) throw Error({path.string()}, "cannot be reached: " + code.message(), "check the path");
    return real;
}

/// Throws if `out` is inside `source`, or already has one of a project's files.
void check_destination(const fs::path& out, const fs::path& source, const char* kind) {
    if (out.empty()) throw Error("the name of the output folder is empty", "give it a name");
    if ((resolved(out) / "").native().starts_with((resolved(source) / "").native())) {
        throw Error({out.string()}, fmt::format("is inside the {}, which is never changed", kind),
                    "choose a folder outside it");
    }
    StagedFolder::check(out, entries({}));
}

/// If it fails, it leaves none of its files behind.
void write_project(const fs::path& out, const Import& import, const Collection& training,
                   const std::vector<std::string>& cfg_lines, const BaseNetwork& base, int threads) {
    StagedFolder folder(out, entries(start_entries(base)));
    const fs::path stage = folder.stage();
    create_output_folder(stage / "backup");
    write_photo_files(import, training, stage, threads);
    write_lines(stage / ProjectFolder::names_name, training.names);
    write_lines(stage / ProjectFolder::cfg_name, cfg_lines);
    write_lines(stage / ProjectFolder::data_name,
                {fmt::format("classes = {}", training.names.size()), "train = ./train.txt", "valid = ./valid.txt",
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

/// The project that `new` goes on from, if it is one that has photos.
std::optional<ProjectFolder> earlier_project(const NewOptions& options) {
    std::optional<ProjectFolder> project = ProjectFolder::at(options.base.value_or(""));
    return project && !project->data().empty() ? project : std::nullopt;
}

/// 0 for no tiles.
int choose_tile_size(const NewOptions& options, const BaseNetwork& base, const Collection& collection) {
    if (options.tile_size) return *options.tile_size;
    const Lowering lowering = lower_layers(base.cfg, size_for(collection, base));
    if (lowering.tile_size > 0 || !options.tile) return lowering.tile_size;
    const Size input = lowering.graph.shape(Graph::input).size();
    return tile_side_for(collection, std::max(input.width, input.height));
}

std::vector<std::string> with_tile_size(const std::vector<std::string>& cfg_lines, int tile_size) {
    const Cfg cfg = parse_cfg(cfg_lines, ProjectFolder::cfg_name);
    CfgEditor editor(cfg_lines);
    tile_size > 0 ? editor.set(cfg.net, "tile_size", std::to_string(tile_size)) : editor.remove(cfg.net, "tile_size");
    return editor.lines();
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
    if (const int side = options.tile_size.value_or(0); side != 0)
        require_within("the tile size", side, limits::tile_side.low, limits::tile_side.high);
    check_destination(options.out, options.folder, "labelled folder");
    if (!options.backgrounds.empty()) check_destination(options.out, options.backgrounds, "folder of backgrounds");
    const BaseNetwork base = find_base_network(options.base, wanted_size(options));

    const Import import = import_folder(
        options.folder, {options.classes, options.seed, threads, options.backgrounds, earlier_project(options)});
    const Collection& collection = import.collection;
    throw_faults(collection.errors,
                 {{options.folder.string()},
                  "has " + counted(collection.errors.size(), "fault") + " in its labels",
                  "nothing was written"},
                 listener);

    const int tile_size = choose_tile_size(options, base, collection);
    const Collection tiles = tile_size > 0 ? cut_into_tiles(collection, tile_size) : Collection();
    const Collection& training = tile_size > 0 ? tiles : collection;
    const Recipe recipe = recipe_for(training, base);
    const NewCfg cfg = adapt_cfg(base, training, recipe, size_for(training, base));
    warn_of(collection.warnings.list(), listener);
    for (const std::string& note : base.notes) listener.note(note);
    warn_of(cfg.warnings, listener);
    if (listener.should_stop()) throw Error("stopped before anything was written");
    write_project(options.out, import, training, with_tile_size(cfg.lines, tile_size), base, threads);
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
            .classes = count_classes(collection),
            .backgrounds = std::ranges::count_if(collection.photos, &Photo::is_background),
            .tile_size = tile_size,
            .tiles = std::ranges::count_if(tiles.photos, [](const Photo& photo) { return photo.tile.has_value(); })};
} catch (...) {
    rethrow_as_error();
}

}  // namespace dusknet
