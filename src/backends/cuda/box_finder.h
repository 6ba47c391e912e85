#pragma once

#include <optional>
#include <vector>

#include "backends/cuda/program.h"
#include "detect/boxes.h"

namespace dusknet::cuda {

/// Decodes the heads on the device, and brings down the boxes that pass.
class DeviceBoxFinder {
public:
    DeviceBoxFinder(const DeviceProgram& program, std::byte* arena, Stream& stream);

    std::vector<Detection> find(int slot, float threshold, Scoring scoring);
    std::optional<Detection> find_best(int slot);

private:
    std::vector<Detection> decode(int slot, float threshold, Offered offered);
    int count_into_list(int slot, float threshold, Offered offered);

    const DeviceProgram& program_;
    std::byte* arena_;
    Stream& stream_;
    Memory count_;
    int capacity_ = 1024;
    Memory list_;
};

}  // namespace dusknet::cuda
