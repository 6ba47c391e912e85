#include "api/dusknet/evaluate.h"
#include "python/bindings.h"

namespace dusknet::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;

nb::dict dict_of(const Tally& tally) {
    nb::dict fields;
    fields["labels"] = tally.labels;
    fields["true_positives"] = tally.true_positives;
    fields["false_positives"] = tally.false_positives;
    fields["false_negatives"] = tally.false_negatives();
    fields["precision"] = tally.precision();
    fields["recall"] = tally.recall();
    fields["f1"] = tally.f1();
    fields["average_iou"] = tally.average_iou();
    return fields;
}

nb::dict dict_of(const PrecisionReport& report) {
    nb::list classes;
    for (const ClassPrecision& each : report.classes) {
        classes.append(nb::make_tuple(text_of(each.name), each.average_precision, dict_of(each.tally)));
    }
    nb::dict fields;
    fields["map"] = report.map;
    fields["labelled_map"] = report.labelled_map;
    fields["coco_ap"] = report.coco_ap;
    fields["tally"] = dict_of(report.tally);
    fields["classes"] = classes;
    return fields;
}

nb::dict run_map(const fs::path& data, const fs::path& cfg, const fs::path& weights, float iou_threshold,
                 float threshold, int points, std::optional<float> max_overlap, bool agnostic, bool letterbox,
                 const OptionalSize& size, int threads, const std::string& backend, bool int16) {
    EvaluateOptions options{.model = {cfg, weights},
                            .data = data,
                            .options = options_of(size, letterbox, threads, backend),
                            .precision = {iou_threshold, threshold, points},
                            .max_overlap = max_overlap,
                            .agnostic = agnostic};
    options.options.int16 = int16;
    PythonListener listener;
    return dict_of(listener.run([&] { return evaluate(options, listener); }));
}

}  // namespace

void bind_map(nb::module_& module) {
    module.def("map", run_map, "data"_a, "cfg"_a, "weights"_a, "iou_threshold"_a, "threshold"_a, "points"_a,
               "max_overlap"_a.none(), "agnostic"_a, "letterbox"_a, "size"_a.none(), "threads"_a, "backend"_a,
               "int16"_a);
}

}  // namespace dusknet::python
