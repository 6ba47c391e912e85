#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "dataset/import/collection.h"
#include "formats/project_folder.h"

namespace dusknet {

/// What a project remembers of a photo, so that a later one knows it again wherever it has gone.
struct PhotoRecord {
    std::string source;  // where it was
    std::string link;    // in the project; empty if there is none
    Subset subset = Subset::train;
    uint64_t identity = 0;  // 0 if the photo could never be read
    uint64_t hash = 0;
    bool is_background = false;
};

constexpr const char* photo_records_name = "photos.jsonl";

/// The folder under images/ and labels/ that holds a project's tiles, which have no records of their own.
constexpr const char* tiles_folder_name = "tiles";

void write_photo_records(const std::filesystem::path& file, std::span<const PhotoRecord> records);

/// Those of the project's file, with the sides as its lists have them now. An image that is listed but has no record,
/// as in a project of release 0.1.0, is read to make one.
std::vector<PhotoRecord> read_photo_records(const ProjectFolder& project, int threads);

}  // namespace dusknet
