#include "cli/command.h"
#include "cli/console.h"
#include "cli/network.h"
#include "formats/text.h"

namespace dusknet::cli {
namespace {

bool run(const Arguments& arguments) {
    const ModelFiles files = model_files(arguments.operands);
    Network network(files, arguments);
    expect_operands(files.rest, {"OUT", "N"});
    const int layers = to_integer("N", files.rest[1], {1, network.model().layer_count()});
    const std::unique_ptr<OutputFile> file = network.inputs().create(files.rest[0]);
    network.model().save_weights(*file, layers);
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
