#include "detect/recall.h"

#include <fmt/core.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/evaluation.h"
#include "formats/text.h"

namespace dusknet::cli {
namespace {

bool run(const Arguments& arguments) {
    const Network network = network_to_evaluate(arguments);
    const Dataset dataset = validation_set(network);
    RecallMeter meter;
    const bool all_read = network.run(dataset.images, request_for_recall(), [&](size_t index, const Result& result) {
        meter.add(detections_of(result), truths_of(dataset, index));
        print_aside(fmt::format("{:5} {:5} {:5}\tRPs/Img: {:.2f}\tIOU: {:.2f}%\tRecall:{:.2f}%\n", index, meter.found,
                                meter.labels, meter.proposals_per_image(), 100 * meter.average_iou(),
                                100 * meter.recall()));
    });
    print(fmt::format("Found {} of {} ({:.2f}%), with {:.2f} proposals an image\n", meter.found,
                      counted(meter.labels, "label"), 100 * meter.recall(), meter.proposals_per_image()));
    return all_read;
}

}  // namespace

Command recall_command() {
    return {.name = "recall",
            .operands = evaluation_operands,
            .summary = "Measures how many labelled objects get a box, whatever its class",
            .details = "Runs the images of DATA's valid list. As in Darknet, running totals go to stderr.",
            .example = "obj.data yolo-obj.cfg yolo-obj.weights",
            .flags = with_evaluation_flags({}),
            .run = run};
}

}  // namespace dusknet::cli
