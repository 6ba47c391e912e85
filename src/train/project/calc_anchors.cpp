#include <fmt/format.h>

#include "api/dusknet/project.h"
#include "core/bounds.h"
#include "dataset/dataset.h"
#include "detect/anchors.h"
#include "formats/data.h"
#include "formats/files/inputs.h"
#include "runtime/network.h"
#include "train/training_data.h"

namespace dusknet {
namespace {

std::vector<Anchor> label_sizes(const Dataset& dataset) {
    std::vector<Anchor> sizes;
    for (size_t image = 0; image < dataset.images.size(); ++image) {
        for (const Label& label : dataset.labels(image)) sizes.push_back({label.width, label.height});
    }
    return sizes;
}

AnchorResult cluster_labels(const Dataset& dataset, const AnchorOptions& options, bool knows_classes) {
    const std::vector<Anchor> sizes = label_sizes(dataset);
    const AnchorFit fit = fit_anchors(sizes, options.count);
    AnchorResult result{
        .average_iou = fit.average_iou, .labels = sizes.size(), .labels_per_class = dataset.labels_per_class};
    const int decimals = options.width > 32 ? 0 : 4;  // Darknet takes a width of up to 32 for a number of cells
    for (const Anchor anchor : fit.anchors) {
        const float width = anchor.width * static_cast<float>(options.width);
        const float height = anchor.height * static_cast<float>(options.height);
        result.anchors.insert(result.anchors.end(), {width, height});
        if (!result.anchors_text.empty()) result.anchors_text += ", ";
        result.anchors_text += fmt::format("{0:3.{2}f},{1:3.{2}f}", width, height, decimals);
    }
    while (!knows_classes && result.labels_per_class.back() == 0) result.labels_per_class.pop_back();
    result.counters_text = fmt::format("counters_per_class = {}", fmt::join(result.labels_per_class, ", "));
    return result;
}

}  // namespace

AnchorResult api::calc_anchors(const AnchorOptions& options, Listener& listener) try {
    require_within("width", options.width, 1, 1 << 16);
    require_within("height", options.height, 1, 1 << 16);
    require_within("count", options.count, 1, 1000);
    const DataFile data(find_data_file(options.data));
    warn_of(data.warnings(), listener);
    const std::optional<int> classes = data.count("classes");
    const Dataset dataset = read_dataset(data.file("train"), classes.value_or(max_unstated_classes));
    warn_of(dataset.warnings, listener);
    if (!options.out) return cluster_labels(dataset, options, classes.has_value());

    Inputs inputs;
    inputs.add_data(data);
    for (const std::string& image : dataset.images) inputs.add_with_labels(image);
    const auto anchors_file = inputs.create(*options.out / "anchors.txt", output_kinds::fixed_name());
    const auto counters_file = inputs.create(*options.out / "counters_per_class.txt", output_kinds::fixed_name());
    AnchorResult result = cluster_labels(dataset, options, classes.has_value());
    anchors_file->write(result.anchors_text);
    counters_file->write(result.counters_text);
    anchors_file->commit();
    counters_file->commit();
    return result;
} catch (...) {
    rethrow_as_error();
}

}  // namespace dusknet
