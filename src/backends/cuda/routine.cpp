#include "backends/cuda/routine.h"

#include "backends/cuda/convolution.h"
#include "backends/plain/gather.h"
#include "graph/fold.h"

namespace dusknet::cuda {
namespace {

/// `formula_at(site)` gives each element of the output.
template <class Function>
Routine filling(std::string name, Function formula_at) {
    return {std::move(name), [formula_at](const Site& site) { site.stream.fill(site.output, formula_at(site)); }};
}

Routine make(const FusedConvolution& op, const Workshop& shop) { return convolution_routine(op, shop); }

Routine make(const LocalConvolution& op, const Workshop& shop) { return convolution_routine(op, shop); }

Routine make(const BatchNorm& op, const Workshop& shop) {
    const Shape per_channel{shop.site.output.shape.channels, 1, 1};
    const ChannelAffine affine = fold(op, per_channel.channels, shop.parameters);
    const DeviceView factors = shop.constants.add(affine.factors, per_channel);
    const DeviceView offsets = shop.constants.add(affine.offsets, per_channel);
    return filling("scale", [=](const Site& site) { return ScaledByChannel{site.inputs[0], factors, offsets}; });
}

Routine make(const Constant& op, const Workshop& shop) {
    const DeviceView values = shop.constants.add(shop.parameters.values(op.values, op.shape.count()), op.shape);
    return filling("copy", [values](const Site& /*site*/) { return Mapped{values}; });
}

Routine make(const Activate& op, const Workshop& /*shop*/) {
    return filling("activate", [op](const Site& site) { return Mapped{site.inputs[0], {}, op.activation}; });
}

Routine make(const Affine& op, const Workshop& /*shop*/) {
    return filling("affine", [op](const Site& site) { return Mapped{site.inputs[0], op}; });
}

Routine make(const Quantize& op, const Workshop& /*shop*/) {
    return filling("round", [op](const Site& site) { return Rounded{site.inputs[0], op.grid}; });
}

Routine make(const FusedAdd& op, const Workshop& /*shop*/) {
    return filling("add", [op](const Site& site) { return Sum{site.inputs[0], site.inputs[1], op.activation}; });
}

Routine make(const Multiply& /*op*/, const Workshop& /*shop*/) {
    return filling("multiply", [](const Site& site) { return Product{site.inputs[0], site.inputs[1]}; });
}

Routine make(const Upsample& op, const Workshop& /*shop*/) {
    return filling("upsample", [op](const Site& site) { return Upsampled{site.inputs[0], op.factor}; });
}

Routine make(const Concat& /*op*/, const Workshop& /*shop*/) {
    return {"copy", [](const Site& site) {
                int channel = 0;
                for (const DeviceView& input : site.inputs) {
                    const DeviceView part = site.output.channels(channel, input.shape.channels);
                    if (part != input) site.stream.fill(part, Mapped{input});
                    channel += input.shape.channels;
                }
            }};
}

/// A large window goes along the rows and then down the columns, or a global mean would be one long loop in each of a
/// few threads.
Routine make(const Pool& op, const Workshop& shop) {
    constexpr int64_t most_taps_at_once = 25;
    if (int64_t{op.window.y.taps} * op.window.x.taps <= most_taps_at_once) {
        return filling("pool", [op](const Site& site) { return Pooled{site.inputs[0], op}; });
    }
    const DeviceView& in = shop.site.inputs[0];
    const DeviceView rows = DeviceView::interleaved(nullptr, false, in.images,
                                                    {in.shape.channels, in.shape.height, shop.site.output.shape.width});
    const auto enqueue = [=](const Site& site) {
        site.stream.fill(rows.at(site.scratch), Pooled{site.inputs[0], {op.kind, {.x = op.window.x}}});
        site.stream.fill(site.output, Pooled{rows.at(site.scratch), {op.kind, {.y = op.window.y}}});
    };
    return {"pool by axes", enqueue, rows.bytes()};
}

template <class Kind>
Routine gathering(const Kind& op, const Workshop& shop) {
    const DeviceView& in = shop.site.inputs[0];
    const Sources planar = sources_of(op, {nullptr, in.shape, in.channel_stride, in.pixel_stride});
    const DeviceView order = DeviceView::planar(nullptr, false, 1, op.shape);
    Sources interleaved(planar.size());
    for (int index = 0; index < std::ssize(planar); ++index) {
        interleaved[index] = planar[order.offset(order.position(index))];
    }
    const int32_t* sources = shop.constants.add_table(interleaved);
    return filling("gather", [=](const Site& site) { return Gathered{site.inputs[0], site.output.shape, sources}; });
}

template <class Kind>
Routine make(const Kind& op, const Workshop& shop) {
    if constexpr (is_one_of<Kind, Slice, Pad, Permute>) {
        return gathering(op, shop);
    } else if constexpr (is_one_of<Kind, Softmax, NormalizeChannels>) {
        return {"normalise", [op](const Site& site) {
                    site.stream.launch(Normalise<Kind>{site.output, site.inputs[0], op});
                }};
    } else {
        static_assert(is_one_of<Kind, Convolution, Add, Chain, TrainingOp>, "an op needs a routine on the GPU");
        throw Error("the cuda backend runs only a fused forward pass");
    }
}

}  // namespace

Routine routine_for(const Op& op, const Workshop& shop) {
    return std::visit([&](const auto& kind) { return make(kind, shop); }, op);
}

}  // namespace dusknet::cuda
