#include "evaluate/validation.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "formats/names.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

std::string some_of(const std::vector<std::string>& names) {
    constexpr size_t most = 5;
    const auto first = std::span(names).first(std::min(most, names.size()));
    return fmt::format("{}{}", fmt::join(first, ", "),
                       names.size() > most ? fmt::format(" and {} more", names.size() - most) : "");
}

/// For each class of a labelled folder, that of the model: by name where names can tell, and otherwise by number.
std::vector<int> classes_in_model(const HeldOutSet& set, const std::vector<std::string>& own, const Location& where,
                                  Listener& listener) {
    std::vector<int> by_number(set.names.size());
    std::iota(by_number.begin(), by_number.end(), 0);
    std::vector<int> namesakes = find_namesakes(own, set.names);
    std::vector<std::string> unknown;  // and labelled
    bool agrees_with_numbers = true;
    for (int id = 0; id < std::ssize(namesakes); ++id) {
        if (namesakes[id] == no_namesake && set.valid.labels_per_class[id] > 0) unknown.push_back(set.names[id]);
        agrees_with_numbers &= namesakes[id] == no_namesake || namesakes[id] == id;
    }
    if (unknown.empty()) return namesakes;
    const bool lacks_names = !set.has_names || own.front() == "0";
    if (lacks_names ? set.names.size() <= own.size() : agrees_with_numbers && set.names.size() == own.size()) {
        listener.note(fmt::format("the classes of {} are matched with the model's by their numbers, since {}",
                                  where.file,
                                  lacks_names ? "not both have names" : "the model has no " + some_of(unknown)));
        return by_number;
    }
    if (std::ranges::count(namesakes, no_namesake) == std::ssize(namesakes)) {
        throw Error(where, fmt::format("has the classes {}, but the model has {}", some_of(unknown), some_of(own)),
                    "measure a model that was trained for them, or give both the same names");
    }
    listener.warn({where, fmt::format("the model has no class {}, so those labels count as missed", some_of(unknown)),
                   "if it knows them by other names, give both the same ones"});
    return namesakes;
}

Validation folder_validation(Network& network, const fs::path& data, Listener& listener) {
    const std::vector<std::string> own = network.class_names();
    HeldOutSet set = held_out_set(network, data, listener);
    const Location where{data.string()};
    const std::vector<int> namesakes = classes_in_model(set, own, where, listener);
    Validation validation{GroundTruth(std::move(set.valid)), std::move(set.names), where, std::move(set.train)};
    validation.truth.set_namesakes(namesakes, network.model().classes());
    return validation;
}

/// For a data file that has only some of the model's classes, or has those of an ONNX file that were only assumed. In
/// any other case the model itself takes the data file's names.
std::optional<Validation> validation_by_namesakes(const Network& network, Listener& listener) {
    const Model& model = network.model();
    const DataFile& data = network.required_data();
    const bool is_assumed = model.trained_names().empty() && model.imported() != nullptr;
    const std::vector<std::string>& own = is_assumed ? model.imported()->class_names : model.trained_names();
    const std::optional<fs::path> file = own.empty() ? std::nullopt : data.names_file();
    if (!file) return std::nullopt;
    std::vector<std::string> names = read_lines(*file, "a names file");
    while (!names.empty() && names.back().empty()) names.pop_back();
    if (names.empty() || (names.size() == own.size() && !is_assumed)) return std::nullopt;
    const std::vector<int> namesakes = find_namesakes(own, names);
    if (std::ranges::count(namesakes, no_namesake) > 0) return std::nullopt;
    if (names.size() == own.size() && std::ranges::is_sorted(namesakes)) return std::nullopt;

    if (const std::optional<std::string> note = model.note_on_names({})) listener.note(*note);
    listener.note(fmt::format("{} has {} of the model's {}, which are matched by name", file->string(), names.size(),
                              counted(std::ssize(own), "class", "classes")));
    const int classes = static_cast<int>(names.size());
    Validation validation{GroundTruth(validation_set(network, classes, listener), data), std::move(names),
                          data.location_of("valid")};
    validation.truth.set_namesakes(namesakes, model.classes());
    return validation;
}

}  // namespace

fs::path unless_labelled_folder(const fs::path& data) { return is_labelled_folder(data) ? fs::path() : data; }

Dataset validation_set(const Network& network, int classes, Listener& listener) {
    Dataset dataset = read_dataset(network.required_data().file("valid"), classes);
    warn_of(dataset.warnings, listener);
    return dataset;
}

HeldOutSet held_out_set(const Network& network, const fs::path& data, Listener& listener) {
    listener.stage("Reading " + data.string());
    HeldOutSet set = read_held_out_set(data, plan_options(network.options()).threads);
    listener.note(fmt::format("{} has {}", data.string(), set.summary));
    warn_of(set.valid.warnings, listener);
    return set;
}

Validation read_validation(Network& network, const fs::path& data, Listener& listener) {
    if (is_labelled_folder(data)) return folder_validation(network, data, listener);
    if (std::optional<Validation> validation = validation_by_namesakes(network, listener))
        return *std::move(validation);
    std::vector<std::string> names = network.class_names();
    const DataFile& file = network.required_data();
    return {GroundTruth(validation_set(network, network.model().classes(), listener), file), std::move(names),
            file.location_of("valid")};
}

}  // namespace dusknet
