#include "int8/calibration/drift.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "detect/boxes.h"
#include "runtime/session.h"

namespace dusknet {
namespace {

std::vector<HeadOutput> heads_of(const Session& session) {
    std::vector<HeadOutput> heads;
    for (const Head& head : session.plan().graph().heads) heads.push_back({&head, session.output(head.input)});
    return heads;
}

/// The lowest score that counts. Those far below an image's best, or behind many others, matter to no user.
float floor_of(const std::vector<HeadOutput>& heads) {
    constexpr float least_share = 0.05F;
    constexpr int most_detections = 300;
    const std::optional<Detection> best = find_best_box(heads);
    const float floor = best ? best->score * least_share : 0;
    std::vector<Detection> found = find_boxes(heads, floor);
    if (found.size() <= most_detections) return floor;
    std::ranges::nth_element(found, found.begin() + most_detections, ranks_before);
    return found[most_detections].score;
}

std::vector<Detection> class_scores(ConstView scores) {
    std::vector<Detection> all(scores.shape.count());
    for (int id = 0; id < std::ssize(all); ++id) all[id] = {{0, 0, 1, 1}, id, scores.flat(id)};
    return all;
}

double squared_change(const std::vector<Detection>& before, const std::vector<Detection>& after, float floor) {
    std::map<std::pair<int, int>, const Detection*> unmatched;
    for (const Detection& old : before) unmatched[{old.box_id, old.class_id}] = &old;
    double sum = 0;
    for (const Detection& now : after) {
        const auto match = unmatched.extract({now.box_id, now.class_id});
        const Detection* old = match ? match.mapped() : nullptr;
        sum += std::pow(now.score - (old != nullptr ? old->score : floor), 2);
        if (old != nullptr && old->box.area() > 0) sum += std::pow(old->score * (1 - iou(old->box, now.box)), 2);
    }
    for (const auto& [key, lost] : unmatched) sum += std::pow(lost->score - floor, 2);
    return sum;
}

}  // namespace

DriftMeter::DriftMeter(const Graph& graph, const Parameters& parameters, PlanOptions options, CalibrationImages images,
                       ThreadPool& thread_pool)
    : options_(std::move(options)), images_(images), thread_pool_(thread_pool) {
    options_.threads = 1;
    expected_ = predictions_of(graph, parameters, images_.size());
}

double DriftMeter::drift(const Graph& graph, const Parameters& parameters, size_t images) const {
    const std::vector<Predictions> actual = predictions_of(graph, parameters, std::min(images, images_.size()));
    double changes = 0;
    double scores = 0;
    for (size_t image = 0; image < actual.size(); ++image) {
        const Predictions& expected = expected_[image];
        changes += squared_change(expected.best, actual[image].best, expected.floor);
        for (const Detection& detection : expected.best) scores += std::pow(detection.score, 2);
    }
    return scores > 0 ? std::sqrt(changes / scores) : 0;
}

std::vector<DriftMeter::Predictions> DriftMeter::predictions_of(const Graph& graph, const Parameters& parameters,
                                                                size_t images) const {
    const auto plan = std::make_shared<const Plan>(graph, parameters, options_);
    std::vector<std::unique_ptr<Session>> sessions(thread_pool_.size());
    std::vector<Predictions> predictions(images);
    thread_pool_.for_each(static_cast<int>(images), [&](int image, int worker) {
        if (!sessions[worker]) sessions[worker] = std::make_unique<Session>(plan);
        Session& session = *sessions[worker];
        images_[image].copy_to(session.input(), session.plan().graph().preprocessing.normalization);
        session.forward();
        if (graph.heads.empty()) {
            predictions[image].best = class_scores(session.output(graph.outputs.front()));
        } else {
            const std::vector<HeadOutput> heads = heads_of(session);
            const float floor = expected_.empty() ? floor_of(heads) : expected_[image].floor;
            predictions[image] = {floor, find_boxes(heads, floor)};
        }
    });
    return predictions;
}

}  // namespace dusknet
