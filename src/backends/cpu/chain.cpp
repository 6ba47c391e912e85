#include "backends/cpu/chain.h"

#include <algorithm>
#include <array>

namespace dusknet::cpu {
namespace {

class ChainedConvolutions {
public:
    ChainedConvolutions(const Chain& op, const Operands& operands, const Machine& machine, const Picker& pick) {
        constexpr int shortest_band = 24;  // pixels, to repay the calls and the fetching of the weights
        const Shape output = operands.output.shape;
        int row_size = 0;
        for (const Convolution& link : std::span(op.links).first(op.links.size() - 1)) {
            row_size = std::max(row_size, link.filters * output.width);
        }
        band_rows_ = std::max(Machine::level1_floats / 2 / row_size, divide_up(shortest_band, output.width));
        band_rows_ = std::min(band_rows_, output.height);
        band_size_ = round_up(band_rows_ * row_size, cache_line_floats);

        double cycles = 0;
        ConstView input = operands.inputs[0];
        for (const Convolution& link : op.links) {
            const Shape shape{link.filters, output.height, output.width};
            const std::vector<Candidate> candidates = candidates_for({link, input, shape, band_rows_}, machine);
            const Candidate& chosen = pick(candidates);
            links_.push_back({chosen.make(), shape, weights_size_});
            weights_size_ += round_up<size_t>(links_.back().kernel.weights_size, cache_line_floats);
            link_scratch_size_ = std::max(link_scratch_size_, links_.back().kernel.worker_scratch_size);
            cycles += chosen.cycles;
            input = ConstView::interleaved(nullptr, shape);
        }
        tasks_ = std::min(machine.tasks_for(cycles), output.height);
    }

    std::string name() const {
        std::string joined;
        for (const Link& link : links_) joined += (joined.empty() ? "" : " > ") + link.kernel.name;
        return joined;
    }

    size_t weights_size() const { return weights_size_; }
    size_t scratch_size() const { return 2 * band_size_ + link_scratch_size_; }

    void pack(const Parameters& parameters, float* packed, Team& team) const {
        for (const Link& link : links_) link.kernel.pack(parameters, packed + link.weights_offset, team);
    }

    void run(const Call& call) const {
        call.team.for_each(tasks_, [&](int task, int worker) {
            const Range rows = share_of(call.output.shape.height, tasks_, task);
            const int bands = divide_up(rows.size(), band_rows_);
            for (int band = 0; band < bands; ++band) {
                const Range part = share_of(rows.size(), bands, band);
                run_band(call, {rows.begin + part.begin, rows.begin + part.end}, call.scratch(worker));
            }
        });
    }

private:
    struct Link {
        Kernel kernel;
        Shape output;
        size_t weights_offset;
    };

    void run_band(const Call& call, Range rows, float* scratch) const {
        std::array inputs{call.inputs.front(), call.inputs.back()};  // the second is the residual, if there is one
        Call link_call = call;
        link_call.inputs = inputs;
        for (size_t index = 0; index < links_.size(); ++index) {
            const auto& [kernel, shape, weights_offset] = links_[index];
            // A view of the whole tensor, placed so that the band's rows fall in one of two buffers.
            float* origin = scratch + index % 2 * band_size_ - ptrdiff_t{rows.begin} * shape.width * shape.channels;
            link_call.output = index + 1 == links_.size() ? call.output : View::interleaved(origin, shape);
            link_call.weights = call.weights + weights_offset;
            kernel.run_rows(link_call, rows, scratch + 2 * band_size_);
            inputs[0] = link_call.output;
        }
    }

    std::vector<Link> links_;
    int band_rows_ = 0;
    int tasks_ = 0;
    size_t band_size_ = 0;
    size_t weights_size_ = 0;
    size_t link_scratch_size_ = 0;
};

}  // namespace

Kernel chain_kernel(const Chain& op, const Operands& operands, const Machine& machine, const Picker& pick) {
    const ChainedConvolutions chain(op, operands, machine, pick);
    return kernel_from(chain.name(), chain);
}

}  // namespace dusknet::cpu
