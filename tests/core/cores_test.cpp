#include "core/cores.h"

#include <gtest/gtest.h>

#include "support/files.h"

namespace dusknet {
namespace {

TEST(Cores, TakesTheTightestQuotaOnTheWayToTheGroup) {
    const testing::TemporaryFolder root;
    root.write("cpu.max", "max 100000\n");
    root.write("jobs/cpu.max", "250000 100000\n");
    root.write("jobs/mine/cpu.max", "800000 100000\n");
    EXPECT_EQ(quota_cores(root.path(), "/jobs/mine"), 3);
    EXPECT_EQ(quota_cores(root.path(), "/"), std::nullopt);
}

TEST(Cores, ReadsTheFilesOfCgroupVersionOne) {
    const testing::TemporaryFolder root;
    root.write("cpu.cfs_quota_us", "-1\n");
    root.write("cpu.cfs_period_us", "100000\n");
    root.write("box/cpu.cfs_quota_us", "50000\n");
    root.write("box/cpu.cfs_period_us", "100000\n");
    EXPECT_EQ(quota_cores(root.path(), "/box"), 1);
    EXPECT_EQ(quota_cores(root.path(), "/"), std::nullopt);
}

}  // namespace
}  // namespace dusknet
