#include "core/cores.h"

#include <omp.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "core/arithmetic.h"

namespace dusknet {
namespace {

std::optional<int> own_quota(const std::filesystem::path& folder) {
    int64_t quota = 0;  // no limit is "max" in cgroup v2, which reads as 0, and -1 in v1
    int64_t period = 0;
    std::ifstream(folder / "cpu.max") >> quota >> period;
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
    if (quota <= 0 || period <= 0) return std::nullopt;
    return static_cast<int>(divide_up(quota, period));
}

}  // namespace

std::optional<int> quota_cores(const std::filesystem::path& root, const std::filesystem::path& group) {
    std::filesystem::path folder = root;
    std::optional<int> tightest = own_quota(folder);
    for (const std::filesystem::path& name : group.relative_path()) {
        folder /= name;
        if (const std::optional<int> cores = own_quota(folder)) tightest = std::min(*cores, tightest.value_or(*cores));
    }
    return tightest;
}

int usable_cores() {
    int cores = omp_get_num_procs();
    std::ifstream groups("/proc/self/cgroup");
    for (std::string id, controllers, group;
         std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group);) {
        // cgroup v2 has one hierarchy with no name; v1 mounts each under the names of its controllers.
        if (!controllers.empty() && controllers.find("cpu") == std::string::npos) continue;
        cores = std::min(cores, quota_cores("/sys/fs/cgroup/" + controllers, group).value_or(cores));
    }
    return cores;
}

}  // namespace dusknet
