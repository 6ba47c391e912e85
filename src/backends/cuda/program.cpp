#include "backends/cuda/program.h"

#include <algorithm>
#include <utility>

#include "backends/cuda/cuda.h"
#include "graph/fuse.h"

namespace dusknet::cuda {
namespace {

constexpr int planned_size = size_of(Element::float32);  // the plan is for floats, whatever is stored

Graph stacked(Graph graph, int images) {
    for (TensorType& type : graph.values) {
        type.layout = Layout::nhwc;
        type.shape.height *= images;
    }
    for (Node& node : graph.nodes) {
        if (auto* slice = std::get_if<Slice>(&node.op)) slice->shape.height *= images;
    }
    return graph;
}

/// Several images for each pass, unless that would take much memory.
int batch_for(const Graph& graph, size_t images) {
    constexpr int64_t most_images = 8;
    constexpr int64_t most_pixels = 1 << 21;
    const int64_t fitting = std::min(most_images, most_pixels / graph.shape(Graph::input).pixels());
    return static_cast<int>(std::max<size_t>(std::min<size_t>(fitting, images), 1));
}

}  // namespace

BatchArena::BatchArena(const Graph& graph, int images, bool half)
    : tall_(stacked(graph, images)), plan_(plan_memory(tall_)), prototype_{.half = half, .images = images} {}

size_t BatchArena::bytes() const { return plan_.arena_bytes / planned_size * prototype_.element_bytes(); }

DeviceView BatchArena::view(ValueId value, std::byte* memory) const {
    const Placement& placement = plan_.placements[value];
    DeviceView view = prototype_.at(memory + placement.offset / planned_size * prototype_.element_bytes());
    view.shape = tall_.shape(value);
    view.shape.height /= view.images;
    view.image_stride = view.shape.pixels() * placement.pixel_stride / planned_size;
    view.channel_stride = placement.channel_stride / planned_size;
    view.pixel_stride = placement.pixel_stride / planned_size;
    return view;
}

DeviceProgram::DeviceProgram(std::shared_ptr<const Device> target, const Graph& unfused, const Parameters& parameters,
                             const CompileOptions& options, const Tuning& tuning)
    : device(std::move(target)),
      graph(fuse(unfused)),
      arena(graph, batch_for(unfused, options.batch), options.gpu.half),
      totals{.isa = device->name(),
             .activation_bytes = arena.bytes(),
             .batch = batch_for(unfused, options.batch),
             .on_device = true} {
    const Memory trial_arena = device->allocate(arena.bytes());
    const std::unique_ptr<Stream> stream = device->make_stream();
    stream->clear(trial_arena.get(), arena.bytes());
    Initializers uploaded(*device, *stream);
    for (const Node& node : graph.nodes) {
        if (arena.has_nothing_to_do(node)) continue;
        const OpKernelContext trial = context(node, *stream, trial_arena.get(), nullptr);
        const size_t bytes_before = uploaded.bytes();
        OpKernel kernel = make_kernel(node.op, {*device, uploaded, parameters, tuning, trial});

        Step step{.layers = node.layers, .kernel = kernel.name, .flops = totals.batch * graph.flops(node)};
        step.executed_flops = step.flops;
        step.weight_bytes = uploaded.bytes() - bytes_before;
        step.bytes = step.weight_bytes + trial.output.bytes();
        for (const DeviceView& input : trial.inputs) step.bytes += input.bytes();
        totals.steps.push_back(std::move(step));
        totals.scratch_bytes = std::max(totals.scratch_bytes, kernel.scratch_bytes);
        entries.push_back({node, std::move(kernel)});
    }
    totals.weight_bytes = uploaded.bytes();
    for (const Head& head : graph.heads) anchors.push_back(uploaded.add_table(head.anchors));
    stream->wait();
    initializers = uploaded.release();
}

OpKernelContext DeviceProgram::context(const Node& node, Stream& stream, std::byte* arena_memory,
                                       std::byte* scratch) const {
    OpKernelContext result{.stream = stream, .output = arena.view(node.output, arena_memory), .scratch = scratch};
    for (const ValueId input : node.inputs) result.inputs.push_back(arena.view(input, arena_memory));
    return result;
}

std::unique_ptr<Program> compile_for(std::shared_ptr<const Device> device, const Graph& graph,
                                     const Parameters& parameters, const CompileOptions& options,
                                     const Tuning& tuning) {
    return std::make_unique<DeviceProgram>(std::move(device), graph, parameters, options, tuning);
}

}  // namespace dusknet::cuda
