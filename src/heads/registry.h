#pragma once

#include <any>

#include "heads/anchor_free.h"
#include "heads/detection.h"
#include "heads/gaussian_yolo.h"
#include "heads/region.h"
#include "heads/yolo.h"
#include "heads/yolox.h"

// The kinds of head. Only what needs code for each kind includes this: heads.cpp, and decoding on the CPU, on the GPU
// and in the export.

namespace dusknet::heads {

template <class... Kind>
struct KindList {};

using Kinds = KindList<AnchorFreeHead, DetectionHead, GaussianYoloHead, RegionHead, YoloHead, YoloxHead>;

template <class Visitor, class First, class... Rest>
auto visit_among(KindList<First, Rest...> /*kinds*/, const Head& head, const Visitor& visitor) {
    if constexpr (sizeof...(Rest) > 0) {
        if (std::any_cast<First>(&head.kind) == nullptr) return visit_among(KindList<Rest...>{}, head, visitor);
    }
    return visitor(std::any_cast<const First&>(head.kind));
}

/// Calls `visitor` with the head's kind, as std::visit does with the alternative of a variant.
template <class Visitor>
auto visit(const Head& head, const Visitor& visitor) {
    return visit_among(Kinds{}, head, visitor);
}

}  // namespace dusknet::heads
