#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "api/dusknet/import.h"
#include "core/collect_error.h"
#include "formats/files/staged_folder.h"
#include "formats/model_cache.h"
#include "formats/text.h"
#include "runtime/network.h"
#include "runtime/stored_parameters.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// The cfg, for an input of `size` alone if there is one.
std::vector<std::string> imported_lines(const Model& model, std::optional<Size> size) {
    std::vector<std::string> lines;
    int sections = 0;
    for (const std::string_view line : split(trim(model.imported()->cfg), '\n')) {
        if (line.starts_with('[')) ++sections;
        const std::string_view key = size && sections == 1 ? trim(line.substr(0, line.find('='))) : "";
        if (key == "width" || key == "height") {
            lines.push_back(fmt::format("{}={}", key, key == "width" ? size->width : size->height));
        } else if (key != "size_multiple") {
            lines.emplace_back(line);
        }
    }
    return lines;
}

/// The files of an import, which are compared with those in a folder before any is written.
class ImportedFiles {
public:
    ImportedFiles(const Model& model, std::optional<Size> size, const std::vector<std::string>& names)
        : model_(model), graph_(model.lower(size.value_or(model.size()))), cfg_(imported_lines(model, size)) {
        for (const std::string& name : names) names_.emplace_back(trim(name));
    }

    /// Returns whether there was anything to write.
    bool write(const fs::path& out) const {
        const StagedFolder::Entries entries = missing_from(out);
        if (entries.empty()) return false;
        StagedFolder folder(out, entries);
        for (const std::string& entry : entries) {
            OutputFile file(folder.stage() / entry);
            if (entry == ProjectFolder::weights_name) model_.save_weights(file);
            for (const std::string& line : lines_of(entry)) file.write(line + "\n");
            file.sync();
            file.commit();
        }
        folder.commit();
        return true;
    }

private:
    std::span<const std::string> lines_of(std::string_view entry) const {
        if (entry == ProjectFolder::weights_name) return {};
        return entry == ProjectFolder::cfg_name ? cfg_ : names_;
    }

    /// The cfg comes last, since it is what makes the folder a model.
    StagedFolder::Entries missing_from(const fs::path& out) const {
        StagedFolder::Entries entries{ProjectFolder::weights_name, ProjectFolder::cfg_name};
        if (!names_.empty()) entries.insert(entries.begin(), ProjectFolder::names_name);
        std::vector<Diagnostic> taken;
        collect_error(taken, [&] { StagedFolder::check(out, entries); });
        if (taken.empty()) return entries;
        std::erase_if(entries, [&](const std::string& entry) {
            std::error_code ignored;
            if (!fs::exists(out / entry, ignored)) return false;
            if (is_unchanged(out / entry)) return true;
            throw Error({(out / entry).string()}, "has been edited, or is from another import, so nothing was written",
                        "choose another folder, or remove it first");
        });
        return entries;
    }

    bool is_unchanged(const fs::path& file) const try {
        const std::string entry = file.filename();
        if (entry != ProjectFolder::weights_name) {
            std::vector<std::string> lines = read_lines(file, "a text file");
            while (!lines.empty() && lines.back().empty()) lines.pop_back();
            return std::ranges::equal(lines, lines_of(entry));
        }
        const StoredParameters stored(file, graph_, model_.cfg_path());
        for (ParameterId id = 0; id < std::ssize(graph_.parameters); ++id) {
            const int64_t count = graph_.parameters[id].count();
            if (stored.values(id, count) != model_.parameters().values(id, count)) return false;
        }
        return true;
    } catch (const Error&) {
        return false;
    }

    const Model& model_;
    Graph graph_;
    std::vector<std::string> cfg_;
    std::vector<std::string> names_;
};

Model model_to_import(const OnnxImportOptions& options) {
    // An earlier import may have made a folder with the model's name.
    const auto pulled = ProjectFolder::at(options.model) ? find_cached_model(options.model.native()) : std::nullopt;
    const fs::path file = pulled ? pulled->cfg : find_model_files({options.model}).cfg;
    if (!importer::is_model_file(file))
        throw Error({options.model.string()}, "is not an ONNX file", "give a file whose name ends in .onnx");
    const bool has_size = options.width > 0 && options.height > 0;
    if (options.raw && has_size) return Model(file, {.raw = true, .size = Size{options.width, options.height}});
    return Model(file, importer::ImportSettings{.raw = options.raw});
}

}  // namespace

OnnxImportResult api::import_onnx(const OnnxImportOptions& options, Listener& listener) try {
    if (options.out.empty()) throw Error("the name of the output folder is empty", "give it a name");
    Model model = model_to_import(options);
    warn_of(model.warnings(), listener);
    std::optional<Size> size;
    if (const Options asked{.width = options.width, .height = options.height}; asked.width != 0 || asked.height != 0)
        size = model.is_raw() ? wanted_size(model, asked) : noted(input_size(model, asked), listener);
    const auto names_file = options.names.empty() ? std::nullopt : std::optional(options.names);
    const std::vector<std::string> names = model.is_raw() ? std::vector<std::string>() : model.adopt_names(names_file);

    const bool has_written = ImportedFiles(model, size, names).write(options.out);
    return {.cfg = options.out / ProjectFolder::cfg_name,
            .weights = options.out / ProjectFolder::weights_name,
            .names = names.empty() ? fs::path() : options.out / ProjectFolder::names_name,
            .was_there = !has_written,
            .family = model.imported()->family,
            .width = size.value_or(model.size()).width,
            .height = size.value_or(model.size()).height,
            .classes = static_cast<int>(names.size()),
            .layers = model.layer_count(),
            .parameters = model.parameter_count(),
            .licence = model.imported()->licence,
            .assumptions = model.assumptions(names_file)};
} catch (...) {
    rethrow_as_error();
}

}  // namespace dusknet
