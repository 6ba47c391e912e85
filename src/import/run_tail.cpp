#include "import/run_tail.h"

#include <fmt/core.h>

#include <cstdlib>
#include <mutex>

#include "core/error.h"
#include "formats/text.h"
#include "import/evaluator/evaluator.h"
#include "import/evaluator/parallel.h"

namespace dusknet::importer {
namespace {

/// Lets go of each value after its last reader, so that the next node gets memory that is still in the cache.
class TailValues {
public:
    explicit TailValues(const Tail& tail) : tail_(tail) {
        for (const Port& output : tail.outputs) ++readers_[output.name];
        for (const OnnxNode& node : tail.nodes) {
            for (const std::string& input : node.inputs) ++readers_[input];
        }
    }

    void put(const std::string& name, Array value) {
        if (!name.empty() && readers_.contains(name)) values_[name] = std::move(value);
    }

    std::optional<Array> take(const std::string& name) {
        if (name.empty()) return std::nullopt;
        if (!values_.contains(name)) return tail_.constants.at(name);
        return --readers_[name] > 0 ? values_[name] : std::move(values_.extract(name).mapped());
    }

private:
    const Tail& tail_;
    std::unordered_map<std::string_view, int> readers_;
    std::unordered_map<std::string_view, Array> values_;
};

/// glibc returns free memory to the system once there is twice as much as the largest block that it has unmapped, which
/// counts up to 32 MiB. Without such a block, a tail spends half of each run on getting its pages back.
void keep_freed_memory() {
    static std::once_flag once;
    std::call_once(once, [] {
        void* volatile block = std::malloc(size_t{31} << 20);
        std::free(block);
    });
}

std::vector<Array> evaluate_in_tail(const OnnxNode& node, Arguments arguments) try {
    return evaluate(node, arguments);
} catch (const Error& error) {
    throw Error(fmt::format("the {} node {} {}", node.op, in_quotes(node.name), error.diagnostic().problem),
                "check that the file was made for an input of this shape");
}

}  // namespace

std::vector<Array> run_tail(const Tail& tail, std::vector<Array> feeds, ThreadPool& thread_pool) {
    keep_freed_memory();
    const EvaluationThreads threads(thread_pool);
    TailValues values(tail);
    for (size_t i = 0; i < feeds.size(); ++i) values.put(tail.feeds[i].name, std::move(feeds[i]));
    for (const OnnxNode& node : tail.nodes) {
        std::vector<std::optional<Array>> arguments(node.inputs.size());
        for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = values.take(node.inputs[i]);
        std::vector<Array> results = evaluate_in_tail(node, arguments);
        for (size_t i = 0; i < results.size(); ++i) values.put(node.outputs[i], std::move(results[i]));
    }
    std::vector<Array> outputs(tail.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = values.take(tail.outputs[i].name).value_or(Array());
    return outputs;
}

}  // namespace dusknet::importer
