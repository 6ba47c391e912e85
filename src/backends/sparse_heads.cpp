#include "backends/sparse_heads.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace dusknet {
namespace {

/// How much of a value a pass may need. Each takes in those before it.
enum class Use { none, some_pixels, whole_or_not_at_all, always };

std::vector<Use> uses_of_outputs(const Graph& graph) {
    std::vector<Use> uses(graph.values.size());
    for (const ValueId output : graph.outputs) uses[output] = Use::always;
    for (const Head& head : graph.heads)
        Extras(head.extras).for_each_tensor([&](ValueId value) { uses[value] = Use::some_pixels; });
    for (const Head& head : graph.heads) {
        if (head.extras.masks) uses[head.extras.masks->prototypes] = Use::whole_or_not_at_all;
    }
    return uses;
}

/// The node that joins a head's branches, if each is sure to be written straight into the head's input.
const Node* join_of(const Head& head, const Graph& graph) {
    const std::vector<int> readers = graph.count_readers();
    const auto producer_of = [&](ValueId value) { return std::ranges::find(graph.nodes, value, &Node::output); };
    const auto is_in_place = [&](ValueId part) {
        const auto producer = producer_of(part);
        return readers[part] == 1 && producer != graph.nodes.end() && !links_of(producer->op).empty();
    };
    const auto join = producer_of(head.input);
    const bool suits = join != graph.nodes.end() && std::holds_alternative<Concat>(join->op) &&
                       readers[head.input] == 1 && std::ranges::all_of(join->inputs, is_in_place);
    return suits ? &*join : nullptr;
}

/// Hands the use of a head's input on to its parts, if it can, and returns those that may wait.
std::vector<ValueId> split_input(const Head& head, const Graph& graph, std::vector<Use>& uses) {
    const Node* const join = uses[head.input] == Use::always ? join_of(head, graph) : nullptr;
    uses[head.input] = join != nullptr ? Use::none : Use::always;
    if (join == nullptr) return {};
    std::vector<ValueId> waiting;
    Range channels;
    for (const ValueId part : join->inputs) {
        channels = {channels.end, channels.end + graph.shape(part).channels};
        const bool may_wait = intersection(channels, bounding_channels(head)).size() == 0;
        uses[part] = may_wait ? Use::some_pixels : Use::always;
        if (may_wait) waiting.push_back(part);
    }
    return waiting;
}

/// The pixels of an input of this size that a window reads for `pixels` of its output, in order.
std::vector<int> pixels_read(const Window& window, Size input, const std::vector<int>& pixels) {
    if (window == Window{}) return pixels;
    const int width = window.x.outputs(input.width);
    std::vector<uint8_t> is_read(size_t{1} * input.width * input.height);
    for (const int pixel : pixels) {
        const Range rows = window.y.reach({pixel / width, pixel / width + 1}, input.height);
        const Range columns = window.x.reach({pixel % width, pixel % width + 1}, input.width);
        for (int y = rows.begin; y < rows.end; ++y) {
            for (int x = columns.begin; x < columns.end; ++x) is_read[y * input.width + x] = 1;
        }
    }
    std::vector<int> read;
    for (int pixel = 0; pixel < std::ssize(is_read); ++pixel) {
        if (is_read[pixel] != 0) read.push_back(pixel);
    }
    return read;
}

}  // namespace

std::span<const FusedConvolution> links_of(const Op& op) {
    std::span<const FusedConvolution> links;
    if (const auto* chain = std::get_if<Chain>(&op)) links = chain->links;
    if (const auto* convolution = std::get_if<FusedConvolution>(&op)) links = {convolution, 1};
    if (links.empty() || links.back().post_ops.adds_residual || links.back().post_ops.max_pool) return {};
    return links;
}

bool DeferredBranches::runs_on_patches(const Op& op) const {
    return !links_of(op).empty() && patched.contains(links_of(op).front().weights);
}

DeferredBranches defer_branches(Graph& graph) {
    std::vector<Use> uses = uses_of_outputs(graph);
    DeferredBranches deferred{.heads = graph.heads};
    for (const Head& head : graph.heads) deferred.parts.push_back(split_input(head, graph, uses));
    for (size_t index = graph.nodes.size(); index-- > 0;) {
        const Node& node = graph.nodes[index];
        Use& use = uses[node.output];
        if (use == Use::some_pixels && links_of(node.op).empty()) use = Use::whole_or_not_at_all;
        if (use == Use::some_pixels) deferred.patched.insert(links_of(node.op).front().weights);
        for (const ValueId input : node.inputs) uses[input] = std::max(uses[input], use);
    }

    const auto is_early = [&](const Node& node) { return uses[node.output] == Use::always; };
    for (const Node& node : graph.nodes) {
        if (is_early(node) || uses[node.output] == Use::none) continue;
        deferred.nodes.push_back(node);
        for (const ValueId input : node.inputs) {
            if (uses[input] == Use::always) graph.outputs.push_back(input);
        }
    }
    if (!deferred.nodes.empty()) std::stable_partition(graph.nodes.begin(), graph.nodes.end(), is_early);
    return deferred;
}

