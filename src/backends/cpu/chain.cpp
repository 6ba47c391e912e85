#include "backends/cpu/chain.h"

#include <algorithm>
#include <array>
#include <utility>

// The last link pulls bands of rows. Each link makes the rows that it is asked for and does not hold yet, after
// asking the same of the link before it. What lies between two links is only ever a window of rows in scratch.

namespace dusknet::cpu {
namespace {

struct Link {
    Slide rows;  // how it reads its input
    Shape output;
    int band_rows = 0;    // the most that it is asked for at once
    int window_rows = 0;  // the most that its window holds
    size_t window_offset = 0;
    size_t weights_offset = 0;
    Kernel kernel;

    ptrdiff_t row_size() const { return ptrdiff_t{output.width} * output.channels; }
};

/// What one worker's windows hold. They last from task to task, so a worker on its own rows makes none twice.
using HeldRows = std::array<Range, Chain::most_links>;
static_assert(sizeof(HeldRows) <= cache_line_floats * sizeof(float));

/// The links, with bands that keep a window in the first-level cache, or failing that are just long enough to repay
/// the calls.
std::vector<Link> size_links(const Chain& op, Shape input, const Machine& machine) {
    constexpr int shortest_band = 24;  // pixels
    std::vector<Link> links;
    for (const Convolution& link : op.links) {
        input = slide_over(link.window, input, link.filters);
        links.push_back({link.window.y, input});
    }
    const Link& feeder = links[links.size() - 2];
    int band_rows = std::max(static_cast<int>(Machine::level1_floats / 2 / feeder.row_size()),
                             divide_up(shortest_band, input.width));
    int reread_rows = 0;
    for (auto link = links.rbegin(); link != links.rend(); ++link) {
        link->band_rows = std::min(band_rows, link->output.height);
        // A window whose last rows are read again must move them to its top when it is full, so it gets more room.
        const int roomy =
            std::max(2 * band_rows, static_cast<int>(machine.level2_floats / 8) / static_cast<int>(link->row_size()));
        link->window_rows = std::min(reread_rows > 0 ? roomy : band_rows, link->output.height);
        reread_rows = link->rows.span() - link->rows.stride;
        band_rows = link->rows.covered_by({0, link->band_rows}).size();
    }
    links.back().window_rows = 0;  // it writes to the arena
    return links;
}

class ChainedConvolutions {
public:
    ChainedConvolutions(const Chain& op, const Operands& operands, const Machine& machine, const Picker& pick)
        : links_(size_links(op, operands.inputs[0].shape, machine)) {
        double cycles = 0;
        ConstView input = operands.inputs[0];
        for (size_t index = 0; index < links_.size(); ++index) {
            Link& link = links_[index];
            const auto candidates = candidates_for({op.links[index], input, link.output, link.band_rows}, machine);
            const Candidate& chosen = pick(candidates);
            cycles += chosen.cycles;
            link.kernel = chosen.make();
            link.weights_offset = claim(weights_size_, link.kernel.weights_size);
            link.window_offset = claim(windows_size_, link.window_rows * link.row_size());
            link_scratch_size_ = std::max(link_scratch_size_, link.kernel.worker_scratch_size);
            input = ConstView::interleaved(nullptr, link.output);
        }
        tasks_ = std::min(machine.tasks_for(cycles), operands.output.shape.height);
    }

    std::string name() const {
        std::string joined;
        for (const Link& link : links_) joined += (joined.empty() ? "" : " > ") + link.kernel.name;
        return joined;
    }

    size_t weights_size() const { return weights_size_; }
    size_t scratch_size() const { return windows_size_ + link_scratch_size_; }

    void pack(const Parameters& parameters, float* packed, Team& team) const {
        for (const Link& link : links_) link.kernel.pack(parameters, packed + link.weights_offset, team);
    }

    void run(const Call& call) const {
        for (int worker = 0; worker < call.team.size(); ++worker) held_rows(call.scratch(worker)) = {};
        call.team.for_each(tasks_, [&](int task, int worker) {
            const Range rows = share_of(call.output.shape.height, tasks_, task);
            const int bands = divide_up(rows.size(), links_.back().band_rows);
            for (int band = 0; band < bands; ++band) {
                const auto [begin, end] = share_of(rows.size(), bands, band);
                compute(call, links_.size() - 1, {rows.begin + begin, rows.begin + end}, call.output,
                        call.scratch(worker));
            }
        });
    }

private:
    static size_t claim(size_t& total, size_t floats) {
        return std::exchange(total, total + round_up<size_t>(floats, cache_line_floats));
    }

    static HeldRows& held_rows(float* scratch) { return *reinterpret_cast<HeldRows*>(scratch); }

    void compute(const Call& call, size_t index, Range rows, View output, float* scratch) const {
        const Link& link = links_[index];
        std::array inputs{call.inputs.front(), call.inputs.back()};  // the second is the residual, if there is one
        if (index > 0)
            inputs[0] = provide(call, index - 1, link.rows.reach(rows, links_[index - 1].output.height), scratch);
        Call link_call = call;
        link_call.inputs = inputs;
        link_call.output = output;
        link_call.weights = call.weights + link.weights_offset;
        link.kernel.run_rows(link_call, rows, scratch + windows_size_);
    }

    /// A view of a link's whole output, placed so that `rows` fall in its window, and are there.
    View provide(const Call& call, size_t index, Range rows, float* scratch) const {
        const Link& link = links_[index];
        float* const window = scratch + link.window_offset;
        Range& held = held_rows(scratch)[index];
        if (!held.contains(rows.begin)) held = {rows.begin, rows.begin};
        if (rows.end - held.begin > link.window_rows) {
            std::copy(window + (rows.begin - held.begin) * link.row_size(), window + held.size() * link.row_size(),
                      window);
            held.begin = rows.begin;
        }
        const View view = View::interleaved(window - held.begin * link.row_size(), link.output);
        if (held.end < rows.end) compute(call, index, {std::exchange(held.end, rows.end), rows.end}, view, scratch);
        return view;
    }

    std::vector<Link> links_;
    int tasks_ = 0;
    size_t weights_size_ = 0;
    size_t windows_size_ = cache_line_floats;  // after the HeldRows
    size_t link_scratch_size_ = 0;
};

}  // namespace

Kernel chain_kernel(const Chain& op, const Operands& operands, const Machine& machine, const Picker& pick) {
    const ChainedConvolutions chain(op, operands, machine, pick);
    return kernel_from(chain.name(), chain);
}

}  // namespace dusknet::cpu
