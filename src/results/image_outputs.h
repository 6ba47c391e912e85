#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

#include "results/label_files.h"
#include "results/pictures.h"
#include "results/result_writer.h"

namespace dusknet {

struct ImageOutputOptions {
    std::optional<std::filesystem::path> results;
    std::optional<std::filesystem::path> picture_folder;  // needs `Request::picture`
    bool labels = false;
    bool replaces_labels = false;
};

struct ImageOutputReport {
    size_t pictures = 0;
    LabelReport labels;
};

/// The files that the results of images go to. Admit every image before the work starts, so that a refusal costs none.
class ImageOutputs {
public:
    ImageOutputs(const ImageOutputOptions& options, Names names, const Inputs& inputs);

    /// Throws if what would be written for `image` cannot be, or would do harm.
    void admit(size_t frame_id, const std::filesystem::path& image, const Inputs& inputs);

    void add(const ResultRecord& record, const std::filesystem::path& image, const Inputs& inputs);

    ImageOutputReport commit();

private:
    std::optional<ResultWriter> results_;
    std::optional<PictureFolder> pictures_;
    std::optional<LabelFiles> labels_;
};

}  // namespace dusknet
