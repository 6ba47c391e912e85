#include "backends/cuda/op_kernel.h"

#include <algorithm>
#include <limits>

#include "graph/fold.h"

namespace dusknet::cuda {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

/// Sets aside part of a kernel's scratch, and returns where it starts.
size_t claim(size_t& total, size_t bytes) { return std::exchange(total, total + round_up<size_t>(bytes, 256)); }

/// Tensor cores load 16 bytes at a time. Every arena is aligned alike, so the answer holds for all.
bool is_aligned(const DeviceView& view) { return reinterpret_cast<uintptr_t>(view.data) % 16 == 0; }

bool is_dense(const DeviceView& view) { return is_aligned(view) && view.pixel_stride == view.shape.channels; }

/// The same memory with the filters fastest, since each thread of the direct kernel has a filter of its own.
DeviceView with_filters_fastest(DeviceView weights) {
    weights.image_stride = 1;
    weights.channel_stride = weights.images;
    weights.pixel_stride = int64_t{weights.images} * weights.shape.channels;
    return weights;
}

template <class Sums>
void finish(const OpKernelContext& context, const Sums& sums, Size size, const DeviceView& bias,
            const FusedConvolution& op) {
    const PostOps& post = op.post_ops;
    context.stream.fill(context.output,
                        Finished<Sums>{.sums = sums,
                                       .size = size,
                                       .bias = bias,
                                       .activation = post.activation,
                                       .residual = post.adds_residual ? context.inputs[1] : DeviceView{},
                                       .residual_activation = post.residual_activation,
                                       .rounds = op.int8.output.has_value(),
                                       .qparams = op.int8.output.value_or(QuantParams{}),
                                       .pools = post.max_pool.has_value(),
                                       .pool = {Pool::Kind::max, post.max_pool.value_or(Window{})}});
}

/// A kernel, and the layout in which it wants the weights.
struct Method {
    OpKernel kernel;
    DeviceView weights;
};

/// The ways to run one convolution. They share the memory for its weights.
class Methods {
public:
    Methods(const FusedConvolution& op, const OpKernelInfo& info, const std::vector<float>& bias)
        : op_(op),
          info_(info),
          in_(info.context.inputs[0]),
          sums_(DeviceView::nhwc(nullptr, in_.half, in_.images, slide_over(op.window, in_.shape, op.filters))),
          weights_(info.initializers.reserve(DeviceView::nhwc(
              nullptr, in_.half, op.filters, {in_.shape.channels / op.groups, op.window.y.taps, op.window.x.taps}))),
          bias_(info.initializers.add(bias, {op.filters, 1, 1})) {
        constexpr int64_t deepest_direct = 512;  // beyond this it is not worth timing
        const bool is_depthwise = op.groups > 1 && op.groups == in_.shape.channels;
        if (!is_depthwise) add_product();
        if (is_depthwise || weights_.shape.count() <= deepest_direct) add_direct();
        if (info.tuning.cost && has_even_padding()) add_library(bias);
    }

    const Method& best() const {
        if (!info_.tuning.cost || methods_.size() == 1) return methods_.front();
        std::vector<double> costs(methods_.size());
        std::ranges::transform(methods_, costs.begin(), [&](const Method& each) { return cost_of(each.kernel); });
        return methods_[std::ranges::min_element(costs) - costs.begin()];
    }

private:
    bool has_even_padding() const {
        return op_.window.y.before == op_.window.y.after && op_.window.x.before == op_.window.x.after;
    }

    double cost_of(const OpKernel& kernel) const {
        constexpr int repeats = 3;
        const Memory scratch = info_.device.allocate(kernel.scratch_bytes);
        OpKernelContext context = info_.context;
        context.scratch = scratch.get();
        const Work run = [&] { kernel.enqueue(context); };
        try {
            return info_.tuning.cost(kernel.name, time_ms(context.stream, run, repeats));
        } catch (const Declined&) {
            context.stream.wait();
            return never;
        }
    }

    void add_direct() {
        const DeviceView weights = with_filters_fastest(weights_);
        const auto enqueue = [weights, op = op_, bias = bias_,
                              size = sums_.shape.size()](const OpKernelContext& context) {
            finish(context, DirectSums{context.inputs[0], weights, op.window, op.filters / op.groups, {}}, size, bias,
                   op);
        };
        methods_.push_back({{"direct", enqueue}, weights});
    }

