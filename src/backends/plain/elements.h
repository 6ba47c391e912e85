#pragma once

#include <algorithm>

#include "backends/kernel.h"
#include "core/arithmetic.h"
#include "graph/training_ops.h"

// What the files of this folder share.

namespace dusknet {

/// Sets each element of the output to `value_at(channel, y, x)`, in the order of its memory.
template <class Function>
void fill_output(const Call& call, const Function& value_at) {
    const View out = call.output.floats();
    const auto [channels, height, width] = out.shape;
    const bool planar = out.pixel_stride == 1;
    const int lines = planar ? channels * height : height * width;
    const int tasks = std::min(lines, 4 * call.thread_pool.size());
    call.thread_pool.for_each(tasks, [&](int task, int /*worker*/) {
        const Range share = share_of(lines, tasks, task);
        const int length = planar ? out.shape.width : out.shape.channels;
        const int divisor = planar ? out.shape.height : out.shape.width;
        for (int line = share.begin; line < share.end; ++line) {
            const int outer = line / divisor;
            const int inner = line % divisor;
            for (int i = 0; planar && i < length; ++i) out.at(outer, inner, i) = value_at(outer, inner, i);
            for (int i = 0; !planar && i < length; ++i) out.at(i, outer, inner) = value_at(i, outer, inner);
        }
    });
}

/// A kernel whose output is `value_at(call, channel, y, x)`.
template <class Function>
Kernel element_by_element(Function value_at) {
    return {"plain", [value_at](const Call& call) {
                fill_output(call, [&](int channel, int y, int x) { return value_at(call, channel, y, x); });
            }};
}

Kernel plain_attention_kernel(const Attention& op, Shape shape);
Kernel plain_attention_kernel(const AttentionGradient& gradient, Shape shape);

/// As `plain_kernel`, for any training op but a WeightGradient.
Kernel plain_training_kernel(const TrainingOp& op, const Operands& operands);

}  // namespace dusknet
