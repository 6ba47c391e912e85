#include "evaluate/error_analysis.h"

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <span>

#include "detect/box_index.h"

namespace dusknet {
namespace {

constexpr size_t most_images = 24;
constexpr size_t most_boxes = 100;
constexpr size_t most_suspects = 48;

constexpr int sure_percent = 60;       // the score from which a detection may overrule the labels
constexpr double trusted_share = 0.5;  // of a class's sure detections, which must be true for it to do so
constexpr double trusted_recall = 0.9;
constexpr float touching_iou = 0.1F;

struct ObjectSize {
    const char* name;
    double least_side;
    double most_side;

    /// As in COCO, an object on the border has both sizes. The slack is for the rounding in label files.
    AreaRange areas(Size image) const {
        constexpr double slack = 1e-4;
        const double pixels = static_cast<double>(image.width) * image.height;
        return {(1 - slack) * least_side * least_side / pixels, (1 + slack) * most_side * most_side / pixels};
    }
};

constexpr std::array<ObjectSize, 3> object_sizes{
    {{"small", 0, 32}, {"medium", 32, 96}, {"large", 96, std::numeric_limits<double>::infinity()}}};

/// Puts `item` among the `most` that weigh most, which are in order. Among equals the earlier stays ahead.
template <class Item, class Weight>
void offer(std::vector<Item>& heaviest, size_t most, Item item, const Weight& weight) {
    const auto place = std::ranges::upper_bound(heaviest, std::invoke(weight, item), std::greater(), weight);
    heaviest.insert(place, std::move(item));
    if (heaviest.size() > most) heaviest.pop_back();
}

int64_t count_mistakes(const ImageMistakes& image) {
    return image.tally.false_negatives() + image.tally.false_positives;
}

ReportedBox reported(const Truth& truth, Size image) {
    const Box box = truth.box.scaled(static_cast<float>(image.width), static_cast<float>(image.height));
    return {truth.class_id, box.left(), box.top(), box.right(), box.bottom()};
}

ReportedBox reported(const Detection& detection, Size image) {
    ReportedBox box = reported(Truth{detection.box, detection.class_id}, image);
    box.score = as_probability(detection.score);
    return box;
}

/// Some labels or detections, to be searched by place.
template <class Item>
class Neighbours {
public:
    explicit Neighbours(std::span<const Item> items) : items_(items) { index_.assign(items); }

    /// The place of the one that overlaps `box` most and by more than `least_iou`, among those that `counts` accepts.
    std::optional<int> nearest(const Box& box, float least_iou, const auto& counts) const {
        std::optional<int> best;
        float most = least_iou;
        index_.for_each_overlapping(box, least_iou, [&](int place) {
            const float overlap = iou(box, items_[place].box);
            if (overlap <= most || !counts(place)) return;
            best = place;
            most = overlap;
        });
        return best;
    }

private:
    std::span<const Item> items_;
    BoxIndex index_;
};

}  // namespace

/// Explains the false boxes and the missed labels of one image by each other.
class ErrorAnalysis::Comparison {
public:
    Comparison(ErrorAnalysis& analysis, const MatchedImage& image)
        : analysis_(analysis),
          image_(image),
          truths_(image.labels.objects),
          labels_(truths_),
          states_(truths_.size(), State::missed),
          mistakes_{image.file, image.size.width, image.size.height, {.labels = std::ssize(truths_)}} {}

    ImageMistakes run() && {
        std::vector<Outcome> outcomes = image_.outcomes;
        std::ranges::sort(outcomes, ranks_before, &Outcome::detection);
        for (const auto& [detection, label] : outcomes) {
            if (label != Outcome::no_label) add_true(detection, label);
        }
        for (const auto& [detection, label] : outcomes) {
            if (label == Outcome::no_label) add_false(detection);
        }
        const Neighbours<Detection> found(image_.found);
        for (size_t label = 0; label < truths_.size(); ++label) {
            if (states_[label] != State::found) add_missed(truths_[label], states_[label], found);
        }
        return std::move(mistakes_);
    }

private:
    enum class State {
        found,
        missed,
        confused,  // missed, since its box has another class
        doubted    // missed, and already among the suspects
    };

    void list(std::vector<ReportedBox>& boxes, const auto& item) const {
        if (boxes.size() < most_boxes) boxes.push_back(reported(item, image_.size));
    }

    void add_true(const Detection& detection, int label) {
        states_[label] = State::found;
        mistakes_.tally += {.true_positives = 1, .iou_sum = iou(detection.box, truths_[label].box)};
        list(mistakes_.true_boxes, detection);
        ++analysis_.confusion_[{detection.class_id, detection.class_id}];
    }

