#include "cli/operands.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/flags.h"
#include "formats/files/input_file.h"
#include "formats/text.h"
#include "formats/weights.h"
#include "image/codecs/decode.h"

namespace dusknet::cli {
namespace {

namespace fs = std::filesystem;

enum class Role { names, data, cfg, weights, unknown };

bool is_folder(const fs::path& path) {
    std::error_code ignored;
    return fs::is_directory(path, ignored);
}

/// A model's name counts as weights, which is what it stands for beside a cfg or after another model.
Role role_of(const fs::path& file) {
    if (has_extension(file, ".names")) return Role::names;
    if (has_extension(file, ".data") || has_extension(file, ".yaml") || has_extension(file, ".yml")) return Role::data;
    if (has_extension(file, ".cfg")) return Role::cfg;
    std::error_code ignored;
    if (has_extension(file, ".weights") || has_extension(file, ".int8")) return Role::weights;
    return !fs::exists(file, ignored) && is_model_name(file) ? Role::weights : Role::unknown;
}

bool has_sections(const fs::path& file) {
    const std::vector<std::string> lines = read_lines(file, "a cfg or data file");
    return std::any_of(lines.begin(), lines.end(), [](const std::string& line) { return line.starts_with('['); });
}

/// Whether the first operand is DATA. The extensions settle most cases, and what the file holds settles the rest,
/// unless it is a pipe, which can be read only once.
bool starts_with_data(std::span<const std::string> operands) {
    const auto is = [&](size_t place, Role role) {
        return place < operands.size() && role_of(operands[place]) == role;
    };
    if (is(1, Role::cfg)) return true;
    if (operands.empty() || is(0, Role::cfg) || is(0, Role::weights)) return false;
    if (is(1, Role::weights) && !is(0, Role::data)) return false;
    std::error_code failure;
    if (has_image_extension(operands.front())) return false;
    if (fs::is_regular_file(operands.front(), failure)) return !has_sections(operands.front());
    return is(0, Role::data) || is(2, Role::weights);
}

/// Sorts the leading operands whose roles are known. A role that comes again ends them, because what follows the model
/// may be an output such as `out.weights`.
void sort_by_role(std::vector<std::string>& operands) {
    auto end = operands.begin();
    const auto has_same_role = [&](const std::string& earlier) { return role_of(earlier) == role_of(*end); };
    while (end != operands.end() && role_of(*end) != Role::unknown &&
           std::none_of(operands.begin(), end, has_same_role)) {
        ++end;
    }
    std::sort(operands.begin(), end, [](const auto& a, const auto& b) { return role_of(a) < role_of(b); });
}

/// Darknet's form: `[DATA] CFG [WEIGHTS] ...`, where a file may have any extension and WEIGHTS may be a folder.
ModelOperands around_cfg(std::vector<std::string> operands) {
    sort_by_role(operands);
    ModelOperands sorted;
    auto next = operands.begin();
    if (next != operands.end() && role_of(*next) == Role::names) sorted.names = *next++;
    if (starts_with_data({next, operands.end()})) sorted.data = *next++;
    if (next != operands.end() && is_named_as_weights(*next))
        throw UsageError(
            fmt::format("MODEL is missing: {} holds only weights, and goes after a cfg or an ONNX file", *next));
    if (next == operands.end() || role_of(*next) == Role::weights || has_image_extension(*next))
        throw UsageError("MODEL is missing");
    sorted.model.model = *next++;
    if (next != operands.end() && !has_image_extension(*next)) sorted.model.weights = *next++;
    sorted.rest.assign(next, operands.end());
    return sorted;
}

/// Empty unless it is a file of text.
std::string start_of(const fs::path& operand) {
    std::error_code ignored;
    if (has_image_extension(operand) || !fs::is_regular_file(operand, ignored)) return {};
    const std::string start = InputFile(operand, "a cfg or data file").read(4096);
    return start.find('\0') == std::string::npos ? start : "";
}

/// Whether what stands before the model is DATA under another extension, and not images or a video.
bool may_be_data(const fs::path& operand) {
    if (is_folder(operand)) return !is_labelled_folder(operand);
    std::error_code ignored;
    if (has_image_extension(operand) || operand == "-" || operand.native().find("://") != std::string::npos)
        return false;
    return !fs::is_regular_file(operand, ignored) || start_of(operand).find('=') != std::string::npos;
}

/// The others, in any order, around a model that is one operand.
ModelOperands around_whole_model(std::span<const std::string> operands, size_t model) {
    ModelOperands sorted{.model = {operands[model]}};
    for (size_t place = 0; place < operands.size(); ++place) {
        if (place == model) continue;
        const fs::path operand = operands[place];
        const Role role = role_of(operand);
        const auto is_weights = [&] {
            return role == Role::weights || is_named_as_weights(operand) ||
                   (!has_image_extension(operand) && is_int8_file(operand));
        };
        if (role == Role::names && sorted.names.empty()) {
            sorted.names = operand;
        } else if (sorted.model.weights.empty() && is_weights()) {
            sorted.model.weights = operand;
        } else if (sorted.data.empty() && (role == Role::data || (place < model && may_be_data(operand)))) {
            sorted.data = operand;
        } else {
            sorted.rest.push_back(operand);
        }
    }
    return sorted;
}

/// A project is the model only if no file or name is, since it may also be DATA.
ModelOperands sorted_operands(const std::vector<std::string>& operands) {
    const auto is_cfg = [](const std::string& operand) { return has_extension(operand, ".cfg"); };
    const auto is_project = [](const std::string& operand) { return ProjectFolder::at(operand).has_value(); };
    if (std::ranges::any_of(operands, is_cfg)) return around_cfg(operands);
    auto model = std::ranges::find_if(operands, [&](const std::string& operand) {
        return !has_image_extension(operand) && is_whole_model(operand) && !is_project(operand);
    });
    if (model == operands.end()) model = std::ranges::find_if(operands, is_project);
    if (model == operands.end()) return around_cfg(operands);
    // After a cfg with another extension, net.bin is its weights and not another framework's model.
    if (model != operands.begin() && start_of(model[-1]).find("[net") != std::string::npos) return around_cfg(operands);
    return around_whole_model(operands, model - operands.begin());
}

}  // namespace

bool is_named_as_weights(const fs::path& file) {
    if (has_extension(file.stem(), ".conv")) return !has_extension(file, ".cfg") && !has_image_extension(file);
    return has_extension(file, ".weights") || has_extension(file, ".int8") || has_extension(file, ".backup");
}

const ModelSource& ModelOperands::trained_model() const {
    std::error_code ignored;
    const bool is_cfg = has_extension(model.model, ".cfg") || fs::is_regular_file(model.model, ignored);
    if (model.weights.empty() && is_cfg && !is_whole_model(model.model)) throw UsageError("WEIGHTS is missing");
    return model;
}

ModelOperands model_operands(const Arguments& arguments) {
    ModelOperands sorted = sorted_operands(arguments.operands);
    if (arguments.has(names_flag)) sorted.names = *arguments.text(names_flag);
    return sorted;
}

ModelOperands model_operands_with_data(const Arguments& arguments) {
    ModelOperands sorted = model_operands(arguments);
    if (sorted.data.empty() && !sorted.rest.empty() && !is_named_as_weights(sorted.rest.front())) {
        sorted.data = sorted.rest.front();
        sorted.rest.erase(sorted.rest.begin());
    }
    if (ProjectFolder::at(sorted.data) && !find_data_file({}, sorted.model.model).empty()) {
        if (!is_labelled_folder(sorted.data)) {
            throw Error(fmt::format("{} and {} are both projects, so either could be the model",
                                    sorted.model.model.string(), sorted.data.string()),
                        "name the model.data of the one that is DATA");
        }
        std::swap(sorted.data, sorted.model.model);  // a folder from `import` has no data, so it is the model
    }
    if (sorted.data.empty() && find_data_file({}, sorted.model.model).empty()) {
        require_model(sorted.model.model);  // which may have been meant as a project
        throw UsageError("DATA is missing");
    }
    expect_operands(sorted.rest, {});
    return sorted;
}

}  // namespace dusknet::cli
