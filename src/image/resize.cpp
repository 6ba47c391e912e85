#include "image/resize.h"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cstring>
#include <utility>
#include <vector>

#include "core/arithmetic.h"
#include "core/buffer.h"

#if defined(__x86_64__)
#define FOR_EACH_ISA [[gnu::target_clones("avx512f", "avx2", "default")]]
#else
#define FOR_EACH_ISA
#endif

namespace dusknet {
namespace {

static_assert(std::endian::native == std::endian::little && Image::slack >= sizeof(uint64_t));

constexpr float letterbox_grey = 0.5F;

/// For each position along one axis of the target, the two neighbours in the image between which it lies.
struct Axis {
    Range covered;                // the positions that show the image
    std::vector<int> first;       // its index times `step`
    std::vector<float> fraction;  // of the way to the next

    void lay_out(int source, int fitted, int target, Fit fit, int step) {
        const int margin = (target - fitted) / 2;
        covered = fit == Fit::letterbox ? Range{margin, margin + fitted} : Range{0, target};
        first.resize(target);
        fraction.resize(target);
        const float ratio = static_cast<float>(source - 1) / static_cast<float>(std::max(fitted - 1, 1));
        for (int i = 0; i < target; ++i) {
            const float position = static_cast<float>(std::max(i - margin, 0)) * ratio;
            const bool is_last = i - margin >= fitted - 1 || static_cast<int>(position) >= source - 1;
            const int index = is_last ? source - 1 : static_cast<int>(position);
            first[i] = index * step;
            fraction[i] = is_last ? 0 : position - static_cast<float>(index);
        }
    }
};

/// Byte `index` of the eight that `words` hold.
inline float byte_of(const uint32_t* words, int index) {
    return static_cast<float>(static_cast<int>(words[index / 4] >> (index % 4 * 8) & 0xFF));
}

inline float between(float from, float to, float fraction) { return from + (to - from) * fraction; }

/// One 8-byte load fetches both neighbours of a pixel with all their channels, so the only scalar work is one copy a
/// pixel. Vector gathers, real or emulated, are slower than that.
void fetch_pairs(const uint8_t* row, const Axis& columns, uint32_t* pairs) {
    const int* first = &columns.first[columns.covered.begin];
    const ptrdiff_t count = columns.covered.size();
#pragma GCC unroll 8
    for (ptrdiff_t x = 0; x < count; ++x) std::memcpy(pairs + 2 * x, row + first[x], sizeof(uint64_t));
}

template <int Channels>
[[gnu::always_inline]] inline void blend_pairs_of(const uint32_t* pairs, const Axis& columns, float* planes) {
    const ptrdiff_t count = columns.covered.size();
    const float* fraction = &columns.fraction[columns.covered.begin];
#pragma omp simd
    for (ptrdiff_t x = 0; x < count; ++x) {
#pragma GCC unroll 3
        for (int channel = 0; channel < Channels; ++channel) {
            const uint32_t* pair = pairs + 2 * x;
            planes[channel * count + x] =
                between(byte_of(pair, channel), byte_of(pair, Channels + channel), fraction[x]);
        }
    }
}

/// Leaves a row at the target's width, as one run of floats for each channel.
FOR_EACH_ISA void blend_pairs(const uint32_t* pairs, int channels, const Axis& columns, float* planes) {
    if (channels == 1) {
        blend_pairs_of<1>(pairs, columns, planes);
    } else {
        blend_pairs_of<3>(pairs, columns, planes);
    }
}

FOR_EACH_ISA void blend_rows(const float* above, const float* below, float fraction, int count, float* __restrict out) {
    for (int x = 0; x < count; ++x) out[x] = between(above[x], below[x], fraction) * (1.0F / 255);
}

/// One worker's last two resampled rows. Neighbouring rows of the target mostly share one.
class alignas(64) RowCache {
public:
    void reset(Shape target) {
        pairs_.resize(size_t{2} * target.width);
        const size_t floats = size_t{1} * target.channels * target.width;
        if (rows_[0].size() < floats) rows_ = {Buffer(floats), Buffer(floats)};
        held_ = {-1, -1};
    }

    const float* row(const Image& image, int y, const Axis& columns) {
        float* planes = rows_[y % 2].data();
        if (std::exchange(held_[y % 2], y) != y) {
            fetch_pairs(image.pixel(y, 0), columns, pairs_.data());
            blend_pairs(pairs_.data(), image.channels(), columns, planes);
        }
        return planes;
    }

private:
    std::vector<uint32_t> pairs_;
    std::array<Buffer, 2> rows_;
    std::array<int, 2> held_{};
};

int in_proportion(int length, int numerator, int denominator) {
    return static_cast<int>(std::clamp<int64_t>(int64_t{length} * numerator / denominator, 1, INT_MAX / 2));
}

}  // namespace

Size fitted_size(Size image, Size network, Fit fit) {
    if (fit == Fit::stretch) return network;
    const auto with_width = [&](int width) { return Size{width, in_proportion(image.height, width, image.width)}; };
    const auto with_height = [&](int height) { return Size{in_proportion(image.width, height, image.height), height}; };
    if (fit == Fit::centre_crop)
        return image.width < image.height ? with_width(network.width) : with_height(network.width);
    const bool is_wider = int64_t{network.width} * image.height < int64_t{network.height} * image.width;
    return is_wider ? with_width(network.width) : with_height(network.height);
}

class Resizer::Workspace {
public:
    void resize(const Image& image, Fit fit, View target, Team& team) {
        const Size fitted = fitted_size(image.size(), target.shape.size(), fit);
        columns_.lay_out(image.size().width, fitted.width, target.shape.width, fit, image.channels());
        rows_.lay_out(image.size().height, fitted.height, target.shape.height, fit, 1);
        caches_.resize(team.size());
        for (RowCache& cache : caches_) cache.reset(target.shape);

        constexpr int band = 16;
        team.for_each(divide_up(target.shape.height, band), [&](int task, int worker) {
            const int end = std::min((task + 1) * band, target.shape.height);
            for (int y = task * band; y < end; ++y) fill_row(image, y, target, caches_[worker]);
        });
    }

private:
    void fill_row(const Image& image, int y, View target, RowCache& cache) const {
        const Range covered = rows_.covered.contains(y) ? columns_.covered : Range{};
        for (int channel = 0; channel < target.shape.channels; ++channel) {
            float* out = &target.at(channel, y, 0);
            std::fill(out, out + covered.begin, letterbox_grey);
            std::fill(out + covered.end, out + target.shape.width, letterbox_grey);
        }
        if (covered.size() == 0) return;
        const float fraction = rows_.fraction[y];
        const float* above = cache.row(image, rows_.first[y], columns_);
        const float* below = fraction > 0 ? cache.row(image, rows_.first[y] + 1, columns_) : above;
        for (int channel = 0; channel < target.shape.channels; ++channel) {
            const int plane = channel * covered.size();
            blend_rows(above + plane, below + plane, fraction, covered.size(), &target.at(channel, y, covered.begin));
        }
    }

    Axis columns_;
    Axis rows_;
    std::vector<RowCache> caches_;
};

Resizer::Resizer() : workspace_(std::make_unique<Workspace>()) {}

Resizer::~Resizer() = default;

void Resizer::resize(const Image& image, Fit fit, View target, Team& team) {
    workspace_->resize(image, fit, target, team);
}

}  // namespace dusknet
