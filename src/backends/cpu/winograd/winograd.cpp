#include "backends/cpu/convolution/convolution.h"
#include "backends/cpu/winograd/steps.h"

namespace dusknet::cpu {
namespace {

class WinogradConvolution {
public:
    explicit WinogradConvolution(const WinogradLayout& layout)
        : layout_(layout),
          epilogue_(layout.site, layout.unit, panel_offset(layout.panels)),
          blocks_(make_blocks(layout)) {}

    size_t weights_size() const { return epilogue_.size_with_table(); }
    size_t scratch_size() const { return inputs_offset_ + layout_.inputs_size(); }

    void pack(const Parameters& parameters, Word* packed, ThreadPool& thread_pool) const {
        const FoldedWeights weights = layout_.site.weights(parameters);
        epilogue_.pack_table(parameters, packed);
        pack_bias(weights, {0, layout_.site.op.filters}, packed);
        thread_pool.for_each(layout_.panels, [&](int panel, int /*worker*/) {
            pack_panel(layout_, weights, layout_.filters_of(panel), packed + panel_offset(panel));
        });
    }

    void run(const Call& call) const {
        const int block_tasks = layout_.tasks / layout_.blocks;
        call.thread_pool.for_each(layout_.tasks, [&](int task, int worker) {
            Word* const scratch = call.scratch<Word>(worker);
            const int block = task / block_tasks;
            Range& transformed = call.held(worker).front();
            if (!transformed.contains(block)) {
                transform_inputs(layout_, blocks_[block], rounding_, call.inputs[0], scratch + inputs_offset_,
                                 call.scratch(worker) + patch_offset_);
                transformed = {block, block + 1};
            }
            const Range panels = share_of(layout_.panels, block_tasks, task % block_tasks);
            for (int panel = panels.begin; panel < panels.end; ++panel) run_panel(call, block, panel, scratch);
        });
    }

private:
    size_t panel_offset(int panel) const {
        return round_up(layout_.panels * layout_.panel_width, cache_line_floats) + panel * layout_.panel_size();
    }

    void run_panel(const Call& call, int block, int panel, Word* scratch) const {
        const Range filters = layout_.filters_of(panel);
        const PanelProduct product{layout_,
                                   blocks_[block],
                                   scratch + inputs_offset_,
                                   layout_.width_of(filters),
                                   reinterpret_cast<float*>(scratch),
                                   scratch + chunk_offset_};
        product.multiply(call.weights_as<Word>() + panel_offset(panel));
        transform_outputs(layout_, blocks_[block], product.sums, filters, epilogue_, call);
    }

    WinogradLayout layout_;
    Epilogue epilogue_;
    std::vector<TileBlock> blocks_;
    TileRounding rounding_{layout_};

    // A worker's scratch, which starts with the sums.
    size_t chunk_offset_ = layout_.points * layout_.sum_point_stride();
    size_t patch_offset_ = chunk_offset_ + chunk_size(layout_);
    size_t inputs_offset_ = patch_offset_ + patch_size(layout_);
};

}  // namespace

void propose_winograd(const ConvolutionSite& site, const Machine& machine, std::vector<Candidate>& candidates) {
    for (const WinogradLayout& layout : winograd_layouts(site, machine)) {
        const auto make = [layout] {
            Kernel kernel = kernel_from(layout.describe(), WinogradConvolution(layout));
            kernel.work_share = layout.work_share();
            return kernel;
        };
        candidates.push_back({estimate_cycles(layout, machine), make});
    }
}

}  // namespace dusknet::cpu
