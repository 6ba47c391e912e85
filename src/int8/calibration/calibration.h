#pragma once

#include <vector>

#include "int8/calibration/filters.h"
#include "int8/calibration/images.h"
#include "runtime/plan.h"

namespace dusknet {

/// How a layer's convolutions are stored and computed.
enum class LayerPrecision {
    int8,
    int8_weights,  // computed in floats, from an input that is not rounded
    fp32
};

/// A network's grids and rounded weights, from which a file can be made with any layers left in floats.
class Calibration {
public:
    /// `graph` is as the layers emitted it. `parameters` and `thread_pool` must outlive the calibration.
    Calibration(const Graph& graph, const Parameters& parameters, const PlanOptions& options, CalibrationImages images,
                ThreadPool& thread_pool);

    /// `precisions` is by layer.
    Int8File file(const std::vector<LayerPrecision>& precisions) const;

private:
    EqualizedConvolution equalized(const Node& node) const;

    Graph graph_;  // with its norms folded
    const Parameters& parameters_;
    std::vector<std::vector<int8_t>> exponents_;
    Int8File outline_;
    std::vector<Int8Arrays> arrays_;  // by node, with each convolution in bytes
};

}  // namespace dusknet
