#include "formats/project_folder.h"

#include <algorithm>
#include <string>
#include <vector>

#include "formats/data.h"
#include "formats/files/input_file.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

fs::path file_or_none(fs::path path) {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored)) path.clear();
    return path;
}

/// The last column of a run's log is mAP. A `_best` outlives its run, so only the log tells whose it is.
bool logs_map(const fs::path& log) {
    const std::vector<std::string> rows = read_lines(log, "a training log");
    const auto has_map = [](const std::string& row) { return !row.empty() && !row.ends_with(','); };
    return std::ranges::count_if(rows, has_map) > 1;  // the header is one
}

bool have_same_bytes(const fs::path& a, const fs::path& b) {
    constexpr size_t piece = 1 << 20;
    InputFile first(a, "a weights file");
    InputFile second(b, "a weights file");
    while (true) {
        const std::string bytes = first.read(piece);
        if (bytes != second.read(piece)) return false;
        if (bytes.empty()) return true;
    }
}

}  // namespace

std::optional<ProjectFolder> ProjectFolder::at(const fs::path& path) {
    if (path.empty() || file_or_none(path / cfg_name).empty()) return std::nullopt;
    return ProjectFolder(path);
}

fs::path ProjectFolder::data() const { return file_or_none(path_ / data_name); }

fs::path ProjectFolder::start_weights() const { return file_or_none(path_ / start_weights_name); }

fs::path ProjectFolder::backup_file(const char* ending) const {
    if (data().empty()) return {};
    return file_or_none(DataFile(data()).backup_folder() / cfg().stem().concat(ending)).lexically_normal();
}

fs::path ProjectFolder::trained_weights() const {
    const fs::path log = backup_file("_log.csv");
    if (fs::path best = backup_file("_best.weights"); !best.empty() && (log.empty() || logs_map(log))) return best;
    for (const char* ending : {"_final.weights", "_last.weights"}) {
        if (fs::path file = backup_file(ending); !file.empty()) return file;
    }
    return file_or_none(path_ / weights_name);
}

fs::path ProjectFolder::unfinished_run() const {
    const fs::path last = backup_file("_last.weights");
    const fs::path ended = backup_file("_final.weights");  // which may be what the run started from
    return last.empty() || (!ended.empty() && have_same_bytes(last, ended)) ? fs::path() : last;
}

bool is_labelled_folder(const fs::path& data) {
    std::error_code ignored;
    if (fs::is_directory(data, ignored)) return file_or_none(data / ProjectFolder::data_name).empty();
    return has_extension(data, ".yaml") || has_extension(data, ".yml");
}

fs::path find_data_file(const fs::path& data, const fs::path& model) {
    if (data.empty()) {
        const std::optional<ProjectFolder> project = ProjectFolder::at(model);
        return project ? project->data() : data;
    }
    if (is_labelled_folder(data)) {
        throw Error({data.string()}, "is neither a .data file nor a project",
                    "`detector new` makes a project of a labelled folder");
    }
    std::error_code ignored;
    return fs::is_directory(data, ignored) ? data / ProjectFolder::data_name : data;
}

}  // namespace dusknet
