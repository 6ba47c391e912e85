#include <numeric>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/operands.h"
#include "formats/inputs.h"
#include "formats/text.h"
#include "runtime/model.h"

namespace dusknet::cli {
namespace {

/// How many floats a .weights file has up to the end of each layer.
std::vector<int64_t> layer_ends(const Model& model) {
    std::vector<int64_t> ends(model.layer_count());
    const Graph graph = model.lower(model.size());
    for (const ParameterSpec& spec : graph.parameters) ends[spec.layer] += spec.count();
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    return ends;
}

bool run(const Arguments& arguments) {
    const ModelFiles files = model_files(arguments);
    if (!files.weights) throw UsageError("WEIGHTS is missing");
    expect_operands(files.rest, {"OUT", "N"});
    const Model model(files.cfg);
    warn(model.warnings());
    const int layers = to_integer("N", files.rest[1], {1, model.layer_count()});
    const std::filesystem::path weights = find_weights(files.cfg, *files.weights);

    Inputs inputs;
    inputs.add(files.cfg);
    inputs.add(weights);
    if (files.data) inputs.add(*files.data);
    const std::unique_ptr<OutputFile> file =
        inputs.create(files.rest[0], output_kinds::first_layers(weights, layer_ends(model)));
    warn(model.copy_first_layers(weights, layers, *file));
    file->commit();
    announce(counted(layers, "layer"), file->path());
    return true;
}

}  // namespace

Command partial_command() {
    return {.name = "partial",
            .operands = "CFG WEIGHTS OUT N",
            .summary = "Saves the weights of a network's first layers",
            .details = "Writes layers 0 to N - 1 to OUT, as a start for training another network.",
            .example = "yolov4-tiny.cfg yolov4-tiny.weights yolov4-tiny.conv.29 29",
            .run = run};
}

}  // namespace dusknet::cli
