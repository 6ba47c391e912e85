#include "backends/cuda/measure.h"

#include <algorithm>
#include <vector>

#include "backends/cuda/constants.h"
#include "core/random.h"
#include "core/stopwatch.h"

namespace dusknet::cuda {

DeviceRates measure_rates(const Device& device, bool half) {
    constexpr int longest_side = 4096;
    constexpr double long_enough_ms = 1;
    constexpr int repeats = 3;
    const std::unique_ptr<Stream> stream = device.make_stream();
    Random random(0);
    for (int side = 256;; side *= 2) {
        // Zeros flip no bits, so a GPU would draw less power and keep a higher clock than on any network.
        std::vector<float> values(size_t{1} * side * side);
        std::ranges::generate(values, [&] { return random.uniform(-1, 1); });
        Constants constants(device, *stream);
        const Matrices factor{constants.add(values, {1, side, side}, half).data, side, 1};
        const size_t bytes = sizeof(float) * values.size();
        const Memory products = device.allocate(bytes);
        const MatrixProduct product{side, side, side, 1, half, factor, factor, {products.get(), side, 1}};
        const Work multiply = [&] { stream->multiply(product); };
        const double product_ms = time_ms(*stream, multiply, repeats);
        if (product_ms < long_enough_ms && side < longest_side) continue;

        const Memory copied = device.allocate(bytes);
        const Work copy = [&] { stream->copy(copied.get(), products.get(), bytes); };
        return {2.0 * side * side * side / product_ms, 2.0 * bytes / time_ms(*stream, copy, repeats)};
    }
}

std::optional<double> joules_per_pass(DeviceRunner& runner, double duration_ms) {
    const std::optional<double> before = runner.device().joules();
    if (!before) return std::nullopt;
    int passes = 0;
    for (const Stopwatch stopwatch; passes == 0 || stopwatch.elapsed_ms() < duration_ms; ++passes) runner.infer();
    const std::optional<double> after = runner.device().joules();
    return after ? std::optional((*after - *before) / passes) : std::nullopt;
}

}  // namespace dusknet::cuda
