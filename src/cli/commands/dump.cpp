#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/network.h"
#include "formats/npy.h"
#include "formats/text.h"
#include "image/decode.h"
#include "runtime/int8_network.h"
#include "runtime/profile.h"

namespace dusknet::cli {
namespace {

namespace fs = std::filesystem;

constexpr Flag out_flag{"out", "DIR", "The folder to write to"};
constexpr Flag layers_flag{"layers", "LIST", "Layer indices, as 3,7, or all (default: the heads, else the last layer)"};

std::vector<int> chosen_layers(const Arguments& arguments, const Graph& graph) {
    if (arguments.text(layers_flag) == "all") return all_layers(graph);
    const int last = static_cast<int>(graph.layers.size()) - 1;
    std::vector<int> layers = arguments.integers(layers_flag, {0, last});
    if (layers.empty()) {
        for (const Head& head : graph.heads) layers.push_back(head.layer);
    }
    if (layers.empty()) layers.push_back(last);
    std::sort(layers.begin(), layers.end());
    layers.erase(std::unique(layers.begin(), layers.end()), layers.end());
    return layers;
}

Tensor read_input(const fs::path& file, Shape wanted) {
    Tensor tensor = read_npy(file);
    const Shape found = tensor.shape;
    if (found == wanted) return tensor;
    throw Error({file},
                fmt::format("has shape ({}, {}, {}), but the network takes ({}, {}, {})", found.channels, found.height,
                            found.width, wanted.channels, wanted.height, wanted.width),
                found.channels == wanted.channels ? "add -size " + to_string(found.size())
                                                  : "save it as (channels, height, width)");
}

bool run(const Arguments& arguments) {
    const ModelFiles files = model_files(arguments);
    const bool takes_tensor = !files.rest.empty() && has_extension(files.rest.front(), ".npy");
    Network network(files, arguments, takes_tensor ? Network::Sizing::exact : Network::Sizing::rounded);
    expect_operands(files.rest, {"INPUT"});
    const fs::path input = find_image(files.rest.front());
    network.inputs().add(input);

    const Graph graph = network.lower();
    PlanOptions engine = plan_options(arguments);
    engine.kept_layers = chosen_layers(arguments, graph);
    const fs::path folder = arguments.required(out_flag);
    std::vector<std::tuple<fs::path, int, ValueId>> tensors;
    for (const int layer : engine.kept_layers) {
        for (const ValueId value : graph.tensors_of(layer))
            tensors.emplace_back(folder / (graph.tensor_name(layer, value) + ".npy"), layer, value);
    }
    create_output_folder(folder);
    for (const auto& [path, layer, value] : tensors) network.inputs().check(path, output_kinds::tensor());

    Session session(network.plan(graph, engine));
    const Shape shape = session.plan().input();
    if (takes_tensor) {
        copy(read_input(input, shape).view(), session.input());
    } else {
        require_image_channels(shape.channels);
        session.set_image(load_image(input, shape.channels), fit_for(graph, network.letterbox()));
    }
    session.forward();
    for (const auto& [path, layer, value] : tensors) {
        const std::unique_ptr<OutputFile> file = network.inputs().create(path, output_kinds::tensor());
        Tensor output(session.output(value));
        if (const Int8Network* int8 = network.model().int8()) int8->undo_gains(layer, output);
        write_npy(*file, output);
        file->commit();
    }
    announce(counted(engine.kept_layers.size(), "layer"), folder);
    return true;
}

}  // namespace

Command dump_command() {
    return {.name = "dump",
            .operands = "CFG WEIGHTS INPUT -out DIR",
            .summary = "Writes the outputs of layers as NumPy files",
            .details =
                "Each layer goes to DIR/<index>.npy, as float32 in (channels, height, width) order; a head gives its\n"
                "raw input, and [anchor_free] a file DIR/<index>_<scale>.npy for each scale. INPUT is an image, or a\n"
                ".npy file in that order, which is fed in as it is.",
            .example = "yolov4-tiny.cfg yolov4-tiny.weights dog.jpg -out tensors -layers 3,7",
            .flags = with_engine_flags({out_flag, layers_flag, size_flag, letter_box_flag}),
            .run = run};
}

}  // namespace dusknet::cli
