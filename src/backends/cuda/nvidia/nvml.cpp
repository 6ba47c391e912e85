#include "backends/cuda/nvidia/nvml.h"

#include "core/error.h"
#include "core/shared_library.h"

namespace dusknet::cuda {

// The library comes with the driver, but its header is missing from many toolkits. Each function returns 0 or an error.
std::optional<double> total_joules(const char* pci_address) try {
    const SharedLibrary nvml("libnvidia-ml.so.1", "", "");
    auto* const start = nvml.find<int()>("nvmlInit_v2");
    auto* const find_board = nvml.find<int(const char*, void**)>("nvmlDeviceGetHandleByPciBusId_v2");
    auto* const read_energy = nvml.find<int(void*, unsigned long long*)>("nvmlDeviceGetTotalEnergyConsumption");
    static const bool started = start() == 0;  // once, so that it takes no time between two readings

    void* board = nullptr;
    unsigned long long millijoules = 0;
    if (!started || find_board(pci_address, &board) != 0 || read_energy(board, &millijoules) != 0) return std::nullopt;
    return static_cast<double>(millijoules) / 1000;
} catch (const Error&) {
    return std::nullopt;
}

}  // namespace dusknet::cuda
