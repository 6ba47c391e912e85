#include "int8/calibration/histogram.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace dusknet {
namespace {

/// A place where an interval might end, and the error of clipping what lies beyond.
struct IntervalEnd {
    float value;
    double error;
};

}  // namespace

void Histogram::add(ConstView tensor, const std::vector<float>& factors, int image, int images) {
    constexpr int64_t in_all_images = 6 << 20;
    const int64_t sampled_values = in_all_images / images;
    const int64_t stride = std::min(tensor.shape.count() / sampled_values, tensor.shape.pixels() - 1) | 1;
    for (int64_t pixel = image % stride; pixel < tensor.shape.pixels(); pixel += stride) {
        for (int channel = 0; channel < tensor.shape.channels; ++channel) {
            const float value = tensor.data[pixel * tensor.pixel_stride + channel * tensor.channel_stride];
            const float place = (value * factors[channel] - span_.low) / width_;
            counts_[place > 0 ? static_cast<int>(std::min<float>(place, bins - 1)) : 0] += stride;
        }
    }
}

void Histogram::merge(const Histogram& other) {
    std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus());
}

Interval Histogram::best_interval(Activation activation) const {
    std::vector<double> levels(bins + 1);
    for (int edge = 0; edge <= bins; ++edge) levels[edge] = activate<ScalarMath>(activation, at(edge));

    constexpr int edge_step = 4;
    std::vector<IntervalEnd> lows;
    std::vector<IntervalEnd> highs;
    for (int low = 0; low == 0 || at(low) <= 0; low += edge_step) {
        lows.push_back({at(low), clipping_error(levels, low, {0, low})});
    }
    for (int high = bins; high == bins || (high > 0 && at(high) >= 0); high -= edge_step) {
        highs.push_back({std::max(0.0F, at(high)), clipping_error(levels, high, {high, bins})});
    }

    const double slopes = squared_slopes(levels);
    Interval best = span_;
    double least = INFINITY;
    for (const IntervalEnd& low : lows) {
        for (const IntervalEnd& high : highs) {
            const double step = (high.value - low.value) / QuantParams::highest_byte;
            const double error =
                low.error + high.error + slopes * step * step / 12;  // rounding's variance is step² / 12
            if (error < least) {
                least = error;
                best = {low.value, high.value};
            }
        }
    }
    return best;
}

/// Summed over the values: the activation magnifies each one's rounding error by its slope there.
double Histogram::squared_slopes(const std::vector<double>& levels) const {
    double sum = 0;
    for (int bin = 0; bin < bins; ++bin) {
        sum += static_cast<double>(counts_[bin]) * std::pow((levels[bin + 1] - levels[bin]) / width_, 2);
    }
    return sum;
}

/// The squared error of moving the values in the bins `clipped` to `edge`.
double Histogram::clipping_error(const std::vector<double>& levels, int edge, Range clipped) const {
    constexpr double weight = 8;  // extreme values are rare, but in a detector they mark the objects
    double error = 0;
    for (int bin = clipped.begin; bin < clipped.end; ++bin) {
        const double shift = (levels[bin] + levels[bin + 1]) / 2 - levels[edge];
        error += static_cast<double>(counts_[bin]) * shift * shift;
    }
    return weight * error;
}

}  // namespace dusknet
