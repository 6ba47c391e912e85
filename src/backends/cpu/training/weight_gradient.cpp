#include "backends/cpu/training/weight_gradient.h"

#include <algorithm>
#include <type_traits>

// Where there are too few blocks of weights to keep the threads busy, the images are cut into runs as well. Each run
// has its own copy of the gradient, and the copies are added in order, so the result does not depend on who took which.

namespace dusknet::cpu {
namespace {

Kernel make_kernel(const GradientSite& site, const GradientAlgorithm& algorithm, int runs, bool is_tiny) {
    const ptrdiff_t count = site.delta.channels * site.filter_size();
    const ptrdiff_t stride = staggered(count);
    const auto run = [=](const Call& call) {
        float* const gradient = call.batch->store.gradient(site.op.weights).data();
        float* const copies = call.shared_scratch;  // for the runs after the first
        std::fill_n(copies, (runs - 1) * stride, 0.0F);
        const int parts = runs * algorithm.blocks;
        const int tasks = is_tiny ? 1 : parts;
        call.thread_pool.for_each(tasks, [&](int task, int worker) {
            const auto [begin, end] = share_of(parts, tasks, task);
            for (int part = begin; part < end; ++part) {
                const int index = part / algorithm.blocks;
                algorithm.run({call, part % algorithm.blocks, share_of(site.images, runs, index), call.scratch(worker),
                               index == 0 ? gradient : copies + (index - 1) * stride});
            }
        });
        for (int index = 1; index < runs; ++index) {
            std::transform(gradient, gradient + count, copies + (index - 1) * stride, gradient, std::plus());
        }
    };
    return {.name = algorithm.name,
            .run = run,
            .worker_scratch_size = algorithm.scratch_size,
            .shared_scratch_size = static_cast<size_t>((runs - 1) * stride),
            .spans_batch = true};
}

}  // namespace

Range GradientSite::outputs_inside(int first_tap, int last_tap) const {
    const Slide& x = op.window.x;
    const auto first_from = [&](int tap, int column) {
        return divide_up(std::max(0, column + x.before - tap * x.dilation), x.stride);
    };
    return {first_from(first_tap, 0), first_from(last_tap, input.shape.width)};
}

void add_by_channel(const float* sums, ptrdiff_t tap_stride, int taps, int channels, float* __restrict gradient) {
    const auto add = [&](auto count) {
        for (int channel = 0; channel < channels; ++channel, gradient += count) {
            for (int tap = 0; tap < count; ++tap) gradient[tap] += sums[tap * tap_stride + channel];
        }
    };
    if (taps == 9) return add(std::integral_constant<int, 9>());  // unrolled for 3x3
    add(taps);
}

std::vector<Candidate> candidates_for(const GradientSite& site, const Machine& machine) {
    GradientAlgorithms algorithms;
    for (const VectorUnit& unit : machine.units) {
        if (site.op.max_pool) {
            propose_winners(site, unit, algorithms);
            continue;
        }
        propose_direct(site, unit, algorithms);
        propose_rows(site, unit, algorithms);
        propose_depthwise(site, unit, algorithms);
        propose_winograd(site, unit, algorithms);
    }
    const auto weights = static_cast<double>(site.delta.channels * site.filter_size());
    std::vector<Candidate> candidates;
    for (const GradientAlgorithm& algorithm : algorithms) {
        const int wanted = machine.tasks_for(algorithm.cycles);
        const int most_runs = std::min(site.images, divide_up(wanted, algorithm.blocks));
        for (int runs = most_runs; runs > 0; runs /= 2) {
            const int tasks = wanted == 1 ? 1 : runs * algorithm.blocks;
            // The cores are never equally fast, so the last task leaves the others waiting for part of its length.
            const double work = algorithm.cycles + runs * algorithm.ending_cycles;
            const double cycles = machine.wall_cycles(work, tasks) + 0.15 * work / tasks + (runs - 1) * weights;
            candidates.push_back({cycles, [=] { return make_kernel(site, algorithm, runs, wanted == 1); }});
        }
    }
    return candidates;
}

}  // namespace dusknet::cpu
