#include "formats/data.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <climits>
#include <iterator>
#include <utility>

#include "formats/cfg/keys.h"
#include "formats/image_list.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

constexpr int max_classes = 1 << 24;  // as for a network

/// A `#` inside a word is kept, because paths may hold one.
std::string_view without_comment(std::string_view line) {
    if (line.starts_with('#') || line.starts_with(';')) return {};
    return line.substr(0, std::min(line.find(" #"), line.find("\t#")));
}

}  // namespace

DataFile::DataFile(const std::filesystem::path& file) : section_{.where = {file.string()}} {
    int number = 0;
    for (const std::string& line : read_lines(file, "a .data file")) {
        ++number;
        if (line == "[net]") {
            throw Error({file.string(), number}, "is a cfg file, not a .data file", "give the .data file first");
        }
        std::optional<Setting> setting = parse_setting(without_comment(line), number);
        if (!setting) continue;
        // These folders may not exist yet, so nothing could tell how they are spelt.
        if (setting->key == "backup" || setting->key == "results") setting->value = unix_spelling(setting->value);
        section_.settings.push_back(std::move(*setting));
    }
    if (section_.settings.empty()) {
        throw Error(section_.where, "has no key=value lines", "a .data file has lines such as names=obj.names");
    }
}

std::optional<std::string> DataFile::text(std::string_view key) const {
    const Setting* setting = section_.find(key);
    if (setting == nullptr) return {};
    return setting->value;
}

std::optional<int> DataFile::count(std::string_view key) const {
    if (!has(key)) return {};
    std::vector<Diagnostic> errors;
    const int value = Keys(section_, errors).integer(key, 1, {1, key == "classes" ? max_classes : INT_MAX});
    if (!errors.empty()) throw Error(errors.front());
    return value;
}

std::optional<fs::path> DataFile::file_if_any(std::string_view key) const {
    const std::optional<std::string> written = text(key);
    const std::vector<Meaning> meanings = written ? meanings_of(*written, path()) : std::vector<Meaning>();
    if (meanings.empty()) return {};
    const fs::path& own = meanings.back().path;
    if (meanings.size() > 1 && !is_same_place(meanings.front().path, own))
        throw ambiguous_path(location_of(key), *written, meanings.front().path, own);
    std::error_code ignored;
    return fs::exists(own, ignored) ? std::optional(own) : std::nullopt;
}

fs::path DataFile::file(std::string_view key) const {
    if (std::optional<fs::path> found = file_if_any(key)) return *std::move(found);
    const std::optional<std::string> written = text(key);
    if (!written) throw Error(section_.where, fmt::format("has no {}", key), fmt::format("add a line {}=FILE", key));
    throw Error(location_of(key), fmt::format("{}={} does not exist", key, *written),
                "give a path from the working directory or from this file's folder");
}

fs::path DataFile::backup_folder() const {
    const std::optional<std::string> written = text("backup");
    if (!written) return path().parent_path() / "backup";
    const std::string list = text("train").value_or("/");
    const std::vector<Meaning> lists = meanings_of(list, path());
    const bool follows_list = lists.size() == 1 && !lists.front().base.empty() && !unix_spelling(list).starts_with('/');
    return follows_list ? lists.front().base / *written : output_folder("backup");
}

fs::path DataFile::results_folder() const { return has("results") ? output_folder("results") : "results"; }

fs::path DataFile::output_folder(std::string_view key) const {
    const fs::path written = *text(key);
    const fs::path folder = path().parent_path();
    if (written.is_absolute() || is_same_place(folder, {})) return written;
    const fs::path beside = folder / written;
    std::error_code ignored;
    const bool is_here = fs::exists(written, ignored);
    if (written.native().starts_with("./")) {  // but Darknet's data/obj.data means the folder above it
        const bool is_above = is_here && is_same_place(folder / "..", {}) && !is_taken_in({}, key);
        return is_above && !fs::exists(beside, ignored) ? written : beside;
    }
    for (const fs::path& base : {folder, folder / ".."}) {
        const fs::path own = base / written;
        if (!fs::exists(own, ignored) || (base != folder && is_taken_in(base, key))) continue;
        if (!is_here) return own;
        if (is_same_place(own, written)) return written;
        throw ambiguous_path(location_of(key), written.native(), written, own);
    }
    if (is_taken_in({}, key)) throw ambiguous_path(location_of(key), written.native(), written, beside);
    return written;
}

/// Whether `base` is the home of another project, whose .data file has the same folder for `key`. That file would be in
/// `base` itself, or in a folder that is named like the one that holds this file.
bool DataFile::is_taken_in(const fs::path& base, std::string_view key) const {
    const auto folder_of = [&](const DataFile& data) {
        return (fs::path(data.text(key).value_or(std::string(key))) / "").lexically_normal();
    };
    const auto is_rival = [&](const fs::directory_entry& entry) {
        std::error_code ignored;
        if (entry.path().extension() != ".data" || !entry.is_regular_file(ignored)) return false;
        try {
            return !is_same_place(entry.path(), path()) && folder_of(DataFile(entry.path())) == folder_of(*this);
        } catch (const Error&) {
            return false;  // other programs use the extension too
        }
    };
    const fs::path home = base.empty() ? "." : base;
    return std::ranges::any_of(std::array{home, home / path().parent_path().filename()}, [&](const fs::path& folder) {
        std::error_code missing;
        return !is_same_place(folder, path().parent_path()) &&
               std::ranges::any_of(fs::directory_iterator(folder, missing), is_rival);
    });
}

std::optional<std::filesystem::path> DataFile::names_file() const {
    if (has("names")) return file("names");
    if (has("labels")) return file("labels");
    return {};
}

std::vector<Diagnostic> DataFile::warnings() const {
    std::vector<Diagnostic> no_errors;
    Keys keys(section_, no_errors);
    keys.ignore("names labels classes train valid test backup results eval map difficult top saveweights savelast");
    std::vector<Diagnostic> warnings = keys.warnings();
    std::erase_if(warnings, [](const Diagnostic& warning) { return warning.remedy.empty(); });  // other tools' keys
    std::ranges::move(repeated_keys(section_), std::back_inserter(warnings));
    return warnings;
}

}  // namespace dusknet
