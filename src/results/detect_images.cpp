#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "api/dusknet/detect.h"
#include "formats/image_list.h"
#include "formats/text.h"
#include "image/codecs/decode.h"
#include "image/codecs/encode.h"
#include "results/label_files.h"
#include "results/pictures.h"
#include "results/result_writer.h"
#include "runtime/network.h"
#include "runtime/picture.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

void add_folder(const fs::path& folder, std::vector<std::string>& images) {
    const size_t before = images.size();
    std::error_code failure;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure)) {
        std::error_code broken_link;
        const bool hidden = entry.path().filename().native().starts_with('.');
        if (hidden || !has_image_extension(entry.path()) || entry.is_directory(broken_link)) continue;
        images.push_back(entry.path());
    }
    if (failure) throw Error({folder}, "cannot list this folder: " + failure.message(), "check its permissions");
    if (images.size() == before) throw Error({folder}, "has no images", "name the folders that hold them directly");
    std::sort(images.begin() + before, images.end());
}

std::vector<std::string> names_or_fallback(Network& network, const DetectImagesOptions& options, Listener& listener) {
    std::error_code failure;
    if (!network.has_given_names() && fs::is_regular_file(options.fallback_data, failure)) {
        try {
            return network.class_names(DataFile(options.fallback_data).names_file());
        } catch (const Error& error) {
            listener.note(fmt::format("{} is ignored: {}", options.fallback_data.string(), error.what()));
        }
    }
    std::vector<std::string> names = network.class_names();
    return names.size() == options.fallback_names.size() && names.front() == "0" ? options.fallback_names : names;
}

/// One call of `detect_images`. It admits each image before the work on it, so that a refusal costs none.
class FileDetection {
public:
    FileDetection(const DetectImagesOptions& options, DetectionListener& listener)
        : options_(options),
          listener_(listener),
          network_(options.model, options.data, options.options, listener),
          names_(names_or_fallback(network_, options, listener)),
          request_(with_hidden_classes(options.request, names_)) {
        const bool writes_labels = options.labels || options.replaces_labels;
        if (!network_.model().is_detector()) {
            if (writes_labels) throw Error("label files need boxes, and this is a classifier", "ask for none");
            const int top = options.top_from_data && network_.data() ? network_.data()->count("top").value_or(0) : 0;
            if (top > 0) request_.top = top;
        }
        request_.picture |= options.picture_folder.has_value();
        for (const fs::path& list : options.images.lists) network_.inputs().add(list);
        for (const std::string& image : options.images.paths) network_.inputs().add(find_image(image));
        if (options.picture_folder) pictures_.emplace(*options.picture_folder);  // first: the results may go in it
        if (options.results) results_.emplace(*options.results, names_, network_.inputs());
        if (writes_labels) labels_.emplace(names_, options.replaces_labels);
    }

    void run_listed() {
        const std::vector<std::string>& images = options_.images.paths;
        const Inputs& inputs = network_.inputs();
        std::vector<std::string> files;
        for (const std::string& image : images) {
            files.push_back(find_image(image));
            admit(files.size(), files.back(), inputs);
        }
        const bool draws = admit_last_picture(inputs);
        const bool draws_at_once = draws && images.size() == 1;
        const Detector detector = start(images.size(), draws);
        std::optional<std::pair<size_t, Result>> last;
        detect_files(detector, files, request_with(draws_at_once), listener_, [&](size_t index, Result result) {
            deliver({result, index + 1, images[index]}, draws_at_once, inputs);
            last.emplace(index, std::move(result));
        });
        if (!draws || draws_at_once || !last) return;
        const int threads = plan_options(options_.options).threads;
        Image image = load_image(files[last->first], 3, threads);
        write_last_picture(encode_jpeg(draw_objects(std::move(image), last->second.objects, names_), threads), inputs);
    }