SparseHeads::SparseHeads(const DeferredBranches& deferred, const KernelSchedule& schedule, float* arena)
    : deferred_(deferred),
      schedule_(schedule),
      first_step_(schedule.entries.size()),
      needs_(schedule.values.size()),
      cells_(deferred.heads.size()) {
    for (const Node& node : deferred.nodes) {
        const auto entry = std::ranges::find_if(
            schedule.entries, [&](const KernelSchedule::Entry& each) { return each.node.output == node.output; });
        tasks_.push_back({&node, entry != schedule.entries.end() ? &*entry : nullptr});
        first_step_ = std::min<size_t>(first_step_, entry - schedule.entries.begin());
    }
    for (const Head& head : deferred.heads) {
        outputs_.push_back({&head, schedule.view(head.input, arena).floats(), &cells_[outputs_.size()]});
        bounds_.emplace_back(head.boxes() / head.boxes_per_cell);
    }
}

void SparseHeads::run(const Demand& demand, const RunStep& run_step) {
    constexpr float margin = 0.999F;  // for rounding in the bounds; the exact test follows
    float top_bound = 0;
    std::vector<int> top_cell{0};
    HeadOutput top = outputs_.front();
    for (size_t head = 0; head < outputs_.size(); ++head) {
        find_score_bounds(outputs_[head], bounds_[head]);
        for (int cell = 0; cell < std::ssize(bounds_[head]); ++cell) {
            if (!(bounds_[head][cell] > top_bound)) continue;
            top_bound = bounds_[head][cell];
            top_cell = {cell};
            top = outputs_[head];
        }
    }
    const bool with_masks = demand.masks && top_bound >= margin * demand.threshold;
    const float least_bound = margin * std::min(demand.threshold, top_bound);
    complete_cells(least_bound, with_masks, run_step);

    // If nothing passes, the best box is wanted, and it need not have the highest objectness.
    top.cells = &top_cell;
    const std::optional<Detection> best = top_bound > 0 ? find_best_box({&top, 1}) : std::nullopt;
    const float score = best ? best->score : 0;
    if (score < least_bound) complete_cells(margin * score, with_masks, run_step);
}

void SparseHeads::complete_cells(float least_bound, bool with_masks, const RunStep& run_step) {
    std::ranges::fill(needs_, Need{});
    for (size_t head = 0; head < cells_.size(); ++head) {
        std::vector<int>& cells = cells_[head];
        cells.clear();
        for (int cell = 0; cell < std::ssize(bounds_[head]); ++cell) {
            if (bounds_[head][cell] >= least_bound) cells.push_back(cell);
        }
        for (const ValueId part : deferred_.parts[head]) add_need(part, cells);
        const auto& [masks, keypoints, angles] = deferred_.heads[head].extras;
        if (keypoints) add_need(keypoints->input, cells);
        if (angles) add_need(angles->input, cells);
        if (masks && with_masks) {
            add_need(masks->coefficients, cells);
            needs_[masks->prototypes].is_whole = true;
        }
    }
    for (size_t index = tasks_.size(); index-- > 0;) plan(tasks_[index]);
    for (const Task& task : tasks_) {
        if (task.runs && task.entry != nullptr) run_step(task.entry - schedule_.entries.data(), task.pixels);
    }
}

void SparseHeads::plan(Task& task) {
    const Need& need = needs_[task.node->output];
    task.runs = need.is_whole || !need.pixels.empty();
    if (!task.runs || (!need.is_whole && plan_patches(task))) return;
    // Even pixels that nobody reads must be sound, since Winograd's tiles mix them with the others.
    task.pixels.clear();
    for (const ValueId input : task.node->inputs) needs_[input].is_whole = true;
}

/// Fails if the node cannot run on patches, or would be faster whole.
bool SparseHeads::plan_patches(Task& task) {
    if (task.entry == nullptr || !task.entry->kernel.run_pixels) return false;
    const std::span<const FusedConvolution> links = links_of(task.node->op);
    std::vector<Shape> inputs{schedule_.values[task.node->inputs[0]].shape};
    for (const FusedConvolution& link : links) inputs.push_back(slide_over(link.window, inputs.back(), link.filters));

    task.pixels.resize(links.size());
    std::vector<int> pixels = needs_[task.node->output].pixels;
    double cost = 0;
    for (size_t link = links.size(); link-- > 0;) {
        cost += static_cast<double>(pixels.size()) * task.entry->kernel.pixel_costs[link];
        if (cost >= 1) return false;
        task.pixels[link] = std::move(pixels);
        pixels = pixels_read(links[link].window, inputs[link].size(), task.pixels[link]);
    }
    add_need(task.node->inputs[0], pixels);
    return true;
}

void SparseHeads::add_need(ValueId value, const std::vector<int>& pixels) {
    std::vector<int>& known = needs_[value].pixels;
    std::vector<int> both;
    std::set_union(known.begin(), known.end(), pixels.begin(), pixels.end(), std::back_inserter(both));
    known = std::move(both);
}

}  // namespace dusknet
