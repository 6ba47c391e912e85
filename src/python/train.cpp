#include "api/dusknet/train.h"
#include "python/bindings.h"

namespace dusknet::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;

nb::dict dict_of(const TrainingStep& record, int steps) {
    const auto if_measured = [](float map) { return map >= 0 ? std::optional(map) : std::nullopt; };
    nb::dict fields;
    fields["step"] = record.step;
    fields["steps"] = steps;
    fields["images"] = record.seen;
    fields["seconds"] = record.seconds;
    fields["loss"] = record.loss;
    fields["average_loss"] = record.average_loss;
    fields["learning_rate"] = record.rate;
    fields["map"] = if_measured(record.map);
    fields["best_map"] = if_measured(record.best_map);
    return fields;
}

nb::dict dict_of(const TrainingResult& result) {
    nb::dict fields;
    fields["weights"] = result.weights;
    fields["best"] = result.best.empty() ? nb::none() : nb::cast(result.best);
    fields["csv"] = result.csv;
    fields["chart"] = result.chart;
    fields["report"] = unless_empty(result.report);
    fields["last"] = dict_of(result.last, result.steps);
    return fields;
}

/// Whatever Python raises, or Ctrl-C, is held back until the run has been saved.
class StepRelay : public FaultListingListener<TrainingListener> {
public:
    StepRelay(nb::handle on_step, nb::handle on_stop) : on_step_(on_step), on_stop_(on_stop) {}

    void note(const std::string& text) override {
        gil().call([&] { log_note(text); });
    }
    void warn(const Diagnostic& warning) override {
        gil().call([&] { raise_warning(warning); });
    }
    void prepare() override { gil().obey_interruption(); }
    void start(const TrainingOutlook& outlook) override {
        gil().obey_interruption();
        steps_ = outlook.steps;
    }
    void step(const TrainingProgress& progress) override {
        gil().call([&] { on_step_(dict_of(progress.record, steps_)); });
    }
    void stopped(const TrainingResult& result) {
        gil().call([&] { on_stop_(result.last.step, result.weights); });
    }

private:
    nb::handle on_step_;
    nb::handle on_stop_;
    int steps_ = 0;
};

nb::dict run_train(const fs::path& data, const fs::path& cfg, const std::optional<fs::path>& weights,
                   std::optional<int> steps, std::optional<float> minutes, bool measures_map,
                   std::optional<int> map_epochs, float iou_threshold, std::optional<uint64_t> seed, bool clear,
                   const std::optional<fs::path>& backup, const OptionalSize& size, int threads,
                   const std::string& backend, nb::handle on_step, nb::handle on_stop) {
    const TrainOptions options{.model = {cfg, weights.value_or("")},
                               .data = data,
                               .options = options_of(size, false, threads, backend),
                               .backup = backup.value_or(""),
                               .seed = seed,
                               .steps = steps,
                               .minutes = minutes,
                               .clear = clear,
                               .measures_map = measures_map,
                               .map_epochs = map_epochs,
                               .iou_threshold = iou_threshold};
    StepRelay relay(on_step, on_stop);
    return dict_of(relay.run_listing_faults([&] {
        TrainingResult result = train(options, relay);
        if (!result.is_finished) relay.stopped(result);
        return result;
    }));
}

}  // namespace

void bind_train(nb::module_& module) {
    module.def("train", run_train, "data"_a, "cfg"_a, "weights"_a.none(), "steps"_a.none(), "minutes"_a.none(),
               "measures_map"_a, "map_epochs"_a.none(), "iou_threshold"_a, "seed"_a.none(), "clear"_a,
               "backup"_a.none(), "size"_a.none(), "threads"_a, "backend"_a, "on_step"_a, "on_stop"_a);
}

}  // namespace dusknet::python
