#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/operands.h"
#include "cli/reports/augmentation_text.h"
#include "cli/reports/split_report.h"
#include "cli/table.h"
#include "core/collect_error.h"
#include "dataset/contact_sheet.h"
#include "formats/data.h"
#include "formats/inputs.h"
#include "formats/names.h"
#include "formats/text.h"
#include "image/encode.h"
#include "results/pictures.h"
#include "runtime/model.h"
#include "runtime/network.h"
#include "train/settings.h"
#include "train/training_data.h"

namespace dusknet::cli {
namespace {

namespace fs = std::filesystem;

constexpr Flag draw_flag{"draw", "FILE", "Write a JPEG of training images with their labels, plain and augmented"};

std::string describe(const Model& model, Size size) {
    return fmt::format("a {} with {} and {}, at {}", model.is_detector() ? "detector" : "classifier",
                       counted(model.layer_count(), "layer"), counted(model.classes(), "class", "classes"),
                       to_string(size));
}

/// Goes on past each fault, as far as the rest can be judged without the faulty part.
class Checker {
public:
    Checker(const ModelFiles& files, std::optional<Size> size, int threads) : size_(size), threads_(threads) {
        inputs_.add(files.cfg);
        for (const std::optional<fs::path>& file : {files.data, files.weights, files.names}) {
            if (file) inputs_.add(*file);
        }
        check_network(files);
        if (files.data) {
            collect_error(found_.errors, [&] { check_data(DataFile(*files.data), files.names); });
        } else {
            collect_error(found_.errors, [&] { check_names(files.names); });
        }
    }

    /// Prints what was found, and returns whether there was no error.
    bool conclude() {
        std::set<std::string> errors;  // a fault in a file that two lists share is reported once
        for (const Diagnostic& error : found_.errors) {
            if (errors.insert(error.text()).second) report(error);
        }
        warn(found_.warnings);
        if (!splits_.empty()) print(split_table(splits_, names_, size_) + "\n");
        summary_.add({"found", fmt::format("{}, {}", counted(errors.size(), "error"),
                                           counted(found_.warnings.size(), "warning"))});
        print(summary_.text());
        return errors.empty();
    }

    void draw(const fs::path& file) {
        if (!augmentation_ || splits_.empty() || splits_[0].audit.sound.empty()) {
            throw Error("there is nothing to draw",
                        "give a detector's cfg, and a data file with a train list of images");
        }
        for (const CheckedSplit& split : splits_) {
            for (const std::string& image : split.dataset.images) inputs_.add_with_labels(image);
        }
        const Shape input{model_->channels(), size_->height, size_->width};
        inputs_.write(file, picture_kind(),
                      marked_picture(encode_jpeg(
                          draw_contact_sheet(splits_[0].dataset, splits_[0].audit, *augmentation_, input, names_))));
        announce("the contact sheet", file);
    }

private:
    void add_warnings(std::span<const Diagnostic> warnings) {
        found_.warnings.insert(found_.warnings.end(), warnings.begin(), warnings.end());
    }

    void check_network(const ModelFiles& files) {
        std::vector<Diagnostic> found_again;  // by `check_model`
        collect_error(found_again, [&] { model_.emplace(files.cfg); });
        ConsoleListener listener;
        if (model_ && size_) size_ = noted(model_->input_size(size_), listener);
        found_ = check_model(files.cfg, files.weights, size_);
        if (!model_) return;
        if (files.weights && found_.errors.empty()) model_.emplace(files.cfg, *files.weights);
        classes_ = model_->classes();
        size_ = size_.value_or(model_->size());
        summary_.add({"network", describe(*model_, *size_)});
    }