    /// Each pixel of the batch is a column, so the filters times the patches give NHWC sums.
    void add_product() {
        const int depth = static_cast<int>(weights_.shape.count());
        const int pixels = static_cast<int>(sums_.count() / op_.filters);
        const int group_filters = op_.filters / op_.groups;
        const bool unfolds = op_.window != Window{} || !is_aligned(in_);

        const DeviceView sums = DeviceView::nhwc(nullptr, false, sums_.images, sums_.shape);
        DeviceView patches =
            DeviceView::nhwc(nullptr, in_.half, 1, {weights_.shape.channels, op_.groups, op_.window.taps()});
        // Whole fours of columns keep each band's sums aligned.
        const size_t room = std::max<size_t>(info_.tuning.most_workspace_bytes / patches.bytes() / 4 * 4, 4);
        patches.images = unfolds ? static_cast<int>(std::min<size_t>(pixels, room)) : pixels;
        size_t scratch_bytes = 0;
        claim(scratch_bytes, sums.bytes());
        const size_t patches_offset = claim(scratch_bytes, unfolds ? patches.bytes() : 0);

        const auto enqueue = [=, op = op_, weights = weights_, bias = bias_](const OpKernelContext& context) {
            const DeviceView& in = context.inputs[0];
            for (int64_t first = 0; first < pixels; first += patches.images) {
                DeviceView band = patches.at(context.scratch + patches_offset);
                band.images = static_cast<int>(std::min<int64_t>(patches.images, pixels - first));
                Matrices columns{in.data, static_cast<int>(in.pixel_stride), depth};
                if (unfolds) {
                    context.stream.fill(
                        band, Unfolded{in, op.window, sums.shape.size(), band.shape.channels, static_cast<int>(first)});
                    columns = {band.data, op.groups * depth, depth};
                }
                context.stream.multiply(
                    {.rows = group_filters,
                     .columns = band.images,
                     .depth = depth,
                     .count = op.groups,
                     .half = in.half,
                     .a = {weights.data, depth, int64_t{group_filters} * depth},
                     .b = columns,
                     .c = {context.scratch + first * op.filters * sizeof(float), op.filters, group_filters}});
            }
            finish(context, StoredSums{sums.at(context.scratch)}, sums.shape.size(), bias, op);
        };
        methods_.push_back({{unfolds ? "im2col+gemm" : "gemm", enqueue, scratch_bytes}, weights_});
    }

    /// cuDNN can add the bias and rectify by itself. For all else that is fused, one more kernel follows it.
    void add_library(const std::vector<float>& bias) {
        LibraryConvolution problem{DeviceView::nhwc(nullptr, in_.half, in_.images, in_.shape), weights_, sums_,
                                   op_.window, op_.groups};
        if (!add_algorithms(problem)) return;
        const PostOps& post = op_.post_ops;
        problem.rectifies = post.activation == Activation::relu;
        if (post.max_pool || post.adds_residual || op_.int8.output || !is_dense(info_.context.output)) return;
        if (!problem.rectifies && post.activation != Activation::linear) return;
        problem.bias = in_.half ? info_.initializers.add(bias, bias_.shape, true) : bias_;
        add_algorithms(problem);
    }

    bool add_algorithms(const LibraryConvolution& problem) {
        const size_t before = methods_.size();
        for (const LibraryAlgorithm& algorithm : info_.context.stream.algorithms_for(problem)) {
            if (algorithm.workspace_bytes <= info_.tuning.most_workspace_bytes) add_algorithm(problem, algorithm);
        }
        return methods_.size() > before;
    }

    void add_algorithm(const LibraryConvolution& problem, const LibraryAlgorithm& algorithm) {
        const bool packs = !is_dense(in_);
        size_t scratch_bytes = 0;
        claim(scratch_bytes, algorithm.workspace_bytes);
        const size_t in_offset = claim(scratch_bytes, packs ? problem.in.bytes() : 0);
        const size_t sums_offset = claim(scratch_bytes, problem.bias ? 0 : problem.out.bytes());

        const auto enqueue = [=, op = op_, bias = bias_](const OpKernelContext& context) {
            LibraryConvolution call = problem;
            call.in.data = packs ? context.scratch + in_offset : context.inputs[0].data;
            call.out.data = call.bias ? context.output.data : context.scratch + sums_offset;
            if (packs) context.stream.fill(call.in, Mapped{context.inputs[0]});
            context.stream.convolve(call, algorithm, context.scratch);
            if (!call.bias) finish(context, StoredSums{call.out}, call.out.shape.size(), bias, op);
        };
        const std::string name = algorithm.name + (problem.bias ? " (cudnn, fused)" : " (cudnn)");
        methods_.push_back({{name, enqueue, scratch_bytes}, weights_});
    }

    const FusedConvolution& op_;
    const OpKernelInfo& info_;
    DeviceView in_;
    DeviceView sums_;     // without data
    DeviceView weights_;  // NHWC, as cuBLAS and cuDNN take them
    DeviceView bias_;
    std::vector<Method> methods_;  // the first is the one to take untimed
};

}  // namespace

OpKernel convolution_kernel(const FusedConvolution& op, const OpKernelInfo& info) {
    const FoldedWeights folded(op, info.context.inputs[0].shape.channels, info.parameters);
    const Method best = Methods(op, info, folded.bias()).best();
    info.initializers.write(best.weights, folded.read_all());
    return best.kernel;
}

OpKernel convolution_kernel(const LocalConvolution& op, const OpKernelInfo& info) {
    const DeviceView& in = info.context.inputs[0];
    const Shape shape = info.context.output.shape;
    const DeviceView weights = with_filters_fastest(info.initializers.reserve(DeviceView::nhwc(
        nullptr, in.half, static_cast<int>(shape.count()), {in.shape.channels, op.window.y.taps, op.window.x.taps})));
    info.initializers.write(weights, info.parameters.values(op.weights, weights.count()));
    const DeviceView bias = info.initializers.add(info.parameters.values(op.bias, shape.count()), shape);
    return {"local", [=](const OpKernelContext& context) {
                const Size steps{op.filters, op.filters * shape.width};
                finish(context, DirectSums{context.inputs[0], weights, op.window, op.filters, steps}, shape.size(),
                       bias, {});
            }};
}

}  // namespace dusknet::cuda
