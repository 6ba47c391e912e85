#include "train/project/base_network.h"

#include <fmt/core.h>

#include "core/embed.h"
#include "formats/model_cache.h"
#include "formats/text.h"
#include "layers/input_size.h"
#include "layers/lowering.h"
#include "runtime/model_files.h"
#include "train/settings.h"
#include "train/starting_point.h"

DUSKNET_EMBED(dusknet_base_cfg, DUSKNET_BASE_CFG);

namespace dusknet {
namespace {

namespace fs = std::filesystem;

constexpr const char* built_in_name = "squeezed-edge-yolo";
constexpr const char* pretrained_name = "yolo-fastest-1.1";

std::optional<fs::path> if_present(const fs::path& file) {
    std::error_code ignored;
    return fs::is_regular_file(file, ignored) ? std::optional(file) : std::nullopt;
}

/// The cfg is in the program. The weights are among the shipped models, which may be gone.
BaseNetwork built_in() {
    const std::vector<std::string_view> pieces = split(trim(dusknet_base_cfg), '\n');
    const std::vector<std::string> lines(pieces.begin(), pieces.end());
    const std::optional<CachedModel> shipped = find_shipped_model(built_in_name);
    return {.lines = lines,
            .cfg = parse_cfg(lines, built_in_name),
            .weights = shipped ? std::optional(shipped->weights) : std::nullopt,
            .is_built_in = true};
}

BaseNetwork from_files(const ModelFiles& files) {
    require_cfg(files.cfg, "a project", trainable_models);
    BaseNetwork base{.lines = read_lines(files.cfg, "a cfg file")};
    base.cfg = parse_cfg(base.lines, files.cfg.string());
    const fs::path weights = files.weights_to_train();
    base.weights = weights.empty() ? if_present(fs::path(files.cfg).replace_extension(".weights")) : weights;
    return base;
}

BaseNetwork look_up(const std::optional<std::string>& from) {
    if (!from) {
        const std::optional<CachedModel> model = find_cached_model(pretrained_name);
        return model ? from_files({model->cfg, model->weights}) : built_in();
    }
    std::error_code ignored;
    const bool is_file = fs::exists(*from, ignored) && !fs::is_directory(*from, ignored);
    if (from == built_in_name && !is_file && !ProjectFolder::at(*from)) return built_in();
    if (is_file || is_whole_model(*from)) return from_files(find_model_files({*from}));
    throw Error({*from}, "is neither a cfg file nor a model that has been pulled",
                fmt::format("check the path, see `detector pull`, or use {}", built_in_name));
}

}  // namespace

BaseNetwork find_base_network(const std::optional<std::string>& from, std::optional<Size> size) {
    BaseNetwork base = look_up(from);
    const Location where{base.cfg.net.where.file};
    if (size) {
        const Size own = lower_layers(base.cfg).graph.shape(Graph::input).size();
        if (size->width == 0) size->width = own.width;
        if (size->height == 0) size->height = own.height;
        const InputSize rounded = round_to_strides(base.cfg, *size);
        base.size = size = rounded.size;
        base.size_note = rounded.note;
    }
    const Lowering lowering = lower_layers(base.cfg, size);
    if (size && lowering.misfit) {
        std::string sizes;
        for (const Size near : nearest_fitting_sizes(base.cfg, *size)) {
            sizes += (sizes.empty() ? "use the size " : " or ") + to_string(near);
        }
        throw Error(where, "cannot run at " + to_string(*size), sizes);
    }
    if (!lowering.errors.empty()) throw Error(lowering.errors.front());
    if (lowering.graph.heads.empty()) {
        throw Error(where, "is not a detector", "start from a cfg with a head, such as [yolo] or [anchor_free]");
    }
    std::vector<Diagnostic> problems;  // the project's own settings will mend most of them
    read_training_settings(base.cfg, problems);
    for (const Diagnostic& problem : problems) {
        if (problem.problem.ends_with("can run but not train")) throw Error(problem);
    }
    return base;
}

}  // namespace dusknet
