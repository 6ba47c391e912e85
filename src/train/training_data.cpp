#include "train/training_data.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "dataset/mirrored_classes.h"
#include "formats/cfg/keys.h"
#include "formats/names.h"
#include "formats/text.h"

namespace dusknet {

void require_class_count(const DataFile& data, int classes) {
    const int stated = data.count("classes").value_or(classes);
    if (stated == classes) return;
    throw Error(data.location_of("classes"), fmt::format("classes={}, but the network has {}", stated, classes),
                "make them agree");
}

std::vector<Diagnostic> repeated_training_keys(const Model& model) {
    std::vector<Diagnostic> warnings = repeated_keys(model.cfg().net);
    for (const Section& layer : model.cfg().layers)
        std::ranges::move(repeated_keys(layer), std::back_inserter(warnings));
    std::set<int> warned;
    for (const Diagnostic& warning : model.warnings()) warned.insert(warning.where.line);
    std::erase_if(warnings, [&](const Diagnostic& warning) { return warned.contains(warning.where.line); });
    return warnings;
}

std::optional<Diagnostic> spare_mirrored_classes(Augmentation& augmentation, const DataFile& data, const Model& model) {
    std::vector<std::string> names;
    try {
        if (const auto file = data.names_file()) names = read_names(*file, model.classes());
    } catch (const Error&) {
        return {};  // training needs no names
    }
    const auto mirrored = std::ranges::find_if(names, may_change_in_a_mirror);
    if (!augmentation.flip || mirrored == names.end()) return {};
    const Section& net = model.cfg().net;
    const std::string reason = fmt::format("a mirror may change the class {}", in_quotes(*mirrored));
    if (net.find("flip") != nullptr) {
        return Diagnostic{net.location_of("flip"), "training mirrors half of the images, but " + reason, "set flip=0"};
    }
    augmentation.flip = false;
    return Diagnostic{net.where, "training mirrors no images, since " + reason,
                      "set flip=0 or flip=1 in [net] to choose"};
}

void throw_faults(std::span<const Diagnostic> faults, const Diagnostic& summary, Listener& listener) {
    constexpr size_t most_shown = 20;
    if (faults.empty()) return;
    if (faults.size() == 1) throw Error(faults.front());
    for (const Diagnostic& fault : faults.first(std::min(faults.size(), most_shown))) listener.fault(fault);
    if (faults.size() > most_shown) listener.note(fmt::format("and {} more", faults.size() - most_shown));
    throw Error(summary);
}

DatasetCheck read_sound_list(const DataFile& data, const std::string& key, int classes, int threads,
                             TrainingListener& listener) {
    DatasetCheck check = check_dataset(data.file(key), classes, threads, [&] { listener.prepare(); });
    throw_faults(check.errors,
                 {data.location_of(key), fmt::format("{} has {}", key, counted(check.errors.size(), "fault")),
                  "'detector check' lists them all"},
                 listener);
    if (std::ranges::max(check.dataset.labels_per_class) == 0) {
        throw Error(data.location_of(key), fmt::format("no image of {} has a label", key), "label some objects first");
    }
    for (const Diagnostic& warning : check.dataset.warnings) listener.warn(warning);
    return check;
}

TrainingData read_training_data(const DataFile& data, const Model& model, bool measures_map, int threads,
                                TrainingListener& listener) {
    for (const Diagnostic& warning : data.warnings()) listener.warn(warning);
    require_class_count(data, model.classes());
    const auto list = [&](const char* key) {
        return read_sound_list(data, key, model.classes(), threads, listener).dataset;
    };
    TrainingData result{.train = list("train")};
    if (!measures_map) return result;
    if (data.has("valid")) {
        result.valid.emplace(list("valid"), data);
    } else {
        listener.warn({data.location_of("valid"), "has no valid list, so mAP is measured on the training images",
                       "add one, or mAP will flatter the model"});
        result.valid.emplace(result.train, data);
    }
    return result;
}

}  // namespace dusknet
