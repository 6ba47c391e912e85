#include "runtime/session.h"

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <new>
#include <thread>

#include "runtime/model.h"
#include "support/files.h"

namespace {

std::atomic<int64_t> allocations = 0;

}  // namespace

void* operator new(size_t bytes) {
    ++allocations;
    if (void* memory = std::malloc(bytes)) return memory;
    throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace dusknet::testing {
namespace {

std::shared_ptr<const Plan> squeezed_edge(int threads) {
    const Model model(project_path("cfg/squeezed-edge-yolo.cfg"));
    return std::make_shared<const Plan>(model.lower(model.size()), model.parameters(), PlanOptions{.threads = threads});
}

std::vector<float> head_after_a_pass(Session& session) {
    const View input = session.input();
    for (int64_t i = 0; i < input.shape.count(); ++i) input.data[i] = static_cast<float>(i % 251) / 251;
    session.forward();
    return Tensor(session.output(session.plan().graph().heads.back().input)).values;
}

TEST(Session, AllocatesNothingInAPass) {
    Session session(squeezed_edge(3));
    const int64_t before = allocations;
    session.forward();
    EXPECT_EQ(allocations, before);
    EXPECT_GT(before, 0);
}

TEST(Session, GivesTheSameBitsBesideOthersOnOnePlan) {
    const std::shared_ptr<const Plan> plan = squeezed_edge(2);
    Session alone(plan);
    const std::vector<float> expected = head_after_a_pass(alone);
    const auto compare = [&] {
        Session session(plan);
        for (int pass = 0; pass < 20; ++pass) EXPECT_TRUE(head_after_a_pass(session) == expected);
    };
    const std::array<std::jthread, 3> others{std::jthread(compare), std::jthread(compare), std::jthread(compare)};
}

}  // namespace
}  // namespace dusknet::testing
