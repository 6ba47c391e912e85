#include "detect/precision.h"

#include <algorithm>
#include <numeric>

#include "detect/box_index.h"
#include "detect/ratio.h"

namespace dusknet {
namespace {

// The bits of a verdict: one for each of COCO's IoU thresholds, then one for Darknet's rule.
constexpr int coco_thresholds = 10;
constexpr uint16_t darknet_hit = 1 << coco_thresholds;
constexpr uint16_t coco_rules = darknet_hit - 1;

constexpr int coco_limit = 100;  // the detections of one class in one image that COCO counts
constexpr float least_coco_iou = 0.5F;
constexpr int coco_recall_points = 101;

double exact_iou(const Box& a, const Box& b) {
    return iou<double>({a.x, a.y, a.width, a.height}, {b.x, b.y, b.width, b.height});
}

double coco_threshold(int step) { return least_coco_iou + step * ((0.95 - least_coco_iou) / (coco_thresholds - 1)); }

/// Those of COCO's rules whose threshold an overlap reaches.
uint16_t coco_rules_met(double overlap) {
    uint16_t rules = 0;
    for (int step = 0; step < coco_thresholds && overlap >= coco_threshold(step); ++step) rules |= 1 << step;
    return rules;
}

/// The largest share of a detection's own area that lies in one crowd of its class.
double share_in_crowd(const Detection& detection, std::span<const Truth> crowds) {
    const BasicBox<double> box{detection.box.x, detection.box.y, detection.box.width, detection.box.height};
    double most = 0;
    for (const Truth& truth : crowds) {
        if (truth.class_id != detection.class_id) continue;
        const BasicBox<double> crowd{truth.box.x, truth.box.y, truth.box.width, truth.box.height};
        const double width = std::min(box.right(), crowd.right()) - std::max(box.left(), crowd.left());
        const double height = std::min(box.bottom(), crowd.bottom()) - std::max(box.top(), crowd.top());
        if (width > 0 && height > 0) most = std::max(most, width * height / box.area());
    }
    return most;
}

/// The labels of one class in one image, which detections claim from the best down.
class Labels {
public:
    /// No rule takes an IoU below `least_iou`.
    Labels(std::span<const Truth> truths, int class_id, float least_iou) : least_iou_(least_iou) {
        for (const Truth& truth : truths) {
            if (truth.class_id == class_id) labels_.push_back({truth.box});
        }
        index_.assign<Label>(labels_);
    }

    /// Makes `box` the one that claims, and returns its highest IoU, or 0 if that is too low to matter.
    double compare(const Box& box) {
        near_.clear();
        index_.for_each_overlapping(box, least_iou_, [&](int place) { near_.push_back(&labels_[place]); });
        std::ranges::sort(near_);  // ties go by the order of the labels
        double best = 0;
        for (Label* label : near_) best = std::max(best, label->iou = exact_iou(box, label->box));
        return best;
    }

    /// Darknet's rule: the nearest label or none, even if another is free.
    uint16_t claim_nearest() { return claim(**std::ranges::max_element(near_, {}, &Label::iou), darknet_hit); }

    /// COCO's rule, at each threshold: the nearest of the labels that are still free.
    uint16_t claim_nearest_free() {
        uint16_t hits = 0;
        for (int step = 0; step < coco_thresholds; ++step) {
            const uint16_t rule = 1 << step;
            Label* nearest = nullptr;
            double needed = coco_threshold(step);
            for (Label* label : near_) {
                if ((label->claimed & rule) != 0 || label->iou < needed) continue;
                nearest = label;
                needed = label->iou;
            }
            if (nearest != nullptr) hits |= claim(*nearest, rule);
        }
        return hits;
    }

private:
    struct Label {
        Box box;
        double iou = 0;
        uint16_t claimed = 0;  // by which rules
    };

    static uint16_t claim(Label& label, uint16_t rule) {
        const uint16_t hit = rule & ~label.claimed;
        label.claimed |= rule;
        return hit;
    }

