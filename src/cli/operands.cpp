#include "cli/operands.h"

#include <algorithm>

#include "api/dusknet/pull.h"
#include "cli/flags.h"
#include "formats/text.h"
#include "image/codecs/decode.h"
#include "import/import.h"

namespace dusknet::cli {
namespace {

namespace fs = std::filesystem;

enum class Role { names, data, cfg, weights, unknown };

Role role_of(const fs::path& file) {
    if (has_extension(file, ".names")) return Role::names;
    if (has_extension(file, ".data")) return Role::data;
    if (has_extension(file, ".cfg") || importer::is_model_file(file)) return Role::cfg;
    return has_weights_extension(file) ? Role::weights : Role::unknown;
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

/// A model's name stands for its weights if it follows a cfg, and otherwise for its cfg and, unless others follow, its
/// weights too.
std::vector<std::string> with_models_spelled_out(std::span<const std::string> operands) {
    std::vector<std::string> files;
    for (size_t i = 0; i < operands.size(); ++i) {
        const std::optional<CachedModel> model = named_model(operands[i]);
        if (!model) {
            files.push_back(operands[i]);
            continue;
        }
        const auto is_cfg = [](const std::string& file) { return role_of(file) == Role::cfg; };
        const auto is_weights = [](const std::string& file) { return role_of(file) == Role::weights; };
        const bool cfg_given = std::ranges::any_of(files, is_cfg) || std::ranges::any_of(operands, is_cfg);
        const bool weights_follow =
            i + 1 < operands.size() && (is_weights(operands[i + 1]) || named_model(operands[i + 1]));
        if (!cfg_given) files.push_back(model->cfg);
        if (cfg_given || (!weights_follow && !model->weights.empty())) files.push_back(weights_of(*model));
    }
    return files;
}

}  // namespace

bool has_weights_extension(const fs::path& file) {
    return has_extension(file, ".weights") || has_extension(file, ".int8");
}

std::optional<CachedModel> named_model(const std::string& operand) {
    std::error_code failure;
    if (fs::exists(operand, failure)) return std::nullopt;
    const auto is_it = [&](const PublishedModel& model) { return model.name == operand; };
    if (std::ranges::none_of(published_models(), is_it)) return find_shipped_model(operand);
    if (std::optional<CachedModel> model = find_cached_model(operand)) return model;
    throw Error(operand + " has not been pulled", "run: detector pull " + operand);
}

ModelSource ModelFiles::source() const {
    if (!weights && importer::is_model_file(cfg)) return {cfg};
    if (!weights || weights->empty()) throw UsageError("WEIGHTS is missing");
    return {cfg, *weights};
}

ModelFiles model_files(const Arguments& arguments) {
    std::vector<std::string> operands = with_models_spelled_out(arguments.operands);
    sort_by_role(operands);
    ModelFiles files;
    auto next = operands.begin();
    if (next != operands.end() && role_of(*next) == Role::names) files.names = *next++;
    if (arguments.has(names_flag)) files.names = arguments.text(names_flag);
    if (starts_with_data({next, operands.end()})) files.data = *next++;
    if (next == operands.end() || role_of(*next) == Role::weights) throw UsageError("CFG is missing");
    files.cfg = *next++;
    const auto may_be_weights = [&](const std::string& operand) {
        return importer::is_model_file(files.cfg) ? has_weights_extension(operand) : !has_image_extension(operand);
    };
    if (next != operands.end() && may_be_weights(*next)) files.weights = *next++;
    files.rest.assign(next, operands.end());
    return files;
}

ModelFiles model_files_with_data(const Arguments& arguments) {
    ModelFiles files = model_files(arguments);
    if (!files.data) throw UsageError("DATA is missing");
    expect_operands(files.rest, {});
    return files;
}

}  // namespace dusknet::cli
