#include "runtime/evaluation.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "formats/text.h"

namespace dusknet {
namespace {

std::vector<Truth> as_truths(const std::vector<Label>& labels) {
    std::vector<Truth> truths;
    truths.reserve(labels.size());
    for (const Label& label : labels) truths.push_back({{label.x, label.y, label.width, label.height}, label.class_id});
    return truths;
}

}  // namespace

void require_boxes(const Model& model) {
    if (model.is_detector()) return;
    throw Error({model.cfg_path().string()}, "has no head that gives boxes, so there is nothing to evaluate",
                "run a classifier with 'detector test'");
}

void require_labels(const PrecisionReport& report, const DataFile& data) {
    if (report.tally.labels > 0) return;
    throw Error(data.location_of("valid"), "no image that could be read has a label",
                "'detector check' shows what is wrong with a data set");
}

std::vector<Truth> truths_of(const Dataset& dataset, size_t image) { return as_truths(dataset.labels(image)); }

AnswerKey::AnswerKey(Dataset valid, const DataFile& data) : valid_(std::move(valid)) {
    if (!data.has("difficult")) return;
    difficult_ = read_dataset(data.file("difficult"), static_cast<int>(valid_.labels_per_class.size()));
    if (difficult_->images.size() == images().size()) return;
    throw Error(data.location_of("difficult"),
                fmt::format("difficult lists {}, but valid lists {}", counted(difficult_->images.size(), "image"),
                            images().size()),
                "give the two lists the same images in the same order");
}

void AnswerKey::mark(size_t image, std::span<const Detection> found, PrecisionMeter& meter) const {
    std::vector<Label> difficult = valid_.boxes_in(image, difficult_extension);
    if (difficult_) std::ranges::copy(difficult_->labels(image), std::back_inserter(difficult));
    meter.add(found, truths_of(valid_, image), as_truths(difficult),
              as_truths(valid_.boxes_in(image, crowd_extension)));
}

}  // namespace dusknet
