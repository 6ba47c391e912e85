#include "backends/cpu/attention.h"

#include <algorithm>

#include "backends/cpu/pixels.h"

// A block of one head's queries lies across the lanes, and each key is a row. So the softmax runs down the columns
// with no sums across a vector, keys and values are read where they lie, and only one block's weights are ever stored.

namespace dusknet::cpu {
namespace {

/// What one head does in one area.
struct HeadInArea {
    int head;
    Range area;
};

class BlockedAttention {
public:
    BlockedAttention(const Attention& op, Shape shape, const VectorUnit& unit)
        : op_(op), keys_(op.area_pixels(shape)), width_(softmax_vectors * unit.lanes()), kernels_(unit.floats) {}

    int parts() const { return op_.heads * op_.areas; }
    int blocks() const { return divide_up(keys_, width_); }

    /// A transposed block, and then some matrices with a row for each key.
    size_t scratch_size(int matrices) const { return transposed_size() + matrices * matrix_size(); }

    void attend(const Call& call, int part, int block, float* scratch) const {
        const auto [head, area] = part_number(part);
        const Range queries = queries_of(area, block);
        const float* weights = weigh_keys(call.input(0), head, area, queries, scratch);
        mix_keys(weights, pixels_of(call.input(0), area.begin, op_.values(head)), op_.value_size, queries.size(),
                 pixels_of(call.output.floats(), queries.begin, head * op_.value_size));
    }

    /// The blocks of a part add to the same gradients, so they must come in order.
    void pass_back(const Call& call, int part, int block, float* scratch) const {
        const auto [head, area] = part_number(part);
        const Range queries = queries_of(area, block);
        const ConstView input = call.input(1);
        const View output = call.output.floats();
        const Pixels<const float> deltas = pixels_of(call.input(0), queries.begin, head * op_.value_size);
        const float* weights = weigh_keys(input, head, area, queries, scratch);

        float* const at_logits = scratch + scratch_size(1);
        pair_up(pixels_of(input, area.begin, op_.values(head)), deltas, op_.value_size, queries.size(), 1, scratch,
                at_logits);
        kernels_->softmax_columns_gradient(at_logits, weights, keys_, op_.scale);

        const int first_key = area.begin;
        const auto mix_queries = [&](const float* matrix, Pixels<const float> from, int channels, int first_channel) {
            kernels_->multiply_matrices({matrix, width_, 1, from, pixels_of(output, first_key, first_channel), keys_,
                                         channels, queries.size(), block > 0});
        };
        mix_queries(weights, deltas, op_.value_size, op_.values(head));
        mix_queries(at_logits, pixels_of(input, queries.begin, op_.queries(head)), op_.key_size, op_.keys(head));
        mix_keys(at_logits, pixels_of(input, area.begin, op_.keys(head)), op_.key_size, queries.size(),
                 pixels_of(output, queries.begin, op_.queries(head)));
    }

private:
    size_t transposed_size() const { return size_t{1} * std::max(op_.key_size, op_.value_size) * width_; }
    size_t matrix_size() const { return size_t{1} * keys_ * width_; }

    HeadInArea part_number(int part) const {
        return {part % op_.heads, {part / op_.heads * keys_, (part / op_.heads + 1) * keys_}};
    }

    Range queries_of(Range area, int block) const {
        return {area.begin + block * width_, std::min(area.begin + (block + 1) * width_, area.end)};
    }

    /// matrix[key][query] = factor * (of_keys[key] . of_queries[query])
    void pair_up(Pixels<const float> of_keys, Pixels<const float> of_queries, int channels, int queries, float factor,
                 float* transposed, float* matrix) const {
        for (int query = 0; query < queries; ++query) {
            for (int c = 0; c < channels; ++c)
                transposed[c * width_ + query] = factor * of_queries.data[query * of_queries.stride + c];
        }
        kernels_->multiply_matrices(
            {of_keys.data, of_keys.stride, 1, {transposed, width_}, {matrix, width_}, keys_, queries, channels});
    }

    /// output[query] = the sum of matrix[key][query] * of_keys[key]
    void mix_keys(const float* matrix, Pixels<const float> of_keys, int channels, int queries,
                  Pixels<float> output) const {
        kernels_->multiply_matrices({matrix, 1, width_, of_keys, output, queries, channels, keys_});
    }

    /// Gives the first matrix of `scratch`.
    const float* weigh_keys(ConstView input, int head, Range area, Range queries, float* scratch) const {
        float* const weights = scratch + transposed_size();
        pair_up(pixels_of(input, area.begin, op_.keys(head)), pixels_of(input, queries.begin, op_.queries(head)),
                op_.key_size, queries.size(), op_.scale, scratch, weights);
        kernels_->softmax_columns(weights, keys_);
        return weights;
    }

    Attention op_;
    int keys_;
    int width_;  // of a block
    const FloatMicrokernels* kernels_;
};

}  // namespace

Kernel attention_kernel(const Attention& op, Shape shape, const Machine& machine) {
    const BlockedAttention attention(op, shape, machine.units.front());
    const auto run = [attention, blocks = attention.blocks()](const Call& call) {
        call.thread_pool.for_each(attention.parts() * blocks, [&](int task, int worker) {
            attention.attend(call, task / blocks, task % blocks, call.scratch(worker));
        });
    };
    return {.name = "attention", .run = run, .worker_scratch_size = attention.scratch_size(1)};
}

Kernel attention_kernel(const AttentionGradient& op, Shape shape, const Machine& machine) {
    const BlockedAttention attention(op.attention, shape, machine.units.front());
    const auto run = [attention](const Call& call) {
        call.thread_pool.for_each(attention.parts(), [&](int part, int worker) {
            for (int block = 0; block < attention.blocks(); ++block)
                attention.pass_back(call, part, block, call.scratch(worker));
        });
    };
    return {.name = "attention gradient", .run = run, .worker_scratch_size = attention.scratch_size(2)};
}

}  // namespace dusknet::cpu
