#include "backends/cpu/machine.h"

#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <string>

#include "core/error.h"

namespace dusknet::cpu {

// The tables under simd/, once for each instruction set.
#define DUSKNET_DECLARE(isa, Table, name) \
    namespace isa {                       \
    extern const Table name;              \
    }
DUSKNET_DECLARE(generic, FloatMicrokernels, microkernels)
DUSKNET_DECLARE(generic_int8, Int8Microkernels, microkernels)
DUSKNET_DECLARE(neon, FloatMicrokernels, microkernels)
DUSKNET_DECLARE(neon_int8, Int8Microkernels, microkernels)
DUSKNET_DECLARE(avx2, FloatMicrokernels, microkernels)
DUSKNET_DECLARE(avx2_int8, Int8Microkernels, microkernels)
DUSKNET_DECLARE(avx512, FloatMicrokernels, microkernels)
DUSKNET_DECLARE(avx512_int8, Int8Microkernels, microkernels)
DUSKNET_DECLARE(avx2_int16, Int16Microkernels, microkernels)
DUSKNET_DECLARE(avxvnni_int16, Int16Microkernels, microkernels)
DUSKNET_DECLARE(avx512_int16, Int16Microkernels, microkernels)
DUSKNET_DECLARE(avx512vnni_int16, Int16Microkernels, microkernels)
DUSKNET_DECLARE(neondot, ProductMicrokernels, products)
DUSKNET_DECLARE(avxvnni, ProductMicrokernels, products)
DUSKNET_DECLARE(avx512vnni, ProductMicrokernels, products)

namespace {

constexpr std::array<std::string_view, 7> isas_from_oldest{"generic", "neon",     "neondot", "avx2",
                                                           "avxvnni", "avx512bw", "avx512"};

constexpr long usual_level2_bytes = 256 << 10;  // for systems that do not tell

/// `dot_products` are null if the processor lacks them.
void add_unit(Machine& machine, const FloatMicrokernels& floats, const Int8Microkernels& int8,
              const ProductMicrokernels* dot_products, double cycles) {
    machine.units.push_back({&floats.products, &floats.common, &floats, &int8, cycles});
    machine.int8_units.push_back(
        {dot_products != nullptr ? dot_products : &int8.products, &int8.common, &floats, &int8, cycles});
}

#if defined(__x86_64__)

long level2_bytes() { return std::max(sysconf(_SC_LEVEL2_CACHE_SIZE), usual_level2_bytes); }

/// Adds the last unit of floats again, with products in 16 bits that take as long as `multiplies` instructions each.
void add_int16_unit(Machine& machine, const Int16Microkernels& int16, double multiplies) {
    VectorUnit& unit = machine.int16_units.emplace_back(machine.units.back());
    unit.products = &int16.products;
    unit.int16 = &int16;
    unit.direct_multiplies = unit.point_multiplies = multiplies;
}

/// Without VNNI, a product in 16 bits is a multiplication and an addition. Since Zen 3, AMD has four ports for them.
/// Intel has three, or two for AVX-512, and the first Zens multiply integers on only one.
double multiplies_without_vnni(int lanes) {
    if (__builtin_cpu_is("amdfam15h") || __builtin_cpu_is("amdfam17h")) return 2;
    return __builtin_cpu_is("amd") ? 1.2 : lanes == 16 ? 2 : 1.4;
}

/// Adds the vector units of this processor, the widest first, each with the best instructions that are allowed.
template <class Allows>
void add_units(Machine& machine, const Allows& allows) {
    if (allows("avx512bw") && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
        const bool vnni = allows("avx512") && __builtin_cpu_supports("avx512vnni");
        // Zen 4 runs a 512-bit instruction as two halves.
        add_unit(machine, avx512::microkernels, avx512_int8::microkernels, vnni ? &avx512vnni::products : nullptr,
                 __builtin_cpu_is("amdfam19h") ? 1 : 0.5);
        add_int16_unit(machine, vnni ? avx512vnni_int16::microkernels : avx512_int16::microkernels,
                       vnni ? 1 : multiplies_without_vnni(16));
    }
    if (allows("avx2") && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        std::array<unsigned, 4> leaf{};
        __get_cpuid_count(7, 1, leaf.data(), &leaf[1], &leaf[2], &leaf[3]);
        const bool vnni = allows("avxvnni") && (leaf[0] & bit_AVXVNNI) != 0;
        add_unit(machine, avx2::microkernels, avx2_int8::microkernels, vnni ? &avxvnni::products : nullptr, 0.5);
        add_int16_unit(machine, vnni ? avxvnni_int16::microkernels : avx2_int16::microkernels,
                       vnni ? 1 : multiplies_without_vnni(8));
    }
    add_unit(machine, generic::microkernels, generic_int8::microkernels, nullptr, 1);
}

/// One step of a matrix product on a block of sums, which waits for the multipliers, the loads or the latency.
double step_cycles(const VectorUnit& unit, double rows, int vectors, double multiplies, double extra_loads) {
    constexpr double latency = 4;
    // AVX-512 folds a broadcast that has a single use into its multiplication.
    const double broadcast = vectors == 1 && unit.lanes() == 16 ? 0.5 : unit.cycles;
    const double loads = rows * broadcast + (vectors + extra_loads) * unit.cycles;
    const double multiplying = rows * vectors * multiplies * unit.cycles;
    return std::max({multiplying, loads, latency}) + 0.08 * loads;  // they never overlap perfectly
}

#else

/// One core's share: the four of a Raspberry Pi 3 or 4 have one cache between them. glibc knows no sizes on ARM.
long level2_bytes() {
    constexpr long smallest = 128 << 10;
    const std::string folder = "/sys/devices/system/cpu/cpu0/cache/index2/";
    long kilobytes = 0;
    std::ifstream(folder + "size") >> kilobytes;
    int cores = 0;
    std::ifstream masks(folder + "shared_cpu_map");
    for (uint32_t mask = 0; masks >> std::hex >> mask; masks.ignore()) cores += std::popcount(mask);
    return kilobytes > 0 && cores > 0 ? std::max((kilobytes << 10) / cores, smallest) : usual_level2_bytes;
}

/// Every 64-bit ARM has NEON. It takes two instructions to multiply a vector of 16-bit numbers.
template <class Allows>
void add_units(Machine& machine, const Allows& allows) {
    const bool dot = allows("neondot") && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
    add_unit(machine, neon::microkernels, neon_int8::microkernels, dot ? &neondot::products : nullptr, 1);
    machine.int8_units.back().direct_multiplies = dot ? 1 : 2;
    machine.int8_units.back().point_multiplies = 2;
}

/// One step of a matrix product on a block of sums. The small cores run in order, and their multiplier waits for loads.
double step_cycles(const VectorUnit& unit, double rows, int vectors, double multiplies, double extra_loads) {
    constexpr double latency = 4;
    const double loads = rows / unit.lanes() + vectors + extra_loads;
    return (std::max(rows * vectors * multiplies, latency) + 0.5 * loads) * unit.cycles;
}

#endif

}  // namespace

double VectorUnit::product_cycles(double rows, int vectors, double extra_loads) const {
    return step_cycles(*this, rows, vectors, point_multiplies, extra_loads);
}

double VectorUnit::panel_cycles(int rows, int most_rows, int vectors, double depth, double block_overhead) const {
    const double blocks = divide_up(rows, most_rows);
    return blocks * (depth * step_cycles(*this, rows / blocks, vectors, direct_multiplies, 0) + block_overhead);
}

Machine Machine::detect(std::string_view max_isa, int threads, bool int16) {
    const auto* cap = std::ranges::find(isas_from_oldest, max_isa);
    if (cap == isas_from_oldest.end() && !max_isa.empty()) {
        throw Error("DUSKNET_ISA=" + std::string(max_isa) + " names no instruction set",
                    "choose avx512, avx512bw, avxvnni, avx2, neondot, neon or generic");
    }
    Machine machine{.threads = threads, .level2_floats = static_cast<double>(level2_bytes()) / sizeof(float)};
    add_units(machine, [&](std::string_view isa) { return std::ranges::find(isas_from_oldest, isa) <= cap; });
    if (!int16) machine.int16_units.clear();
    return machine;
}

const VectorUnit& Machine::unit_for(int channels, Element input) const {
    return *std::ranges::min_element(units_for(input), {},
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
