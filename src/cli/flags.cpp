#include "cli/flags.h"

#include <fmt/core.h>

#include <utility>

#include "cli/console.h"
#include "formats/text.h"
#include "formats/weights.h"

namespace dusknet::cli {
namespace {

constexpr Flag backend_flag{"backend", "NAME", "cpu (the default); blas, the plain reference; or cuda, for a GPU"};
constexpr Flag precision_flag{"precision", "NAME",
                              "fp32 (the default); int16, which is faster; or fp16 with -backend cuda"};
constexpr Flag gpu_flag{"i", "N", "The GPU for -backend cuda (default: 0)"};

}  // namespace

std::vector<Flag> with_engine_flags(std::vector<Flag> flags) {
    flags.insert(flags.end(), {threads_flag, backend_flag, precision_flag, gpu_flag});
    return flags;
}

std::vector<Flag> with_evaluation_flags(std::vector<Flag> flags) {
    flags.insert(flags.end(), {size_flag, letter_box_flag, tile_flag, tile_size_flag, nms_flag});
    return with_engine_flags(std::move(flags));
}

std::optional<int> tile_size(const Arguments& arguments) { return arguments.integer(tile_size_flag, {0, INT_MAX}); }

Options engine_options(const Arguments& arguments) {
    Options options;
    options.backend = arguments.text(backend_flag).value_or(options.backend);
    const bool on_gpu = options.backend == "cuda";
    options.threads = arguments.integer(threads_flag, {1, ThreadPool::max_threads}).value_or(options.threads);
    const std::string precision = arguments.text(precision_flag).value_or("fp32");
    if (precision == "int8") {
        throw Error("-precision cannot choose int8: the weights do",
                    "leave it out, and give as WEIGHTS a file from 'detector quantize'");
    }
    options.fp16 = on_gpu && precision == "fp16";
    options.int16 = !on_gpu && precision == "int16";
    if (precision != "fp32" && !options.fp16 && !options.int16) {
        throw Error(fmt::format("-precision {} is not available on a {}", in_quotes(precision), on_gpu ? "GPU" : "CPU"),
                    on_gpu ? "use fp32 or fp16" : "use fp32 or int16");
    }
    if (on_gpu) {
        options.gpu = arguments.integer(gpu_flag, {0, INT_MAX}).value_or(0);
    } else if (arguments.has(gpu_flag)) {
        note("-i is ignored: it picks the GPU for -backend cuda");
    }
    return options;
}

Options model_options(const ModelOperands& operands, const Arguments& arguments) {
    Options options = engine_options(arguments);
    check_precision(arguments, operands.model);
    const Size size = arguments.size(size_flag).value_or(Size{0, 0});
    options.width = size.width;
    options.height = size.height;
    options.letterbox = arguments.has(letter_box_flag);
    options.names = operands.names;
    options.tile = arguments.has(tile_flag);
    options.tile_size = tile_size(arguments);
    return options;
}

TrainingLength training_length(const Arguments& arguments, const Flag& steps_flag, const Flag& minutes_flag) {
    if (arguments.has(steps_flag) && arguments.has(minutes_flag)) {
        throw Error("-steps and -minutes both say how long to train", "give one of them");
    }
    return {.steps = arguments.integer(steps_flag, {1, 100'000'000}),
            .minutes = arguments.real(minutes_flag, {0.001, 1'000'000})};
}

void check_precision(const Arguments& arguments, const ModelSource& model) {
    if (arguments.text(precision_flag) != "fp32" && arguments.text(precision_flag) != "int16") return;
    const std::filesystem::path weights = find_model_files(model).weights;
    if (!is_int8_file(weights)) return;
    throw Error({weights.string()}, "is an int8 file, which runs only in int8", "leave out -precision, or this file");
}

}  // namespace dusknet::cli
