#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "formats/files/file_lock.h"

namespace dusknet {

/// Files and folders that belong together. They are written in a subfolder, and take their places only when all are
/// whole. So a run that fails leaves none of them, and what a killed one leaves is cleared away by the next.
class StagedFolder {
public:
    /// Their names, of which the last must be written last.
    using Entries = std::vector<std::string>;

    /// Writes nothing. Throws if `folder` already has one of the entries.
    static void check(const std::filesystem::path& folder, const Entries& entries);

    /// Creates `folder`. Throws as `check` does, and if another run is writing there.
    StagedFolder(std::filesystem::path folder, Entries entries);
    ~StagedFolder();
    StagedFolder(const StagedFolder&) = delete;
    StagedFolder& operator=(const StagedFolder&) = delete;

    /// Where to write the entries.
    std::filesystem::path stage() const;

    void commit();

private:
    void clear() const;

    std::filesystem::path folder_;
    Entries entries_;
    FileLock lock_;
};

}  // namespace dusknet