    void add_false(const Detection& detection) {
        using enum SuspectLabel::Kind;
        ++mistakes_.tally.false_positives;
        list(mistakes_.false_boxes, detection);
        const auto is_missed = [&](int label) { return states_[label] == State::missed; };
        const auto has_class = [&](int label) { return truths_[label].class_id == detection.class_id; };

        const std::optional<int> confused = labels_.nearest(
            detection.box, analysis_.options_.iou_threshold,
            [&](int label) { return (is_missed(label) || states_[label] == State::doubted) && !has_class(label); });
        ++analysis_
              .confusion_[{confused ? std::optional(truths_[*confused].class_id) : std::nullopt, detection.class_id}];
        if (confused) states_[*confused] = State::confused;
        if (100 * detection.score <= sure_percent) return;
        if (confused) return suspect(wrong_class, detection, confused);

        const std::optional<int> own = labels_.nearest(detection.box, touching_iou, has_class);
        if (own && is_missed(*own)) {
            states_[*own] = State::doubted;
            suspect(misplaced, detection, own);
        } else if (!own && !labels_.nearest(detection.box, 0.5F, [](int /*label*/) { return true; })) {
            suspect(missing, detection, {});
        }
    }

    void add_missed(const Truth& truth, State state, const Neighbours<Detection>& found) {
        list(mistakes_.missed, truth);
        if (state == State::confused) return;
        ++analysis_.confusion_[{truth.class_id, std::nullopt}];
        // A small object is easily overlooked, so only a larger one casts doubt on its label. It weighs less than any
        // sure detection.
        if (!object_sizes.front().areas(image_.size).excludes(truth.box)) return;
        if (found.nearest(truth.box, touching_iou, [](int /*place*/) { return true; })) return;
        keep(truth.class_id, {std::min(truth.box.area(), 1.0F) / 2,
                              {SuspectLabel::Kind::spurious, image_.file, reported(truth, image_.size)}});
    }

    void suspect(SuspectLabel::Kind kind, const Detection& detection, std::optional<int> label) {
        const auto box = label ? std::optional(reported(truths_[*label], image_.size)) : std::nullopt;
        keep(detection.class_id, {detection.score, {kind, image_.file, box, reported(detection, image_.size)}});
    }

    void keep(int class_id, Suspicion suspicion) {
        offer(analysis_.suspicions_[class_id], most_suspects, std::move(suspicion), &Suspicion::weight);
    }

    ErrorAnalysis& analysis_;
    const MatchedImage& image_;
    std::span<const Truth> truths_;
    Neighbours<Truth> labels_;
    std::vector<State> states_;
    ImageMistakes mistakes_;
};

ErrorAnalysis::ErrorAnalysis(int classes, PrecisionOptions options) : options_(options), suspicions_(classes) {
    while (by_size_.size() < object_sizes.size()) by_size_.emplace_back(classes, options);
}

void ErrorAnalysis::add(const MatchedImage& image) {
    ++images_;
    const auto& [objects, difficult, crowds] = image.labels;
    for (size_t size = 0; size < object_sizes.size(); ++size)
        by_size_[size].add(image.found, objects, difficult, crowds, object_sizes[size].areas(image.size));
    ImageMistakes mistakes = Comparison(*this, image).run();
    if (count_mistakes(mistakes) > 0) offer(worst_images_, most_images, std::move(mistakes), count_mistakes);
}

void ErrorAnalysis::complete(PrecisionReport& report) const {
    report.images = images_;
    report.worst_images = worst_images_;
    for (size_t size = 0; size < object_sizes.size(); ++size) {
        const PrecisionReport of_size = by_size_[size].report();
        report.sizes.push_back({object_sizes[size].name, of_size.tally.labels, of_size.coco_ap});
    }
    for (const auto& [classes, count] : confusion_) report.confusion.push_back({classes.first, classes.second, count});

    // Where the model is often wrong about a class, the fault is more likely its own than the labels'.
    std::vector<Suspicion> surest;
    for (size_t class_id = 0; class_id < suspicions_.size(); ++class_id) {
        const Curves& curves = report.classes[class_id].curves;
        if (curves.recall.empty()) continue;
        for (const Suspicion& suspicion : suspicions_[class_id]) {
            const bool is_trusted = suspicion.suspect.detection ? curves.precision[sure_percent] >= trusted_share
                                                                : curves.recall.front() >= trusted_recall;
            if (is_trusted) offer(surest, most_suspects, suspicion, &Suspicion::weight);
        }
    }
    for (Suspicion& suspicion : surest) report.suspect_labels.push_back(std::move(suspicion.suspect));
}

}  // namespace dusknet
