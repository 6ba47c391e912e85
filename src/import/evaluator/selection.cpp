// The operators with which a file picks its own detections.

#include <algorithm>
#include <cmath>

#include "import/evaluator/call.h"

namespace dusknet::importer {
namespace {

/// Sorts the best first, and the earlier of two equals.
struct Ranked {
    double score;
    int64_t position;

    bool operator<(const Ranked& other) const {
        return score != other.score ? score > other.score : position < other.position;
    }
};

std::vector<Array> top_k(const Call& call) {
    const int axis = call.axis(-1);
    const AroundAxis around(call[0].shape(), axis);
    const int64_t k = call.has(1) ? call.integer(1) : call.node.integer("k", -1);
    require(k >= 0 && k <= around.extent, "asks for more values than its axis has");
    const double direction = call.node.integer("largest", 1) != 0 ? 1 : -1;
    Integers shape = call[0].shape();
    shape[axis] = k;
    Integers positions(product(shape));
    std::vector<Ranked> line(positions.empty() ? 0 : around.extent);
    for (int64_t i = 0; k > 0 && i < around.outer * around.inner; ++i) {
        const int64_t outer = i / around.inner, inner = i % around.inner;
        with_values(call[0], [&](auto values) {
            for (int64_t j = 0; j < around.extent; ++j) {
                const auto value = static_cast<double>(values[(outer * around.extent + j) * around.inner + inner]);
                line[j] = {direction * (std::isnan(value) ? INFINITY : value), j};
            }
        });
        std::partial_sort(line.begin(), line.begin() + k, line.end());
        for (int64_t j = 0; j < k; ++j) positions[(outer * k + j) * around.inner + inner] = line[j].position;
    }
    const Array picks(shape, std::move(positions));
    return {gathered_elements(call[0], axis, picks), picks};
}

Array non_zero(const Call& call) {
    Integers found;
    with_values(call[0], [&](auto values) {
        for (int64_t i = 0; i < std::ssize(values); ++i) {
            if (values[i] != 0) found.push_back(i);
        }
    });
    const Integers shape{call[0].rank(), std::ssize(found)};
    const Integers strides = strides_of(call[0].shape());
    Integers coordinates;
    coordinates.reserve(checked_count(shape));
    for (int axis = 0; axis < call[0].rank(); ++axis) {
        for (const int64_t at : found) coordinates.push_back(at / strides[axis] % call[0].shape()[axis]);
    }
    return {shape, std::move(coordinates)};
}

struct Corners {
    Corners(const float* box, bool is_centred) {
        for (int i = 0; i < 2; ++i) {
            low[i] = is_centred ? box[i] - box[i + 2] / 2 : std::min(box[i], box[i + 2]);
            high[i] = is_centred ? box[i] + box[i + 2] / 2 : std::max(box[i], box[i + 2]);
        }
    }

    float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

    float iou(const Corners& other) const {
        float shared = 1;
        for (int i = 0; i < 2; ++i)
            shared *= std::max(std::min(high[i], other.high[i]) - std::max(low[i], other.low[i]), 0.0F);
        return shared > 0 ? shared / (area() + other.area() - shared) : 0;
    }

    float low[2] = {};
    float high[2] = {};
};

Array non_max_suppression(const Call& call) {
    const Integers& shape = call[1].shape();
    require(shape.size() == 3 && call[0].shape() == Integers{shape[0], shape[2], 4},
            "has scores that do not fit its boxes");
    const int64_t classes = shape[1], count = shape[2];
    const int64_t most = call.has(2) ? call.integer(2) : 0;
    const float overlap = call.has(3) ? call.real(3) : 0;
    const float threshold = call.has(4) ? call.real(4) : -INFINITY;
    const bool is_centred = call.node.integer("center_point_box", 0) != 0;
    const std::span<const float> boxes = call[0].floats(), scores = call[1].floats();
    Integers selected;
    int64_t comparisons = 0;
    for (int64_t line = 0; line < shape[0] * classes; ++line) {
        std::vector<Ranked> candidates;
        for (int64_t i = 0; i < count; ++i) {
            if (const float score = scores[line * count + i]; score > threshold) candidates.push_back({score, i});
        }
        std::sort(candidates.begin(), candidates.end());
        std::vector<Corners> kept;
        for (const Ranked& candidate : candidates) {
            if (std::ssize(kept) >= most) break;
            require_affordable(comparisons += std::ssize(kept));
            const Corners box(&boxes[(line / classes * count + candidate.position) * 4], is_centred);
            if (std::any_of(kept.begin(), kept.end(), [&](const Corners& other) { return box.iou(other) > overlap; }))
                continue;
            kept.push_back(box);
            selected.insert(selected.end(), {line / classes, line % classes, candidate.position});
        }
    }
    const int64_t rows = std::ssize(selected) / 3;
    return {{rows, 3}, std::move(selected)};
}

}  // namespace

std::span<const Operator> selection_operators() {
    static constexpr Operator table[] = {
        {"NonMaxSuppression", non_max_suppression}, {"NonZero", non_zero}, {"TopK", nullptr, top_k}};
    return table;
}

}  // namespace dusknet::importer
