#include "lab/latency.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "core/percentile.h"
#include "core/random.h"
#include "core/stopwatch.h"
#include "formats/text.h"
#include "image/image.h"
#include "lab/fingerprint.h"
#include "runtime/contention.h"
#include "runtime/detector.h"

namespace dusknet {
namespace {

constexpr int most_warm_ups = 5;
constexpr int fewest_runs = 5;
constexpr int most_runs = 200;
constexpr int runs_near_limit = 60;
constexpr double warm_up_ms = 20;
constexpr double budget_ms = 150;

Image noisy_frame(int channels) {
    Image frame({640, 480}, channels);
    Random random(0);
    std::generate_n(frame.pixel(0, 0), frame.bytes().size(), [&] { return static_cast<uint8_t>(random.bits()); });
    return frame;
}

Pixels pixels_of(const Image& image) {
    return {image.pixel(0, 0), image.size().width, image.size().height,
            image.channels() == 1 ? PixelFormat::grey : PixelFormat::rgb};
}

/// With the family and model numbers, since a virtual machine may give several generations one name. ARM has a part
/// number for each kind of core.
std::string processor_name() {
    std::ifstream file("/proc/cpuinfo");
    std::vector<std::string> facts;
    for (std::string line; std::getline(file, line);) {
        const std::vector<std::string_view> parts = split(line, ':');
        const std::string_view key = parts.front();
        const bool is_name = key == "model name" || key == "Model";
        if (!is_name && key != "cpu family" && key != "model" && key != "CPU part") continue;
        const std::string fact = is_name ? std::string(parts.back()) : fmt::format("{} {}", key, parts.back());
        if (std::ranges::count(facts, fact) == 0) facts.insert(is_name ? facts.begin() : facts.end(), fact);
    }
    return fmt::to_string(fmt::join(facts, ", "));
}

}  // namespace

bool needs_closer_look(const Latency& latency, const TimingOptions& options) {
    const auto [runs, max_ms] = options;
    if (runs || !max_ms || latency.runs >= runs_near_limit) return false;
    return latency.total_ms < 1.1 * *max_ms && std::max(latency.p95_ms, 1.5 * latency.total_ms) > *max_ms;
}

std::optional<Latency> measure_latency(const std::shared_ptr<const Plan>& plan, const TimingOptions& options,
                                       Listener& listener) {
    const Detector detector = make_detector(plan);
    const Image noise = noisy_frame(plan->input().channels);
    const Pixels frame = pixels_of(noise);
    Stopwatch phase;
    for (int done = 0; done < most_warm_ups && (options.runs || done == 0 || phase.elapsed_ms() < warm_up_ms); ++done) {
        detector.detect(frame);
    }

    std::vector<double> forward;
    std::vector<double> total;
    const ProgramSummary& summary = plan->summary();
    const ContentionWatch watch(plan->options().threads);
    const auto run_until = [&](int fewest, int most) -> std::optional<Latency> {
        while (std::ssize(total) < fewest || (std::ssize(total) < most && phase.elapsed_ms() < budget_ms)) {
            if (listener.should_stop()) return std::nullopt;
            const Stopwatch stopwatch;
            const Result result = detector.detect(frame);
            total.push_back(stopwatch.elapsed_ms());
            forward.push_back(result.timings.forward_ms);
        }
        return Latency{.runs = static_cast<int>(total.size()),
                       .forward_ms = percentile_of(forward, 50),
                       .total_ms = percentile_of(total, 50),
                       .p95_ms = percentile_of(total, 95),
                       .memory_bytes = summary.weight_bytes + summary.activation_bytes + summary.scratch_bytes,
                       .is_busy = watch.was_busy(phase.elapsed_ms())};
    };
    phase = {};
    const std::optional<Latency> first =
        run_until(options.runs.value_or(fewest_runs), options.runs.value_or(most_runs));
    const bool goes_on = first && !first->is_busy && needs_closer_look(*first, options);
    return goes_on ? run_until(runs_near_limit, runs_near_limit) : first;
}

TimedDetection time_detection(const Detector& detector, const std::filesystem::path& image, std::optional<int> runs) {
    constexpr double usual_ms = 500;
    detector.detect(image);  // which compiles the plan for its shape
    std::vector<TimedDetection> timed;
    for (const Stopwatch all;
         std::ssize(timed) < runs.value_or(fewest_runs) || (!runs && all.elapsed_ms() < usual_ms);) {
        const Stopwatch one;
        const Timings stages = detector.detect(image).timings;
        timed.push_back({one.elapsed_ms() - stages.read_ms, stages});
    }
    std::ranges::sort(timed, {}, &TimedDetection::ms);
    return timed[(timed.size() - 1) / 2];
}

std::string describe_bench(const PlanOptions& engine) {
    Graph trivial({1, 1, 1});  // only a plan knows which kernels its backend has chosen
    trivial.outputs = {trivial.add(Affine{}, {Graph::input}, 0)};
    const Plan plan(trivial, RandomParameters({}), engine);
    return fmt::format("{}, {} backend, {}{}, {}", processor_name(), engine.backend, plan.summary().isa,
                       engine.gpu.half ? ", fp16"
                       : engine.int16  ? ", int16"
                                       : "",
                       counted(engine.threads, "thread"));
}

std::string identify_cores() {
    utsname host{};
    uname(&host);
    cpu_set_t cores{};
    sched_getaffinity(0, sizeof(cores), &cores);
    return Fingerprint().add(host.nodename).add({reinterpret_cast<const char*>(&cores), sizeof(cores)}).text();
}

}  // namespace dusknet
