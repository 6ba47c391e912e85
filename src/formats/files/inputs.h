#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <set>
#include <string_view>
#include <utility>

#include "formats/data.h"
#include "formats/files/output_file.h"
#include "formats/files/output_kind.h"

namespace dusknet {

/// The files that a command reads, under whatever name or link. Every output is created through it, so that none
/// replaces an input, or a file of another kind. A look-up stays quick among a million images.
class Inputs {
public:
    void add(const std::filesystem::path& file);
    void add_with_labels(const std::filesystem::path& image);

    /// With the lists and names that it points to, whether or not this command needs them.
    void add_data(const DataFile& data);

    bool contains(const std::filesystem::path& file) const;

    /// Throws if `output` is one of them.
    void require_not_among(const std::filesystem::path& output) const;

    /// Throws if `path` is an input, cannot be written, or holds something that is not of this `kind`.
    std::unique_ptr<OutputFile> create(const std::filesystem::path& path, const OutputKind& kind) const;

    /// Throws as `create` does, but leaves the writing for later.
    void check(const std::filesystem::path& path, const OutputKind& kind) const { create(path, kind); }

    void write(const std::filesystem::path& path, const OutputKind& kind, std::string_view bytes) const;

private:
    std::set<std::pair<dev_t, ino_t>> identities_;
};

}  // namespace dusknet
