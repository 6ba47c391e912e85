#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "core/box.h"

namespace dusknet {

/// One class of one box. A box that passes the threshold for several classes gives a detection for each.
struct Detection {
    Box box;
    int class_id = 0;
    float score = 0;
    int box_id = 0;  // counts the network's boxes by head, row, column and anchor
};

/// A score as people and programs expect one. Those of a [detection] head, and of a [region] without softmax, are
/// products of raw outputs and may pass 1. They are ranked as they are, and Darknet's files keep them so.
inline float as_probability(float score) { return std::min(score, 1.0F); }

/// An object that is really there.
struct Truth {
    Box box;
    int class_id = 0;
};

/// The higher score first. Ties go to the earlier box and class, so that no result depends on a sort's whims.
inline bool ranks_before(const Detection& a, const Detection& b) {
    if (a.score != b.score) return a.score > b.score;
    return a.box_id != b.box_id ? a.box_id < b.box_id : a.class_id < b.class_id;
}

/// By `ranks_before`, in linear time.
void sort_by_rank(std::span<Detection> detections);

/// Sorts `detections` and visits those of each class, best first. If `agnostic`, all classes are one.
void for_each_ranked_group(std::span<Detection> detections, bool agnostic,
                           const std::function<void(std::span<const Detection>)>& visit);

/// Drops all but the best class of each box. Those of a box must stand together.
void keep_best_classes(std::vector<Detection>& detections);

/// The detections of each box, as Darknet lists them: boxes by left edge, and in each the best class, then the others
/// in class order.
std::vector<std::vector<Detection>> group_by_box(std::vector<Detection> detections);

}  // namespace dusknet
