#include "image/mask.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dusknet {
namespace {

/// Unlike std::clamp, it makes a number of NaN.
double confined(double value, int low, int high) { return value > low ? std::min<double>(value, high) : low; }

/// The prototypes' pixels between which those of `pixels` lie.
Range samples_for(Range pixels, MaskAxis axis, int samples) {
    return {static_cast<int>(confined(axis.at(pixels.begin), 0, samples - 1)),
            static_cast<int>(confined(axis.at(pixels.end - 1) + 1, 0, samples - 1)) + 1};
}

/// Column by column.
std::vector<float> weighted_sums(ConstView tensor, std::span<const float> coefficients, Range columns, Range rows) {
    std::vector<float> sums(size_t{1} * columns.size() * rows.size());
    const int count = static_cast<int>(coefficients.size());
    const float* const weights = coefficients.data();
    const auto sum_at = [&](const float* pixel, ptrdiff_t stride) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int k = 0; k < count; ++k) sum += weights[k] * pixel[k * stride];
        return sum;
    };
    for (int y = 0; y < rows.size(); ++y) {
        for (int x = 0; x < columns.size(); ++x) {
            const float* const pixel = tensor.pixel(rows.begin + y, columns.begin + x);
            sums[size_t{1} * x * rows.size() + y] =
                tensor.channel_stride == 1 ? sum_at(pixel, 1) : sum_at(pixel, tensor.channel_stride);
        }
    }
    return sums;
}

/// Makes runs of the places, in COCO's order, at which a mask begins or ends.
class RunWriter {
public:
    void toggle(int64_t place) {
        if (!edges_.empty() && edges_.back() == place) return edges_.pop_back();
        edges_.push_back(static_cast<uint32_t>(place));
    }

    Mask finish(Size image) && {
        const auto pixels = static_cast<uint32_t>(int64_t{image.width} * image.height);
        if (edges_.empty() || edges_.back() != pixels) edges_.push_back(pixels);
        Mask mask{image.width, image.height, std::vector<uint32_t>(edges_.size())};
        std::adjacent_difference(edges_.begin(), edges_.end(), mask.runs.begin());
        return mask;
    }

private:
    std::vector<uint32_t> edges_;
};

/// Calls `visit` with the column and the rows of each stretch that is inside. Runs past the image's end are left out.
template <class Visit>
void for_each_stretch(const Mask& mask, const Visit& visit) {
    const int64_t pixels = int64_t{std::max(mask.width, 0)} * std::max(mask.height, 0);
    int64_t place = 0;
    for (size_t run = 0; run < mask.runs.size(); ++run) {
        const int64_t end = std::min(place + mask.runs[run], pixels);
        while (run % 2 == 1 && place < end) {
            const auto top = static_cast<int>(place % mask.height);
            const auto length = static_cast<int>(std::min<int64_t>(end - place, mask.height - top));
            visit(static_cast<int>(place / mask.height), Range{top, top + length});
            place += length;
        }
        place = end;
    }
}

}  // namespace

Mask Prototypes::mask(std::span<const float> coefficients, Rectangle box) const {
    RunWriter runs;
    box = box.within(Rectangle::covering(image));
    if (box.area() == 0) return std::move(runs).finish(image);
    const Range across = samples_for(box.columns(), columns, tensor.shape.width);
    const Range down = samples_for(box.rows(), rows, tensor.shape.height);
    const std::vector<float> sums = weighted_sums(tensor, coefficients, across, down);
    const int height = down.size();

    for (int x = box.left; x < box.right; ++x) {
        const double position = confined(columns.at(x) - across.begin, 0, across.size() - 1);
        const auto before = static_cast<int>(position);
        const auto share = static_cast<float>(position - before);
        const float* const left = &sums[size_t{1} * before * height];
        const float* const right = before + 1 < across.size() ? left + height : left;
        const auto sum_at = [&](int sample) { return left[sample] + share * (right[sample] - left[sample]); };

        const int64_t column = int64_t{x} * image.height;
        int y = box.top;
        float above = sum_at(0);
        if (above > 0) runs.toggle(column + y);
        for (int sample = 1; sample < height; ++sample) {
            const float below = sum_at(sample);
            if ((above > 0) != (below > 0)) {
                const double crossing = down.begin + sample - 1 + double{above} / (double{above} - below);
                y = static_cast<int>(std::ceil(confined((crossing - rows.first) / rows.step, y, box.bottom)));
                runs.toggle(column + y);
            }
            above = below;
        }
        if (above > 0) runs.toggle(column + box.bottom);
    }
    return std::move(runs).finish(image);
}

Rectangle bounds_of(const Mask& mask) {
    Rectangle bounds{mask.width, mask.height, 0, 0};
    for_each_stretch(mask, [&](int x, Range rows) {
        bounds = {std::min(bounds.left, x), std::min(bounds.top, rows.begin), x + 1, std::max(bounds.bottom, rows.end)};
    });
    return bounds;
}

// Filling down the columns would miss the cache at every pixel. So it marks the ends, and then sweeps the rows.
std::vector<uint8_t> pixels_within(const Mask& mask, Rectangle region) {
    std::vector<uint8_t> pixels(region.area());
    const size_t width = region.width();
    for_each_stretch(mask, [&](int x, Range rows) {
        for (const int y : {rows.begin, rows.end}) {
            if (y < region.bottom) pixels[(y - region.top) * width + (x - region.left)] ^= 1;
        }
    });
    for (size_t start = width; start < pixels.size(); start += width) {
        uint8_t* const row = &pixels[start];
        const uint8_t* const above = row - width;
#pragma omp simd
        for (size_t x = 0; x < width; ++x) row[x] ^= above[x];
    }
    return pixels;
}

Mask placed(const Mask& mask, int left, int top, Size image) {
    RunWriter runs;
    for_each_stretch(mask, [&](int x, Range rows) {
        for (const int y : {rows.begin, rows.end}) runs.toggle(int64_t{left + x} * image.height + top + y);
    });
    return std::move(runs).finish(image);
}

Mask united(const Mask& a, const Mask& b) {
    std::vector<std::pair<int64_t, int64_t>> stretches;
    for (const Mask* mask : {&a, &b}) {
        for_each_stretch(*mask, [&](int x, Range rows) {
            stretches.emplace_back(int64_t{x} * a.height + rows.begin, int64_t{x} * a.height + rows.end);
        });
    }
    std::ranges::sort(stretches);
    RunWriter runs;
    int64_t reached = 0;
    for (const auto& [begin, end] : stretches) {
        if (end <= reached) continue;
        runs.toggle(std::max(begin, reached));
        runs.toggle(reached = end);
    }
    return std::move(runs).finish({a.width, a.height});
}

std::vector<uint8_t> Mask::pixels() const { return pixels_within(*this, Rectangle::covering({width, height})); }

// From the fourth on, a run is given as its difference from the last but one. A number is signed, and takes a character
// for each five bits, the lowest first. A sixth bit says that more follow.
std::string Mask::coco_counts() const {
    std::string text;
    for (size_t run = 0; run < runs.size(); ++run) {
        int64_t number = int64_t{runs[run]} - (run > 2 ? runs[run - 2] : 0);
        for (; number < -16 || number > 15; number >>= 5) text += static_cast<char>('0' + 32 + (number & 31));
        text += static_cast<char>('0' + (number & 31));
    }
    return text;
}

}  // namespace dusknet
