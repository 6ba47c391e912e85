#include "results/image_outputs.h"

namespace dusknet {

namespace fs = std::filesystem;

ImageOutputs::ImageOutputs(const ImageOutputOptions& options, Names names, const Inputs& inputs) {
    if (options.picture_folder) pictures_.emplace(*options.picture_folder);  // first: the results may go in it
    if (options.results) results_.emplace(*options.results, names, inputs);
    if (options.labels) labels_.emplace(names, options.replaces_labels);
}

void ImageOutputs::admit(size_t frame_id, const fs::path& image, const Inputs& inputs) {
    if (pictures_) pictures_->admit(frame_id, image, inputs);
    std::error_code failure;
    if (!fs::exists(image, failure)) return;
    if (results_ && fs::exists(results_->path(), failure)) {
        inputs.require_not_among(results_->path());
        if (fs::equivalent(label_file_for(image), results_->path(), failure)) {
            throw Error({results_->path()}, "holds the labels of an input", "choose another name");
        }
    }
    if (!labels_) return;
    if (results_ && real_path(label_file_for(image)) == real_path(results_->path())) {
        throw Error({results_->path()}, "is to hold the labels of an input", "choose another name");
    }
    labels_->admit(image, inputs);
}

void ImageOutputs::add(const ResultRecord& record, const fs::path& image, const Inputs& inputs) {
    if (pictures_) pictures_->write(record.frame_id, record.result.picture, inputs);
    if (labels_) labels_->write(image, record.result, inputs);
    if (results_) results_->add(record);  // last, so that whoever follows the lines finds the files
}

ImageOutputReport ImageOutputs::commit() {
    if (results_) results_->commit();
    return {pictures_ ? pictures_->written() : 0, labels_ ? labels_->report() : LabelReport{}};
}

}  // namespace dusknet
