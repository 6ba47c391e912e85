#include "runtime/profile.h"

#include <memory>

#include "python/bindings.h"
#include "runtime/model.h"

namespace dusknet::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;

nb::dict dict_of(const LayerRow& row) {
    nb::dict fields;
    fields["indices"] = row.layers;
    fields["kind"] = row.kind;
    fields["kernel"] = row.kernel;
    fields["shape"] = nb::make_tuple(row.output.channels, row.output.height, row.output.width);
    fields["ms"] = row.ms;
    fields["flops"] = row.flops;
    fields["bytes"] = row.bytes;
    return fields;
}

nb::dict dict_of(const Profile& measured, const Model& model, const Plan& plan) {
    const Size size = plan.graph().shape(Graph::input).size();
    nb::list layers;
    for (const LayerRow& row : measured.rows) layers.append(dict_of(row));
    nb::dict fields;
    fields["size"] = nb::make_tuple(size.width, size.height);
    fields["isa"] = plan.summary().isa;
    fields["precision"] = text_of(model.precision());
    fields["threads"] = plan.options().threads;
    fields["runs"] = measured.runs;
    fields["busy"] = measured.is_busy;
    fields["forward_ms"] = measured.forward_ms;
    fields["p95_ms"] = measured.p95_ms;
    fields["flops"] = plan.graph().flops();
    fields["parameters"] = model.parameter_count();
    fields["weight_bytes"] = plan.summary().weight_bytes;
    fields["peak_activation_bytes"] = plan.summary().activation_bytes;
    fields["scratch_bytes"] = plan.summary().scratch_bytes;
    fields["layers"] = layers;
    return fields;
}

nb::dict run(const fs::path& cfg, const std::optional<fs::path>& weights, const OptionalSize& size,
             std::optional<int> runs, std::optional<int> warmup, std::optional<double> fps, bool unfused, int threads,
             const std::string& backend, const nb::callable& warn) {
    nb::dict fields;
    ReleasedGil gil;
    const Model model = weights ? Model(cfg, *weights) : Model(cfg);
    pass_on(model.warnings(), warn, gil);
    const auto [network, note] = model.input_size(size_of(size));
    if (note) pass_on({&*note, 1}, warn, gil);
    Graph graph = model.lower(network);
    PlanOptions engine{.backend = backend, .threads = threads};
    if (unfused) engine.kept_layers = all_layers(graph);
    Session session(std::make_shared<const Plan>(std::move(graph), model.parameters(), std::move(engine)));
    const Profile measured = profile(session, {runs, warmup, fps, [&] { gil.obey_interruption(); }});
    if (measured.is_busy) pass_on(std::vector{Profile::busy_warning()}, warn, gil);
    gil.call([&] { fields = dict_of(measured, model, session.plan()); });
    gil.obey_interruption();
    return fields;
}

}  // namespace

void bind_profile(nb::module_& module) {
    module.def("profile", run, "cfg"_a, "weights"_a.none(), "size"_a.none(), "runs"_a.none(), "warmup"_a.none(),
               "fps"_a.none(), "unfused"_a, "threads"_a, "backend"_a, "warn"_a);
}

}  // namespace dusknet::python
