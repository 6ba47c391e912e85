#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "listener.h"
#include "model.h"

// These run a detector on the `valid` list of `data`, which is a .data file or a project, or empty if the model is the
// project. The first two also take a labelled folder or a data.yaml. An image that cannot be read is a fault for the
// listener.

namespace dusknet {
inline namespace api {

struct PrecisionOptions {
    float iou_threshold = 0.5F;     // what a match must exceed
    float score_threshold = 0.25F;  // for the tallies only: average precision takes every detection
    int recall_points = 0;          // 0 for the area under the curve, 11 for VOC 2007, 101 as COCO samples it
};

struct EvaluateOptions {
    ModelSource model;
    std::filesystem::path data;
    Options options = {};
    PrecisionOptions precision = {};
    std::optional<float> max_overlap = {};  // as in a Request
    bool agnostic = false;                  // likewise

    std::optional<std::filesystem::path> report = {};  // an HTML page to write: the figures, and the mistakes drawn
};

/// How the detections above the score threshold fared. A ratio with nothing to divide by is 0.
struct DUSKNET_API Tally {
    std::int64_t labels = 0;
    std::int64_t true_positives = 0;
    std::int64_t false_positives = 0;
    double iou_sum = 0;  // over the true positives

    std::int64_t false_negatives() const { return labels - true_positives; }
    double precision() const;
    double recall() const;
    double f1() const;
    double average_iou() const;  // a false positive counts as 0

    Tally& operator+=(const Tally& other);
};

/// Each curve has a point for 0, 0.01 and so on up to 1. They are all empty for a class without labels.
struct Curves {
    static constexpr int steps = 100;

    std::vector<double> precision_by_recall;  // the highest at that recall or more; of all classes, their mean

    // By the score threshold. Those of all classes are of their tallies together.
    std::vector<double> precision;
    std::vector<double> recall;
    std::vector<double> f1;

    double best_threshold = 0;  // at which F1 is highest
};

struct ClassPrecision {
    Tally tally;
    double average_precision = 0;
    std::string name = {};
    double coco_ap = 0;
    Curves curves = {};
};

/// The objects of one of COCO's sizes, going by the area of their boxes in the image.
struct SizePrecision {
    std::string name;  // "small" is up to 32×32 pixels, "medium" up to 96×96, and "large" the rest
    std::int64_t labels = 0;
    double coco_ap = 0;
};

/// A cell of the confusion matrix.
struct Confusion {
    std::optional<int> labelled;  // none for a box where there is no label to be found
    std::optional<int> detected;  // none for a label that got no box
    std::int64_t count = 0;
};

/// A label or a detection. Its edges are in pixels.
struct ReportedBox {
    int class_id = 0;
    float left = 0;
    float top = 0;
    float right = 0;
    float bottom = 0;
    std::optional<float> score = {};  // of a detection
};

/// How one image fared. Each list has at most 100 boxes, even if the tally counts more.
struct ImageMistakes {
    std::string file;
    int width = 0;
    int height = 0;
    Tally tally;
    std::vector<ReportedBox> missed;
    std::vector<ReportedBox> false_boxes;
    std::vector<ReportedBox> true_boxes;
};

/// A place where the model is sure of something that the labels do not say.
struct SuspectLabel {
    enum class Kind {
        missing,      // there is no label
        wrong_class,  // the label fits the box, but has another class
        misplaced,    // the label has the class, but does not fit the box
        spurious      // the model sees nothing at all in a label of a class that it seldom misses
    };

    Kind kind = Kind::missing;
    std::string file;
    std::optional<ReportedBox> label;
    std::optional<ReportedBox> detection;
};

struct PrecisionReport {
    std::vector<ClassPrecision> classes;  // one for each class of the labels
    std::vector<int> unlabelled_classes;
    Tally tally;
    std::int64_t detections = 0;
    double map = 0;           // Darknet's: a class without labels counts as 0
    double labelled_map = 0;  // over the classes that have labels
    double coco_ap = 0;       // AP[.50:.95], also over the classes that have labels

    // Only `evaluate` gives these. The last three are at the score threshold, as the tallies are.
    std::int64_t images = 0;
    Curves curves;
    std::vector<SizePrecision> sizes;
    std::vector<Confusion> confusion;          // the cells that are not 0
    std::vector<ImageMistakes> worst_images;   // up to 24, those with the most mistakes first
    std::vector<SuspectLabel> suspect_labels;  // up to 48, the surest first
};

/// Measures mean average precision. Throws if no image that could be read has a label.
DUSKNET_API PrecisionReport evaluate(const EvaluateOptions& options, Listener& listener = no_listener());

/// The report as one JSON object, as `detector map -json` prints it. `options` are those that it was made with.
DUSKNET_API std::string report_json(const PrecisionReport& report, const PrecisionOptions& options = {});

struct RecallOptions {
    ModelSource model;
    std::filesystem::path data;
    Options options = {};
    std::optional<float> max_overlap = {};  // by default the model's `nms`, or else 0.4
};

struct DUSKNET_API RecallReport {
    std::int64_t images = 0;
    std::int64_t proposals = 0;
    std::int64_t labels = 0;
    std::int64_t found = 0;  // labels whose IoU with some proposal is above 0.5
    double iou_sum = 0;      // of each label's best proposal

    double proposals_per_image() const;
    double average_iou() const;
    double recall() const;
};

class RecallListener : public Listener {
public:
    /// The totals so far, after the image that has this place in the list.
    virtual void totals(std::size_t /*image*/, const RecallReport& /*report*/) {}
};

/// Measures how many labelled objects get a box, whatever its class.
DUSKNET_API RecallReport measure_recall(const RecallOptions& options, RecallListener& listener);

inline RecallReport measure_recall(const RecallOptions& options) {
    RecallListener silent;
    return measure_recall(options, silent);
}

struct DetectionFilesOptions {
    ModelSource model;
    std::filesystem::path data;  // its `eval` is voc or coco, and its `results` is the folder to write to
    Options options = {};
    std::optional<std::string> prefix = {};  // of the files' names; by default comp4_det_test_, or coco_results
    std::optional<float> max_overlap = {};   // by default the model's `nms`, or else 0.6
    bool agnostic = false;
};

struct DetectionFiles {
    enum class Format { voc, coco };

    Format format = Format::voc;
    std::string prefix;                        // of the paths
    std::vector<std::filesystem::path> files;  // VOC has one for each class, and COCO one in all
};

/// Writes what is detected, for the evaluation tools of PASCAL VOC or COCO. The images need no labels.
DUSKNET_API DetectionFiles write_detection_files(const DetectionFilesOptions& options,
                                                 Listener& listener = no_listener());

}  // namespace api
}  // namespace dusknet
