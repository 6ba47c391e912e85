#include "detect/precision.h"

#include <algorithm>
#include <numeric>

#include "detect/box_index.h"
#include "detect/ratio.h"
#include "detect/score_histogram.h"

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
    /// Those of `truths` that `counts` accepts. No rule takes an IoU below `least_iou`.
    Labels(std::span<const Truth> truths, float least_iou, const auto& counts) : least_iou_(least_iou) {
        for (int place = 0; place < std::ssize(truths); ++place) {
            if (counts(truths[place])) labels_.push_back({truths[place].box, place});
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
    uint16_t claim_nearest() { return claim(nearest(), darknet_hit); }

    /// Among the truths.
    int place_of_nearest() const { return nearest().place; }

    /// COCO's rule, at the thresholds of `rules`: the nearest of the labels that are still free, unless a `rival`
    /// overlaps more.
    uint16_t claim_nearest_free(uint16_t rules = coco_rules, double rival = 0) {
        if (near_.empty()) return 0;
        uint16_t hits = 0;
        for (int step = 0; step < coco_thresholds; ++step) {
            const uint16_t rule = 1 << step;
            if ((rules & rule) == 0) continue;
            Label* chosen = nullptr;
            double needed = std::max(coco_threshold(step), rival);
            for (Label* label : near_) {
                if ((label->claimed & rule) != 0 || label->iou < needed) continue;
                chosen = label;
                needed = label->iou;
            }
            if (chosen != nullptr) hits |= claim(*chosen, rule);
        }
        return hits;
    }

private:
    struct Label {
        Box box;
        int place;
        double iou = 0;
        uint16_t claimed = 0;  // by which rules
    };

    Label& nearest() const { return **std::ranges::max_element(near_, {}, &Label::iou); }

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

    /// The precision at the recalls `level(0)` to `level(points - 1)`, which ascend.
    template <class Level>
    std::vector<double> sample(int points, const Level& level) const {
        std::vector<double> samples(points);
        size_t hit = 0;
        for (int point = 0; point < points; ++point) {
            while (hit < precision_.size() && ratio(hit + 1, labels_) < level(point)) ++hit;
            if (hit < precision_.size()) samples[point] = precision_[hit];
        }
        return samples;
    }

    /// The same at even steps from 0 to 1.
    std::vector<double> sample(int points) const {
        return sample(points, [&](int point) { return ratio(point, points - 1); });
    }

private:
    int64_t labels_;
    std::vector<double> precision_;  // the highest at or after each true positive
};

double mean_of(const std::vector<double>& values) {
    return ratio(std::accumulate(values.begin(), values.end(), 0.0), std::ssize(values));
}

double coco_ap(std::span<const Rank> ranking, int64_t labels) {
    double sum = 0;
    for (int step = 0; step < coco_thresholds; ++step) {
        // A product, as in pycocotools: 70 * 0.01 is just above a recall of 7 / 10, and 70 / 100 is not.
        const Curve curve(ranking, 1 << step, labels);
        sum += mean_of(curve.sample(coco_recall_points, [](int point) { return point * 0.01; }));
    }
    return sum / coco_thresholds;
}

std::vector<double> mean_precision_by_recall(std::span<const ClassPrecision> classes, int64_t labelled) {
    std::vector<double> mean(Curves::steps + 1);
    for (const ClassPrecision& each : classes) {
        const std::vector<double>& own = each.curves.precision_by_recall;
        for (size_t step = 0; step < own.size(); ++step) mean[step] += own[step];
    }
    for (double& sum : mean) sum = ratio(sum, labelled);
    return mean;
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

std::vector<Outcome> PrecisionMeter::add(std::span<const Detection> detections, std::span<const Truth> truths,
                                         std::span<const Truth> difficult, std::span<const Truth> crowds,
                                         AreaRange areas) {
    for (const Truth& truth : truths) {
        if (!areas.excludes(truth.box)) ++records_.at(truth.class_id).tally.labels;
    }
    std::vector<Detection> ranked(detections.begin(), detections.end());
    std::vector<Outcome> outcomes;
    for_each_ranked_group(ranked, false, [&](std::span<const Detection> group) {
        add_class(group, truths, difficult, crowds, areas, outcomes);
    });
    return outcomes;
}

void PrecisionMeter::add_class(std::span<const Detection> ranked, std::span<const Truth> truths,
                               std::span<const Truth> difficult, std::span<const Truth> crowds, AreaRange areas,
                               std::vector<Outcome>& outcomes) {
    const int class_id = ranked.front().class_id;
    Tally& tally = records_.at(class_id).tally;
    const float least_iou = std::min(options_.iou_threshold, least_coco_iou);
    const auto has_class = [&](const Truth& truth) { return truth.class_id == class_id; };
    Labels labels(truths, least_iou, [&](const Truth& each) { return has_class(each) && !areas.excludes(each.box); });
    Labels other_sizes(truths, least_iou,
                       [&](const Truth& each) { return has_class(each) && areas.excludes(each.box); });
    Labels difficult_labels(difficult, least_iou, has_class);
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

        uint16_t verdict = hit;
        uint16_t excused = coco_rules;
        // COCO leaves out a detection that finds a label of another size, and a false one of another size.
        if (++counted <= coco_limit) {
            verdict |= labels.claim_nearest_free();
            other_sizes.compare(detection.box);
            excused = (coco_rules_met(std::max(difficult_iou, in_crowd)) & ~verdict) |
                      other_sizes.claim_nearest_free(coco_rules & ~verdict, in_crowd);
        }
        if (areas.excludes(detection.box)) {
            if (verdict == 0) continue;
            excused |= coco_rules & ~verdict;
        }
        if (is_excused) excused |= darknet_hit;

        add_verdict(detection, verdict, excused);
        if (detection.score <= options_.score_threshold || is_excused) continue;
        tally += hit != 0 ? Tally{.true_positives = 1, .iou_sum = best_iou} : Tally{.false_positives = 1};
        outcomes.push_back({detection, hit != 0 ? labels.place_of_nearest() : Outcome::no_label});
    }
}

void PrecisionMeter::add_verdict(const Detection& detection, uint16_t verdict, uint16_t excused) {
    std::vector<Hit>& hits = records_[detection.class_id].hits;
    const auto earlier_hits = static_cast<int32_t>(hits.size());
    if (verdict == 0 && (excused == 0 || excused == coco_rules)) {
        misses_.push_back({detection.score, earlier_hits, detection.class_id, excused == 0});
    } else if (excused != (coco_rules | darknet_hit)) {
        hits.push_back({detection.score, earlier_hits, verdict, excused});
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

void PrecisionMeter::add_curves_by_threshold(PrecisionReport& report) const {
    std::vector<ScoreHistogram> histograms(records_.size());
    misses_.for_each([&](const Miss& miss) { histograms[miss.class_id].add(miss.score, false); });
    ScoreHistogram all;
    for (size_t class_id = 0; class_id < records_.size(); ++class_id) {
        const auto& [tally, hits] = records_[class_id];
        for (const Hit& hit : hits) {
            if ((hit.excused & darknet_hit) == 0) histograms[class_id].add(hit.score, (hit.verdict & darknet_hit) != 0);
        }
        if (tally.labels > 0) histograms[class_id].trace(tally.labels, report.classes[class_id].curves);
        all += histograms[class_id];
    }
    all.trace(report.tally.labels, report.curves);
}

PrecisionReport PrecisionMeter::report(Detail detail) const {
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
        const Curve curve(rankings[class_id], darknet_hit, tally.labels);
        ClassPrecision& each = report.classes.emplace_back(ClassPrecision{tally});
        const int points = options_.recall_points;
        each.average_precision = points == 0 ? curve.area() : mean_of(curve.sample(points));
        each.coco_ap = coco_ap(rankings[class_id], tally.labels);
        if (detail == Detail::curves && tally.labels > 0)
            each.curves.precision_by_recall = curve.sample(Curves::steps + 1);
        report.tally += tally;
        darknet_sum += each.average_precision;
        coco_sum += each.coco_ap;
    }
    const int64_t labelled = std::ssize(records_) - std::ssize(report.unlabelled_classes);
    report.map = ratio(darknet_sum, std::ssize(records_));
    report.labelled_map = ratio(darknet_sum, labelled);
    report.coco_ap = ratio(coco_sum, labelled);
    if (detail == Detail::curves) {
        report.curves.precision_by_recall = mean_precision_by_recall(report.classes, labelled);
        add_curves_by_threshold(report);
    }
    return report;
}

}  // namespace dusknet
