#include "image/resample.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <utility>

#include "image/each_isa.h"

namespace dusknet {
namespace {

static_assert(std::endian::native == std::endian::little && Image::slack >= sizeof(uint64_t));

/// Byte `index` of the eight that `words` hold.
inline float byte_of(const uint32_t* words, int index) {
    return static_cast<float>(static_cast<int>(words[index / 4] >> (index % 4 * 8) & 0xFF));
}

/// One 8-byte load fetches both neighbours of a pixel with all their channels, so the only scalar work is one copy a
/// pixel. Vector gathers, real or emulated, are slower than that.
void fetch_pairs(const uint8_t* row, const Axis& columns, uint32_t* pairs) {
    const int* first = columns.first.data();
    const ptrdiff_t count = columns.covered.size();
#pragma GCC unroll 8
    for (ptrdiff_t x = 0; x < count; ++x) std::memcpy(pairs + 2 * x, row + first[x], sizeof(uint64_t));
}

template <int Channels, int Step>
[[gnu::always_inline]] inline void blend_pairs_of(const uint32_t* pairs, const Axis& columns, float* planes) {
    const ptrdiff_t count = columns.covered.size();
    const float* fraction = columns.fraction.data();
#pragma omp simd
    for (ptrdiff_t x = 0; x < count; ++x) {
#pragma GCC unroll 3
        for (int channel = 0; channel < Channels; ++channel) {
            const uint32_t* pair = pairs + 2 * x;
            planes[channel * count + x] = between(byte_of(pair, channel), byte_of(pair, Step + channel), fraction[x]);
        }
    }
}

/// Leaves a row at the target's width, as one run of floats for each channel.
FOR_EACH_ISA void blend_pairs(const uint32_t* pairs, int pixel_bytes, const Axis& columns, float* planes) {
    if (pixel_bytes == 1) return blend_pairs_of<1, 1>(pairs, columns, planes);
    if (pixel_bytes == 3) return blend_pairs_of<3, 3>(pairs, columns, planes);
    blend_pairs_of<3, 4>(pairs, columns, planes);
}

FOR_EACH_ISA void blend_and_normalize(const float* above, const float* below, float fraction, int count,
                                      const ChannelValues values, float* out) {
    if (values.whole_levels) {  // NOLINT(bugprone-branch-clone): it does not look inside a pragma's loop
#pragma omp simd
        for (int x = 0; x < count; ++x)
            out[x] = values.normalization.value_of(whole_level(between(above[x], below[x], fraction)), values.channel);
    } else {
#pragma omp simd
        for (int x = 0; x < count; ++x)
            out[x] = values.normalization.value_of(between(above[x], below[x], fraction), values.channel);
    }
}

}  // namespace

void blend_rows(const float* above, const float* below, float fraction, int count, ChannelValues values, float* out) {
    blend_and_normalize(above, below, fraction, count, values, out);
}

void Axis::lay_out(int source, Range frame, Range shown, int step, Interpolation interpolation, bool mirrored) {
    covered = shown;
    first.resize(shown.size());
    fraction.resize(shown.size());
    for (int i = 0; i < shown.size(); ++i) {
        const int in_frame = mirrored ? frame.end - 1 - (shown.begin + i) : shown.begin + i - frame.begin;
        const Neighbours neighbours = neighbours_of(in_frame, frame.size(), source, interpolation);
        first[i] = neighbours.first * step;
        fraction[i] = neighbours.fraction;
    }
}

void RowResampler::reset(Shape target, const Normalization& normalization, bool whole_levels) {
    normalization_ = normalization;
    whole_levels_ = whole_levels;
    channels_ = target.channels;
    pairs_.resize(size_t{2} * target.width);
    const size_t floats = round_up(target.channels * target.width, cache_line_floats);
    storage_.resize(2 * floats + cache_line_floats);
    void* start = storage_.data();
    size_t space = storage_.size() * sizeof(float);
    rows_[0] =
        static_cast<float*>(std::align(cache_line_floats * sizeof(float), 2 * floats * sizeof(float), start, space));
    rows_[1] = rows_[0] + floats;
    held_ = {-1, -1};
}

void RowResampler::resample(const ImageView& image, const Axis& columns, const Axis& rows, int y, float* out,
                            ptrdiff_t channel_stride) {
    const int first = rows.first[y - rows.covered.begin];
    const float fraction = rows.fraction[y - rows.covered.begin];
    const float* above = row(image, first, columns);
    const float* below = fraction > 0 ? row(image, first + 1, columns) : above;
    const int count = columns.covered.size();
    for (int channel = 0; channel < channels_; ++channel) {
        const int plane = image.byte_of(normalization_.colour_of(channel)) * count;
        blend_rows(above + plane, below + plane, fraction, count, {normalization_, channel, whole_levels_},
                   out + channel * channel_stride);
    }
}

const float* RowResampler::row(const ImageView& image, int y, const Axis& columns) {
    float* planes = rows_[y % 2];
    if (std::exchange(held_[y % 2], y) != y) {
        const uint8_t* bytes = image.row(y);
        if (!image.has_slack(y)) {
            padded_row_.resize(image.row_bytes() + Image::slack);
            std::copy_n(bytes, image.row_bytes(), padded_row_.data());
            bytes = padded_row_.data();
        }
        fetch_pairs(bytes, columns, pairs_.data());
        blend_pairs(pairs_.data(), image.pixel_bytes(), columns, planes);
    }
    return planes;
}

}  // namespace dusknet
