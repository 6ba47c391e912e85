#include "lab/sweep/candidate.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "formats/text.h"
#include "lab/fingerprint.h"
#include "lab/sweep/files.h"
#include "lab/sweep/json_files.h"
#include "layers/lowering.h"
#include "runtime/model.h"
#include "train/project/adapt_cfg.h"
#include "train/project/cfg_editor.h"
#include "train/starting_point.h"

namespace dusknet {
namespace {

constexpr size_t most_candidates = 10'000;

/// The values without repeats or, if there are none, one empty choice that keeps the cfg's own.
template <class Value>
std::vector<std::optional<Value>> choices_of(const std::vector<Value>& values) {
    std::vector<std::optional<Value>> choices;
    for (const Value& value : values) {
        if (std::ranges::count(choices, std::optional(value)) == 0) choices.emplace_back(value);
    }
    choices.resize(std::max<size_t>(choices.size(), 1));
    return choices;
}

/// The file's name, with a number if another entrant has taken it, even where case does not count.
std::string family_name(const std::filesystem::path& cfg, std::set<std::string>& taken) {
    const std::string stem = storable(cfg.stem().string());
    std::string name = stem;
    for (int number = 2; !taken.insert(lower_case(name)).second; ++number) name = fmt::format("{}({})", stem, number);
    return name;
}

std::string name_of(const Candidate& candidate) {
    std::string name = candidate.family;
    if (candidate.depth) name += fmt::format("-d{}", *candidate.depth);
    if (candidate.width) name += fmt::format("-w{}", *candidate.width);
    const Size size = candidate.size;
    return name + "-" + (size.width == size.height ? std::to_string(size.width) : to_string(size));
}

std::optional<std::filesystem::path> names_file_of(const Entrant& entrant) {
    if (!entrant.weights) return {};
    const std::filesystem::path name = entrant.cfg.filename().replace_extension(".names");
    for (const std::filesystem::path& neighbour : {entrant.cfg, *entrant.weights}) {
        if (is_there(neighbour.parent_path() / name)) return neighbour.parent_path() / name;
    }
    return {};
}

/// Makes the candidates of one entrant.
class Family {
public:
    Family(const Entrant& entrant, const TrainingTask* task)
        : model_(entrant.cfg), lines_(read_lines(entrant.cfg, "a cfg file")), task_(task) {
        if (!model_.is_detector()) {
            throw Error({entrant.cfg.string()}, "has no head that gives boxes", "only detectors can be compared");
        }
        if (!entrant.weights) return;
        const Graph graph = model_.lower(model_.size());
        ParameterStore store(graph.parameters);
        load_pretrained(*entrant.weights, graph, entrant.cfg, store);  // to refuse now what training would refuse
        weights_fingerprint_.add_file(*entrant.weights, "a weights file");
    }

    /// `candidate` has what they all share.
    void add_candidates(Candidate candidate, const CandidateGrid& grid, std::vector<Candidate>& candidates) const {
        candidate.warnings = model_.warnings();
        std::vector<Size> sizes;
        for (const Size wanted : model_.has_fixed_size() ? std::vector<Size>() : grid.sizes) {
            const InputSize input = model_.input_size(wanted);
            sizes.push_back(input.size);
            if (input.note) candidate.warnings.push_back(*input.note);
        }
        const CandidateGrid own;
        const CandidateGrid& scales = candidate.is_pretrained ? own : grid;
        for (const std::optional<float> depth : choices_of(scales.depths)) {
            for (const std::optional<float> width : choices_of(scales.widths)) {
                for (const std::optional<Size> size : choices_of(sizes)) {
                    candidate.depth = depth;
                    candidate.width = width;
                    candidate.size = size.value_or(model_.size());
                    candidates.push_back(completed(candidate));
                }
            }
        }
    }

private:
    Candidate completed(Candidate candidate) const {
        candidate.name = name_of(candidate);
        try {
            write_cfg(candidate);
        } catch (const Error& error) {
            candidate.failure = error.what();
        }
        return candidate;
    }

    void write_cfg(Candidate& candidate) const {
        const Section& net = model_.cfg().net;
        CfgEditor editor(lines_);
        editor.set(net, "width", std::to_string(candidate.size.width));
        editor.set(net, "height", std::to_string(candidate.size.height));
        if (candidate.depth) editor.set(net, "depth_multiple", fmt::format("{}", *candidate.depth));
        if (candidate.width) editor.set(net, "width_multiple", fmt::format("{}", *candidate.width));
        BaseNetwork scaled{.lines = editor.lines(), .weights = candidate.weights};
        scaled.cfg = parse_cfg(scaled.lines, net.where.file);
        const std::vector<Diagnostic> errors = lower_layers(scaled.cfg).errors;
        // The added keys have moved the lines, so the message names none.
        if (!errors.empty()) throw Error(errors.front().problem, errors.front().remedy);
        candidate.origin = Fingerprint(weights_fingerprint_).add_lines(scaled.lines).text();
        candidate.cfg_lines =
            task_ != nullptr ? adapt_cfg(scaled, task_->collection, task_->recipe, {}).lines : scaled.lines;
    }

    Model model_;
    std::vector<std::string> lines_;
    const TrainingTask* task_;
    Fingerprint weights_fingerprint_;
};

}  // namespace

std::vector<Candidate> make_candidates(std::span<const Entrant> entrants, const CandidateGrid& grid,
                                       const TrainingTask* task) {
    double count = static_cast<double>(entrants.size());
    for (const size_t values : {grid.depths.size(), grid.widths.size(), grid.sizes.size()}) {
        count *= static_cast<double>(std::max<size_t>(values, 1));
    }
    if (count > most_candidates) {
        throw Error(fmt::format("that makes {:.0f} candidates", count),
                    fmt::format("the limit is {}", most_candidates));
    }
    std::vector<Candidate> candidates;
    std::set<std::string> taken;
    for (const Entrant& entrant : entrants) {
        const std::string family = family_name(entrant.cfg, taken);
        Candidate candidate{.name = family,
                            .family = family,
                            .is_pretrained = entrant.weights.has_value(),
                            .weights = entrant.weights,
                            .names = names_file_of(entrant)};
        try {
            Family(entrant, task).add_candidates(candidate, grid, candidates);
        } catch (const Error& error) {
            candidate.failure = error.what();
            candidates.push_back(std::move(candidate));
        }
    }
    return candidates;
}

}  // namespace dusknet
