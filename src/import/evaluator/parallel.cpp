#include "import/evaluator/parallel.h"

#include "core/arithmetic.h"

namespace dusknet::importer {
namespace {

thread_local ThreadPool* lent_pool = nullptr;

}  // namespace

EvaluationThreads::EvaluationThreads(ThreadPool& thread_pool) : previous_(std::exchange(lent_pool, &thread_pool)) {}

EvaluationThreads::~EvaluationThreads() { lent_pool = previous_; }

void for_each_part(int64_t items, int64_t values_each, const std::function<void(int64_t, int64_t)>& body) {
    constexpr int64_t part_values = 1 << 15;
    const auto size = round_up<int64_t>(divide_up(part_values, std::max<int64_t>(values_each, 1)), cache_line_floats);
    const auto parts = static_cast<int>(divide_up(items, size));
    const auto run = [&](int part, int /*worker*/) { body(part * size, std::min((part + 1) * size, items)); };
    if (lent_pool != nullptr && parts > 1) return lent_pool->for_each(parts, run);
    for (int part = 0; part < parts; ++part) run(part, 0);
}

}  // namespace dusknet::importer
