#include "backends/cpu/limits.h"

#include <algorithm>
#include <limits>

#include "backends/cpu/machine.h"
#include "core/buffer.h"
#include "core/random.h"
#include "core/stopwatch.h"

namespace dusknet::cpu {
namespace {

/// The shortest time in which each thread does `work` once on `size` floats of its own. They are random, because
/// zeros take less power and so let the processor run faster.
template <class Work>
double best_ms(ThreadPool& thread_pool, size_t size, const Work& work) {
    constexpr double budget_ms = 15;
    constexpr int fewest_tries = 3;
    const Buffer memory(thread_pool.size() * size);
    thread_pool.for_each(thread_pool.size(), [&](int task, int /*worker*/) {
        Random random(task);
        std::generate_n(memory.data() + task * size, size, [&] { return random.uniform(-1, 1); });
    });
    double best = std::numeric_limits<double>::infinity();
    const Stopwatch all;
    for (int tries = 0; tries < fewest_tries || all.elapsed_ms() < budget_ms; ++tries) {
        const Stopwatch one;
        thread_pool.for_each(thread_pool.size(), [&](int task, int /*worker*/) { work(memory.data() + task * size); });
        best = std::min(best, one.elapsed_ms());
    }
    return best;
}

/// One block of the matrix product, over and over, on operands that stay in the first-level cache.
double peak_flops(ThreadPool& thread_pool, const VectorUnit& unit) {
    constexpr int repeats = 400;
    constexpr int depth = 128;
    constexpr int vectors = 2;
    const int tiles = ProductJob::most_rows(unit.registers(), vectors);
    const int width = vectors * unit.lanes();
    const double ms = best_ms(thread_pool, depth * (tiles + width) + tiles * width, [&](float* memory) {
        const auto* operands = reinterpret_cast<const Word*>(memory);
        Lookahead nothing;
        const ProductJob job{.points = {0, 1},
                             .tiles = {0, tiles},
                             .depth = depth,
                             .vectors = vectors,
                             .inputs = operands,
                             .input_vector_stride = tiles * unit.lanes(),
                             .weights = operands + depth * tiles,
                             .sums = memory + depth * (tiles + width),
                             .lookahead = &nothing};
        for (int repeat = 0; repeat < repeats; ++repeat) unit.products->multiply_points(job);
    });
    return 2.0 * thread_pool.size() * repeats * depth * tiles * width / ms;
}

double read_bytes(ThreadPool& thread_pool, const VectorUnit& unit, size_t bytes_per_thread) {
    constexpr size_t least_bytes_per_try = 8 << 20;
    const int channels = 4 * unit.lanes();
    const int pixels = static_cast<int>(divide_up(bytes_per_thread, channels * sizeof(float)));
    const size_t repeats = divide_up(least_bytes_per_try, bytes_per_thread);
    const double ms = best_ms(thread_pool, size_t{1} * (pixels + 1) * channels, [&](float* memory) {
        for (size_t repeat = 0; repeat < repeats; ++repeat) {
            unit.kernels->sum_pixels({{memory + channels, channels}, memory, pixels, channels});
        }
    });
    return static_cast<double>(thread_pool.size() * repeats * bytes_per_thread) / ms;
}

}  // namespace

MachineLimits measure_limits(ThreadPool& thread_pool, std::string_view max_isa, size_t network_bytes) {
    constexpr size_t past_any_cache = 256 << 20;
    const Machine machine = Machine::detect(max_isa, thread_pool.size());
    const VectorUnit& unit = machine.units.front();
    const size_t cached_bytes = static_cast<size_t>(machine.level2_floats) * sizeof(float) / 2;
    const size_t weight_share = std::max(cached_bytes, std::min(network_bytes, past_any_cache) / thread_pool.size());
    return {peak_flops(thread_pool, unit), read_bytes(thread_pool, unit, cached_bytes),
            read_bytes(thread_pool, unit, weight_share)};
}

}  // namespace dusknet::cpu
