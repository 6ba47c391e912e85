#include <climits>

#include "api/dusknet/export.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/operands.h"
#include "formats/text.h"

namespace dusknet::cli::partial_command {
namespace {

bool run(const Arguments& arguments) {
    const ModelFiles files = model_files(arguments);
    FirstLayersOptions options{.model = files.source(), .data = files.data_or_none()};
    expect_operands(files.rest, {"OUT", "N"});
    options.out = files.rest[0];
    options.layers = to_integer("N", files.rest[1], {1, INT_MAX});

    ConsoleListener listener;
    announce(counted(options.layers, "layer"), save_first_layers(options, listener));
    return true;
}

}  // namespace

Command describe() {
    return {.name = "partial",
            .operands = "CFG WEIGHTS OUT N",
            .summary = "Saves the weights of a network's first layers",
            .details = "Writes layers 0 to N - 1 to OUT, as a start for training another network.",
            .example = "yolov4-tiny.cfg yolov4-tiny.weights yolov4-tiny.conv.29 29",
            .run = run};
}

}  // namespace dusknet::cli::partial_command
