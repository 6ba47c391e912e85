#include <fmt/format.h>

#include "api/dusknet/profile.h"
#include "api/dusknet/sweep.h"
#include "python/bindings.h"

namespace dusknet::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;

using CfgAndWeights = std::pair<fs::path, std::optional<fs::path>>;

nb::dict dict_of(const LayerProfile& row) {
    nb::dict fields;
    fields["indices"] = row.layers;
    fields["kind"] = row.kind;
    fields["kernel"] = row.kernel;
    fields["shape"] = nb::make_tuple(row.channels, row.height, row.width);
    fields["ms"] = row.ms;
    fields["flops"] = row.flops;
    fields["bytes"] = row.bytes;
    return fields;
}

nb::dict dict_of(const NetworkProfile& network) {
    nb::list layers;
    for (const LayerProfile& row : network.layers) layers.append(dict_of(row));
    nb::dict footprints;
    for (const Footprint& each : network.footprints)
        footprints[each.precision.c_str()] =
            nb::make_tuple(each.weight_bytes, each.peak_activation_bytes, each.over_budget);
    nb::dict fields;
    fields["size"] = nb::make_tuple(network.size.width, network.size.height);
    fields["isa"] = network.isa;
    fields["precision"] = network.precision;
    fields["threads"] = network.threads;
    fields["runs"] = network.runs;
    fields["busy"] = network.is_busy;
    fields["forward_ms"] = network.forward_ms;
    fields["p95_ms"] = network.p95_ms;
    fields["tail_ms"] = network.tail_ms;
    fields["detect_ms"] = network.detect_ms;
    fields["stages"] = network.stages ? nb::object(timings_tuple(*network.stages)) : nb::none();
    fields["flops"] = network.flops;
    fields["parameters"] = network.parameters;
    fields["weight_bytes"] = network.weight_bytes;
    fields["peak_activation_bytes"] = network.activation_bytes;
    fields["scratch_bytes"] = network.scratch_bytes;
    fields["layers"] = layers;
    fields["footprints"] = footprints;
    return fields;
}

nb::dict run_profile(const fs::path& cfg, const std::optional<fs::path>& weights, const OptionalSize& size,
                     std::optional<int> runs, std::optional<int> warmup, std::optional<double> fps, bool unfused,
                     bool raw, std::optional<int64_t> budget, const std::optional<fs::path>& html, int threads,
                     const std::string& backend, const std::optional<fs::path>& image, bool int16) {
    ProfileOptions options{.models = {{cfg, weights.value_or("")}},
                           .options = options_of(size, false, threads, backend),
                           .runs = runs,
                           .warmup = warmup,
                           .fps = fps,
                           .unfused = unfused,
                           .raw = raw,
                           .measures_limits = false,
                           .budget = budget,
                           .report = html,
                           .image = image};
    options.options.int16 = int16;
    PythonListener listener;
    return dict_of(listener.run([&] { return profile(options, listener); }).networks.front());
}

/// The double with the same shortest digits: 0.33, and not 0.33000001.
nb::object as_typed(std::optional<float> value) {
    return value ? nb::object(nb::float_(nb::str(fmt::to_string(*value).c_str()))) : nb::none();
}

