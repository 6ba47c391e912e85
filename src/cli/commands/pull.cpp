#include "api/dusknet/pull.h"

#include <fmt/core.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/table.h"
#include "cli/wording.h"

namespace dusknet::cli::pull_command {
namespace {

constexpr Flag mirror_flag{"mirror", "URL", "A folder with the publisher's files: https://, http:// or file://"};

void list_models() {
    Table table({{"model"}, {"size", Table::Align::right}, {"pulled"}, {"what it is"}});
    for (const PublishedModel& model : published_models()) {
        table.add({model.name, with_prefix(static_cast<double>(model.bytes), "B"), model.is_pulled ? "yes" : "no",
                   model.summary});
    }
    print(fmt::format("{}\nThe cache is {}\n", table.text(), model_cache().string()));
}

bool run(const Arguments& arguments) {
    if (arguments.operands.empty() && !arguments.has(mirror_flag)) {
        list_models();
        return true;
    }
    expect_operands(arguments.operands, {"NAME"});
    const std::string& name = arguments.operands.front();
    ConsoleListener listener;
    if (pull({name, arguments.text(mirror_flag)}, listener).downloads > 0) {
        announce(name, model_cache());
    } else {
        print_aside(fmt::format("{} is already in {}\n", name, model_cache().string()));
    }
    print_aside(fmt::format("Try it: {} test {} IMAGE\n", program_word(), name));
    return true;
}

}  // namespace

Command describe() {
    return {.name = "pull",
            .operands = "[NAME]",
            .summary = "Downloads a published pretrained model, or lists them",
            .details =
                "Checks each file's SHA-256 and keeps it in ~/.cache/dusknet/models, or under $XDG_CACHE_HOME.\n"
                "NAME then serves as CFG, as WEIGHTS or as both in every command. Needs curl.",
            .example = "yolo-fastest-1.1",
            .flags = {mirror_flag},
            .run = run};
}

}  // namespace dusknet::cli::pull_command
