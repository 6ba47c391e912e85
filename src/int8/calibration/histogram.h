#pragma once

#include <cstdint>
#include <vector>

#include "core/tensor.h"
#include "graph/activation.h"
#include "int8/calibration/interval.h"

namespace dusknet {

/// How a tensor's values are distributed over the calibration images.
class Histogram {
public:
    explicit Histogram(Interval span) : span_(span), width_(span.length() / bins) {}

    /// Counts the values of image number `image` of `images`, each times its channel's factor. Of a large tensor it
    /// samples some pixels, and other ones in each image.
    void add(ConstView tensor, const std::vector<float>& factors, int image, int images);

    /// `other` has the same span.
    void merge(const Histogram& other);

    /// The interval whose grid gives the least squared error, as measured after `activation`.
    Interval best_interval(Activation activation) const;

private:
    static constexpr int bins = 1024;

    float at(int edge) const { return span_.low + static_cast<float>(edge) * width_; }

    // `levels` is the activation at each edge.
    double squared_slopes(const std::vector<double>& levels) const;
    double clipping_error(const std::vector<double>& levels, int edge, Range clipped) const;

    Interval span_;
    float width_;  // of a bin
    std::vector<int64_t> counts_ = std::vector<int64_t>(bins);
};

}  // namespace dusknet
