#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "formats/files/inputs.h"

// Pictures with objects drawn on them. Each carries a mark, by which a later run tells it from a photo.

namespace dusknet {

OutputKind picture_kind();

/// `jpeg`, as `encode_jpeg` gives it, with the mark.
std::string marked_picture(std::string jpeg);

/// A picture for each image: dog.jpg, then dog-2.jpg for another image of that name, and so on.
class PictureFolder {
public:
    /// Creates it.
    explicit PictureFolder(const std::filesystem::path& folder);

    /// Chooses the name for image number `index`. Throws if that picture cannot be written, or would replace a photo.
    void admit(size_t index, const std::filesystem::path& image, const Inputs& inputs);

    void write(size_t index, const std::string& jpeg, const Inputs& inputs);

    size_t written() const { return written_; }

private:
    std::filesystem::path folder_;
    std::map<std::string, int> taken_;      // each name, and the last suffix tried for it
    std::map<size_t, std::string> chosen_;  // for the images that are yet to come
    size_t written_ = 0;
};

/// A picture for each frame: PREFIX_00000001.jpg and so on.
class FramePictures {
public:
    /// Throws if the first cannot be written, or any would replace a photo.
    FramePictures(std::string prefix, const Inputs& inputs);

    void write(size_t frame_id, const std::string& jpeg) const;

private:
    std::filesystem::path path_of(size_t frame_id) const;

    std::string prefix_;
    const Inputs& inputs_;
};

}  // namespace dusknet
