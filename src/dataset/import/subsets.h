#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/import/collection.h"
#include "dataset/import/folder.h"
#include "dataset/import/manifest.h"

namespace dusknet {

/// Says which names stand for a subset. Plain ones such as val2017 and obj_train_data always do. One with other words
/// does only with a partner: pets_train with pets_val, but not train_station with test_drive.
class SubsetNames {
public:
    /// The names that may be partners are those of the images' folders, and the stems of `files`.
    explicit SubsetNames(const Folder& folder, const std::vector<std::filesystem::path>& files = {});

    Subset of_name(std::string_view name) const;

    /// What the outermost of the folders round a file says. A plain name comes before any other.
    Subset of_folders(const std::filesystem::path& file) const;

private:
    std::filesystem::path root_;
    std::map<std::string, std::set<Subset>> subsets_;  // by the other words of their names
};

/// Whether a file is called train.txt, val2017.txt or the like.
bool is_subset_list(const std::filesystem::path& file);

/// Finds the split that the folder came with: in a manifest, else in lists, else in the names of folders. The
/// collection has a photo for each image of the folder. Returns the files that it followed.
std::set<std::filesystem::path> find_subsets(const Folder& folder, const std::vector<Manifest>& manifests,
                                             Collection& collection);

}  // namespace dusknet
