#include "import/import.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "formats/coco_classes.h"
#include "formats/text.h"
#include "import/cfg_heading.h"
#include "import/cfg_writer.h"
#include "import/cut_tail.h"
#include "import/heads/families.h"
#include "import/metadata.h"
#include "import/onnx/foreign.h"
#include "import/own_export.h"
#include "import/refusals.h"
#include "layers/limits.h"

namespace dusknet::importer {
namespace {

/// It holds no array that it can read from `stored`.
class ArrayParameters : public Parameters {
public:
    ArrayParameters(std::vector<Array> arrays, Location where, const StoredFloats& stored = {})
        : arrays_(std::move(arrays)), offsets_(arrays_.size()), file_(stored.file), where_(std::move(where)) {
        for (size_t id = 0; file_ && id < arrays_.size(); ++id) {
            const std::span<const float> values = arrays_[id].floats();
            const auto found = stored.offsets.find(values.data());
            if (found != stored.offsets.end() && values.size() >= least_stored) {
                offsets_[id] = found->second;
                arrays_[id] = {};
            } else if (found != stored.offsets.end()) {  // which would keep all the file's bytes
                arrays_[id] = {arrays_[id].shape(), std::vector(values.begin(), values.end())};
            }
        }
    }

    void read(ParameterId id, int64_t first, std::span<float> values) const override {
        if (const std::optional<int64_t> offset = offsets_.at(id)) {
            file_->read_at(*offset + first * int64_t{sizeof(float)}, std::as_writable_bytes(values));
        } else {
            std::ranges::copy(arrays_[id].floats().subspan(first, values.size()), values.begin());
        }
        if (!all_finite(values))
            throw Error(where_, "has weights that are not finite (NaN or infinity)", "export the model again");
    }

private:
    static constexpr size_t least_stored = 1024;  // fewer values are not worth a system call

