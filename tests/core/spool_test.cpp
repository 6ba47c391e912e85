#include "core/spool.h"

#include <gtest/gtest.h>

namespace dusknet {
namespace {

TEST(Spool, GivesBackEveryValueInOrderBetweenAppends) {
    Spool<int, 4> spool;
    std::vector<int> expected;
    for (int value = 0; value < 14; ++value) {
        std::vector<int> seen;
        spool.for_each([&](int each) { seen.push_back(each); });
        ASSERT_EQ(seen, expected);
        spool.push_back(value);
        expected.push_back(value);
    }
}

}  // namespace
}  // namespace dusknet