    void check_data(const DataFile& data, const std::optional<fs::path>& names_file) {
        inputs_.add_data(data);
        add_warnings(data.warnings());
        collect_error(found_.errors, [&] { check_class_count(data); });
        collect_error(found_.errors, [&] { check_names(data.names_file() ? data.names_file() : names_file); });
        if (model_ && !model_->is_detector()) return;
        for (int id = static_cast<int>(names_.size()); id < classes_.value_or(0); ++id)
            names_.push_back(std::to_string(id));

        collect_error(found_.errors, [&] { data.backup_folder(); });
        if (model_ && data.has("train")) check_training(data);
        if (!data.has("train") && !data.has("valid")) {
            found_.warnings.push_back(
                {{data.path()}, "names no train or valid list", "add one to have its images checked"});
        }
        for (const char* key : {"train", "valid"}) {
            if (data.has(key)) collect_error(found_.errors, [&] { check_list(data, key); });
        }
        add_warnings(split_warnings(splits_, names_, size_));
    }

    void check_class_count(const DataFile& data) {
        if (!classes_) classes_ = data.count("classes");
        if (classes_) require_class_count(data, *classes_);
    }

    void check_names(const std::optional<fs::path>& file) {
        if (file) inputs_.add(*file);
        if (model_) names_ = model_->adopt_names(file);
        if (!model_ && file && classes_) names_ = read_names(*file, *classes_);
    }

    void check_training(const DataFile& data) {
        const TrainingSettings settings = read_training_settings(model_->cfg(), found_.errors);
        add_warnings(repeated_training_keys(*model_));
        add_warnings(settings.warnings);
        augmentation_ = settings.augmentation;
        if (const auto warning = spare_mirrored_classes(*augmentation_, data, *model_))
            found_.warnings.push_back(*warning);
        summary_.add({"augmentation", cli::describe(*augmentation_)});
        if (const std::vector<Size> sizes = settings.multi_scale.sizes(); sizes.size() > 1) {
            summary_.add({"multi-scale", fmt::format("{} to {}", to_string(sizes.front()), to_string(sizes.back()))});
        }
    }

    void check_list(const DataFile& data, const std::string& key) {
        DatasetCheck check = check_dataset(data.file(key), classes_.value_or(max_unstated_classes), threads_);
        found_.errors.insert(found_.errors.end(), check.errors.begin(), check.errors.end());
        Audit audit = audit_dataset(check, size_.value_or(Size{}),
                                    model_ && model_->letter_box() ? Fit::letterbox : Fit::stretch);
        splits_.push_back({key, data.location_of(key), std::move(check.dataset), std::move(audit)});
        summary_.add({key, cli::describe(splits_.back())});
    }

    std::optional<Size> size_;
    int threads_;
    std::optional<Model> model_;  // without its weights if they are faulty
    std::optional<int> classes_;
    std::vector<std::string> names_;
    std::optional<Augmentation> augmentation_;
    std::vector<CheckedSplit> splits_;
    Inputs inputs_;
    Findings found_;
    Table summary_ = Table({{}, {}});
};

bool run(const Arguments& arguments) {
    const ModelFiles files = model_files(arguments);
    expect_operands(files.rest, {});
    const std::optional<std::string> sheet = arguments.text(draw_flag);
    if (sheet) {
        if (!has_extension(*sheet, ".jpg") && !has_extension(*sheet, ".jpeg")) {
            throw Error({*sheet}, "the contact sheet is a JPEG", "end its name with .jpg");
        }
        Inputs().check(*sheet, picture_kind());
    }
    Checker checker(files, arguments.size(size_flag), plan_options(arguments).threads);
    const bool is_sound = checker.conclude();
    if (sheet) checker.draw(*sheet);
    return is_sound;
}

}  // namespace

Command check_command() {
    return {.name = "check",
            .operands = "[DATA] CFG [WEIGHTS]",
            .summary = "Reports every problem in a model and its data set at once",
            .details =
                "Reads the cfg, the weights and the names, and every image and label of DATA's train and valid lists.\n"
                "Shows what would be learnt: the boxes of each class, and the augmentation.\n"
                "Errors make it fail; warnings do not.",
            .example = "obj.data yolo-obj.cfg -draw sheet.jpg",
            .flags = {draw_flag, size_flag, names_flag, threads_flag},
            .run = run};
}

}  // namespace dusknet::cli
