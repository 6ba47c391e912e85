#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "api/dusknet/evaluate.h"
#include "core/spool.h"
#include "detect/detection.h"

namespace dusknet {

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
