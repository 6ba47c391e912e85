#include "core/buffer.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace dusknet::testing {
namespace {

TEST(Buffer, ThoseSideBySideAreZeroedAlignedAndApart) {
    constexpr std::array<size_t, 4> sizes{5, 0, 1'000'003, 4096};
    std::vector<Buffer> buffers = Buffer::side_by_side(sizes);
    ASSERT_EQ(buffers.size(), sizes.size());
    for (size_t index = sizes.size(); index-- > 0; buffers.pop_back()) {
        const std::span<float> floats(buffers[index].data(), buffers[index].size() + Buffer::slack);
        EXPECT_EQ(buffers[index].size(), sizes[index]);
        EXPECT_EQ(reinterpret_cast<uintptr_t>(floats.data()) % 64, 0);
        EXPECT_EQ(std::ranges::count(floats, 0.0F), floats.size());
        std::ranges::fill(floats, 1.0F);
    }
}

}  // namespace
}  // namespace dusknet::testing
