#pragma once

#include <cstdint>

#include "backends/cuda/kernels/view.h"
#include "detect/detection.h"
#include "graph/head.h"

namespace dusknet::cuda {

/// What each box puts forward to be held against the threshold.
enum class Offered { each_class, best_class, objectness };

/// Counts all that it is given, and keeps as many as fit, in any order.
struct DetectionList {
    Detection* items;
    int* count;
    int capacity;

    HOST_DEVICE void add(const Detection& detection) const {
#ifdef __CUDA_ARCH__
        const int place = atomicAdd(count, 1);
#else
        const int place = (*count)++;
#endif
        if (place < capacity) items[place] = detection;
    }
};

/// A thread for each box of one head of one image. A GPU runs it as the `DecodeWith` of the head's decoder, so that
/// only those who launch it see the kinds of head.
struct DecodeBoxes {
    DeviceView in;
    const Head* head;       // on the host
    const Anchor* anchors;  // on the device; null if the head has none
    int first_box_id;
    float threshold;
    Offered offered;
    DetectionList found;

    int64_t threads() const { return head->boxes(); }
    void operator()(int thread) const;  // defined by the tests' emulator
};

}  // namespace dusknet::cuda
