#include "formats/files/staged_folder.h"

#include <utility>

#include "core/error.h"
#include "formats/files/output_file.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

constexpr const char* stage_name = "dusknet-unfinished";

bool is_taken(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(fs::symlink_status(path, ignored));
}

/// Whether a commit that did not reach the last entry has moved this one.
bool was_moved_in_vain(const fs::path& folder, const StagedFolder::Entries& entries, const std::string& entry) {
    return is_taken(folder / stage_name / entries.back()) && !is_taken(folder / stage_name / entry);
}

}  // namespace

void StagedFolder::check(const fs::path& folder, const Entries& entries) {
    for (const std::string& entry : entries) {
        if (!is_taken(folder / entry) || was_moved_in_vain(folder, entries, entry)) continue;
        throw Error({folder.string()}, "already has " + entry, "choose another folder, or remove this one first");
    }
}

StagedFolder::StagedFolder(fs::path folder, Entries entries)
    : folder_(create_output_folder(std::move(folder))), entries_(std::move(entries)), lock_(folder_ / ".dusknet.lock") {
    if (lock_.is_contested()) throw Error({folder_.string()}, "another run is writing here", "choose another folder");
    check(folder_, entries_);
    clear();
    create_output_folder(stage());
}

StagedFolder::~StagedFolder() { clear(); }

fs::path StagedFolder::stage() const { return folder_ / stage_name; }

void StagedFolder::commit() {
    check(folder_, entries_);
    for (const std::string& entry : entries_) move_output(stage() / entry, folder_ / entry);
}

void StagedFolder::clear() const {
    std::error_code ignored;
    for (const std::string& entry : entries_) {
        if (was_moved_in_vain(folder_, entries_, entry)) fs::remove_all(folder_ / entry, ignored);
    }
    fs::remove(stage() / entries_.back(), ignored);  // first, or the other entries would seem to have been moved
    fs::remove_all(stage(), ignored);
}

}  // namespace dusknet
