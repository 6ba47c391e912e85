#include "api/dusknet/project.h"

#include "api/dusknet/pull.h"
#include "python/bindings.h"

namespace dusknet::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;

using OptionalPath = std::optional<fs::path>;

OptionalPath unless_empty(const fs::path& path) { return path.empty() ? std::nullopt : OptionalPath(path); }

nb::list texts_of(const std::vector<Diagnostic>& diagnostics) {
    nb::list texts;
    for (const Diagnostic& diagnostic : diagnostics) texts.append(text_of(diagnostic.text()));
    return texts;
}

nb::list list_published_models() {
    nb::list models;
    for (const PublishedModel& model : published_models()) {
        nb::dict fields;
        fields["name"] = model.name;
        fields["summary"] = model.summary;
        fields["bytes"] = model.bytes;
        fields["is_pulled"] = model.is_pulled;
        models.append(fields);
    }
    return models;
}

nb::dict run_pull(const std::string& name, const std::optional<std::string>& mirror) {
    PythonListener listener;
    const PullResult result = listener.run([&] { return pull({name, mirror}, listener); });
    nb::dict fields;
    fields["cfg"] = result.cfg;
    fields["weights"] = unless_empty(result.weights);
    fields["names"] = unless_empty(result.names);
    fields["downloads"] = result.downloads;
    return fields;
}

nb::dict dict_of(const NewResult& project) {
    nb::list classes;
    for (const ClassCount& count : project.classes)
        classes.append(nb::make_tuple(text_of(count.name), count.train, count.valid));
    nb::dict fields;
    fields["data"] = project.data;
    fields["cfg"] = project.cfg;
    fields["weights"] = unless_empty(project.weights);
    fields["labels"] = text_of(project.labels);
    fields["split"] = text_of(project.split);
    fields["base"] = text_of(project.base);
    fields["size"] = std::pair(project.width, project.height);
    fields["steps"] = project.steps;
    fields["mirrored_class"] = nb::none();
    if (project.mirrored_class) fields["mirrored_class"] = text_of(*project.mirrored_class);
    fields["train_images"] = project.train_images;
    fields["valid_images"] = project.valid_images;
    fields["classes"] = classes;
    fields["backgrounds"] = project.backgrounds;
    fields["tile_size"] = project.tile_size;
    fields["tiles"] = project.tiles;
    return fields;
}

nb::dict run_new(const fs::path& folder, const fs::path& out, const OptionalPath& base,
                 const std::vector<std::pair<std::string, std::string>>& classes, const OptionalSize& size,
                 uint64_t seed, int threads, const OptionalPath& backgrounds, bool tile, std::optional<int> tile_size) {
    const auto [width, height] = size.value_or(std::pair(0, 0));
    NewOptions options{.folder = folder,
                       .out = out,
                       .base = base,
                       .width = width,
                       .height = height,
                       .seed = seed,
                       .threads = threads,
                       .backgrounds = backgrounds.value_or(""),
                       .tile = tile,
                       .tile_size = tile_size};
    for (const auto& [source, name] : classes) options.classes.push_back({source, name});
    FaultListingListener listener;
    return dict_of(listener.run_listing_faults([&] { return new_project(options, listener); }));
}

nb::dict dict_of(const CheckedList& list) {
    nb::dict fields;
    fields["images"] = list.images;
    fields["labels_per_class"] = list.labels_per_class;
    fields["small_boxes"] = list.small_boxes;
    fields["missing_label_files"] = list.missing_label_files;
    fields["empty_label_files"] = list.empty_label_files;
    fields["turned_images"] = list.turned_images;
    return fields;
}

nb::dict dict_of(const CheckResult& result) {
    nb::list class_names;
    for (const std::string& name : result.class_names) class_names.append(text_of(name));
    nb::dict lists;
    for (const CheckedList& list : result.lists) lists[list.name.c_str()] = dict_of(list);
    nb::dict fields;
    fields["errors"] = texts_of(result.errors);
    fields["warnings"] = texts_of(result.warnings);
    fields["size"] = result.width > 0 ? OptionalSize(std::pair(result.width, result.height)) : std::nullopt;
    fields["class_names"] = class_names;
    fields["augmentation"] = result.augmentation;
    fields["multi_scale"] = result.multi_scale;
    fields["lists"] = lists;
    fields["contact_sheet"] = unless_empty(result.contact_sheet);
    return fields;
}

nb::dict run_check(const OptionalPath& data, const fs::path& cfg, const OptionalPath& weights,
                   const OptionalPath& contact_sheet, const OptionalPath& names, const OptionalSize& size,
                   int threads) {
    CheckOptions options{.model = {cfg, weights.value_or("")},
                         .data = data.value_or(""),
                         .options = options_of(size, false, threads, "cpu"),
                         .contact_sheet = contact_sheet};
    options.options.names = names.value_or("");
    PythonListener listener;
    return dict_of(listener.run([&] { return check(options, listener); }));
}

}  // namespace

void bind_project(nb::module_& module) {
    module.def("published_models", list_published_models);
    module.def("pull", run_pull, "name"_a, "mirror"_a.none());
    module.def("new", run_new, "folder"_a, "out"_a, "base"_a.none(), "classes"_a, "size"_a.none(), "seed"_a,
               "threads"_a, "backgrounds"_a.none(), "tile"_a, "tile_size"_a.none());
    module.def("check", run_check, "data"_a.none(), "cfg"_a, "weights"_a.none(), "contact_sheet"_a.none(),
               "names"_a.none(), "size"_a.none(), "threads"_a);
}

}  // namespace dusknet::python
