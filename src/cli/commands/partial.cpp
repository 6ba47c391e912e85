#include <climits>
#include <utility>

#include "api/dusknet/export.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/operands.h"
#include "formats/text.h"
#include "runtime/model_files.h"

namespace dusknet::cli::partial_command {
namespace {

bool run(const Arguments& arguments) {
    ModelOperands operands = model_operands(arguments);
    if (operands.rest.size() == 1 && is_whole_model(operands.model.model) && !operands.model.weights.empty())
        operands.rest.insert(operands.rest.begin(), std::exchange(operands.model.weights, {}));  // which was OUT
    FirstLayersOptions options{.model = operands.trained_model(), .data = operands.data};
    expect_operands(operands.rest, {"OUT", "N"});
    options.out = operands.rest[0];
    options.layers = to_integer("N", operands.rest[1], {1, INT_MAX});

    ConsoleListener listener;
    announce(counted(options.layers, "layer"), save_first_layers(options, listener));
    return true;
}

}  // namespace

Command describe() {
    return {.name = "partial",
            .operands = "MODEL OUT N",
            .summary = "Saves the weights of a network's first layers",
            .details = "Writes layers 0 to N - 1 to OUT, as a start for training another network.",
            .example = "yolov4-tiny.cfg yolov4-tiny.weights yolov4-tiny.conv.29 29",
            .run = run};
}

}  // namespace dusknet::cli::partial_command
