#include "formats/files/file_lock.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

#include "support/files.h"

namespace dusknet::testing {
namespace {

TEST(FileLock, HasOneHolderEvenAsItChangesHands) {
    const TemporaryFolder folder;
    std::atomic<int> holders = 0;
    std::atomic<int> clashes = 0;
    const auto compete = [&] {
        for (int attempt = 0; attempt < 300; ++attempt) {
            const FileLock lock(folder.path() / "lock");
            if (lock.is_contested()) continue;
            if (++holders > 1) ++clashes;
            std::this_thread::yield();
            --holders;
        }
    };
    std::vector<std::jthread> rivals(4);
    for (std::jthread& rival : rivals) rival = std::jthread(compete);
    rivals.clear();
    EXPECT_EQ(clashes, 0);
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace dusknet::testing
