#include "backends/cpu/cpu.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "backends/cpu/pixelwise.h"
#include "backends/cpu/requantizer.h"
#include "backends/host_program.h"
#include "backends/plain/kernels.h"
#include "graph/fuse.h"
#include "graph/hoist.h"
#include "graph/layout.h"
#include "int8/bytes.h"

namespace dusknet::cpu {
namespace {

bool is_bytes(const TensorType& type) { return type.element == Element::uint8; }

/// The cycles of the cheapest way to run a convolution on a dense input, if there is any.
double least_cycles(const FusedConvolution& op, const TensorType& input, const Machine& machine,
                    Layout layout = Layout::nhwc) {
    TensorView view = TensorView::nhwc(nullptr, input);
    view.layout = layout;
    const auto candidates = candidates_for({op, view, output_shape(op, std::array{input.shape})}, machine);
    return candidates.empty() ? std::numeric_limits<double>::infinity() : cheapest(candidates).cycles;
}

/// Floats give the same sums but for rounding. Without VNNI they can be faster, in Winograd's larger tiles.
bool integers_are_faster(FusedConvolution op, const TensorType& input, const Machine& machine) {
#if defined(__aarch64__)
    constexpr double cycles_to_convert = 1.25;  // some five instructions for four values
#else
    constexpr double cycles_to_convert = 0.4;
#endif
    const double in_integers = least_cycles(op, input, machine);
    op.int8 = {};
    const auto converted = static_cast<double>(input.shape.count() + output_shape(op, std::array{input.shape}).count());
    return in_integers < least_cycles(op, {input.shape}, machine) + 2 * Machine::job_cycles +
                             converted * cycles_to_convert / machine.threads;
}

/// A direct first layer copies its input anyway, to pad it, and can interleave the image's planes as it does so.
Graph skip_interleaving(Graph graph, const Machine& machine) {
    if (graph.nodes.size() < 2) return graph;
    const Node& conversion = graph.nodes[0];
    Node& first = graph.nodes[1];
    const auto* affine = std::get_if<Affine>(&conversion.op);
    const auto* convolution = std::get_if<FusedConvolution>(&first.op);
    const TensorType& image = graph.values[Graph::input];
    const TensorType& interleaved = graph.values[conversion.output];
    if (affine == nullptr || affine->factor != 1 || affine->offset != 0 || convolution == nullptr) return graph;
    if (image.shape.channels != 3 || is_bytes(interleaved) || conversion.inputs[0] != Graph::input) return graph;
    if (first.inputs[0] != conversion.output || graph.count_readers()[conversion.output] != 1) return graph;

    const double saved = Machine::level3_cycles_per_float * static_cast<double>(image.shape.count()) / machine.threads;
    if (least_cycles(*convolution, image, machine, image.layout) >
        least_cycles(*convolution, interleaved, machine) + saved)
        return graph;
    first.inputs[0] = Graph::input;
    return prune(std::move(graph));
}

}  // namespace

Kernel choose_kernel(const Op& op, const Operands& operands, const Machine& machine, const Picker& pick) {
    if (const auto* convolution = std::get_if<FusedConvolution>(&op)) {
        return pick(candidates_for({*convolution, operands.inputs[0], operands.output.shape}, machine)).make();
    }
    if (const auto* chain = std::get_if<Chain>(&op)) return chain_kernel(*chain, operands, machine, pick);
    const bool has_bytes = is_bytes(operands.output) || std::ranges::any_of(operands.inputs, is_bytes);
    if (has_bytes && !only_moves_values(op) && !std::holds_alternative<Pool>(op)) {
        return converting_kernel(op, operands, machine);
    }
    std::optional<Kernel> kernel = pixelwise_kernel(op, operands, machine);
    return kernel ? std::move(*kernel) : plain_kernel(op, operands);
}

std::unique_ptr<Program> compile(const Graph& graph, const Parameters& parameters, const CompileOptions& options,
                                 ThreadPool& thread_pool) {
    return compile_with(cheapest, graph, parameters, options, thread_pool);
}

std::unique_ptr<Program> compile_with(const Picker& pick, const Graph& graph, const Parameters& parameters,
                                      const CompileOptions& options, ThreadPool& thread_pool) {
    const Machine machine = Machine::detect(options.max_isa, options.threads, options.int16);
    HoistedConvolutions hoisted(parameters);
    const Graph stored = store_as_bytes(to_nhwc(fuse(graph)), [&](const FusedConvolution& op, const TensorType& input) {
        return integers_are_faster(op, input, machine);
    });
    const Element narrowest = std::ranges::any_of(stored.values, is_bytes) ? Element::uint8 : Element::float32;
    const bool has_int16 = narrowest == Element::float32 && !machine.int16_units.empty();
    const VectorUnit& widest = (has_int16 ? machine.int16_units : machine.units_for(narrowest)).front();
    Graph lowered = skip_interleaving(chain_light_convolutions(hoisted.hoist(stored), options.threads), machine);
    const bool is_sparse = options.sparse_heads && narrowest == Element::float32;
    const DeferredBranches deferred = is_sparse ? defer_branches(lowered) : DeferredBranches{};
    const auto choose = [&](const Op& op, const Operands& operands) {
        Kernel kernel = choose_kernel(op, operands, machine, pick);
        kernel.spared_flops = hoisted.spared_flops(op);
        if (deferred.runs_on_patches(op)) add_patches(kernel, links_of(op), operands.inputs[0], machine, pick);
        return kernel;
    };
    return make_host_program(lowered, choose, widest.products->isa, hoisted, options.threads, thread_pool, deferred);
}

}  // namespace dusknet::cpu
