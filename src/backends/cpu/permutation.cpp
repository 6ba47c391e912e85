#include "backends/cpu/permutation.h"

#include <algorithm>
#include <utility>

namespace dusknet::cpu {
namespace {

/// The stride in `view` of each axis of its planar elements, when they are seen as an array of `dimensions`.
std::optional<std::vector<ptrdiff_t>> strides_in(ConstView view, const std::vector<int>& dimensions) {
    const int64_t pixels = view.shape.pixels();
    std::vector<ptrdiff_t> strides(dimensions.size());
    int64_t planar = 1;
    for (size_t axis = dimensions.size(); axis-- > 0; planar *= dimensions[axis]) {
        if (planar % pixels == 0) {
            strides[axis] = planar / pixels * view.channel_stride;
        } else if (pixels % (planar * dimensions[axis]) == 0) {
            strides[axis] = planar * view.pixel_stride;
        } else {
            return std::nullopt;
        }
    }
    return strides;
}

}  // namespace

std::optional<Permutation> Permutation::of(const Permute& op, ConstView input, ConstView output,
                                           const Machine& machine) {
    std::vector<int> permuted(op.order.size());
    std::ranges::transform(op.order, permuted.begin(), [&](int axis) { return op.dimensions[axis]; });
    const auto input_strides = strides_in(input, op.dimensions);
    const auto output_strides = strides_in(output, permuted);
    if (permuted.empty() || !input_strides || !output_strides) return std::nullopt;
    std::vector<Loop> loops;
    for (size_t axis = 0; axis < permuted.size(); ++axis) {
        if (permuted[axis] > 1)
            loops.push_back({permuted[axis], (*input_strides)[op.order[axis]], (*output_strides)[axis]});
    }
    return Permutation(std::move(loops), machine);
}

Permutation::Permutation(std::vector<Loop> loops, const Machine& machine) : outer_(std::move(loops)) {
    std::ranges::sort(outer_, {}, &Loop::output_stride);
    const auto take = [&](ptrdiff_t index) {
        const Loop loop = outer_[index];
        outer_.erase(outer_.begin() + index);
        return loop;
    };
    // Whatever lies together on both sides is one run.
    while (!outer_.empty() && outer_[0].input_stride == channels_.length &&
           outer_[0].output_stride == channels_.length) {
        channels_.length *= take(0).length;
    }
    if (channels_.length == 1 && outer_.size() > 1) {
        if (outer_[0].length == 2 && outer_[0].output_stride == 1 && outer_[1].input_stride == 1 &&
            outer_[1].output_stride == 2)
            interleaves_ = take(0);
        channels_ = take(!interleaves_ && outer_[1].length > outer_[0].length ? 1 : 0);
    }
    // The nearest loop that is long enough to repay a call.
    constexpr int long_enough = 8;
    const auto worth = [](const Loop& loop) { return std::min(loop.length, int{long_enough}); };
    if (!outer_.empty()) pixels_ = take(std::ranges::max_element(outer_, {}, worth) - outer_.begin());
    unit_ = machine.unit_for(channels_.length);
}

int Permutation::rows() const {
    int count = 1;
    for (const Loop& loop : outer_) count *= loop.length;
    return count;
}

void Permutation::move_row(int row, const float* input, float* output) const {
    for (const Loop& loop : outer_) {
        input += row % loop.length * loop.input_stride;
        output += row % loop.length * loop.output_stride;
        row /= loop.length;
    }
    PixelwiseJob job{{input, pixels_.input_stride}, {output, pixels_.output_stride}, pixels_.length, channels_.length};
    if (interleaves_) {
        job.other = {input + interleaves_->input_stride, pixels_.input_stride};
        unit_.floats->interleave(job);
    } else if (channels_.input_stride == 1 && channels_.output_stride == 1) {
        unit_.kernels->copy({job.input, job.output, job.pixels, job.channels});
    } else {
        unit_.floats->copy_spaced(job, channels_.input_stride, channels_.output_stride);
    }
}

}  // namespace dusknet::cpu
