#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/arithmetic.h"
#include "core/preprocessing.h"
#include "image/image_view.h"

// The arithmetic of resizing, which detection and training share: bilinear, with no antialiasing.

namespace dusknet {

/// Where a position of the target lies in the image: `fraction` of the way from pixel `first` to the next.
struct Neighbours {
    int first;
    float fraction;
};

/// For position `in_frame` of the `frame` over which `source` pixels are stretched. Outside it the edge repeats.
constexpr Neighbours neighbours_of(int in_frame, int frame, int source, Interpolation interpolation) {
    if (interpolation != Interpolation::darknet) {
        const int64_t unit = int64_t{2} * frame;  // counted in these parts of a pixel, the position is exact
        const int64_t position = std::max<int64_t>((int64_t{2} * in_frame + 1) * source - frame, 0);
        if (position >= unit * (source - 1)) return {source - 1, 0};
        return {static_cast<int>(position / unit), static_cast<float>(position % unit) / static_cast<float>(unit)};
    }
    const float ratio = static_cast<float>(source - 1) / static_cast<float>(std::max(frame - 1, 1));
    const float position = static_cast<float>(std::max(in_frame, 0)) * ratio;
    const int first = static_cast<int>(position);
    if (in_frame >= frame - 1 || first >= source - 1) return {source - 1, 0};
    return {first, position - static_cast<float>(first)};
}

constexpr float between(float from, float to, float fraction) { return from + (to - from) * fraction; }

/// From 0 to 255, to Darknet's 0 to 1.
constexpr float to_unit(float level) { return Normalization{}.value_of(level, 0); }

/// The other libraries resize bytes to bytes.
constexpr bool gives_whole_levels(Interpolation interpolation) { return interpolation != Interpolation::darknet; }

/// Many levels lie exactly halfway. They go up, whether or not a processor fuses the arithmetic that led to them.
constexpr float whole_level(float level) { return static_cast<float>(static_cast<int>(level + (0.5F + 0x1p-12F))); }

/// What becomes of the levels of one channel.
struct ChannelValues {
    Normalization normalization;
    int channel;
    bool whole_levels;
};

/// Writes the values of the levels `fraction` of the way from `above` to `below`. `out` may be one of those.
void blend_rows(const float* above, const float* below, float fraction, int count, ChannelValues values, float* out);

/// For each position along one axis of the target, the two neighbours in the image between which it lies.
struct Axis {
    Range covered;                // the positions that show the image
    std::vector<int> first;       // from `covered.begin` on: the first neighbour's index times `step`
    std::vector<float> fraction;  // of the way to the next

    /// Stretches `source` pixels over `frame`, of which only `shown` is wanted. Outside the frame the edge repeats.
    void lay_out(int source, Range frame, Range shown, int step, Interpolation interpolation, bool mirrored = false);
};

/// Makes rows of the target. It keeps the last two rows of the image, which neighbouring rows of the target mostly
/// share.
class alignas(64) RowResampler {
public:
    /// Comes before each image. Allocates only for a wider target than any so far.
    void reset(Shape target, const Normalization& normalization = {}, bool whole_levels = false);

    /// Writes the covered part of row `y`, which must be covered too, as a run of values for each channel.
    void resample(const ImageView& image, const Axis& columns, const Axis& rows, int y, float* out,
                  ptrdiff_t channel_stride);

private:
    const float* row(const ImageView& image, int y, const Axis& columns);

    int channels_ = 0;
    Normalization normalization_;
    bool whole_levels_ = false;
    std::vector<uint8_t> padded_row_;
    std::vector<uint32_t> pairs_;
    std::vector<float> storage_;  // not a Buffer, whose system calls would be paid for each training sample
    std::array<float*, 2> rows_{};
    std::array<int, 2> held_{};
};

}  // namespace dusknet
