#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cuda/kernels/boxes.h"
#include "heads/registry.h"

namespace dusknet::cuda {

/// `DecodeBoxes` for one kind of head, with a copy of all that it needs of the head.
template <class Decoder>
struct DecodeWith {
    DecodeBoxes job;
    Decoder decoder;
    int classes;
    Size grid;
    int boxes_per_cell;

    HOST_DEVICE void operator()(int thread) const {
        const int cell = thread / boxes_per_cell;
        const int slot = thread % boxes_per_cell;
        const auto raw = [&](int entry) { return job.in.load(offset_of(cell, slot, entry)); };
        const auto value_of = [&](int k) { return raw(decoder.first_class() + k); };
        const heads::Prior<float> prior =
            heads::prior_of(grid, cell, job.anchors == nullptr ? Anchor{} : job.anchors[slot]);
        const int box_id = job.first_box_id + thread;
        if constexpr (heads::has_objectness<Decoder>) {
            const float objectness = decoder.template objectness<ScalarMath>(raw(Decoder::objectness_entry));
            if (decoder.class_encoding() != heads::ClassEncoding::unbounded && objectness < job.threshold) return;
            const Box box = decoder.template box<ScalarMath>(raw, prior);
            if (job.offered == Offered::objectness) return offer({box, 0, objectness, box_id});
            offer_scaled(box, box_id, decoder.template confidence<ScalarMath>(objectness, raw), value_of);
        } else {
            if (ScalarMath::logistic(largest_class(value_of)) <= job.threshold) return;
            offer_classes(decoder.template box<ScalarMath>(raw, prior), box_id,
                          [&](int k) { return ScalarMath::logistic(value_of(k)); });
        }
    }

private:
    static constexpr float lowest = -std::numeric_limits<float>::infinity();

    constexpr int64_t offset_of(int cell, int slot, int entry) const {
        if constexpr (heads::has_flat_input<Decoder>) {
            return job.in.flat_offset(0, static_cast<int>(decoder.flat_index(cell, slot, entry)));
        } else {
            return cell * job.in.pixel_stride +
                   heads::channel_of(decoder, classes, slot, entry) * job.in.channel_stride;
        }
    }

    template <class Read>
    HOST_DEVICE float largest_class(const Read& value_of) const {
        float largest = lowest;
        for (int k = 0; k < classes; ++k) largest = std::max(largest, value_of(k));
        return largest;
    }

    /// A thread has no memory for a softmax, so it computes each exponential twice.
    template <class Read>
    HOST_DEVICE void offer_scaled(const Box& box, int box_id, float confidence, const Read& value_of) const {
        const heads::ClassEncoding encoding = decoder.class_encoding();
        const bool softmax = encoding == heads::ClassEncoding::softmax;
        const float largest = softmax ? largest_class(value_of) : 0;
        float sum = 0;
        for (int k = 0; softmax && k < classes; ++k) sum += std::exp(value_of(k) - largest);
        offer_classes(box, box_id, [&](int k) {
            const float value = softmax ? std::exp(value_of(k) - largest) / sum : value_of(k);
            return confidence * heads::likelihood<ScalarMath>(encoding, value);
        });
    }

    template <class Score>
    HOST_DEVICE void offer_classes(const Box& box, int box_id, const Score& score_of) const {
        Detection best{box, 0, lowest, box_id};
        for (int k = 0; k < classes; ++k) {
            const Detection each{box, k, score_of(k), box_id};
            if (job.offered == Offered::each_class) offer(each);
            if (each.score > best.score && std::isfinite(each.score)) best = each;
        }
        if (job.offered == Offered::objectness) best.class_id = 0;
        if (job.offered != Offered::each_class) offer(best);
    }

    HOST_DEVICE void offer(const Detection& d) const {
        if (d.score > job.threshold && std::isfinite(d.box.x + d.box.y + d.box.area() + d.score)) job.found.add(d);
    }
};

/// Calls `run` with the kernel for the job's kind of head.
template <class Run>
void with_decoder(const DecodeBoxes& job, const Run& run) {
    const Head& head = *job.head;
    heads::visit(head, [&](const auto& kind) {
        run(DecodeWith<decltype(kind.decoder)>{job, kind.decoder, head.classes, head.grid, head.boxes_per_cell});
    });
}

}  // namespace dusknet::cuda
