#include "runtime/profile.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <thread>

#include "backends/cpu/limits.h"
#include "core/percentile.h"
#include "core/random.h"
#include "core/stopwatch.h"
#include "runtime/contention.h"

namespace dusknet {
namespace {

/// For each layer, the first layer of its row. Layers that share a step share a row.
std::vector<int> row_leaders(const Graph& graph, std::span<const Step> steps) {
    std::vector<int> leaders = all_layers(graph);
    for (const Step& step : steps) {
        for (const int layer : step.layers) {
            const int one = leaders[layer];
            const int other = leaders[step.layers.front()];
            if (one != other) std::ranges::replace(leaders, std::max(one, other), std::min(one, other));
        }
    }
    return leaders;
}

void append(std::string& joined, const std::string& word) { joined += (joined.empty() ? "" : "+") + word; }

/// `part` is a step, or a row.
template <class Part>
void add_work(LayerProfile& sum, const Part& part, double ms) {
    sum.ms += ms;
    sum.flops += part.flops;
    sum.executed_flops += part.executed_flops;
    sum.bytes += part.bytes;
    sum.weight_bytes += part.weight_bytes;
}

/// How many passes to run: `exactly`, or else as many as fit in the budget, within the bounds.
struct Quota {
    std::optional<int> exactly;
    double budget_ms;
    int fewest;
    int most;

