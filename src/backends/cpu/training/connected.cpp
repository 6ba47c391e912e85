#include "backends/cpu/training/kernels.h"

#include <algorithm>

#include "backends/cpu/training_microkernels.h"

// The images lie across the lanes, and the weights are broadcast one by one, so their order does not matter.

namespace dusknet::cpu {
namespace {

struct Connected {
    FusedConvolution op;
    ParameterId weights;
    bool is_transposed;  // the store has [input][output]
    int inputs;
    int images;
    VectorUnit unit;
    int tasks;

    // Both matrices are [input or output][image], in panels of images. The first starts with a row of zeros.
    int panel_width = std::min(round_up(images, unit.lanes()), widest_panel(unit.registers()) * unit.lanes());
    int longest_share = divide_up(op.filters, tasks);

    size_t shared_size() const { return size_t{1} * (1 + inputs) * panel_width; }
    size_t scratch_size() const { return size_t{1} * longest_share * (panel_width + 1); }

    void run(const Call& call) const {
        for (int first = 0; first < images; first += panel_width) {
            const Range panel{first, std::min(first + panel_width, images)};
            const int width = round_up(panel.size(), unit.lanes());
            std::fill_n(call.shared_scratch, shared_size(), 0.0F);
            for (int image = panel.begin; image < panel.end; ++image) {
                const float* input = call.batch->of(image, call.inputs[0]).floats().data;
                for (ptrdiff_t i = 0; i < inputs; ++i) call.shared_scratch[(1 + i) * width + image - first] = input[i];
            }
            call.thread_pool.for_each(tasks, [&](int task, int worker) {
                const Range outputs = share_of(op.filters, tasks, task);
                multiply(call, outputs, width, call.scratch(worker));
                finish(call, outputs, panel, {call.scratch(worker), width});
            });
        }
    }

private:
    void multiply(const Call& call, Range outputs, int width, float* sums) const {
        const float* matrix = call.batch->store.array(weights).data();
        if (is_transposed) {
            constexpr int rows_at_once = 8;  // each is a stream to prefetch, and they may all share a cache set
            for (ptrdiff_t row = 0; row < inputs; row += rows_at_once) {
                unit.training().outer_product({.left = {matrix + row * op.filters + outputs.begin, op.filters},
                                               .right = {call.shared_scratch + (1 + row) * width, width},
                                               .rows = outputs.size(),
                                               .columns = width,
                                               .depth = std::min<int>(rows_at_once, inputs - row),
                                               .sums = {sums, width},
                                               .accumulates = row > 0});
            }
            return;
        }
        // A direct convolution whose pixels are the rows of weights, and whose filters are the images.
        auto* const offsets = reinterpret_cast<int32_t*>(sums + ptrdiff_t{longest_share} * panel_width);
        for (int i = 0; i < outputs.size(); ++i) offsets[i] = i * inputs;
        const Range row{0, inputs};
        unit.products->direct({.input = reinterpret_cast<const Word*>(matrix) + ptrdiff_t{outputs.begin} * inputs,
                               .patch_offsets = offsets,
                               .pixels = outputs.size(),
                               .pool_taps = 1,
                               .runs = &row,
                               .runs_end = &row + 1,
                               .weights = reinterpret_cast<const Word*>(call.shared_scratch),
                               .to = {{sums, width}, width}});
    }

    void finish(const Call& call, Range outputs, Range panel, Pixels<const float> sums) const {
        const float* bias = op.bias ? call.batch->store.array(*op.bias).data() + outputs.begin : nullptr;
        for (int image = panel.begin; image < panel.end; ++image) {
            float* const output = call.batch->of(image, call.output).floats().data + outputs.begin;
            for (int i = 0; i < outputs.size(); ++i) {
                output[i] = sums.data[i * sums.stride + image - panel.begin] + (bias != nullptr ? bias[i] : 0);
            }
            PixelwiseJob in_place{{output}, {output}, 1, outputs.size()};
            unit.floats->activate(in_place, op.post_ops.activation);
            if (!op.post_ops.adds_residual) continue;
            in_place.other = {call.batch->of(image, call.inputs[1]).floats().data + outputs.begin};
            unit.floats->add(in_place);
            unit.floats->activate(in_place, op.post_ops.residual_activation);
        }
    }
};

}  // namespace

std::optional<Kernel> connected_kernel(const FusedConvolution& op, const Transposition* transposition,
                                       const Operands& operands, const Machine& machine) {
    const Shape input = operands.inputs[0].shape;
    const double weights = 1.0 * input.channels * op.filters;
    const bool is_connected =
        input.pixels() == 1 && op.window == Window{} && op.groups == 1 &&
        (transposition == nullptr || (transposition->source_taps == 1 && transposition->taps.size() == 1));
    if (!is_connected || op.folded_norm || op.post_ops.max_pool || weights <= machine.level2_floats / 2)
        return std::nullopt;

    const VectorUnit& unit = machine.unit_for(operands.images);
    const Connected connected{op,
                              transposition != nullptr ? transposition->source : op.weights,
                              transposition != nullptr,
                              input.channels,
                              operands.images,
                              unit,
                              std::min(machine.tasks_for(weights), divide_up(op.filters, 256))};
    return Kernel{.name = "connected " + unit.describe(unit.vectors_for(connected.panel_width)),
                  .run = std::bind_front(&Connected::run, connected),
                  .worker_scratch_size = connected.scratch_size(),
                  .shared_scratch_size = connected.shared_size(),
                  .spans_batch = true};
}

}  // namespace dusknet::cpu
