#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "api/dusknet/evaluate.h"
#include "core/spool.h"
#include "detect/detection.h"

namespace dusknet {

/// What counted in the tallies of an image: a detection, and the label that it found.
struct Outcome {
    static constexpr int no_label = -1;

    Detection detection;
    int label = no_label;  // its place among the truths
};

/// In fractions of the image's area.
struct AreaRange {
    double least = 0;
    double most = std::numeric_limits<double>::infinity();

    bool excludes(const Box& box) const { return box.area() < least || box.area() > most; }
};

/// Darknet's mAP and COCO's AP, gathered image by image. Both are exact, and yet the false positives, which
/// are nearly all of the detections, do not stay in memory.
class PrecisionMeter {
public:
    PrecisionMeter(int classes, PrecisionOptions options);

    /// A detection on one of `difficult`, or inside one of `crowds`, counts neither for nor against, by the rules of
    /// PASCAL VOC and of COCO. `areas` are for COCO's AP of one size of object: nothing else is then of use.
    std::vector<Outcome> add(std::span<const Detection> detections, std::span<const Truth> truths,
                             std::span<const Truth> difficult = {}, std::span<const Truth> crowds = {},
                             AreaRange areas = {});

    /// Counts the images of `other`, which has the same classes and options, as if they came next.
    void merge(const PrecisionMeter& other);

    enum class Detail { figures, curves };

    PrecisionReport report(Detail detail = Detail::figures) const;

private:
    /// A detection that is not simply a false positive: some rule calls it true, or excuses it.
    struct Hit {
        float score;
        int32_t arrival;   // among the hits of its class
        uint16_t verdict;  // a bit for each rule that calls it true
        uint16_t excused;  // and for each that does not count it
    };

    struct Miss {
        float score;
        int32_t earlier_hits;  // of its class
        int32_t class_id : 31;
        bool counts_for_coco : 1;
    };

    struct Record {
        Tally tally;
        std::vector<Hit> hits;
    };

    void add_class(std::span<const Detection> ranked, std::span<const Truth> truths, std::span<const Truth> difficult,
                   std::span<const Truth> crowds, AreaRange areas, std::vector<Outcome>& outcomes);
    void add_verdict(const Detection& detection, uint16_t verdict, uint16_t excused);
    void add_curves_by_threshold(PrecisionReport& report) const;

    PrecisionOptions options_;
    Spool<Miss> misses_;
    std::vector<Record> records_;
};

}  // namespace dusknet
