#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/cfg/section.h"

namespace dusknet {

/// A .data file. A value is checked only when it is asked for, so a stale path that a command does not need is
/// harmless.
class DataFile {
public:
    explicit DataFile(const std::filesystem::path& file);

    std::filesystem::path path() const { return section_.where.file; }
    Location location_of(std::string_view key) const { return section_.location_of(key); }

    bool has(std::string_view key) const { return section_.find(key) != nullptr; }
    std::optional<std::string> text(std::string_view key) const;

    /// A positive whole number, such as `classes` or `top`.
    std::optional<int> count(std::string_view key) const;

    /// The file that `key` names. Throws if the key or the file is missing, or if the path could mean two files.
    std::filesystem::path file(std::string_view key) const;

    /// The same, but nothing for what is missing.
    std::optional<std::filesystem::path> file_if_any(std::string_view key) const;

    /// Where checkpoints go, which need not exist yet. If `train` counts from this file's folder or its parent, so does
    /// `backup`; otherwise it is found as `results` is. Without the key, a folder of that name beside this file.
    std::filesystem::path backup_folder() const;

    /// Where `valid` writes, which need not exist yet. Throws if it could mean two folders, or that of another .data
    /// file in the working directory. Without the key, a folder of that name in the working directory.
    std::filesystem::path results_folder() const;

    /// The file of `names`, else that of `labels`, else nothing.
    std::optional<std::filesystem::path> names_file() const;

    /// One for each key that looks like a slip for a known one, and for each that is given again with another value.
    std::vector<Diagnostic> warnings() const;

private:
    std::filesystem::path output_folder(std::string_view key) const;
    bool is_taken_in(const std::filesystem::path& base, std::string_view key) const;

    Section section_;
};

}  // namespace dusknet
