#include "cli/flags.h"

#include <fmt/core.h>

#include "formats/text.h"

namespace dusknet::cli {
namespace {

constexpr Flag backend_flag{"backend", "NAME", "cpu (the default), or blas, the plain reference"};
constexpr Flag precision_flag{"precision", "NAME", "fp32, the only one on a CPU"};

}  // namespace

std::vector<Flag> with_engine_flags(std::vector<Flag> flags) {
    flags.insert(flags.end(), {threads_flag, backend_flag, precision_flag});
    return flags;
}

PlanOptions plan_options(const Arguments& arguments) {
    if (const auto precision = arguments.text(precision_flag); precision && precision != "fp32") {
        throw Error(fmt::format("-precision {} is not available on a CPU", in_quotes(*precision)), "use fp32");
    }
    PlanOptions options;
    options.backend = arguments.text(backend_flag).value_or(std::string(backend_names().front()));
    options.threads = arguments.integer(threads_flag, {1, Team::max_threads}).value_or(options.threads);
    return options;
}

}  // namespace dusknet::cli
