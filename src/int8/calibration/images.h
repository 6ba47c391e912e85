#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/thread_pool.h"
#include "image/resize.h"

namespace dusknet {

/// An image at the network's size, planar, in the network's order of channels, but not yet normalized.
struct CalibrationImage {
    std::vector<uint8_t> levels;

    void copy_to(View input, const Normalization& normalization) const;
};

using CalibrationImages = std::span<const CalibrationImage>;

/// Up to `count` of the files, spread evenly over them. Each that cannot be read adds to `failures` instead.
std::vector<CalibrationImage> load_calibration_images(const std::vector<std::string>& files, int count, Shape input,
                                                      const Preprocessing& preprocessing, ThreadPool& thread_pool,
                                                      std::vector<Diagnostic>& failures);

}  // namespace dusknet
