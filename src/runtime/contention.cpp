#include "runtime/contention.h"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "core/error.h"
#include "formats/text.h"

namespace dusknet {
namespace {

std::map<std::string, ContentionWatch::Waits> waits_by_thread() {
    std::map<std::string, ContentionWatch::Waits> waits;
    std::error_code absent;
    for (const std::filesystem::path& thread : std::filesystem::directory_iterator("/proc/self/task", absent)) {
        double running_ns = 0;
        double waiting_ns = 0;
        double turns = 0;
        if (std::ifstream(thread / "schedstat") >> running_ns >> waiting_ns >> turns)
            waits[thread.filename()] = {waiting_ns / 1e6, turns};
    }
    return waits;
}

/// The percentage of a timing that must be lost for it to count as busy.
double busy_percent() {
    const char* text = std::getenv("DUSKNET_BUSY_PERCENT");  // NOLINT(concurrency-mt-unsafe): nothing sets it
    if (text == nullptr || *text == '\0') return 10;
    const double percent = parse_real(text).value_or(-1);
    if (percent >= 0 && percent <= 100) return percent;
    throw Error("DUSKNET_BUSY_PERCENT cannot be " + in_quotes(text), "use a number from 0 to 100");
}

}  // namespace

ContentionWatch::ContentionWatch(int threads) : threads_(threads), start_(waits_by_thread()) {}

bool ContentionWatch::was_busy(double work_ms) const {
    std::vector<Waits> waits;
    for (const auto& [thread, now] : waits_by_thread()) {
        const Waits before = start_.contains(thread) ? start_.at(thread) : Waits();
        waits.push_back({now.ms - before.ms, now.turns - before.turns});
    }
    cpu_set_t cores{};
    sched_getaffinity(0, sizeof(cores), &cores);
    const double limit = busy_percent();
    return limit < 100 && 100 * lost_share(waits, work_ms, threads_, CPU_COUNT(&cores)) >= limit;
}

double ContentionWatch::lost_share(std::span<const Waits> waits, double work_ms, int threads, int cores) {
    constexpr double wake_up_ms = 0.1;  // even an idle core takes this long to start a thread
    double longest = 0;
    double total = 0;
    for (const auto& [ms, turns] : waits) {
        const double lost = std::max(0.0, ms - wake_up_ms * turns);
        longest = std::max(longest, lost);
        total += lost;
    }
    // One stalled thread holds up the others. But more threads than cores also wait for each other.
    const double lost = threads <= cores ? longest : (total - (threads - cores) * work_ms) / threads;
    return lost > 0 ? std::min(1.0, lost / work_ms) : 0;
}

}  // namespace dusknet
