#include "python/bindings.h"
#include "runtime/evaluation.h"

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

nb::dict dict_of(const PrecisionReport& report, const std::vector<std::string>& names) {
    nb::list classes;
    for (size_t id = 0; id < report.classes.size(); ++id) {
        const ClassPrecision& each = report.classes[id];
        classes.append(nb::make_tuple(text_of(names[id]), each.average_precision, dict_of(each.tally)));
    }
    nb::dict fields;
    fields["map"] = report.map;
    fields["labelled_map"] = report.labelled_map;
    fields["coco_ap"] = report.coco_ap;
    fields["tally"] = dict_of(report.tally);
    fields["classes"] = classes;
    return fields;
}

nb::dict run(const fs::path& data_file, const fs::path& cfg, const fs::path& weights, float iou_threshold,
             float threshold, int points, float max_overlap, bool agnostic, bool letterbox, const OptionalSize& size,
             int threads, const std::string& backend, const nb::callable& warn) {
    nb::dict fields;
    ReleasedGil gil;
    const DataFile data(data_file);
    Model model(cfg, weights);
    require_boxes(model);
    const std::vector<std::string> names = model.adopt_names(data.names_file());
    Dataset valid = read_dataset(data.file("valid"), model.classes());
    for (const auto& warnings : {model.warnings(), data.warnings(), valid.warnings}) pass_on(warnings, warn, gil);
    const AnswerKey answers(std::move(valid), data);

    const std::vector<Input> images(answers.images().begin(), answers.images().end());
    const auto [network, note] = model.input_size(size_of(size));
    if (note) pass_on({&*note, 1}, warn, gil);
    const Options options{letterbox, network.width, network.height, threads, images.size(), backend};
    Request request = request_for_map();
    request.max_overlap = max_overlap;
    request.agnostic = agnostic;
    PrecisionMeter meter(model.classes(), {iou_threshold, threshold, points});
    make_detector(model, options, names).detect_each(images, request, [&](size_t index, const Result& result) {
        gil.obey_interruption();
        answers.mark(index, detections_of(result), meter);
    });
    const PrecisionReport report = meter.report();
    require_labels(report, data);
    gil.call([&] { fields = dict_of(report, names); });
    gil.obey_interruption();
    return fields;
}

}  // namespace

void bind_map(nb::module_& module) {
    module.def("map", run, "data"_a, "cfg"_a, "weights"_a, "iou_threshold"_a, "threshold"_a, "points"_a,
               "max_overlap"_a, "agnostic"_a, "letterbox"_a, "size"_a.none(), "threads"_a, "backend"_a, "warn"_a);
}

}  // namespace dusknet::python
