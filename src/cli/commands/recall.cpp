#include <fmt/core.h>

#include "api/dusknet/evaluate.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "formats/text.h"

namespace dusknet::cli::recall_command {
namespace {

class RecallPrinter : public ConsoleListener<RecallListener> {
public:
    void totals(size_t image, const RecallReport& so_far) override {
        print_aside(fmt::format("{:5} {:5} {:5}\tRPs/Img: {:.2f}\tIOU: {:.2f}%\tRecall:{:.2f}%\n", image, so_far.found,
                                so_far.labels, so_far.proposals_per_image(), 100 * so_far.average_iou(),
                                100 * so_far.recall()));
    }
};

bool run(const Arguments& arguments) {
    auto options = call_options<RecallOptions>(model_operands_with_data(arguments), arguments);
    options.max_overlap = arguments.real(nms_flag, fraction);

    RecallPrinter printer;
    const RecallReport all = measure_recall(options, printer);
    print(fmt::format("Found {} of {} ({:.2f}%), with {:.2f} proposals an image\n", all.found,
                      counted(all.labels, "label"), 100 * all.recall(), all.proposals_per_image()));
    return printer.faults() == 0;
}

}  // namespace

Command describe() {
    return {.name = "recall",
            .operands = "[DATA] MODEL",
            .summary = "Measures how many labelled objects get a box, whatever its class",
            .details =
                "Runs DATA's valid images. As in Darknet, running totals go to stderr. DATA may also be a labelled\n"
                "folder or a data.yaml.",
            .example = "obj.data yolo-obj.cfg yolo-obj.weights",
            .flags = with_evaluation_flags({}),
            .run = run};
}

}  // namespace dusknet::cli::recall_command
