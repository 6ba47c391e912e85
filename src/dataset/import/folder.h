#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "dataset/import/collection.h"

namespace dusknet {

/// The files under a folder, sorted, without hidden ones and those that archivers add. It knows which belong together.
///
/// A file's *place* is its path from the root in lower case, with its `plain_name`, and less the words that only say
/// what kind of file it is. So images/train/A.jpg and labels/train/a.txt share the place /train/a.
class Folder {
public:
    using Path = std::filesystem::path;

    /// Throws unless there is an image in it.
    explicit Folder(const Path& root);

    const Path& root() const { return root_; }
    const std::vector<Path>& images() const { return images_; }

    /// `extension` has its dot and is in lower case.
    const std::vector<Path>& files(const std::string& extension) const;

    /// A path as seen from the root, for a message.
    std::string name_of(const Path& file) const { return file.lexically_relative(root_).lexically_normal().string(); }

    /// Such as "/train", or "" for the root and its labels/.
    std::string place_of_folder(const Path& folder) const;

    /// Whether there are images in this place of a folder, or further down.
    bool has_images_under(const std::string& place) const { return image_places_.contains(place); }

    struct Match {
        std::vector<size_t> images;
        bool is_in_place = false;
    };

    /// The images that a label file is for: those in the same place, else those that a folder such as labels_old/ lies
    /// beside, else the only one of its name.
    Match match(const Path& label_file) const;

    /// For each image, its label file with this extension, by `choose_label_file`. It is empty if there is none. What
    /// there is to say about rivals goes to `collection`.
    std::vector<Path> label_files(const std::string& extension, Collection& collection) const;

    /// The image that `referrer` calls `written`, which may be a path on another machine: the one whose place has the
    /// longest ending in common with it. `subfolder` is tried as its folder too. Nothing if none or several fit.
    std::optional<size_t> find_image(std::string_view written, const Path& referrer,
                                     std::string_view subfolder = {}) const;

private:
    std::string place_of(const Path& file) const;
    std::vector<size_t> images_at(const std::string& ending, const Path& label_file) const;
    std::optional<size_t> only_image(const std::string& ending, const Path& name) const;

    Path root_;
    std::vector<Path> images_;
    std::map<std::string, std::vector<Path>> others_;
    std::unordered_set<std::string> image_places_;
    std::unordered_map<std::string, std::vector<size_t>> images_by_ending_;  // "/train/a", "train/a" and "a"
};

}  // namespace dusknet
