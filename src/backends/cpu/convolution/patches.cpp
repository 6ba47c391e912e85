#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "backends/cpu/convolution/convolution.h"

// A convolution for a list of pixels. Their patches are copied one below the other, zeros and all, into a narrow image.
// An ordinary kernel then strides down it, a patch at a time, and its outputs are copied to their pixels.

namespace dusknet::cpu {
namespace {

class PatchConvolution {
public:
    /// Its weights go to the end of an area of `weights_size`, which grows.
    PatchConvolution(const FusedConvolution& op, Shape input, const Machine& machine, const Picker& pick,
                     size_t& weights_size)
        : window_(op.window),
          stack_{.shape = {input.channels, most_patches * window_.y.taps, window_.x.taps}},
          results_{.shape = {op.filters, most_patches, 1}},
          output_{.shape = slide_over(window_, input, op.filters)} {
        FusedConvolution strided = op;
        strided.window = {{.taps = window_.y.taps, .stride = window_.y.taps}, {.taps = window_.x.taps}};
        const auto candidates =
            candidates_for({strided, TensorView::nhwc(nullptr, stack_), results_.shape, most_patches, true}, machine);
        const Candidate& chosen = pick(candidates);
        kernel_ = chosen.make();
        weights_offset_ = claim_lines(weights_size, kernel_.weights_size);
        results_offset_ = claim_lines(scratch_size_, results_.shape.count());
        stack_offset_ = claim_lines(scratch_size_, stack_.shape.count());
        kernel_offset_ = claim_lines(scratch_size_, kernel_.worker_scratch_size);

        constexpr double cycles_per_copy = 20;
        const auto floats = static_cast<double>(stack_.shape.count() + results_.shape.count());
        const double cycles = (chosen.cycles + floats * Machine::level3_cycles_per_float) / most_patches +
                              cycles_per_copy * (window_.taps() + 1);
        pixel_cycles_ = cycles / machine.threads;
    }

    const TensorType& output() const { return output_; }
    double pixel_cycles() const { return pixel_cycles_; }
    size_t scratch_size() const { return scratch_size_; }

    void pack(const Parameters& parameters, void* weights, ThreadPool& thread_pool) const {
        kernel_.pack(parameters, static_cast<Word*>(weights) + weights_offset_, thread_pool);
    }

    void run(const Call& call, const TensorView& input, const TensorView& output, std::span<const int> pixels) const {
        constexpr int fewest_patches = 6;  // that repay another core's fetching of the weights
        const int count = static_cast<int>(pixels.size());
        const int tasks =
            std::max(divide_up(count, most_patches), std::min(call.thread_pool.size(), count / fewest_patches));
        if (count == 0) return;
        call.thread_pool.for_each(tasks, [&](int task, int worker) {
            const Range share = share_of(count, tasks, task);
            const std::span<const int> own = pixels.subspan(share.begin, share.size());
            Word* const scratch = call.scratch<Word>(worker);
            const std::array inputs{TensorView::nhwc(scratch + stack_offset_, stack_)};
            gather(input, own, inputs[0].data);

            Call stacked = call;
            stacked.inputs = inputs;
            stacked.output = TensorView::nhwc(scratch + results_offset_, results_);
            stacked.weights = call.weights_as<Word>() + weights_offset_;
            kernel_.run_rows(stacked, {0, share.size()}, scratch + kernel_offset_);
            for (int row = 0; row < share.size(); ++row)
                std::memcpy(output.pixel(0, own[row]), stacked.output.pixel(row, 0), results_.pixel_bytes());
        });
    }

private:
    static constexpr int most_patches = 24;  // at once

    void gather(const TensorView& input, std::span<const int> pixels, std::byte* target) const {
        const ptrdiff_t bytes = stack_.pixel_bytes();
        for (const int pixel : pixels) {
            for (int row = 0; row < window_.y.taps; ++row) {
                const int y = window_.y.start(pixel / output_.shape.width) + row * window_.y.dilation;
                for (int column = 0; column < window_.x.taps; ++column, target += bytes) {
                    const int x = window_.x.start(pixel % output_.shape.width) + column * window_.x.dilation;
                    const bool is_inside = y >= 0 && y < input.shape.height && x >= 0 && x < input.shape.width;
                    is_inside ? std::memcpy(target, input.pixel(y, x), bytes) : std::memset(target, 0, bytes);
                }
            }
        }
    }

    Window window_;
    TensorType stack_;
    TensorType results_;
    TensorType output_;
    Kernel kernel_;
    double pixel_cycles_ = 0;
    size_t weights_offset_ = 0;
    size_t results_offset_ = 0;
    size_t stack_offset_ = 0;
    size_t kernel_offset_ = 0;
    size_t scratch_size_ = 0;
};

}  // namespace

void add_patches(Kernel& kernel, std::span<const FusedConvolution> links, TensorView input, const Machine& machine,
                 const Picker& pick) {
    const auto patches = std::make_shared<std::vector<PatchConvolution>>();
    std::vector<size_t> offsets;  // in the shared scratch, of what lies between the links
    size_t between_size = 0;
    double whole_cycles = 0;
    kernel.weights_size = round_up<size_t>(kernel.weights_size, cache_line_floats);
    for (const FusedConvolution& op : links) {
        if (!patches->empty()) offsets.push_back(claim_lines(between_size, input.shape.count()));
        const PatchConvolution& link = patches->emplace_back(op, input.shape, machine, pick, kernel.weights_size);
        whole_cycles += cheapest(candidates_for({op, input, link.output().shape}, machine)).cycles;
        kernel.worker_scratch_size = std::max(kernel.worker_scratch_size, link.scratch_size());
        input = TensorView::nhwc(nullptr, link.output());
    }
    kernel.shared_scratch_size = std::max(kernel.shared_scratch_size, between_size);
    for (const PatchConvolution& link : *patches) kernel.pixel_costs.push_back(link.pixel_cycles() / whole_cycles);

    kernel.pack = [patches, pack_whole = kernel.pack](const Parameters& parameters, void* weights,
                                                      ThreadPool& thread_pool) {
        pack_whole(parameters, weights, thread_pool);
        for (const PatchConvolution& link : *patches) link.pack(parameters, weights, thread_pool);
    };
    kernel.run_pixels = [patches, offsets](const Call& call, std::span<const std::vector<int>> pixels) {
        TensorView from = call.inputs[0];
        for (size_t index = 0; index < patches->size(); ++index) {
            const PatchConvolution& link = (*patches)[index];
            const TensorView to = index < offsets.size()
                                      ? TensorView::nhwc(call.shared_scratch + offsets[index], link.output())
                                      : call.output;
            link.run(call, from, to, pixels[index]);
            from = to;
        }
    };
}

}  // namespace dusknet::cpu
