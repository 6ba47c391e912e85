#pragma once

#include <functional>
#include <vector>

#include "int8/calibration/images.h"
#include "int8/calibration/interval.h"
#include "runtime/session.h"

namespace dusknet {

/// What a value of the float network was like over the calibration images.
struct Observation {
    std::vector<Interval> channels;
    Tensor mean;  // only for the input of a convolution
};

/// Runs the float network with nothing fused but its batch norms, to show every value.
class Observer {
public:
    Observer(Graph graph, const Parameters& parameters, PlanOptions options, CalibrationImages images);

    int image_count() const { return static_cast<int>(images_.size()); }

    /// Calls `look` for each value on each image. Calls for different values may run at once.
    void watch(const std::function<void(ValueId value, ConstView tensor, int image)>& look);

    /// By value. Throws if the network gives numbers that are not finite.
    std::vector<Observation> observe();

private:
    Session session_;
    CalibrationImages images_;
};

}  // namespace dusknet