    std::vector<Array> arrays_;
    std::vector<std::optional<int64_t>> offsets_;
    std::shared_ptr<const InputFile> file_;
    Location where_;
};

void adopt_arrays(Imported& imported, std::vector<Array> arrays, const OnnxFile& file, const Location& where) {
    for (const Array& array : arrays) imported.array_sizes.push_back(array.count());
    if (!imported.tail) imported.parameters_in_file = std::make_shared<ArrayParameters>(arrays, where, file.stored);
    imported.parameters = std::make_shared<ArrayParameters>(std::move(arrays), where);
}

bool has_channels_last(const Port& input) {
    const auto is_colours = [](int64_t extent) { return extent >= 1 && extent <= 4; };
    return input.shape.size() == 4 && is_colours(input.shape[3]) && !is_colours(input.shape[1]);
}

/// The file's input, with every extent settled.
Port settled_input(const OnnxFile& file, const ImportSettings& settings) {
    if (file.inputs.size() != 1) {
        std::string names;
        for (const Port& input : file.inputs)
            names += (names.empty() ? ": " : ", ") + in_quotes(as_one_line(input.name));
        throw Error(fmt::format("has {}{}", counted(std::ssize(file.inputs), "input"), names),
                    "export it with the image as its only input");
    }
    Port input = file.inputs.front();
    if (input.shape.empty()) input.shape.assign(4, Port::any);
    if (input.shape.size() != 4)
        throw Error("has an input of " + counted(std::ssize(input.shape), "axis", "axes"),
                    "use a network for images, which has 4");
    const Size size = settings.size.value_or(stated_size(file).value_or(Size{640, 640}));
    const int rows = has_channels_last(input) ? 1 : 2;
    const auto settle = [&](int axis, int usual, Bounds bounds, bool overrides) {
        int64_t& extent = input.shape[axis];
        if (extent < 1 || overrides) extent = usual;
        if (!bounds.contains(extent))
            throw Error("has an input of " + shape_text(input.shape) + ", which is out of range");
    };
    settle(0, 1, limits::extent, false);
    settle(rows == 1 ? 3 : 1, 3, limits::extent, false);
    settle(rows, size.height, limits::input_side, settings.size.has_value());
    settle(rows + 1, size.width, limits::input_side, settings.size.has_value());
    return input;
}

void name_classes(Imported& imported, const Family& family, const OnnxFile& file) {
    imported.class_names = stated_names(file);
    if (std::ssize(imported.class_names) == family.classes) return;
    imported.class_names.clear();
    std::string assumed = "numbered";
    if (family.classes == 1 && !family.only_class.empty()) {
        imported.class_names = {family.only_class};
        return;
    }
    if (family.classes == std::ssize(coco_classes())) {
        imported.class_names.assign(coco_classes().begin(), coco_classes().end());
        assumed = "taken to be COCO's";
    }
    imported.assumed_names = fmt::format("does not name its {}, so they are {}; -names gives others",
                                         counted(family.classes, "class", "classes"), assumed);
}

/// Returns the heads.
std::vector<LayerId> adopt_family(Imported& imported, const Family& family, Translation& translation) {
    imported.family = family.name;
    name_classes(imported, family, translation.file());
    if (!is_from_ultralytics(translation.file())) {
        imported.assumptions.push_back(
            fmt::format("does not state its preprocessing, so it gets that of {}: {}; `detector import` writes a cfg "
                        "that can change it",
                        family.name, family.pixels));
    }
    // Some files state the smallest input that they take, and not the one that they are for.
    constexpr int smallest_real_input = 64;
    Shape& input = translation.draft()[Draft::image].shape;
    if (family.heads.front().kind != "softmax" && std::max(input.width, input.height) < smallest_real_input) {
        imported.assumptions.push_back(
            fmt::format("states an input of {}, so it runs at 640x640", to_string(input.size())));
        input.width = input.height = 640;
    }
    std::vector<LayerId> heads;
    for (DraftLayer head : family.heads) {
        head.shape = translation.draft()[head.sources().back()].shape;
        heads.push_back(translation.draft().add(std::move(head)));
    }
    return heads;
}

LayerId add_outputs(const Tail& tail, Draft& draft) {
    if (tail.feeds.empty()) throw Error("has no output that depends on its input");
    DraftLayer outputs{.kind = "outputs", .shape = draft[tail.feeds.back().layer].shape, .references = {{"layers"}}};
    for (const Tail::Feed& feed : tail.feeds) outputs.references[0].layers.push_back(feed.layer);
    return draft.add(std::move(outputs));
}

Imported import_unlocated(const OnnxFile& file, const std::filesystem::path& path, const ImportSettings& settings) {
    const Port input = settled_input(file, settings);
    const bool channels_last = has_channels_last(input);
    Translation translation(file, input.shape, channels_last, !settings.raw);
    const std::optional<Family> family = settings.raw ? std::nullopt : recognise_family(translation);
    refuse_what_cannot_run(translation, !family);

    Imported imported{.licence = stated_licence(file)};
    std::vector<std::string> heading{"Imported from " + path.filename().string()};
    if (!imported.licence.empty()) heading.push_back(std::string(licence_heading) + imported.licence);
    WrittenCfg written;
    if (family) {
        heading.push_back("The head and the preprocessing are those of " + family->name);
        const std::vector<LayerId> heads = adopt_family(imported, *family, translation);
        written = write_cfg(std::move(translation.draft()), heads, heading, family->net);
    } else {
        Tail& tail = imported.tail.emplace(cut_tail(translation));
        tail.input = input;
        tail.channels_last = channels_last;
        const LayerId outputs = add_outputs(tail, translation.draft());
        written = write_cfg(std::move(translation.draft()), {&outputs, 1}, heading, {});
        for (size_t index = 0; index < tail.feeds.size(); ++index)
            tail.feeds[index].layer = written.last_references[index];
    }
    imported.cfg = std::move(written.text);
    adopt_arrays(imported, std::move(written.arrays), file, {path.string()});
    return imported;
}

Imported import_own(OwnModel own, const OnnxFile& file, const Location& where) {
    Imported imported{.cfg = std::move(own.cfg),
                      .class_names = std::move(own.class_names),
                      .family = "Dusknet",
                      .licence = stated_licence(file),
                      .int8 = std::move(own.int8)};
    adopt_arrays(imported, std::move(own.arrays), file, where);
    return imported;
}

}  // namespace

bool is_model_file(const std::filesystem::path& path) { return has_extension(path, ".onnx") || is_foreign_model(path); }

Imported import_onnx(const OnnxFile& file, const std::filesystem::path& path, const ImportSettings& settings) try {
    const Location where{path.string()};
    std::vector<Diagnostic> warnings;
    if (std::optional<OwnModel> own = settings.raw ? std::nullopt : read_own_export(file, where, warnings))
        return import_own(std::move(*own), file, where);
    Imported imported = import_unlocated(file, path, settings);
    imported.warnings = std::move(warnings);
    return imported;
} catch (const Error& error) {
    throw Error({path.string()}, error.diagnostic().problem, error.diagnostic().remedy);
}

}  // namespace dusknet::importer
