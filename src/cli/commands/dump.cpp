#include "api/dusknet/export.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "formats/image_list.h"
#include "formats/text.h"

namespace dusknet::cli::dump_command {
namespace {

constexpr Flag out_flag{"out", "DIR", "The folder to write to"};
constexpr Flag layers_flag{"layers", "LIST", "Layer indices, as 3,7, or all (default: the heads, else the last layer)"};
constexpr Flag raw_flag{"raw", "", "Run an ONNX file as it is, and write its own outputs"};

bool run(const Arguments& arguments) {
    const ModelOperands operands = model_operands(arguments);
    auto options = call_options<DumpOptions>(operands, arguments);
    expect_operands(operands.rest, {"INPUT"});
    options.input = find_image(operands.rest.front());
    options.all_layers = arguments.text(layers_flag) == "all";
    if (!options.all_layers) options.layers = arguments.integers(layers_flag, {0, INT_MAX});
    options.out = arguments.required(out_flag);

    ConsoleListener listener;
    if (arguments.has(raw_flag)) {
        announce(counted(dump_outputs(options, listener).size(), "output"), options.out);
        return true;
    }
    announce(counted(dump_layers(options, listener).layers.size(), "layer"), options.out);
    return true;
}

}  // namespace

Command describe() {
    return {.name = "dump",
            .operands = "MODEL INPUT -out DIR",
            .summary = "Writes the outputs of layers as NumPy files",
            .details =
                "Each layer goes to DIR/<index>.npy, as float32 in (channels, height, width) order; a head gives its\n"
                "raw input, and [anchor_free] a file DIR/<index>_<scale>.npy for each scale. INPUT is an image, or a\n"
                ".npy file in that order, which is fed in as it is. With -raw, the outputs of an ONNX file go to\n"
                "DIR/output0.npy and so on, in the file's own order and shapes.",
            .example = "yolo26n.onnx dog.jpg -out tensors -layers 3,7",
            .flags = with_engine_flags({out_flag, layers_flag, raw_flag, size_flag, letter_box_flag}),
            .run = run};
}

}  // namespace dusknet::cli::dump_command
