#include "backends/cpu/machine.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>

#include "core/error.h"

namespace dusknet::cpu {

// simd/table.cpp, once for each instruction set.
namespace generic {
extern const Microkernels microkernels;
}
namespace avx2 {
extern const Microkernels microkernels;
}
namespace avx512 {
extern const Microkernels microkernels;
}

namespace {

constexpr std::array<std::string_view, 4> isas_from_oldest{"generic", "neon", "avx2", "avx512"};

std::vector<VectorUnit> available_units() {
    std::vector<VectorUnit> units;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw")) {
        // Zen 4 runs a 512-bit instruction as two halves.
        units.push_back({&avx512::microkernels, __builtin_cpu_is("amdfam19h") ? 1 : 0.5});
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) units.push_back({&avx2::microkernels, 0.5});
#endif
    units.push_back({&generic::microkernels, 1});
    return units;
}

}  // namespace

double VectorUnit::product_cycles(double rows, int vectors, double extra_loads) const {
    constexpr double latency = 4;
    const double multiplies = rows * vectors * cycles;
    // AVX-512 folds a broadcast that has a single use into its multiplication.
    const double loads = rows * (vectors == 1 && lanes() == 16 ? 0.5 : cycles) + (vectors + extra_loads) * cycles;
    return std::max({multiplies, loads, latency}) + 0.08 * loads;  // they never overlap perfectly
}

double VectorUnit::panel_cycles(int rows, int most_rows, int vectors, double depth, double block_overhead) const {
    const double blocks = divide_up(rows, most_rows);
    return blocks * (depth * product_cycles(rows / blocks, vectors) + block_overhead);
}

Machine Machine::detect(std::string_view max_isa, int threads) {
    const auto* cap = std::ranges::find(isas_from_oldest, max_isa);
    if (cap == isas_from_oldest.end() && !max_isa.empty()) {
        throw Error("DUSKNET_ISA=" + std::string(max_isa) + " names no instruction set",
                    "choose avx512, avx2, neon or generic");
    }
    constexpr long smallest_level2_bytes = 256 << 10;  // also for systems that do not tell
    const long level2_bytes = std::max(sysconf(_SC_LEVEL2_CACHE_SIZE), smallest_level2_bytes);
    Machine machine{available_units(), threads, static_cast<double>(level2_bytes) / sizeof(float)};
    std::erase_if(machine.units,
                  [&](const VectorUnit& unit) { return std::ranges::find(isas_from_oldest, unit.kernels->isa) > cap; });
    return machine;
}

const VectorUnit& Machine::unit_for(int channels) const {
    return *std::ranges::min_element(units, {},
                                     [&](const VectorUnit& unit) { return unit.vectors_for(channels) * unit.cycles; });
}

int Machine::tasks_for(double cycles) const {
    constexpr double task_cycles = 15000;
    constexpr double most_per_thread = 8;
    const int useful_threads = static_cast<int>(std::min<double>(threads, cycles / job_cycles));
    if (useful_threads <= 1) return 1;
    return useful_threads * static_cast<int>(std::clamp(cycles / threads / task_cycles, 1.0, most_per_thread));
}

double Machine::wall_cycles(double cycles, int tasks) const {
    return cycles / tasks * divide_up(tasks, threads) + (tasks > 1 && threads > 1 ? job_cycles : 0);
}

}  // namespace dusknet::cpu