    bool wants_more(int done, double elapsed_ms) const {
        return exactly ? done < *exactly : done < fewest || (done < most && elapsed_ms < budget_ms);
    }
};

std::vector<TimedPass> run_passes(Session& session, const Quota& quota, std::optional<double> fps, Listener& listener) {
    std::vector<TimedPass> passes;
    const Stopwatch stopwatch;
    for (int done = 0; quota.wants_more(done, stopwatch.elapsed_ms()); ++done) {
        if (listener.should_stop()) throw Error("the profile was stopped");
        if (fps) {
            std::this_thread::sleep_for(
                std::chrono::duration<double, std::milli>(done * 1000 / *fps - stopwatch.elapsed_ms()));
        }
        const double ms = session.forward();
        const std::span<const double> step_ms = session.step_ms();
        passes.push_back({ms, {step_ms.begin(), step_ms.end()}});
    }
    return passes;
}

std::vector<double> times_of(std::span<const TimedPass> passes) {
    std::vector<double> times(passes.size());
    std::ranges::transform(passes, times.begin(), &TimedPass::ms);
    return times;
}

double total_ms(std::span<const double> times) { return std::accumulate(times.begin(), times.end(), 0.0); }

}  // namespace

std::vector<int> all_layers(const Graph& graph) {
    std::vector<int> layers(graph.layers.size());
    std::iota(layers.begin(), layers.end(), 0);
    return layers;
}

std::vector<LayerProfile> layer_rows(const Graph& graph, std::span<const Step> steps, std::span<const double> step_ms) {
    const std::vector<int> leaders = row_leaders(graph, steps);
    std::vector<LayerProfile> rows(graph.layers.size());
    for (const int layer : all_layers(graph)) {
        LayerProfile& row = rows[leaders[layer]];
        row.layers.push_back(layer);
        append(row.kind, graph.layers[layer].kind);
        const Shape output = graph.shape(graph.layers[layer].output);
        row.channels = output.channels;
        row.height = output.height;
        row.width = output.width;
    }
    for (size_t index = 0; index < steps.size(); ++index) {
        const Step& step = steps[index];
        LayerProfile& row = rows.at(step.layers.empty() ? 0 : leaders[step.layers.front()]);
        if (('+' + row.kernel + '+').find('+' + step.kernel + '+') == std::string::npos)
            append(row.kernel, step.kernel);
        add_work(row, step, step_ms[index]);
    }
    std::erase_if(rows, [](const LayerProfile& row) { return row.layers.empty(); });
    return rows;
}

std::vector<LayerProfile> layer_rows(const Session& session) {
    return layer_rows(session.plan().graph(), session.plan().summary().steps, session.step_ms());
}

MachineLimits measure_limits(Session& session) {
    if (const std::optional<DeviceRates> rates = session.runner().measure_rates()) {
        return {rates->flops, rates->bytes, rates->bytes};
    }
    const ProgramSummary& summary = session.plan().summary();
    return cpu::measure_limits(session.thread_pool(), session.plan().options().max_isa,
                               summary.weight_bytes + summary.activation_bytes);
}

void place_on_roofline(LayerProfile& row, const MachineLimits& limits) {
    const double compute_ms = row.executed_flops / limits.flops;
    const double memory_ms = static_cast<double>(row.bytes - row.weight_bytes) / limits.activation_bytes +
                             static_cast<double>(row.weight_bytes) / limits.weight_bytes;
    row.limit = compute_ms >= memory_ms ? "compute" : "memory";
    row.share_of_limit = row.ms > 0 ? std::max(compute_ms, memory_ms) / row.ms : 0;
}

// Each step's own median would leave out every stall, and the sum would fall short of the median pass.
std::vector<double> typical_step_ms(std::span<const TimedPass> passes) {
    constexpr double nearness = 0.02;
    const double median_ms = percentile_of(times_of(passes), 50);
    std::vector<double> sums(passes.front().step_ms.size());
    int counted = 0;
    for (const TimedPass& pass : passes) {
        if (std::abs(pass.ms - median_ms) > nearness * median_ms) continue;
        std::ranges::transform(sums, pass.step_ms, sums.begin(), std::plus());
        ++counted;
    }
    for (double& sum : sums) sum /= counted;
    return sums;
}

std::vector<double> shortest_step_ms(std::span<const TimedPass> passes) {
    std::vector<double> shortest = passes.front().step_ms;
    for (const TimedPass& pass : passes)
        std::ranges::transform(shortest, pass.step_ms, shortest.begin(), std::ranges::min);
    return shortest;
}

NetworkProfile time_passes(Session& session, const ProfileOptions& options, Listener& listener) {
    constexpr double energy_ms = 2000;  // a GPU updates its count only some ten times a second
    Random random(0);
    const View input = session.input();
    std::generate_n(input.data, input.shape.count(), [&] { return random.uniform(0, 1); });

    run_passes(session, {options.warmup, 200, 1, 500}, std::nullopt, listener);
    const Quota quota{options.runs, 1000, options.fps ? 60 : 5, 2000};  // a 95th percentile needs some passes above it
    const Plan& plan = session.plan();
    std::vector<TimedPass> passes;
    std::vector<TimedPass> all_passes;
    bool is_busy = true;
    for (int attempt = 0; is_busy && attempt < timing_attempts; ++attempt) {
        const ContentionWatch watch(plan.options().threads);
        passes = run_passes(session, quota, options.fps, listener);
        is_busy = watch.was_busy(total_ms(times_of(passes)));
        if (is_busy) all_passes.insert(all_passes.end(), passes.begin(), passes.end());
    }
    const std::vector<double> step_ms = is_busy ? shortest_step_ms(all_passes) : typical_step_ms(passes);
    const ProgramSummary& summary = plan.summary();
    NetworkProfile network{.size = {plan.input().width, plan.input().height},
                           .isa = summary.isa,
                           .threads = plan.options().threads,
                           .runs = static_cast<int>(passes.size()),
                           .forward_ms = is_busy ? total_ms(step_ms) : percentile_of(times_of(passes), 50),
                           .p95_ms = percentile_of(times_of(passes), 95),
                           .joules = session.runner().measure_joules(energy_ms),
                           .is_busy = is_busy,
                           .layers = layer_rows(plan.graph(), summary.steps, step_ms),
                           .flops = plan.graph().flops(),
                           .weight_bytes = summary.weight_bytes,
                           .activation_bytes = summary.activation_bytes,
                           .scratch_bytes = summary.scratch_bytes};
    network.total.kind = "total";
    for (const LayerProfile& row : network.layers) add_work(network.total, row, row.ms);
    return network;
}

}  // namespace dusknet
