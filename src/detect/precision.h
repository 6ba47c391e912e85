#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/spool.h"
#include "detect/detection.h"

namespace dusknet {

struct PrecisionOptions {
    float iou_threshold = 0.5F;     // what a match must exceed
    float score_threshold = 0.25F;  // for the tallies only: average precision takes every detection
    int recall_points = 0;          // 0 for the area under the curve, 11 for VOC 2007, 101 as COCO samples it
};

/// How the detections above the score threshold fared. A ratio with nothing to divide by is 0.
struct Tally {
    int64_t labels = 0;
    int64_t true_positives = 0;
    int64_t false_positives = 0;
    double iou_sum = 0;  // over the true positives

    int64_t false_negatives() const { return labels - true_positives; }
    double precision() const;
    double recall() const;
    double f1() const;
    double average_iou() const;  // a false positive counts as 0

    Tally& operator+=(const Tally& other);
};

struct ClassPrecision {
    Tally tally;
    double average_precision = 0;
};

struct PrecisionReport {
    std::vector<ClassPrecision> classes;
    std::vector<int> unlabelled_classes;
    Tally tally;
    int64_t detections = 0;
    double map = 0;           // Darknet's: a class without labels counts as 0
    double labelled_map = 0;  // over the classes that have labels
    double coco_ap = 0;       // AP[.50:.95], also over the classes that have labels
};

/// Darknet's mAP and COCO's AP, gathered image by image. Both are exact, and yet the false positives, which
/// are nearly all of the detections, do not stay in memory.
class PrecisionMeter {
public:
    PrecisionMeter(int classes, PrecisionOptions options);

    /// A detection on one of `difficult`, or inside one of `crowds`, counts neither for nor against, by the rules of
    /// PASCAL VOC and of COCO.
    void add(std::span<const Detection> detections, std::span<const Truth> truths,
             std::span<const Truth> difficult = {}, std::span<const Truth> crowds = {});

    /// Counts the images of `other`, which has the same classes and options, as if they came next.
    void merge(const PrecisionMeter& other);

    PrecisionReport report() const;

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
                   std::span<const Truth> crowds);

    PrecisionOptions options_;
    Spool<Miss> misses_;
    std::vector<Record> records_;
};

}  // namespace dusknet
