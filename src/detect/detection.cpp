#include "detect/detection.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <tuple>

namespace dusknet {
namespace {

/// An untrained network, or a threshold of 0, gives millions. Below this many, comparing them is quicker.
constexpr size_t many_detections = 256;

/// A stable radix sort by a key of 32 bits.
template <class Key>
void sort_by_key(std::span<Detection> detections, const Key& key_of) {
    constexpr int digit_bits = 11;
    constexpr uint32_t digit_mask = (1 << digit_bits) - 1;
    uint32_t varying_bits = 0;
    for (const Detection& detection : detections) varying_bits |= key_of(detection) ^ key_of(detections.front());
    std::vector<Detection> spare(varying_bits != 0 ? detections.size() : 0);
    std::span<Detection> from = detections;
    std::span<Detection> to = spare;
    for (int shift = 0; shift < 32 - std::countl_zero(varying_bits); shift += digit_bits) {
        const auto digit_of = [&](const Detection& detection) { return (key_of(detection) >> shift) & digit_mask; };
        std::array<uint32_t, digit_mask + 1> places{};
        for (const Detection& detection : from) ++places[digit_of(detection)];
        std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
        for (const Detection& detection : from) to[places[digit_of(detection)]++] = detection;
        std::swap(from, to);
    }
    if (from.data() != detections.data()) std::ranges::copy(from, detections.begin());
}

/// Ascends as the score descends.
uint32_t score_key(const Detection& detection) {
    const auto bits = std::bit_cast<uint32_t>(detection.score + 0.0F);  // -0 becomes 0
    return detection.score < 0 ? bits : ~bits & INT32_MAX;
}

template <class Key, class Visit>
void for_each_run(std::span<Detection> detections, const Key& key_of, const Visit& visit) {
    for (auto first = detections.begin(); first != detections.end();) {
        const auto differs = [&](const Detection& other) { return key_of(other) != key_of(*first); };
        const auto last = std::find_if(first + 1, detections.end(), differs);
        visit(std::span(first, last));
        first = last;
    }
}

}  // namespace

void sort_by_rank(std::span<Detection> detections) {
    const auto before = [](const Detection& a, const Detection& b) { return ranks_before(a, b); };
    const auto compare_all = [&](std::span<Detection> part) {
        if (!std::ranges::is_sorted(part, before)) std::ranges::sort(part, before);
    };
    if (detections.size() < many_detections) return compare_all(detections);
    if (std::ranges::is_sorted(detections, before)) return;
    const auto key_of = [](const Detection& detection) { return score_key(detection); };
    sort_by_key(detections, key_of);
    for_each_run(detections, key_of, compare_all);
}

void for_each_ranked_group(std::span<Detection> detections, bool agnostic,
                           const std::function<void(std::span<const Detection>)>& visit) {
    const auto group_of = [&](const Detection& detection) -> uint32_t { return agnostic ? 0 : detection.class_id; };
    if (detections.size() < many_detections) {
        std::ranges::sort(detections, {}, group_of);
    } else {
        sort_by_key(detections, group_of);
    }
    for_each_run(detections, group_of, [&](std::span<Detection> group) {
        sort_by_rank(group);
        visit(group);
    });
}

void keep_best_classes(std::vector<Detection>& detections) {
    size_t kept = 0;
    for_each_run(
        detections, [](const Detection& detection) { return detection.box_id; },
        [&](std::span<Detection> box) { detections[kept++] = *std::ranges::min_element(box, ranks_before); });
    detections.resize(kept);
}

std::vector<std::vector<Detection>> group_by_box(std::vector<Detection> detections) {
    std::ranges::sort(detections, {},
                      [](const Detection& d) { return std::tuple(d.box.left(), d.box_id, d.class_id); });
    std::vector<std::vector<Detection>> groups;
    for (const Detection& detection : detections) {
        if (groups.empty() || groups.back().front().box_id != detection.box_id) groups.emplace_back();
        groups.back().push_back(detection);
    }
    for (std::vector<Detection>& group : groups) {
        const auto best = std::ranges::min_element(group, ranks_before);
        std::rotate(group.begin(), best, best + 1);
    }
    return groups;
}

}  // namespace dusknet
