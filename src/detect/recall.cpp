#include "detect/recall.h"

#include <algorithm>

#include "detect/box_index.h"
#include "detect/ratio.h"

namespace dusknet {

void count_proposals(std::span<const Detection> proposals, std::span<const Truth> truths, RecallReport& report) {
    constexpr float iou_threshold = 0.5F;
    ++report.images;
    report.proposals += std::ssize(proposals);
    report.labels += std::ssize(truths);
    BoxIndex index;
    index.assign(proposals);
    for (const Truth& truth : truths) {
        float best = 0;
        index.for_each_overlapping(truth.box, 0,
                                   [&](int near) { best = std::max(best, iou(proposals[near].box, truth.box)); });
        report.iou_sum += best;
        if (best > iou_threshold) ++report.found;
    }
}

double RecallReport::proposals_per_image() const { return ratio(proposals, images); }
double RecallReport::average_iou() const { return ratio(iou_sum, labels); }
double RecallReport::recall() const { return ratio(found, labels); }

}  // namespace dusknet
