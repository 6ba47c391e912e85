#pragma once

#include <vector>

#include "evaluate/evaluation.h"

namespace dusknet {

struct Metrics {
    double map = 0;  // Darknet's, at the evaluator's IoU
    double coco_ap = 0;
    std::vector<double> resampled;  // `coco_ap` on each bootstrap sample; every model meets the same samples
};

/// Measures mAP as `detector map` does, from parameters in memory.
class MapEvaluator {
public:
    /// `model` and `truth` must outlive the evaluator.
    MapEvaluator(const Model& model, const GroundTruth& truth, Size size, float iou_threshold, PlanOptions engine);

    /// Leaves `resampled` empty.
    Metrics measure(const Parameters& parameters) const;

    /// Also draws 400 bootstrap samples of the images.
    Metrics measure_with_bootstrap(const Parameters& parameters) const;

    /// How long `measure` will take, from a trial on a few images.
    double estimate_seconds(const Parameters& parameters) const;

    /// The fewest steps between evaluations that keep them to about 4% of a run. It counts work and reads no clock,
    /// because `_best` must not depend on how busy the machine is.
    int cheap_interval(int batch) const;

    /// Runs the first `count` images side by side, and delivers their results in order. Throws if one cannot be read.
    void predict(size_t count, const Parameters& parameters, const Request& request, const OnResult& on_result) const;

    const Graph& graph() const { return graph_; }
    size_t images() const { return truth_.images().size(); }

private:
    Detector detector(const Parameters& parameters) const;
    Metrics measure_with(const Parameters& parameters, MapSettings settings) const;

    const Model& model_;
    const GroundTruth& truth_;
    Graph graph_;
    std::optional<Size> tile_;  // if the cfg asks for tiles
    float iou_threshold_;
    PlanOptions engine_;
};

}  // namespace dusknet
