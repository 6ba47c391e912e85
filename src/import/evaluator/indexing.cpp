// The Gather and Scatter operators. Each finds where its runs of values start, and then reads or writes them.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "import/evaluator/call.h"

namespace dusknet::importer {
namespace {

/// Runs of values in an array, which together make an array of `shape`.
struct Runs {
    Integers shape;
    int64_t length = 1;
    Integers starts;
};

int64_t index_within(int64_t index, int64_t extent) {
    if (index < -extent || index >= extent)
        throw Error(fmt::format("has the index {} on an axis of {}", index, extent));
    return index < 0 ? index + extent : index;
}

Runs runs_of_elements(const Integers& shape, int axis, const Array& picks) {
    require(picks.shape().size() == shape.size(), "needs indices of its input's rank");
    for (int other = 0; other < picks.rank(); ++other)
        require(other == axis || picks.shape()[other] <= shape[other], "has more indices than values");
    Integers strides = strides_of(shape);
    const int64_t stride = std::exchange(strides[axis], 0);
    Runs runs{picks.shape()};
    runs.starts.reserve(picks.count());
    const int64_t* pick = picks.integers().data();
    for (Walk walk(picks.shape(), {strides}); walk.next();) {
        for (int64_t i = 0; i < walk.length; ++i)
            runs.starts.push_back(walk.at[0] + i * walk.step[0] + index_within(*pick++, shape[axis]) * stride);
    }
    return runs;
}

/// The last axis of `indices` has the coordinates of a run.
Runs runs_at_coordinates(const Integers& shape, const Array& indices, int64_t batch_axes) {
    require(batch_axes >= 0 && batch_axes < indices.rank(), "has too few axes in its indices");
    const int64_t depth = indices.shape().back();
    require(depth > 0 && batch_axes + depth <= std::ssize(shape) &&
                std::equal(shape.begin(), shape.begin() + batch_axes, indices.shape().begin()),
            "has indices that do not fit its input");
    const std::span<const int64_t> rest = std::span(shape).subspan(batch_axes + depth);
    Runs runs{{indices.shape().begin(), indices.shape().end() - 1}, product(rest), Integers(indices.count() / depth)};
    const int64_t per_batch = product(std::span(runs.shape).subspan(batch_axes));
    runs.shape.insert(runs.shape.end(), rest.begin(), rest.end());
    const int64_t* index = indices.integers().data();
    for (int64_t i = 0; i < std::ssize(runs.starts); ++i) {
        int64_t start = i / per_batch;
        for (const int64_t extent : std::span(shape).subspan(batch_axes, depth))
            start = start * extent + index_within(*index++, extent);
        runs.starts[i] = start * runs.length;
    }
    return runs;
}

Array read_runs(const Array& array, const Runs& runs) {
    return with_values(array, [&]<class Value>(std::span<const Value> values) {
        return written<Value>(runs.shape, [&](Value* to) {
            for (const int64_t start : runs.starts) {
                copy_run(values.data() + start, 1, runs.length, to);
                to += runs.length;
            }
        });
    });
}

Array write_runs(const Call& call, const Runs& runs) {
    require(call.node.text("reduction", "none") == "none", "has a reduction, which is not supported");
    require(call[2].count() == product(runs.shape), "has updates that do not fit its indices");
    return with_values(call[0], [&]<class Value>(std::span<const Value> values) {
        std::vector<Value> result(values.begin(), values.end());
        const Value* from = values_of<Value>(call[2]);
        for (const int64_t start : runs.starts) {
            std::copy_n(from, runs.length, result.data() + start);
            from += runs.length;
        }
        return Array(call[0].shape(), std::move(result));
    });
}

Array scatter_elements(const Call& call) {
    return write_runs(call, runs_of_elements(call[0].shape(), call.axis(0), call[1]));
}

}  // namespace

Array gathered(const Array& array, int axis, const Array& indices) {
    axis = axis_within(axis, array.rank());
    const auto [outer, extent, inner] = AroundAxis(array.shape(), axis);
    Runs runs{array.shape(), inner};
    runs.shape.insert(runs.shape.erase(runs.shape.begin() + axis), indices.shape().begin(), indices.shape().end());
    checked_count(runs.shape);
    const std::span<const int64_t> picks = indices.integers();
    runs.starts.reserve(outer * picks.size());
    for (int64_t i = 0; i < outer; ++i) {
        for (const int64_t pick : picks) runs.starts.push_back((i * extent + index_within(pick, extent)) * inner);
    }
    return read_runs(array, runs);
}

Array gathered_elements(const Array& array, int axis, const Array& picks) {
    return read_runs(array, runs_of_elements(array.shape(), axis, picks));
}

std::span<const Operator> indexing_operators() {
    static constexpr Operator table[] = {
        {"Gather", [](const Call& call) { return gathered(call[0], call.axis(0), call[1]); }},
        {"GatherElements", [](const Call& call) { return gathered_elements(call[0], call.axis(0), call[1]); }},
        {"GatherND",
         [](const Call& call) {
             return read_runs(call[0],
                              runs_at_coordinates(call[0].shape(), call[1], call.node.integer("batch_dims", 0)));
         }},
        {"Scatter", scatter_elements},
        {"ScatterElements", scatter_elements},
        {"ScatterND",
         [](const Call& call) { return write_runs(call, runs_at_coordinates(call[0].shape(), call[1], 0)); }},
    };
    return table;
}

}  // namespace dusknet::importer
