#include <algorithm>

#include "backends/cpu/convolution/convolution.h"
#include "backends/cpu/convolution/epilogue.h"

// One filter for each channel, with the channels across a vector's lanes.

namespace dusknet::cpu {
namespace {

bool is_unrolled(const Window& window) {
    const Slide& x = window.x;
    const auto fits = [&](const Slide& slide) {
        return slide.taps == x.taps && slide.dilation == 1 && std::max(slide.before, slide.after) <= slide.taps / 2;
    };
    return DepthwiseJob::is_unrolled(x.taps, x.stride) && fits(window.y) && fits(x);
}

/// The taps of an output that lie inside an input of this length.
Range taps_inside(const Slide& slide, int output, int inputs) {
    const auto taps_before = [&](int position) {
        return divide_up(std::max(0, position - slide.start(output)), slide.dilation);
    };
    return intersection({taps_before(0), taps_before(inputs)}, {0, slide.taps});
}

class DepthwiseConvolution {
public:
    DepthwiseConvolution(const ConvolutionSite& site, VectorUnit unit, int bands)
        : site_(site),
          unit_(unit),
          bands_(bands),
          epilogue_(site, unit, unit.vectors_for(op_.filters) * vector_size()) {}

    size_t weights_size() const { return epilogue_.size_with_table(); }
    static size_t scratch_size() { return 0; }

    void pack(const Parameters& parameters, Word* packed, ThreadPool& /*thread_pool*/) const {
        const FoldedWeights weights = site_.weights(parameters);
        std::vector<ptrdiff_t> positions(op_.window.taps());
        for (int tap = 0; tap < op_.window.taps(); ++tap) positions[tap] = (1 + tap) * unit_.lanes();
        std::vector<float> sums(site_.is_integer() ? op_.filters : 0);
        Word* target = packed;
        for (int first = 0; first < op_.filters; first += unit_.lanes(), target += vector_size()) {
            const Range filters{first, std::min(first + unit_.lanes(), op_.filters)};
            pack_bias(weights, filters, target);
            pack_filters<float>(weights, filters, positions, target, sums);
        }
        epilogue_.pack_table(parameters, packed, site_.zero_point(), sums);
    }

    void run(const Call& call) const {
        call.thread_pool.for_each(bands_, [&](int band, int /*worker*/) {
            run_rows(call, share_of(call.output.shape.height, bands_, band), nullptr);
        });
    }

    void run_rows(const Call& call, Range rows, Word* /*scratch*/) const {
        for (int y = rows.begin; y < rows.end; ++y) run_row(call, y);
    }

private:
    size_t vector_size() const { return size_t{1} * (1 + op_.window.taps()) * unit_.lanes(); }

    void run_row(const Call& call, int y) const {
        const TensorView& input = call.inputs[0];
        const int width = call.output.shape.width;
        const Range channels{0, op_.filters};
        const Slide& down = op_.window.y;
        const Range tap_rows = taps_inside(down, y, input.shape.height);
        const int top = tap_rows.size() > 0 ? down.start(y) + tap_rows.begin * down.dilation : 0;
        const DepthwiseJob job{
            .taps = op_.window.x.taps,
            .stride = op_.window.x.stride,
            .input = {reinterpret_cast<const Word*>(input.pixel(top, 0)), input.pixel_stride / word_bytes},
            .input_width = input.shape.width,
            .padding = op_.window.x.before,
            .tap_rows = tap_rows,
            .output_width = width,
            .weights = call.weights_as<float>(),
            .to = epilogue_.destination(call, ptrdiff_t{y} * width, channels),
            .zero_point = site_.zero_point()};
        is_unrolled_ ? unit_.kernels->depthwise(job) : unit_.floats->general_depthwise(job, op_.window);
        epilogue_.complete(call, {y * width, (y + 1) * width}, channels);
    }

    ConvolutionSite site_;
    FusedConvolution op_ = site_.op;
    bool is_unrolled_ = is_unrolled(op_.window);
    VectorUnit unit_;
    int bands_;
    Epilogue epilogue_;
};

}  // namespace

void propose_depthwise(const ConvolutionSite& site, const Machine& machine, std::vector<Candidate>& candidates) {
    const FusedConvolution& op = site.op;
    if (op.groups != op.filters || op.groups != site.input.shape.channels || op.post_ops.max_pool) return;
    if (site.is_integer() && !is_unrolled(op.window)) return;
    const double steps = is_unrolled(op.window) ? op.window.taps() : 2.0 * op.window.taps() + 3.0 * op.window.x.taps;
    for (const VectorUnit& unit : machine.units_for(site.input.element)) {
        const double vectors = static_cast<double>(site.output.pixels()) * unit.vectors_for(site.op.filters);
        const double cycles = vectors * ((steps + (site.is_integer() ? 7 : 3)) * unit.cycles + 0.5);
        const int bands = site.is_link() ? 1 : std::min(machine.tasks_for(cycles), site.output.height);
        const std::string name = "depthwise " + unit.describe(1) + (site.is_integer() ? " int8" : "");
        candidates.push_back({machine.wall_cycles(cycles, bands),
                              [=] { return kernel_from(name, DepthwiseConvolution(site, unit, bands)); }});
    }
}

}  // namespace dusknet::cpu