    float least_iou_;
    std::vector<Label> labels_;
    BoxIndex index_;
    std::vector<Label*> near_;
};

/// A hit in the ranking of its class, and the misses between it and the hit before.
struct Rank {
    uint16_t verdict = 0;
    uint16_t excused = 0;
    int64_t darknet_misses = 0;
    int64_t coco_misses = 0;
};

/// Precision against recall for one class and one rule.
class Curve {
public:
    Curve(std::span<const Rank> ranking, uint16_t rule, int64_t labels) : labels_(labels) {
        int64_t seen = 0;
        for (const auto& [verdict, excused, darknet_misses, coco_misses] : ranking) {
            seen += (rule == darknet_hit ? darknet_misses : coco_misses) + ((excused & rule) == 0 ? 1 : 0);
            if ((verdict & rule) != 0) precision_.push_back(ratio(precision_.size() + 1, seen));
        }
        for (size_t i = precision_.size(); i-- > 1;) precision_[i - 1] = std::max(precision_[i - 1], precision_[i]);
    }

    double area() const { return ratio(std::accumulate(precision_.begin(), precision_.end(), 0.0), labels_); }

    /// The mean precision at the recalls `level(0)` to `level(points - 1)`, which ascend.
    template <class Level>
    double sample(int points, const Level& level) const {
        double sum = 0;
        size_t hit = 0;
        for (int point = 0; point < points; ++point) {
            while (hit < precision_.size() && ratio(hit + 1, labels_) < level(point)) ++hit;
            if (hit < precision_.size()) sum += precision_[hit];
        }
        return sum / points;
    }

private:
    int64_t labels_;
    std::vector<double> precision_;  // the highest at or after each true positive
};

double darknet_ap(std::span<const Rank> ranking, int64_t labels, int points) {
    const Curve curve(ranking, darknet_hit, labels);
    return points == 0 ? curve.area() : curve.sample(points, [&](int point) { return ratio(point, points - 1); });
}

double coco_ap(std::span<const Rank> ranking, int64_t labels) {
    double sum = 0;
    for (int step = 0; step < coco_thresholds; ++step) {
        // A product, as in pycocotools: 70 * 0.01 is just above a recall of 7 / 10, and 70 / 100 is not.
        sum += Curve(ranking, 1 << step, labels).sample(coco_recall_points, [](int point) { return point * 0.01; });
    }
    return sum / coco_thresholds;
}

}  // namespace

double Tally::precision() const { return ratio(true_positives, true_positives + false_positives); }
double Tally::recall() const { return ratio(true_positives, labels); }
double Tally::f1() const { return ratio(2 * true_positives, true_positives + false_positives + labels); }
double Tally::average_iou() const { return ratio(iou_sum, true_positives + false_positives); }

Tally& Tally::operator+=(const Tally& other) {
    labels += other.labels;
    true_positives += other.true_positives;
    false_positives += other.false_positives;
    iou_sum += other.iou_sum;
    return *this;
}

PrecisionMeter::PrecisionMeter(int classes, PrecisionOptions options) : options_(options), records_(classes) {}

void PrecisionMeter::add(std::span<const Detection> detections, std::span<const Truth> truths,
                         std::span<const Truth> difficult, std::span<const Truth> crowds) {
    for (const Truth& truth : truths) ++records_.at(truth.class_id).tally.labels;
    std::vector<Detection> ranked(detections.begin(), detections.end());
    for_each_ranked_group(ranked, false,
                          [&](std::span<const Detection> group) { add_class(group, truths, difficult, crowds); });
}

void PrecisionMeter::add_class(std::span<const Detection> ranked, std::span<const Truth> truths,
                               std::span<const Truth> difficult, std::span<const Truth> crowds) {
    const int class_id = ranked.front().class_id;
    Record& record = records_.at(class_id);
    const float least_iou = std::min(options_.iou_threshold, least_coco_iou);
    Labels labels(truths, class_id, least_iou);
    Labels difficult_labels(difficult, class_id, least_iou);
    const double needed = std::max(options_.iou_threshold, 0.0F);
    int counted = 0;
    for (const Detection& detection : ranked) {
        const double best_iou = labels.compare(detection.box);
        const double difficult_iou = difficult_labels.compare(detection.box);
        const double in_crowd = share_in_crowd(detection, crowds);

        // PASCAL VOC goes by the nearest object, difficult or not. A crowd excuses only what would be a miss.
        const bool is_difficult = difficult_iou > std::max(best_iou, needed);
        const uint16_t hit = best_iou > needed && !is_difficult ? labels.claim_nearest() : 0;
        const bool is_excused = is_difficult || (hit == 0 && in_crowd > needed);

        const bool counts_for_coco = ++counted <= coco_limit;
        const uint16_t verdict = hit | (counts_for_coco ? labels.claim_nearest_free() : 0);
        uint16_t excused = counts_for_coco ? coco_rules_met(std::max(difficult_iou, in_crowd)) & ~verdict : coco_rules;
        if (is_excused) excused |= darknet_hit;

        const auto earlier_hits = static_cast<int32_t>(record.hits.size());
        if (verdict == 0 && (excused == 0 || excused == coco_rules)) {
            misses_.push_back({detection.score, earlier_hits, class_id, excused == 0});
        } else if (excused != (coco_rules | darknet_hit)) {
            record.hits.push_back({detection.score, earlier_hits, verdict, excused});
        }
        if (detection.score > options_.score_threshold && !is_excused) {
            record.tally += hit != 0 ? Tally{.true_positives = 1, .iou_sum = best_iou} : Tally{.false_positives = 1};
        }
    }
}

void PrecisionMeter::merge(const PrecisionMeter& other) {
    other.misses_.for_each([&](Miss miss) {
        miss.earlier_hits += static_cast<int32_t>(records_[miss.class_id].hits.size());
        misses_.push_back(miss);
    });
    for (size_t class_id = 0; class_id < records_.size(); ++class_id) {
        auto& [tally, hits] = records_[class_id];
        tally += other.records_[class_id].tally;
        for (const Hit& hit : other.records_[class_id].hits) {
            hits.push_back({hit.score, static_cast<int32_t>(hits.size()), hit.verdict, hit.excused});
        }
    }
}

PrecisionReport PrecisionMeter::report() const {
    // Equal scores stay in the order of their images, as they do in pycocotools.
    const auto place = [](const Hit& hit) { return std::pair(-hit.score, hit.arrival); };
    PrecisionReport report;
    std::vector<Record> sorted = records_;
    std::vector<std::vector<Rank>> rankings;
    for (Record& record : sorted) {
        std::ranges::sort(record.hits, {}, place);
        std::vector<Rank>& ranking = rankings.emplace_back();
        for (const Hit& hit : record.hits) ranking.push_back({hit.verdict, hit.excused});
        report.detections +=
            std::ranges::count(ranking, 0, [](const Rank& rank) { return rank.excused & darknet_hit; });
    }
    misses_.for_each([&](const Miss& miss) {
        ++report.detections;
        const std::vector<Hit>& hits = sorted[miss.class_id].hits;
        const auto next = std::ranges::lower_bound(hits, std::pair(-miss.score, miss.earlier_hits), {}, place);
        if (next == hits.end()) return;
        Rank& rank = rankings[miss.class_id][next - hits.begin()];
        ++rank.darknet_misses;
        if (miss.counts_for_coco) ++rank.coco_misses;
    });

    double darknet_sum = 0;
    double coco_sum = 0;
    for (int class_id = 0; class_id < std::ssize(records_); ++class_id) {
        const Tally& tally = records_[class_id].tally;
        if (tally.labels == 0) report.unlabelled_classes.push_back(class_id);
        report.classes.push_back({tally, darknet_ap(rankings[class_id], tally.labels, options_.recall_points)});
        report.tally += tally;
        darknet_sum += report.classes.back().average_precision;
        coco_sum += coco_ap(rankings[class_id], tally.labels);
    }
    const int64_t labelled = std::ssize(records_) - std::ssize(report.unlabelled_classes);
    report.map = ratio(darknet_sum, std::ssize(records_));
    report.labelled_map = ratio(darknet_sum, labelled);
    report.coco_ap = ratio(coco_sum, labelled);
    return report;
}

}  // namespace dusknet
