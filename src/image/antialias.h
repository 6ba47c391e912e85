#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "core/preprocessing.h"
#include "image/image_view.h"
#include "image/placement.h"

// Pillow's bilinear resize: a triangle filter that widens as the image shrinks, so that every pixel counts.

namespace dusknet {

/// The pixels that make position `in_frame` of the `frame` over which `source` pixels are stretched.
class Triangle {
public:
    constexpr Triangle(int in_frame, int frame, int source)
        : centre_((in_frame + 0.5) * source / frame),
          reach_(std::max(1.0 * source / frame, 1.0)),
          pixels_{std::max(nearest(centre_ - reach_), 0), std::min(nearest(centre_ + reach_), source)} {
        for (int pixel = pixels_.begin; pixel < pixels_.end; ++pixel) total_ += height(pixel);
    }

    constexpr Range pixels() const { return pixels_; }
    constexpr float weight(int pixel) const { return static_cast<float>(height(pixel) / total_); }

private:
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): what is negative is cut off, and a GPU must run this too
    static constexpr int nearest(double position) { return static_cast<int>(position + 0.5); }

    constexpr double height(int pixel) const {
        const double offset = pixel + 0.5 - centre_;
        return std::max(1 - std::max(offset, -offset) / reach_, 0.0);
    }

    double centre_;
    double reach_;
    Range pixels_;
    double total_ = 0;
};

/// The triangles of the shown positions along one axis.
struct FilterAxis {
    std::vector<Range> pixels;
    std::vector<float> weights;  // `taps` for each position
    ptrdiff_t taps = 0;

    void lay_out(int source, const AxisPlacement& placement);
};

/// Writes shown row `index` as a run of values for each of `channels`. `scratch` grows as needed.
void antialias_row(const ImageView& image, const FilterAxis& columns, const FilterAxis& rows, int index,
                   const Normalization& normalization, int channels, float* out, ptrdiff_t channel_stride,
                   std::vector<float>& scratch);

}  // namespace dusknet
