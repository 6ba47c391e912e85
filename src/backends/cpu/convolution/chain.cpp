#include "backends/cpu/convolution/convolution.h"

#include <algorithm>
#include <array>
#include <utility>

// The last link pulls bands of rows. Each link makes the rows that it is asked for and does not hold yet, after
// asking the same of the link before it. What lies between two links is only ever a window of rows in scratch.

namespace dusknet::cpu {
namespace {

struct Link {
    Slide rows;  // how it reads its input
    TensorType output;
    int band_rows = 0;    // the most that it is asked for at once
    int window_rows = 0;  // the most that its window holds; the last link writes to the arena instead
    size_t window_offset = 0;
    size_t weights_offset = 0;
    Kernel kernel;

    ptrdiff_t row_size() const { return output.shape.width * output.pixel_bytes() / word_bytes; }
};

static_assert(Chain::most_links <= std::tuple_size_v<Held>);

/// The links, with bands that keep a window in the first-level cache, or failing that are just long enough to repay
/// the calls.
std::vector<Link> size_links(const Chain& op, Shape input, const Machine& machine) {
    constexpr int shortest_band = 24;  // pixels
    std::vector<Link> links;
    for (const FusedConvolution& link : op.links) {
        input = slide_over(link.window, input, link.filters);
        const std::optional<QuantParams>& qparams = link.int8.output;
        links.push_back({link.window.y,
                         {.shape = input, .element = qparams ? Element::uint8 : Element::float32, .qparams = qparams}});
    }
    const Link& feeder = links[links.size() - 2];
    const int cached_rows = static_cast<int>(Machine::level1_floats / 2 / feeder.row_size());
    links.back().band_rows = std::min(input.height, std::max(cached_rows, divide_up(shortest_band, input.width)));
    for (size_t index = links.size() - 1; index > 0; --index) {
        const Link& reader = links[index];
        Link& link = links[index - 1];
        link.band_rows = std::min(reader.rows.covered_by({0, reader.band_rows}).size(), link.output.shape.height);
        // Rows that are read again must move to the top of a window that is full, so such a window gets more room.
        const bool rereads = reader.rows.span() > reader.rows.stride;
        const int roomy = std::max(2 * link.band_rows,
                                   static_cast<int>(machine.level2_floats / 8) / static_cast<int>(link.row_size()));
        link.window_rows = rereads ? std::min(roomy, link.output.shape.height) : link.band_rows;
    }

    return links;
}

class ChainedConvolutions {
public:
    ChainedConvolutions(const Chain& op, const Operands& operands, const Machine& machine, const Picker& pick)
        : links_(size_links(op, operands.inputs[0].shape, machine)) {
        double cycles = 0;
        TensorView input = operands.inputs[0];
        for (size_t index = 0; index < links_.size(); ++index) {
            Link& link = links_[index];

            const auto candidates =
                candidates_for({op.links[index], input, link.output.shape, link.band_rows, index > 0}, machine);
            const Candidate& chosen = pick(candidates);
            cycles += chosen.cycles;
            link.kernel = chosen.make();
            link.weights_offset = claim_lines(weights_size_, link.kernel.weights_size);
            link.window_offset = claim_lines(windows_size_, link.window_rows * link.row_size());
            link_scratch_size_ = std::max(link_scratch_size_, link.kernel.worker_scratch_size);
            input = TensorView::nhwc(nullptr, link.output);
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

    void pack(const Parameters& parameters, Word* packed, ThreadPool& thread_pool) const {
        for (const Link& link : links_) link.kernel.pack(parameters, packed + link.weights_offset, thread_pool);
    }

    void run(const Call& call) const {
        call.thread_pool.for_each(tasks_, [&](int task, int worker) {
            const Range rows = share_of(call.output.shape.height, tasks_, task);
            const int bands = divide_up(rows.size(), links_.back().band_rows);
            for (int band = 0; band < bands; ++band) {
                const auto [begin, end] = share_of(rows.size(), bands, band);
                compute(call, links_.size() - 1, {rows.begin + begin, rows.begin + end}, call.output, worker);
            }
        });
    }

private:
    void compute(const Call& call, size_t index, Range rows, const TensorView& output, int worker) const {
        const Link& link = links_[index];
        std::array inputs{call.inputs.front(), call.inputs.back()};  // the second is the residual, if there is one
        if (index > 0)
            inputs[0] = provide(call, index - 1, link.rows.reach(rows, links_[index - 1].output.shape.height), worker);
        Call link_call = call;
        link_call.inputs = inputs;
        link_call.output = output;
        link_call.weights = call.weights_as<Word>() + link.weights_offset;
        link.kernel.run_rows(link_call, rows, call.scratch<Word>(worker) + windows_size_);
    }

    /// A view of a link's whole output, placed so that `rows` fall in its window, and are there.
    TensorView provide(const Call& call, size_t index, Range rows, int worker) const {
        const Link& link = links_[index];
        Word* const window = call.scratch<Word>(worker) + link.window_offset;
        Range& held = call.held(worker)[index];  // so a worker on its own run of rows computes none twice
        if (!held.contains(rows.begin)) held = {rows.begin, rows.begin};
        if (rows.end - held.begin > link.window_rows) {
            std::copy(window + (rows.begin - held.begin) * link.row_size(), window + held.size() * link.row_size(),
                      window);
            held.begin = rows.begin;
        }
        const TensorView view = TensorView::nhwc(window - held.begin * link.row_size(), link.output);
        if (held.end < rows.end) compute(call, index, {held.end, rows.end}, view, worker);
        held.end = std::max(held.end, rows.end);
        return view;
    }

    std::vector<Link> links_;
    int tasks_ = 0;
    size_t weights_size_ = 0;
    size_t windows_size_ = 0;
    size_t link_scratch_size_ = 0;
};

}  // namespace

Kernel chain_kernel(const Chain& op, const Operands& operands, const Machine& machine, const Picker& pick) {
    const ChainedConvolutions chain(op, operands, machine, pick);
    return kernel_from(chain.name(), chain);
}

}  // namespace dusknet::cpu
