#include "backends/cpu/training/kernels.h"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/cpu/pixels.h"

// A small image gives each weight too little to do for the cost of fetching and transforming it. So the images are
// copied one below another, with the padding between them, and any kernel takes them as one tall image.

namespace dusknet::cpu {
namespace {

/// One tensor of all images, in the shared scratch.
struct Stack {
    Shape image;
    int pitch;  // the rows from one image to the next
    int images;
    ptrdiff_t offset;

    Shape shape() const { return {image.channels, (images - 1) * pitch + image.height, image.width}; }
    ptrdiff_t end() const { return offset + staggered(shape().count()); }
    TensorView whole(float* scratch) const { return TensorView::nhwc(scratch + offset, {shape()}); }
    TensorView part(float* scratch, int index) const {
        return TensorView::nhwc(whole(scratch).pixel(index * pitch, 0), {image});
    }
};

struct StackedConvolution {
    ConvolutionSite site;
    int images;
    const Microkernels* kernels;

    Slide down = site.op.window.y;
    int pitch = std::max(site.output.height,
                         divide_up(site.input.shape.height + std::max(down.before, down.after), down.stride));
    Stack input{site.input.shape, down.stride* pitch, images, 0};
    Stack output{site.output, pitch, images, input.end()};
    Stack residual{site.output, pitch, site.op.post_ops.adds_residual ? images : 1, output.end()};

    ConvolutionSite tall_site() const { return {site.op, TensorView::nhwc(nullptr, {input.shape()}), output.shape()}; }

    double copying_cycles(const Machine& machine) const {
        return 2 * (Machine::job_cycles +
                    Machine::level2_cycles_per_float * static_cast<double>(residual.end()) / machine.threads);
    }

    Kernel around(Kernel kernel) const {
        kernel.name += " stacked";
        kernel.run = std::bind_front(&StackedConvolution::run, *this, std::move(kernel.run));
        kernel.shared_scratch_size += residual.end();
        kernel.spans_batch = true;
        return kernel;
    }

private:
    void run(const std::function<void(const Call&)>& convolve, const Call& call) const {
        float* const scratch = call.shared_scratch;
        call.thread_pool.for_each(images, [&](int image, int /*worker*/) {
            put(call.batch->of(image, call.inputs[0]), input, image, scratch);
            if (site.op.post_ops.adds_residual) put(call.batch->of(image, call.inputs[1]), residual, image, scratch);
        });
        const std::array<TensorView, 2> inputs{input.whole(scratch), residual.whole(scratch)};
        Call tall = call;
        tall.inputs = std::span(inputs).first(call.inputs.size());
        tall.output = output.whole(scratch);
        tall.shared_scratch += residual.end();
        convolve(tall);
        call.thread_pool.for_each(images, [&](int image, int /*worker*/) {
            copy_pixels(output.part(scratch, image), call.batch->of(image, call.output));
        });
    }

    void put(const TensorView& from, const Stack& stack, int image, float* scratch) const {
        const TensorView part = stack.part(scratch, image);
        copy_pixels(from, part);
        if (image + 1 < images) std::fill(part.pixel(part.shape.height, 0), part.pixel(stack.pitch, 0), std::byte{});
    }

    void copy_pixels(const TensorView& from, const TensorView& to) const {
        kernels->copy({pixels_of(from, 0), pixels_of(to, 0), static_cast<int>(to.shape.pixels()), to.shape.channels});
    }
};

}  // namespace

std::vector<Candidate> stacked_candidates(const ConvolutionSite& site, int images, const Machine& machine) {
    constexpr int64_t most_floats = 1 << 24;    // keeps the stack within what a kernel can index
    constexpr int least_weights_per_float = 4;  // below this, the copies were measured to cost more than they save
    const FusedConvolution& op = site.op;
    const int64_t weights = int64_t{op.filters} * site.input.shape.channels / op.groups * op.window.taps();
    const int64_t floats = site.input.shape.count() + site.output.count();
    if (images == 1 || op.post_ops.max_pool) return {};
    if (weights < least_weights_per_float * floats || floats * images > most_floats) return {};

    const StackedConvolution stacked{site, images, machine.unit_for(op.filters).kernels};
    std::vector<Candidate> candidates = candidates_for(stacked.tall_site(), machine);
    for (Candidate& candidate : candidates) {
        candidate = {candidate.cycles + stacked.copying_cycles(machine),
                     [stacked, make = candidate.make] { return stacked.around(make()); }};
    }
    return candidates;
}

}  // namespace dusknet::cpu
