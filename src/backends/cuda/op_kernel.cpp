#include "backends/cuda/op_kernel.h"

#include "backends/plain/gather.h"
#include "graph/fold.h"

namespace dusknet::cuda {
namespace {

/// `formula_at(context)` gives each element of the output.
template <class Function>
OpKernel filling(std::string name, Function formula_at) {
    return {std::move(name),
            [formula_at](const OpKernelContext& context) { context.stream.fill(context.output, formula_at(context)); }};
}

OpKernel make(const FusedConvolution& op, const OpKernelInfo& info) { return convolution_kernel(op, info); }

OpKernel make(const LocalConvolution& op, const OpKernelInfo& info) { return convolution_kernel(op, info); }

OpKernel make(const BatchNorm& op, const OpKernelInfo& info) {
    const Shape per_channel{info.context.output.shape.channels, 1, 1};
    const ChannelAffine affine = fold(op, per_channel.channels, info.parameters);
    const DeviceView factors = info.initializers.add(affine.factors, per_channel);
    const DeviceView offsets = info.initializers.add(affine.offsets, per_channel);
    return filling("scale", [=](const OpKernelContext& context) {
        return ScaledByChannel{context.inputs[0], factors, offsets};
    });
}

OpKernel make(const Prelu& op, const OpKernelInfo& info) {
    const Shape per_channel{info.context.output.shape.channels, 1, 1};
    const DeviceView slopes =
        info.initializers.add(fold(op, per_channel.channels, info.parameters).factors, per_channel);
    return filling("prelu", [=](const OpKernelContext& context) { return Sloped{context.inputs[0], slopes}; });
}

OpKernel make(const LayerNorm& op, const OpKernelInfo& info) {
    const Shape per_channel{info.context.output.shape.channels, 1, 1};
    const ChannelAffine affine = fold(op, per_channel.channels, info.parameters);
    const DeviceView factors = info.initializers.add(affine.factors, per_channel);
    const DeviceView offsets = info.initializers.add(affine.offsets, per_channel);
    return {"layer norm", [=](const OpKernelContext& context) {
                context.stream.launch(NormalisePixels{context.output, context.inputs[0], factors, offsets, op.epsilon});
            }};
}

/// Takes as many queries at a time as have room for their logits.
OpKernel make(const Attention& op, const OpKernelInfo& info) {
    const auto most_logits =
        static_cast<int>(std::min<size_t>(1 << 22, info.tuning.most_workspace_bytes / sizeof(float)));
    const Shape shape = info.context.output.shape;
    const int pixels = static_cast<int>(shape.pixels());
    const int at_once = std::clamp(most_logits / op.heads / op.area_pixels(shape), 1, pixels);
    const auto logits_for = [=](int queries, std::byte* memory) {
        return DeviceView::nhwc(memory, false, 1, {op.area_pixels(shape), op.heads, queries});
    };
    const auto enqueue = [=](const OpKernelContext& context) {
        for (int image = 0; image < context.output.images; ++image) {
            const DeviceView in = context.inputs[0].image(image);
            for (int first = 0; first < pixels; first += at_once) {
                const int queries = std::min(at_once, pixels - first);
                const DeviceView logits = logits_for(queries, context.scratch);
                context.stream.fill(logits, AttentionLogits{in, op, first});
                context.stream.fill(context.output.image(image).pixels(first, queries),
                                    AttendedValues{in, logits, op, first});
            }
        }
    };
    return {"attention", enqueue, logits_for(at_once, nullptr).bytes()};
}

OpKernel make(const Resize& op, const OpKernelInfo& /*info*/) {
    return filling("resize", [op](const OpKernelContext& context) { return Resampled{context.inputs[0], op}; });
}

OpKernel make(const Constant& op, const OpKernelInfo& info) {
    const DeviceView values = info.initializers.add(info.parameters.values(op.values, op.shape.count()), op.shape);
    return filling("copy", [values](const OpKernelContext& /*context*/) { return Mapped{values}; });
}

OpKernel make(const Activate& op, const OpKernelInfo& /*info*/) {
    return filling("activate", [op](const OpKernelContext& context) {
        return Mapped{context.inputs[0], {}, op.activation};
    });
}

OpKernel make(const Affine& op, const OpKernelInfo& /*info*/) {
    return filling("affine", [op](const OpKernelContext& context) { return Mapped{context.inputs[0], op}; });
}

OpKernel make(const Quantize& op, const OpKernelInfo& /*info*/) {
    return filling("round", [op](const OpKernelContext& context) { return Rounded{context.inputs[0], op.qparams}; });
}

OpKernel make(const FusedAdd& op, const OpKernelInfo& /*info*/) {
    return filling("add", [op](const OpKernelContext& context) {
        return Sum{context.inputs[0], context.inputs[1], op.activation};
    });
}

OpKernel make(const Multiply& /*op*/, const OpKernelInfo& /*info*/) {
    return filling("multiply", [](const OpKernelContext& context) {
        return Product{context.inputs[0], context.inputs[1]};
    });
}

OpKernel make(const Upsample& op, const OpKernelInfo& /*info*/) {
    return filling("upsample", [op](const OpKernelContext& context) {
        return Upsampled{context.inputs[0], op.factor};
    });
}

OpKernel make(const Concat& /*op*/, const OpKernelInfo& /*info*/) {
    return {"copy", [](const OpKernelContext& context) {
                int channel = 0;
                for (const DeviceView& input : context.inputs) {
                    const DeviceView part = context.output.channels(channel, input.shape.channels);
                    if (part != input) context.stream.fill(part, Mapped{input});
                    channel += input.shape.channels;
                }
            }};
}

/// A large window goes along the rows and then down the columns, or a global mean would be one long loop in each of a
/// few threads.
OpKernel make(const Pool& op, const OpKernelInfo& info) {
    constexpr int64_t most_taps_at_once = 25;
    if (int64_t{op.window.y.taps} * op.window.x.taps <= most_taps_at_once) {
        return filling("pool", [op](const OpKernelContext& context) { return Pooled{context.inputs[0], op}; });
    }
    const DeviceView& in = info.context.inputs[0];
    const DeviceView rows = DeviceView::nhwc(nullptr, false, in.images,
                                             {in.shape.channels, in.shape.height, info.context.output.shape.width});
    const auto enqueue = [=](const OpKernelContext& context) {
        context.stream.fill(rows.at(context.scratch), Pooled{context.inputs[0], {op.kind, {.x = op.window.x}}});
        context.stream.fill(context.output, Pooled{rows.at(context.scratch), {op.kind, {.y = op.window.y}}});
    };
    return {"pool by axes", enqueue, rows.bytes()};
}

template <class Kind>
OpKernel gathering(const Kind& op, const OpKernelInfo& info) {
    const DeviceView& in = info.context.inputs[0];
    const Sources planar = sources_of(op, {nullptr, in.shape, in.channel_stride, in.pixel_stride});
    const DeviceView order = DeviceView::planar(nullptr, false, 1, op.shape);
    Sources nhwc(planar.size());
    for (int index = 0; index < std::ssize(planar); ++index) {
        nhwc[index] = planar[order.offset(order.position(index))];
    }
    const int32_t* sources = info.initializers.add_table(nhwc);
    return filling("gather", [=](const OpKernelContext& context) {
        return Gathered{context.inputs[0], context.output.shape, sources};
    });
}

template <class Kind>
OpKernel make(const Kind& op, const OpKernelInfo& info) {
    if constexpr (is_one_of<Kind, Slice, Pad, Permute>) {
        return gathering(op, info);
    } else if constexpr (is_one_of<Kind, Softmax, NormalizeChannels>) {
        return {"normalise", [op](const OpKernelContext& context) {
                    context.stream.launch(Normalise<Kind>{context.output, context.inputs[0], op});
                }};
    } else {
        static_assert(is_one_of<Kind, Convolution, Add, Chain, TrainingOp>, "an op needs a kernel on the GPU");
        throw Error("the cuda backend runs only a fused forward pass");
    }
}

}  // namespace

std::byte* Initializers::allocate(size_t bytes) {
    bytes_ += bytes;
    return blocks_.emplace_back(device_.allocate(bytes)).get();
}

DeviceView Initializers::reserve(const DeviceView& layout) {
    const DeviceView view = layout.at(allocate(layout.bytes()));
    stream_.clear(view.data, view.bytes());
    return view;
}

void Initializers::write(const DeviceView& target, std::span<const float> values) {
    const Memory staged = device_.allocate(values.size_bytes());
    stream_.copy(staged.get(), values.data(), values.size_bytes());
    stream_.fill(target, Mapped{DeviceView::planar(staged.get(), false, target.images, target.shape)});
    stream_.wait();
}

DeviceView Initializers::add(std::span<const float> values, Shape shape, bool half) {
    const DeviceView view = reserve(DeviceView::nhwc(nullptr, half, 1, shape));
    write(view, values);
    return view;
}

std::byte* Initializers::add_bytes(std::span<const std::byte> bytes) {
    std::byte* data = allocate(bytes.size());
    if (!bytes.empty()) stream_.copy(data, bytes.data(), bytes.size());
    stream_.wait();
    return data;
}

OpKernel make_kernel(const Op& op, const OpKernelInfo& info) {
    return std::visit([&](const auto& kind) { return make(kind, info); }, op);
}

}  // namespace dusknet::cuda