/// What is not known yet is left out.
nb::dict dict_of(const Standing& row) {
    const Candidate& candidate = row.candidate;
    nb::dict fields;
    fields["name"] = text_of(candidate.name);
    fields["family"] = text_of(candidate.family);
    fields["depth"] = as_typed(candidate.depth);
    fields["width"] = as_typed(candidate.width);
    fields["size"] = nb::make_tuple(candidate.size.width, candidate.size.height);
    fields["pretrained"] = candidate.is_pretrained;
    fields["status"] = row.status();
    if (!row.failure.empty()) fields["error"] = text_of(row.failure);
    if (row.nwot_front > 0) fields["nwot_front"] = row.nwot_front;
    if (row.map_front > 0) fields["map_front"] = row.map_front;
    if (row.latency) {
        fields["latency_ms"] = row.latency->forward_ms;
        fields["p95_ms"] = row.latency->p95_ms;
        fields["busy"] = row.latency->is_busy;
    }
    if (row.score) {
        fields["macs"] = row.score->macs;
        fields["parameters"] = row.score->parameters;
        fields["nwot"] = row.score->nwot;
    }
    if (row.accuracy) {
        const auto [low, high] = interval_of(row.accuracy->resampled);
        fields["map"] = row.accuracy->map;
        fields["map_interval"] = nb::make_tuple(low, high);
        fields["map50"] = row.accuracy->map50;
        fields["steps"] = row.accuracy->steps;
    }
    return fields;
}

nb::dict dict_of(const SweepResult& result) {
    const auto if_any = [](const fs::path& file) { return file.empty() ? std::nullopt : std::optional(file); };
    nb::list candidates;
    for (const Standing& row : result.rows) candidates.append(dict_of(row));
    nb::dict fields;
    fields["candidates"] = candidates;
    fields["cfg"] = if_any(result.winner_files.model);
    fields["weights"] = if_any(result.winner_files.weights);
    fields["csv"] = result.table;
    fields["report"] = result.report;
    fields["bench"] = text_of(result.bench);
    return fields;
}

/// What Python raises waits for `should_stop`. Thrown at once, it would be saved as a candidate's failure.
class PatientListener : public FaultListingListener<SweepListener> {
public:
    void note(const std::string& text) override {
        gil().call([&] { log_note(text); });
    }
    void warn(const Diagnostic& warning) override {
        gil().call([&] { raise_warning(warning); });
    }
};

nb::dict run_sweep(const fs::path& folder, const std::vector<CfgAndWeights>& models, const std::vector<float>& depths,
                   const std::vector<float>& widths, const std::vector<std::pair<int, int>>& sizes,
                   std::optional<float> max_ms, const std::optional<fs::path>& data, std::optional<float> minutes,
                   std::optional<int> steps, int seed, std::optional<int> fronts, std::optional<int> runs,
                   std::optional<int> nwot_images, bool retime, std::pair<int, int> shard, int threads,
                   const std::string& backend) {
    SweepOptions options{.folder = folder,
                         .grid = {depths, widths},
                         .options = options_of({}, false, threads, backend),
                         .timing = {runs, max_ms},
                         .nwot_images = nwot_images,
                         .times_again = retime,
                         .shard = {shard.first, shard.second},
                         .data = data.value_or(""),
                         .budget = {minutes.value_or(TrainingBudget().minutes), steps, seed},
                         .fronts = fronts};
    for (const auto& [cfg, weights] : models) options.models.push_back({cfg, weights.value_or("")});
    for (const auto& [width, height] : sizes) options.grid.sizes.push_back({width, height});
    PatientListener listener;
    return dict_of(listener.run_listing_faults([&] { return sweep(options, listener); }));
}

}  // namespace

void bind_lab(nb::module_& module) {
    module.def("profile", run_profile, "cfg"_a, "weights"_a.none(), "size"_a.none(), "runs"_a.none(), "warmup"_a.none(),
               "fps"_a.none(), "unfused"_a, "raw"_a, "budget"_a.none(), "html"_a.none(), "threads"_a, "backend"_a,
               "image"_a.none(), "int16"_a);
    module.def("sweep", run_sweep, "folder"_a, "models"_a, "depths"_a, "widths"_a, "sizes"_a, "max_ms"_a.none(),
               "data"_a.none(), "minutes"_a.none(), "steps"_a.none(), "seed"_a, "fronts"_a.none(), "runs"_a.none(),
               "nwot_images"_a.none(), "retime"_a, "shard"_a, "threads"_a, "backend"_a);
}

}  // namespace dusknet::python
