#pragma once

#include <filesystem>
#include <optional>

namespace dusknet {

/// The cores that this process may really use: its affinity mask, capped by its cgroup's CPU quota.
int usable_cores();

/// The tightest CPU quota, in whole cores, of the cgroup `group` and its parents under the mount point `root`.
std::optional<int> quota_cores(const std::filesystem::path& root, const std::filesystem::path& group);

}  // namespace dusknet
