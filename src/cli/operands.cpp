#include "cli/operands.h"

#include <algorithm>

#include "cli/arguments.h"
#include "formats/image_list.h"
#include "formats/text.h"
#include "image/decode.h"

namespace dusknet::cli {
namespace {

namespace fs = std::filesystem;

enum class Role { data, cfg, weights, unknown };

Role role_of(const fs::path& file) {
    if (has_extension(file, ".data")) return Role::data;
    if (has_extension(file, ".cfg")) return Role::cfg;
    return has_extension(file, ".weights") ? Role::weights : Role::unknown;
}

bool has_sections(const fs::path& file) {
    const std::vector<std::string> lines = read_lines(file, "a cfg or data file");
    return std::any_of(lines.begin(), lines.end(), [](const std::string& line) { return line.starts_with('['); });
}

bool starts_with_data(const std::vector<std::string>& operands) {
    const Role role = role_of(operands.front());
    return role == Role::data || (role == Role::unknown && !has_sections(operands.front()));
}

/// A role that comes again ends the run, because what follows the model may be an output such as `out.weights`.
void sort_by_role(std::vector<std::string>& operands) {
    auto end = operands.begin();
    const auto has_same_role = [&](const std::string& earlier) { return role_of(earlier) == role_of(*end); };
    while (end != operands.end() && role_of(*end) != Role::unknown &&
           std::none_of(operands.begin(), end, has_same_role)) {
        ++end;
    }
    std::sort(operands.begin(), end, [](const auto& a, const auto& b) { return role_of(a) < role_of(b); });
}

void add_folder(const fs::path& folder, std::vector<std::string>& images) {
    const size_t before = images.size();
    std::error_code failure;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure)) {
        std::error_code broken_link;
        const bool hidden = entry.path().filename().native().starts_with('.');
        if (hidden || !has_image_extension(entry.path()) || entry.is_directory(broken_link)) continue;
        images.push_back(entry.path());
    }
    if (failure) throw Error({folder}, "cannot list this folder: " + failure.message(), "check its permissions");
    if (images.size() == before) throw Error({folder}, "has no images", "name the folders that hold them directly");
    std::sort(images.begin() + before, images.end());
}

}  // namespace

bool has_extension(const fs::path& file, std::string_view extension) {
    return lower_case(file.extension().native()) == extension;
}

ModelFiles model_files(std::vector<std::string> operands) {
    sort_by_role(operands);
    ModelFiles files;
    auto next = operands.begin();
    if (next != operands.end() && starts_with_data(operands)) files.data = *next++;
    if (next == operands.end() || role_of(*next) == Role::weights) throw UsageError("CFG is missing");
    files.cfg = *next++;
    if (next != operands.end() && !has_image_extension(*next)) files.weights = *next++;
    files.rest.assign(next, operands.end());
    return files;
}

fs::path find_image(const fs::path& given) {
    std::error_code failure;
    return !fs::exists(given, failure) && fs::exists("data" / given, failure) ? "data" / given : given;
}

std::vector<std::string> listed_images(const fs::path& list) {
    const std::vector<fs::path> images = read_image_list(list);
    return {images.begin(), images.end()};
}

std::vector<std::string> expand_images(const std::vector<std::string>& operands) {
    std::vector<std::string> images;
    for (const std::string& operand : operands) {
        std::error_code failure;
        if (fs::is_directory(operand, failure)) {
            add_folder(operand, images);
        } else if (has_extension(operand, ".txt")) {
            for (std::string& image : listed_images(operand)) images.push_back(std::move(image));
        } else {
            images.push_back(operand);
        }
    }
    return images;
}

}  // namespace dusknet::cli
