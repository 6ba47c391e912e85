#include "graph/memory.h"

#include <algorithm>
#include <climits>
#include <optional>
#include <utility>

#include "core/arithmetic.h"

namespace dusknet {
namespace {

constexpr size_t line_bytes = cache_line_floats * sizeof(float);

/// Says that a value is a run of another's channels.
struct Part {
    ValueId whole;
    ptrdiff_t offset;  // in bytes, within a pixel
};

using Parts = std::vector<std::optional<Part>>;

/// The memory of one value and of all its parts, and the nodes during which it is in use.
struct Block {
    size_t size = 0;
    size_t offset = 0;
    int first_use = INT_MAX;
    int last_use = INT_MIN;

    bool lives_during(const Block& other) const { return first_use <= other.last_use && other.first_use <= last_use; }
};

ptrdiff_t offset_of(const Slice& slice, const TensorType& whole) {
    return ptrdiff_t{slice.channel.first} * size_of(whole.element);
}

bool is_channel_run(const Slice& slice, Shape whole) {
    return slice.shape.size() == whole.size() && slice.channel.step == 1;
}

Parts find_parts(const Graph& graph) {
    Parts parts(graph.values.size());
    const auto is_nhwc = [&](ValueId value) { return graph.values[value].layout == Layout::nhwc; };
    for (const Node& node : graph.nodes) {
        const auto* slice = std::get_if<Slice>(&node.op);
        if (slice != nullptr && is_nhwc(node.inputs[0]) && is_channel_run(*slice, graph.shape(node.inputs[0]))) {
            parts[node.output] = {node.inputs[0], offset_of(*slice, graph.values[node.inputs[0]])};
        }
        if (!std::holds_alternative<Concat>(node.op)) continue;
        ptrdiff_t offset = 0;
        for (const ValueId input : node.inputs) {
            if (is_nhwc(input) && !parts[input]) parts[input] = {node.output, offset};
            offset += graph.values[input].pixel_bytes();
        }
    }
    return parts;
}

/// For each value, the outermost value that holds it.
std::vector<Part> find_homes(const Parts& parts) {
    std::vector<Part> homes;
    for (ValueId value = 0; value < std::ssize(parts); ++value) {
        Part home{value, 0};
        while (const std::optional<Part>& part = parts[home.whole]) {
            home = {part->whole, home.offset + part->offset};
        }
        homes.push_back(home);
    }
    return homes;
}

std::vector<Block> measure_blocks(const Graph& graph, const std::vector<Part>& homes) {
    std::vector<Block> blocks(graph.values.size());
    const auto use = [&](ValueId value, int time) {
        const ValueId home = homes[value].whole;
        Block& block = blocks[home];
        block.size = round_up<size_t>(graph.values[home].bytes(), line_bytes);
        block.first_use = std::min(block.first_use, time);
        block.last_use = std::max(block.last_use, time);
    };
    int time = 0;
    use(Graph::input, time);
    for (const Node& node : graph.nodes) {
        for (const ValueId input : node.inputs) use(input, time);
        use(node.output, time++);
    }
    use(Graph::input, time);
    for (const ValueId output : graph.outputs) use(output, time);
    return blocks;
}

bool may_work_in_place(const Op& op) {
    const auto is_element_wise = []<class Kind>(const Kind& /*kind*/) {
        return is_one_of<Kind, Multiply, Add, FusedAdd, Affine, Prelu, Dropout, ActivationGradient, NormGradient>;
    };
    const auto* training = std::get_if<TrainingOp>(&op);
    return training != nullptr ? std::visit(is_element_wise, *training) : std::visit(is_element_wise, op);
}

/// Lets an element-wise op write over its first input if that memory has no later use, which halves what it moves.
Parts overwrite_inputs(const Graph& graph, Parts parts) {
    const std::vector<Part> homes = find_homes(parts);
    const std::vector<Block> blocks = measure_blocks(graph, homes);
    for (int time = 0; time < std::ssize(graph.nodes); ++time) {
        const Node& node = graph.nodes[time];
        if (!may_work_in_place(node.op)) continue;
        const ValueId input = node.inputs[0];
        const auto shares_memory = [&](ValueId other) { return homes[other].whole == input; };
        if (graph.values[input].element != graph.values[node.output].element) continue;
        if (graph.values[input].layout == Layout::nhwc && !parts[input] && blocks[input].last_use == time &&
            std::none_of(node.inputs.begin() + 1, node.inputs.end(), shares_memory)) {
            parts[input] = {node.output, 0};
        }
    }
    return parts;
}

/// Gives each block, from the largest down, the first slot that is free for all its life.
///
/// Threads take the rows of a tensor in order. So a block lies in the middle of its slot, where the upper threads
/// write memory that they wrote before, and take no cache lines from the lower ones.
size_t assign_offsets(std::vector<Block>& blocks) {
    std::vector<Block*> waiting;
    for (Block& block : blocks) {
        if (block.size > 0) waiting.push_back(&block);
    }
    std::ranges::stable_sort(waiting, std::greater(), &Block::size);
    std::vector<std::vector<const Block*>> slots;  // the first block of each fills it
    size_t arena_bytes = 0;
    for (Block* block : waiting) {
        const auto is_free = [&](const std::vector<const Block*>& slot) {
            return std::ranges::none_of(slot, [&](const Block* other) { return other->lives_during(*block); });
        };
        if (const auto slot = std::ranges::find_if(slots, is_free); slot != slots.end()) {
            const Block& largest = *slot->front();
            block->offset = largest.offset + round_up<size_t>((largest.size - block->size) / 2, line_bytes);
            slot->push_back(block);
        } else {
            block->offset = std::exchange(arena_bytes, arena_bytes + block->size);
            slots.push_back({block});
        }
    }
    return arena_bytes;
}

}  // namespace

bool MemoryPlan::has_nothing_to_do(const Graph& graph, const Node& node) const {
    const auto lies_in = [&](ValueId part, ValueId whole, ptrdiff_t offset) {
        Placement expected = placements[whole];
        expected.offset += offset;
        return placements[part] == expected;
    };
    if (const auto* slice = std::get_if<Slice>(&node.op)) {
        return lies_in(node.output, node.inputs[0], slice->channel.first * placements[node.inputs[0]].channel_stride);
    }
    if (!std::holds_alternative<Concat>(node.op)) return false;
    int channel = 0;
    for (const ValueId input : node.inputs) {
        if (!lies_in(input, node.output, channel * placements[node.output].channel_stride)) return false;
        channel += graph.shape(input).channels;
    }
    return true;
}

MemoryPlan plan_memory(const Graph& graph) {
    const std::vector<Part> homes = find_homes(overwrite_inputs(graph, find_parts(graph)));
    std::vector<Block> blocks = measure_blocks(graph, homes);
    MemoryPlan plan{.arena_bytes = assign_offsets(blocks)};
    for (const auto& [whole, within_pixel] : homes) {
        const TensorType& type = graph.values[whole];
        const size_t offset = blocks[whole].offset;
        const int size = size_of(type.element);
        plan.placements.push_back(type.layout == Layout::nchw
                                      ? Placement{offset, type.shape.pixels() * size, size}
                                      : Placement{offset + within_pixel, size, type.pixel_bytes()});
    }
    return plan;
}

}  // namespace dusknet
