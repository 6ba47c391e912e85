#include <fmt/core.h>

#include <list>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/published_models.h"
#include "cli/table.h"
#include "cli/wording.h"
#include "formats/input_file.h"
#include "formats/model_cache.h"
#include "formats/output_file.h"
#include "formats/suggest.h"
#include "formats/text.h"
#include "video/subprocess.h"

namespace dusknet::cli {
namespace {

namespace fs = std::filesystem;

constexpr Flag mirror_flag{"mirror", "URL", "A folder with the publisher's files: https://, http:// or file://"};

fs::path cache_folder() {
    if (const std::optional<fs::path> folder = model_cache_folder()) return *folder;
    throw Error("there is no folder for the cache of models", "set XDG_CACHE_HOME or HOME to an absolute path");
}

void list_models() {
    Table table({{"model"}, {"size", Table::Align::right}, {"pulled"}, {"what it is"}});
    for (const PublishedModel& model : published_models) {
        table.add({std::string(model.name), with_prefix(static_cast<double>(model.weights.bytes), "B"),
                   find_cached_model(model.name) ? "yes" : "no", std::string(model.summary)});
    }
    print(fmt::format("{}\nThe cache is {}\n", table.text(), cache_folder().string()));
}

const PublishedModel& model_named(std::string_view name) {
    if (const PublishedModel* model = find_published_model(name)) return *model;
    std::vector<std::string_view> names;
    names.reserve(published_models.size());
    for (const PublishedModel& model : published_models) names.push_back(model.name);
    throw Error("no model is called " + in_quotes(name), suggest(name, names));
}

/// Without a slash at its end, and with its spaces escaped, which curl would refuse.
std::string mirror_address(std::string_view given) {
    if (!given.starts_with("https://") && !given.starts_with("http://") && !given.starts_with("file://")) {
        throw Error(fmt::format("-mirror {} is not a URL", in_quotes(given)), "start it with https:// or file://");
    }
    if (given.ends_with('/')) given.remove_suffix(1);
    std::string address;
    for (const char letter : given) address += letter == ' ' ? "%20" : std::string(1, letter);
    return address;
}

// Programs do the downloading and the hashing, because their libraries would slow the start of every command.
bool is_genuine(std::string_view bytes, const PublishedFile& file) {
    const video::ProgramResult hash = video::run_program({"sha256sum"}, bytes, 1000);
    if (!hash.succeeded) throw Error("sha256sum failed: " + hash.complaint);
    return hash.output.starts_with(file.sha256);
}

bool is_genuine_copy(const fs::path& path, const PublishedFile& file) {
    std::error_code failure;
    return fs::is_regular_file(path, failure) &&
           is_genuine(InputFile(path, "a model's file").read(file.bytes + 1), file);
}

std::string download(std::string_view address, const PublishedFile& file) {
    const std::string url = fmt::format("{}/{}", address, file.name);
    show_status(fmt::format("Downloading {}", file.name));
    video::ProgramResult curl =
        video::run_program({"curl", "--silent", "--show-error", "--fail", "--location", "--globoff",
                            "--connect-timeout", "30", "--speed-time", "60", "--url", url},
                           "", file.bytes + 1);
    if (!curl.succeeded && curl.output.size() <= file.bytes) {
        throw Error({url}, "cannot be downloaded: " + curl.complaint, "check the connection, or the -mirror");
    }
    if (!is_genuine(curl.output, file)) {
        throw Error({url}, fmt::format("is not the published file, whose SHA-256 is {}", file.sha256),
                    "nothing was kept, so try again or use another -mirror");
    }
    return std::move(curl.output);
}

/// Fetches the files that are missing or damaged, and stores none until all are good. Returns how many there were.
size_t pull(const PublishedModel& model, std::string_view address, const fs::path& folder) {
    create_output_folder(folder);
    const CachedModel cached = model_in(folder, model.name);
    std::list<OutputFile> outputs;
    for (const auto& [path, file] : {std::pair(cached.cfg, model.cfg), std::pair(cached.names, model.names),
                                     std::pair(cached.weights, model.weights)}) {
        if (!is_genuine_copy(path, file)) outputs.emplace_back(path).write(download(address, file));
    }
    for (OutputFile& output : outputs) output.commit();
    return outputs.size();
}

bool run(const Arguments& arguments) {
    if (arguments.operands.empty() && !arguments.has(mirror_flag)) {
        list_models();
        return true;
    }
    expect_operands(arguments.operands, {"NAME"});
    const PublishedModel& model = model_named(arguments.operands.front());
    const std::optional<std::string> mirror = arguments.text(mirror_flag);
    const fs::path folder = cache_folder();
    if (pull(model, mirror ? mirror_address(*mirror) : std::string(model.address), folder) > 0) {
        announce(model.name, folder);
    } else {
        print_aside(fmt::format("{} is already in {}\n", model.name, folder.string()));
    }
    print_aside(fmt::format("Try it: {} test {} IMAGE\n", program_word(), model.name));
    return true;
}

}  // namespace

Command pull_command() {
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

}  // namespace dusknet::cli
