#include "lab/sweep/candidate.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "formats/text.h"
#include "lab/fingerprint.h"
#include "lab/sweep/files.h"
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

/// The file's name, with a number if another model has taken it, even where case does not count.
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
    const Size size{candidate.size.width, candidate.size.height};
    return name + "-" + (size.width == size.height ? std::to_string(size.width) : to_string(size));
}

std::optional<std::filesystem::path> names_file_of(const ModelSource& source) {
    if (source.weights.empty()) return {};
    const std::filesystem::path name = source.model.filename().replace_extension(".names");
    for (const std::filesystem::path& neighbour : {source.model, source.weights}) {
        if (is_there(neighbour.parent_path() / name)) return neighbour.parent_path() / name;
    }
    return {};
}

/// Makes the candidates of one model.
class Family {
public:
    Family(const ModelSource& source, const TrainingTask* task)
        : model_(source.model), lines_(read_lines(source.model, "a cfg file")), task_(task) {
        if (!model_.is_detector()) {
            throw Error({source.model.string()}, "has no head that gives boxes", "only detectors can be compared");
        }
        if (source.weights.empty()) return;
        const Graph graph = model_.lower(model_.size());
        ParameterStore store(graph.parameters);
        load_pretrained(source.weights, graph, source.model, store);  // to refuse now what training would refuse
        weights_fingerprint_.add_file(source.weights, "a weights file");
    }

    /// `candidate` has what they all share.
    void add_candidates(Candidate candidate, const CandidateGrid& grid, std::vector<Candidate>& candidates) const {
        candidate.warnings = model_.warnings();
        std::vector<Size> sizes;
        for (const auto [width, height] : model_.has_fixed_size() ? std::vector<Resolution>() : grid.sizes) {
            const InputSize input = model_.input_size(Size{width, height});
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
                    candidate.size = {size.value_or(model_.size()).width, size.value_or(model_.size()).height};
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

std::vector<Candidate> make_candidates(std::span<const ModelSource> models, const CandidateGrid& grid,
                                       const TrainingTask* task) {
    double count = static_cast<double>(models.size());
    for (const size_t values : {grid.depths.size(), grid.widths.size(), grid.sizes.size()}) {
        count *= static_cast<double>(std::max<size_t>(values, 1));
    }
    if (count > most_candidates) {
        throw Error(fmt::format("that makes {:.0f} candidates", count),
                    fmt::format("the limit is {}", most_candidates));
    }
    std::vector<Candidate> candidates;
    std::set<std::string> taken;
    for (const ModelSource& source : models) {
        const std::string family = family_name(source.model, taken);
        Candidate candidate{.name = family,
                            .family = family,
                            .is_pretrained = !source.weights.empty(),
                            .weights = source.weights.empty() ? std::nullopt : std::optional(source.weights),
                            .names = names_file_of(source)};
        try {
            Family(source, task).add_candidates(candidate, grid, candidates);
        } catch (const Error& error) {
            candidate.failure = error.what();
            candidates.push_back(std::move(candidate));
        }
    }
    return candidates;
}

}  // namespace dusknet