    /// Answers each image before it asks for the next.
    void run_on_demand() {
        const Detector detector = start(1, admit_last_picture(network_.inputs()));
        TileAdvice advice(detector, listener_);
        size_t frame_id = 0;
        while (const std::optional<std::string> image = listener_.next_image()) {
            // Earlier images are not remembered: a script may delete them, and their inodes are then reused.
            Inputs inputs = network_.inputs();
            const fs::path file = find_image(*image);
            inputs.add(file);
            admit(++frame_id, file, inputs);
            const bool draws = admit_last_picture(inputs);
            Result result;
            try {
                result = detector.detect(file, request_with(draws));
            } catch (const Error& error) {
                listener_.fault(error.diagnostic());
                continue;
            }
            advice.consider(result);
            deliver({result, frame_id, *image}, draws, inputs);
        }
    }

    DetectImagesResult commit() {
        if (results_) results_->commit();
        if (pictures_) written_.pictures = pictures_->written();
        if (labels_) written_.labels = labels_->report();
        return written_;
    }

private:
    /// Throws if what would be written for `image` cannot be, or would do harm.
    void admit(size_t frame_id, const fs::path& image, const Inputs& inputs) {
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

    OutputKind last_picture_kind() const {
        return options_.last_picture->filename() == "predictions.jpg" ? output_kinds::fixed_name() : picture_kind();
    }

    /// Whether to write it.
    bool admit_last_picture(const Inputs& inputs) const {
        if (!options_.last_picture) return false;
        if (inputs.contains(*options_.last_picture)) {
            listener_.note(fmt::format("no picture is drawn, since {} is an input; draw into a folder to keep one",
                                       options_.last_picture->string()));
            return false;
        }
        try {
            inputs.check(*options_.last_picture, last_picture_kind());
        } catch (const Error& error) {
            throw Error(error.diagnostic().where, error.diagnostic().problem,
                        "run in another folder, or draw into a folder");
        }
        return true;
    }

    void write_last_picture(std::string jpeg, const Inputs& inputs) {
        inputs.write(*options_.last_picture, last_picture_kind(), marked_picture(std::move(jpeg)));
        written_.has_last_picture = true;
    }

    Detector start(size_t batch, bool draws_last) const {
        return start_detection(network_, batch, names_, draws_last || request_.picture, listener_);
    }

    Request request_with(bool draws) const {
        Request request = request_;
        request.picture |= draws;
        return request;
    }

    /// The pictures and labels come first, so that whoever follows the results finds them.
    void deliver(const ResultRecord& record, bool draws_last, const Inputs& inputs) {
        if (draws_last) write_last_picture(record.result.picture, inputs);
        if (pictures_) pictures_->write(record.frame_id, record.result.picture, inputs);
        if (labels_) labels_->write(find_image(record.file), record.result, inputs);
        if (results_) results_->add(record);
        ++written_.images;
        listener_.found(record);
    }

    const DetectImagesOptions& options_;
    DetectionListener& listener_;
    Network network_;
    std::vector<std::string> names_;
    Request request_;
    std::optional<ResultWriter> results_;
    std::optional<PictureFolder> pictures_;
    std::optional<LabelFiles> labels_;
    DetectImagesResult written_;
};

}  // namespace

ImageFiles api::list_images(const std::vector<std::string>& files_and_folders) try {
    ImageFiles images;
    for (const std::string& path : files_and_folders) {
        std::error_code failure;
        if (fs::is_directory(path, failure)) {
            add_folder(path, images.paths);
        } else if (has_extension(path, ".txt") || has_extension(path, ".list")) {
            for (std::string& image : read_image_list(path)) images.paths.push_back(std::move(image));
            images.lists.emplace_back(path);
        } else {
            images.paths.push_back(path);
        }
    }
    return images;
} catch (...) {
    rethrow_as_error();
}

DetectImagesResult api::detect_images(const DetectImagesOptions& options, DetectionListener& listener) try {
    FileDetection detection(options, listener);
    options.images.paths.empty() ? detection.run_on_demand() : detection.run_listed();
    return detection.commit();
} catch (...) {
    rethrow_as_error();
}

DetectImagesResult api::detect_images(const DetectImagesOptions& options) {
    if (options.images.paths.empty()) throw Error("no images are given", "name some, as `list_images` does");
    DetectionListener deaf;
    return detect_images(options, deaf);
}

}  // namespace dusknet
