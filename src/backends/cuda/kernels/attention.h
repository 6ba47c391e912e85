#pragma once

#include "backends/cuda/kernels/view.h"
#include "backends/plain/formulas.h"

// Attention takes two launches for a run of one image's queries, from `first_query` on.

namespace dusknet::cuda {

/// A row for each head, a column for each query, and a channel for each key of the query's area.
struct AttentionLogits {
    DeviceView in;
    Attention op;
    int first_query;

    HOST_DEVICE float operator()(Position p) const {
        const int query = first_query + p.x;
        return attention_logit(op, p.y, query, op.area_around(query, in.shape).begin + p.channel,
                               [&](int channel, int pixel) {
                                   return in.read({0, channel, 0, pixel});
                               });
    }
};

/// The output for those queries, as one row.
struct AttendedValues {
    DeviceView in;
    DeviceView logits;
    Attention op;
    int first_query;

    HOST_DEVICE float operator()(Position p) const {
        const int head = p.channel / op.value_size;
        const int channel = op.values(head) + p.channel % op.value_size;
        const Range area = op.area_around(first_query + p.x, in.shape);
        const int64_t first = logits.offset({0, 0, head, p.x});
        float largest = logits.load(first);
        for (int key = 1; key < area.size(); ++key) largest = std::max(largest, logits.load(first + key));
        float weights = 0;
        float sum = 0;
        for (int key = 0; key < area.size(); ++key) {
            const float weight = std::exp(logits.load(first + key) - largest);
            weights += weight;
            sum += weight * in.read({0, channel, 0, area.begin + key});
        }
        return sum / weights;
    }
};

}  // namespace dusknet::cuda
