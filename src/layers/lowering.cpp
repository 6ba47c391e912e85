#include "layers/lowering.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "layers/registry.h"

namespace dusknet {
namespace {

void append(std::vector<Diagnostic>& list, std::vector<Diagnostic> more) {
    std::ranges::move(more, std::back_inserter(list));
}

ValueId lower_layer(LayerContext& layer, const layers::Kind& kind) {
    const ValueId output = kind.lower(layer);
    layer.keys().refuse("dontload dontloadscales numload");
    layer.training().only_forward = layer.training_keys().flag("onlyforward");
    layer.keys().ignore_keys_of(layer.training_keys());
    layer.keys().ignore(
        "learning_rate stopbackward dont_update burnin_update train_only_bn clip dontsave truth smooth "
        "stream wait_stream");
    if (const Shape shape = layer.shape(output); std::max(shape.width, shape.height) > limits::layer_side) {
        layer.misfit(fmt::format("gives {}, over the limit of {} for a side", to_string(shape), limits::layer_side));
    }
    return output;
}

/// Lowers the next section. A layer that fails stands as its input, so that those after it can still be checked.
void add_layer(Lowering& lowering, const Cfg& cfg, std::vector<bool>& in_doubt) {
    LayerContext context(lowering, cfg.layers, in_doubt);
    std::vector<Layer>& done = lowering.graph.layers;
    Layer layer{.output = done.empty() ? Graph::input : done.back().output};
    bool failed = true;
    try {
        const layers::Kind& kind = layers::kind_of(context.keys().section());
        layer = {std::string(kind.name), lower_layer(context, kind), context.training()};
        append(lowering.warnings, context.keys().warnings());
        failed = false;
    } catch (const Misfit& misfit) {
        if (!context.is_in_doubt() && !lowering.misfit) {
            lowering.misfit = lowering.errors.size();
            lowering.errors.push_back(misfit.diagnostic());
        }
    } catch (const Error& error) {
        if (!context.is_in_doubt()) lowering.errors.push_back(error.diagnostic());
    }
    in_doubt.push_back(failed || context.is_in_doubt());
    done.push_back(std::move(layer));
}

void choose_outputs(Graph& graph) {
    for (const Head& head : graph.heads) graph.outputs.push_back(head.input);
    for (Head& head : graph.heads) {
        head.extras.for_each_tensor([&](ValueId value) {
            if (std::ranges::count(graph.outputs, value) == 0) graph.outputs.push_back(value);
        });
    }
    if (graph.outputs.empty()) graph.outputs.push_back(graph.layers.back().output);
}

/// The most elements that are written and still to be read at any one time, before fusion.
double peak_live_elements(const Graph& graph) {
    std::vector<bool> live(graph.values.size());
    double elements = 0;
    double peak = 0;
    const auto set_live = [&](ValueId value, bool now) {
        if (live[value] != now) elements += static_cast<double>(graph.shape(value).count()) * (now ? 1 : -1);
        live[value] = now;
        peak = std::max(peak, elements);
    };
    for (const ValueId output : graph.outputs) set_live(output, true);
    for (size_t left = graph.nodes.size(); left > 0; --left) {
        const Node& node = graph.nodes[left - 1];
        set_live(node.output, true);
        for (const ValueId input : node.inputs) set_live(input, true);
        set_live(node.output, false);
    }
    return peak;
}

/// A limit that rules the network out before any layer is read.
std::optional<Diagnostic> excess_at_start(const Cfg& cfg, Shape input) {
    if (!limits::input_side.contains(input.width) || !limits::input_side.contains(input.height)) {
        return Diagnostic{Location(), fmt::format("the network size {} is out of range", to_string(input.size())),
                          fmt::format("use sides from 1 to {}", limits::input_side.high)};
    }
    if (static_cast<double>(input.count()) > limits::tensor_elements) {
        return Diagnostic{cfg.net.location_of("channels"), "the input is over the limit of 2^31 values in a tensor",
                          "use fewer channels"};
    }
    if (std::ssize(cfg.layers) > limits::layers) {
        return Diagnostic{cfg.layers[limits::layers].where,
                          fmt::format("{} layers are over the limit of {}", cfg.layers.size(), limits::layers),
                          "use a smaller network"};
    }
    return {};
}

void check_totals(Lowering& lowering, const Location& file) {
    const Graph& graph = lowering.graph;
    const auto check = [&](double amount, double limit, double unit, std::string_view what) {
        if (amount <= limit) return;
        lowering.errors.push_back(
            {file,
             fmt::format("at {} the network needs {:.1f} {}, over the limit of {:.0f}",
                         to_string(graph.shape(Graph::input).size()), amount / unit, what, limit / unit),
             "use a smaller size or fewer filters"});
    };
    constexpr double floats_per_gib = 0x1p28;
    check(static_cast<double>(graph.parameter_count()), limits::parameters, floats_per_gib, "GiB of parameters");
    check(peak_live_elements(graph), limits::live_elements, floats_per_gib, "GiB of tensors at once");
    check(graph.flops(), limits::flops, 1e12, "TFLOP");
}

/// The nearest multiple of `step`, from `side` on in the direction of its sign, that fits as both width and height.
std::optional<int> nearest_fitting_side(const Cfg& cfg, int side, int step) {
    constexpr int tries = 16;
    int candidate = side - side % step + (step > 0 && side % step != 0 ? step : 0);
    for (int tried = 0; tried < tries && limits::input_side.contains(candidate); ++tried, candidate += step) {
        if (!lower_layers(cfg, Size{candidate, candidate}).misfit) return candidate;
    }
    return {};
}

}  // namespace

Lowering lower_layers(const Cfg& cfg, std::optional<Size> size) {
    Lowering lowering{.graph = Graph({}), .warnings = cfg.warnings};
    Keys keys(cfg.net, lowering.errors);
    const NetSettings net = read_net(keys);
    append(lowering.warnings, keys.warnings());
    lowering.proportions = net.proportions;
    lowering.tile_size = net.tile_size;

    const Size sides = size.value_or(net.input.size());
    const Shape input{net.input.channels, sides.height, sides.width};
    if (std::optional<Diagnostic> excess = excess_at_start(cfg, input)) {
        lowering.errors.push_back(std::move(*excess));
        return lowering;
    }
    lowering.graph = Graph(input);
    lowering.graph.selection = net.selection;
    std::vector<bool> in_doubt{keys.guessed()};
    while (lowering.graph.layers.size() < cfg.layers.size()) add_layer(lowering, cfg, in_doubt);
    choose_outputs(lowering.graph);
    lowering.graph.preprocessing = net.preprocessing;
    if (!net.states_fit && lowering.graph.heads.empty()) lowering.graph.preprocessing.fit = Fit::centre_crop;
    if (lowering.errors.empty()) check_totals(lowering, {cfg.net.where.file});
    return lowering;
}

std::vector<Size> nearest_fitting_sizes(const Cfg& cfg, Size size) {
    std::vector<Size> sizes;
    // Multiples of 32 come first: sizes in between may fit too, but their grids are out of step with each other.
    for (const int step : {-32, 32, -1, 1}) {
        if (step == -1 && !sizes.empty()) break;
        const std::optional<int> width = nearest_fitting_side(cfg, size.width, step);
        const std::optional<int> height = nearest_fitting_side(cfg, size.height, step);
        if (width && height && !lower_layers(cfg, Size{*width, *height}).misfit) sizes.push_back({*width, *height});
    }
    return sizes;
}

}  // namespace dusknet
