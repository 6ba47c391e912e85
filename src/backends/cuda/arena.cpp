#include "backends/cuda/arena.h"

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

}  // namespace dusknet::cuda
