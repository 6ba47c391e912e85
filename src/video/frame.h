#pragma once

#include <cstddef>
#include <cstdint>

#include "image/image.h"

namespace dusknet::video {

/// The usual frame rates divide it, 29.97 too, and MPEG-4 allows little more.
constexpr int64_t ticks_per_second = 60'000;

inline double seconds_of(int64_t ticks) { return static_cast<double>(ticks) / ticks_per_second; }

struct VideoFrame {
    Image image;           // RGB, upright
    int64_t time = 0;      // in ticks
    int64_t duration = 0;  // in ticks, at the video's nominal rate
    Size pixel_shape{1, 1};
    size_t number = 0;  // from 1, counting dropped frames too
    bool is_live = false;
};

}  // namespace dusknet::video
