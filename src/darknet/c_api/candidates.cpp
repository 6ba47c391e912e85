#include "darknet/c_api/candidates.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "core/error.h"
#include "detect/nms.h"
#include "results/result_writer.h"

namespace dusknet::darknet {
namespace {

std::span<Candidate> span_of(Candidate* candidates, int count) {
    return {candidates, candidates != nullptr && count > 0 ? static_cast<size_t>(count) : 0};
}

void note_best_class(Candidate& candidate) {
    const std::span<const float> scores(candidate.prob, candidate.classes);
    const auto best = std::ranges::max_element(scores);
    candidate.best_class_idx = best != scores.end() && *best > 0 ? static_cast<int>(best - scores.begin()) : -1;
}

/// Each has its candidate's place in the array as its `box_id`.
std::vector<Detection> scores_above(float threshold, std::span<const Candidate> candidates, int classes) {
    std::vector<Detection> found;
    for (int id = 0; id < std::ssize(candidates); ++id) {
        const Candidate& candidate = candidates[id];
        for (int k = 0; k < std::min(classes, candidate.classes); ++k) {
            if (candidate.prob[k] > threshold) found.push_back({box_of(candidate), k, candidate.prob[k], id});
        }
    }
    return found;
}

/// Zeroes each score that non-maximum suppression removes.
void suppress_by_class(std::span<Candidate> candidates, int classes, const NmsOptions& options) {
    std::vector<Detection> rivals = scores_above(0, candidates, classes);
    for (const Detection& rival : rivals) candidates[rival.box_id].prob[rival.class_id] = 0;
    for (const Detection& kept : suppress_overlaps(std::move(rivals), options)) {
        candidates[kept.box_id].prob[kept.class_id] = kept.score;
    }
    std::ranges::for_each(candidates, note_best_class);
}

void suppress_by_objectness(std::span<Candidate> candidates, float max_overlap) {
    std::vector<Detection> rivals;
    for (int id = 0; id < std::ssize(candidates); ++id) {
        Candidate& candidate = candidates[id];
        if (candidate.objectness > 0)
            rivals.push_back({box_of(candidate), 0, std::exchange(candidate.objectness, 0), id});
    }
    for (const Detection& kept : suppress_overlaps(std::move(rivals), {.max_overlap = max_overlap})) {
        candidates[kept.box_id].objectness = kept.score;
    }
    for (Candidate& candidate : candidates) {
        if (candidate.objectness == 0) std::fill_n(candidate.prob, candidate.classes, 0);
        note_best_class(candidate);
    }
}

}  // namespace

Candidates find_candidates(std::span<const HeadOutput> heads, float threshold, bool best_class_only) {
    const std::vector<Detection> objects = find_boxes(heads, threshold, Scoring::by_objectness);
    std::vector<Detection> scores = find_boxes(heads, threshold);
    if (best_class_only) keep_best_classes(scores);
    std::map<int, Detection> boxes;
    for (const Detection& object : objects) boxes.emplace(object.box_id, object);
    for (const Detection& score : scores) boxes.emplace(score.box_id, score);  // YOLOv1's can exceed the objectness

    int classes = 0;
    for (const HeadOutput& output : heads) classes = std::max(classes, output.head->classes);
    Candidates found{0, allocate<Candidate>(boxes.size())};
    try {
        auto score = scores.begin();
        for (const auto& [id, object] : boxes) {
            Candidate& candidate = found.dets[found.num++];
            candidate = {.bbox = std::bit_cast<box>(object.box),
                         .classes = classes,
                         .prob = allocate<float>(classes),
                         .objectness = object.score};
            for (; score != scores.end() && score->box_id == id; ++score)
                candidate.prob[score->class_id] = score->score;
            note_best_class(candidate);
        }
    } catch (const std::bad_alloc&) {
        free_detections(found.dets, found.num);
        throw;
    }
    return found;
}

DARKNET_API void free_detections(Candidate* candidates, int count) {
    for (const Candidate& candidate : span_of(candidates, count)) std::free(candidate.prob);
    std::free(candidates);
}

DARKNET_API void do_nms_sort(Candidate* candidates, int count, int classes, float max_overlap) {
    guarded([&] { suppress_by_class(span_of(candidates, count), classes, {.max_overlap = max_overlap}); });
}

DARKNET_API void diounms_sort(Candidate* candidates, int count, int classes, float max_overlap, NMS_KIND kind,
                              float beta) {
    OverlapRule rule{.penalises_distance = kind == GREEDY_NMS || kind == DIOU_NMS};
    if (kind == DIOU_NMS) rule.beta = beta;
    guarded(
        [&] { suppress_by_class(span_of(candidates, count), classes, {.max_overlap = max_overlap, .rule = rule}); });
}

DARKNET_API void do_nms_obj(Candidate* candidates, int count, int /*classes*/, float max_overlap) {
    guarded([&] { suppress_by_objectness(span_of(candidates, count), max_overlap); });
}

DARKNET_API char* detection_to_json(Candidate* candidates, int count, int classes, char** names, long long frame_id,
                                    const char* file) {
    return guarded([&] {
        constexpr float least_score = 0.005F;
        if (names == nullptr || classes < 0) throw Error("there are no names", "get_metadata gives them");
        const std::vector<std::string> texts(names, names + classes);
        const std::vector<int> hidden = hidden_classes(texts);
        std::vector<Detection> objects = scores_above(least_score, span_of(candidates, count), classes);
        std::erase_if(objects,
                      [&](const Detection& object) { return std::ranges::count(hidden, object.class_id) > 0; });
        std::ranges::sort(objects, ranks_before);
        api::Result result;
        for (const auto& [box, class_id, score, box_id] : objects) {
            result.objects.push_back(
                {.class_id = class_id, .box = {box.x, box.y, box.width, box.height}, .raw_score = score});
        }
        return c_string(json_element({result, static_cast<size_t>(frame_id), file != nullptr ? file : ""}, texts));
    });
}

}  // namespace dusknet::darknet
