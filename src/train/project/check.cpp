#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <span>
#include <utility>

#include "api/dusknet/project.h"
#include "core/collect_error.h"
#include "dataset/contact_sheet.h"
#include "formats/files/inputs.h"
#include "formats/names.h"
#include "formats/text.h"
#include "image/annotate.h"
#include "image/codecs/encode.h"
#include "results/pictures.h"
#include "runtime/network.h"
#include "runtime/stored_parameters.h"
#include "train/settings.h"
#include "train/training_data.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

static_assert(CheckedList::least_box_side == Audit::least_box_side);

/// What is switched on, in the cfg's words: "jitter=0.2, flip, hue=0.1", or "none".
std::string describe(const Augmentation& augmentation, Fit fit) {
    const Augmentation none;
    std::vector<std::string> parts;
    const auto amount = [&](const char* key, auto member) {
        if (augmentation.*member != none.*member)
            parts.push_back(fmt::format("{}={:.4g}", key, static_cast<double>(augmentation.*member)));
    };
    amount("jitter", &Augmentation::jitter);
    amount("resize", &Augmentation::resize);
    amount("hue", &Augmentation::hue);
    amount("saturation", &Augmentation::saturation);
    amount("exposure", &Augmentation::exposure);
    amount("blur", &Augmentation::blur);
    amount("gaussian_noise", &Augmentation::gaussian_noise);
    amount("decoys", &Augmentation::decoys);
    if (fit == Fit::letterbox) parts.emplace_back("letter_box");
    if (augmentation.mosaic) parts.emplace_back("mosaic");
    if (augmentation.mixup) parts.emplace_back("mixup");
    if (augmentation.flip) parts.emplace_back("flip (left and right are learnt as the same)");
    return parts.empty() ? "none" : fmt::to_string(fmt::join(parts, ", "));
}

struct AuditedList {
    std::string key;  // "train" or "valid"
    Location where;   // of that key
    Dataset dataset;
    Audit audit;
};

/// Goes on past each fault, as far as the rest can be judged without the faulty part.
class Checker {
public:
    Checker(const CheckOptions& options, Listener& listener)
        : options_(options), listener_(listener), threads_(plan_options(options.options).threads) {}

    CheckResult run() && {
        check_network();
        for (const fs::path& file : {files_.cfg, files_.weights, options_.data, options_.options.names})
            inputs_.add(file);
        collect_error(result_.errors, [&] {
            const fs::path data = find_data_file(options_.data, options_.model.model);
            data.empty() ? check_names({}) : check_data(DataFile(data));
        });
        if (is_stopped_) throw Error("the check was stopped");
        if (options_.contact_sheet) collect_error(result_.errors, [&] { draw(*options_.contact_sheet); });

        std::set<std::string> seen;  // a fault in a file that two lists share is reported once
        std::erase_if(result_.errors, [&](const Diagnostic& error) { return !seen.insert(error.text()).second; });
        result_.width = size_.value_or(Size{}).width;
        result_.height = size_.value_or(Size{}).height;
        return std::move(result_);
    }

private:
    void add_warnings(std::span<const Diagnostic> warnings) {
        result_.warnings.insert(result_.warnings.end(), warnings.begin(), warnings.end());
    }

    void check_network() {
        std::vector<Diagnostic> refusals;
        files_ = {options_.model.model};
        collect_error(refusals, [&] { files_ = find_model_files(options_.model); });
        if (!files_.weights.empty()) collect_error(refusals, [&] { model_.emplace(files_.cfg, files_.weights); });
        if (!model_) collect_error(refusals, [&] { model_.emplace(files_.cfg); });
        if (const Options& asked = options_.options; model_) {
            for (const std::string& note : model_->notes()) listener_.note(note);
            if (model_->is_raw()) collect_error(result_.warnings, [&] { model_->require_known_head(); });
            size_ = noted(input_size(*model_, asked), listener_);
            classes_ = model_->classes();
            result_.network = {model_->is_detector(), model_->layer_count(), model_->is_raw() ? 0 : model_->classes()};
            collect_error(refusals, [&] { check_parameters(model_->lower(*size_)); });
        } else if (asked.width > 0 && asked.height > 0) {
            size_ = {asked.width, asked.height};
        }
        if (refusals.empty()) return add_warnings(model_->warnings());

        // Loading stops at the first error of a cfg, which may have more.
        Findings findings;
        if (model_ || !is_whole_model(files_.cfg))
            collect_error(refusals,
                          [&] { findings = check_cfg(model_ ? model_->cfg() : read_cfg(files_.cfg), size_); });
        result_.errors = findings.errors.empty() ? refusals : findings.errors;
        add_warnings(findings.warnings);
    }

    /// An int8 file has been checked whole by now, while a .weights file has only been measured.
    void check_parameters(const Graph& graph) {
        if (model_->weights_path().empty() || model_->int8() != nullptr) return;
        result_.errors = StoredParameters(model_->weights_path(), graph, files_.cfg).verify();
    }

    void check_names(std::optional<fs::path> file) {
        if (!file && !options_.options.names.empty()) file = options_.options.names;
        if (file) inputs_.add(*file);
        if (const auto note = model_ ? model_->note_on_names(file) : std::nullopt) listener_.note(*note);
        if (model_ && !model_->is_raw()) result_.class_names = model_->adopt_names(file);
        if (!model_ && file && classes_) result_.class_names = read_names(*file, *classes_);
    }

    void check_data(const DataFile& data) {
        inputs_.add_data(data);
        add_warnings(data.warnings());
        collect_error(result_.errors, [&] {
            if (!classes_) classes_ = data.count("classes");
            if (classes_) require_class_count(data, *classes_);
        });
        collect_error(result_.errors, [&] { check_names(data.names_file()); });
        if (model_ && !model_->is_detector()) return;
        std::vector<std::string>& names = result_.class_names;
        while (std::ssize(names) < classes_.value_or(0)) names.push_back(std::to_string(names.size()));

        collect_error(result_.errors, [&] { data.backup_folder(); });
        if (model_ && model_->imported() == nullptr && data.has("train")) check_training(data);
        if (!data.has("train") && !data.has("valid")) {
            result_.warnings.push_back(
                {{data.path()}, "names no train or valid list", "add one to have its images checked"});
        }
        for (const char* key : {"train", "valid"}) {
            if (data.has(key)) collect_error(result_.errors, [&] { check_list(data, key); });
        }
        if (!lists_.empty() && !is_stopped_) compare_lists();
    }

    void check_training(const DataFile& data) {
        const TrainingSettings settings = read_training_settings(model_->cfg(), result_.errors);
        add_warnings(repeated_training_keys(*model_));
        add_warnings(settings.warnings);
        augmentation_ = settings.augmentation;
        if (const auto warning = spare_mirrored_classes(*augmentation_, data, *model_))
            result_.warnings.push_back(*warning);
        result_.augmentation = describe(*augmentation_, model_->preprocessing().fit);
        if (const std::vector<Size> sizes = settings.multi_scale.sizes(); sizes.size() > 1)
            result_.multi_scale = fmt::format("{} to {}", to_string(sizes.front()), to_string(sizes.back()));
    }

    void check_list(const DataFile& data, const std::string& key) {
        DatasetCheck checked = check_dataset(data.file(key), classes_.value_or(max_unstated_classes), threads_, [&] {
            if (listener_.should_stop()) is_stopped_ = true;
            if (is_stopped_) throw Error("the check was stopped");
        });
        result_.errors.insert(result_.errors.end(), checked.errors.begin(), checked.errors.end());
        Preprocessing preprocessing{.fit = options_.options.letterbox ? Fit::letterbox : Fit::stretch};
        if (model_ && model_->is_detector()) preprocessing = preprocessing_for(*model_, options_.options);
        Audit audit = audit_dataset(checked, size_.value_or(Size{}), preprocessing);
        result_.lists.push_back({.name = key,
                                 .images = checked.dataset.images.size(),
                                 .labels_per_class = checked.dataset.labels_per_class,
                                 .small_boxes = size_ ? audit.small_boxes.count : 0,
                                 .missing_label_files = audit.unlabelled.count,
                                 .empty_label_files = audit.empty.count,
                                 .turned_images = audit.turned.count});
        lists_.push_back({key, data.location_of(key), std::move(checked.dataset), std::move(audit)});
        warn_of_list(lists_.back());
    }

    void warn_of_any(const Occurrences& found, Diagnostic warning) {
        if (found.count == 0) return;
        warning.problem += ", starting with " + found.first;
        result_.warnings.push_back(std::move(warning));
    }

    void warn_of_list(const AuditedList& list) {
        const auto& [key, where, dataset, audit] = list;
        add_warnings(dataset.warnings);
        std::vector<std::string> absent;
        for (size_t id = 0; id < result_.class_names.size(); ++id) {
            if (dataset.labels_per_class[id] == 0) absent.push_back(result_.class_names[id]);
        }
        if (!absent.empty()) {
            result_.warnings.push_back({where, fmt::format("{} has no labels for {}", key, fmt::join(absent, ", ")),
                                        "add images that show them"});
        }
        if (size_) {
            warn_of_any(audit.small_boxes,
                        {where,
                         fmt::format("{} has {} with a side under {} pixels at {}", key,
                                     counted(audit.small_boxes.count, "box", "boxes"), Audit::least_box_side,
                                     to_string(*size_)),
                         "such boxes are seldom learnt, so use a larger size or cut the images into tiles"});
        }
        warn_of_any(audit.turned,
                    {where, fmt::format("{} has {} turned by EXIF data", key, counted(audit.turned.count, "image")),
                     "labels must be for the upright picture, which the contact sheet shows"});
    }

    void compare_lists() {
        std::vector<std::string> images;
        for (const AuditedList& list : lists_)
            images.insert(images.end(), list.dataset.images.begin(), list.dataset.images.end());
        const Occurrences orphans = find_orphan_labels(images, classes_.value_or(max_unstated_classes));
        warn_of_any(orphans, {{lists_[0].where.file},
                              fmt::format("the lists have no image for {}", counted(orphans.count, "label file")),
                              "list the images, or ignore this if they are left out on purpose"});
        if (lists_.size() < 2) return;
        const Occurrences shared = find_shared_images(lists_[0].dataset.images, lists_[1].dataset.images);
        warn_of_any(shared, {lists_[1].where, fmt::format("valid shares {} with train", counted(shared.count, "image")),
                             "keep them apart, or mAP will flatter the model"});
    }

    void draw(const fs::path& file) {
        if (!augmentation_ || lists_.empty() || lists_[0].audit.sound.empty()) {
            throw Error("there is nothing to draw",
                        "give a detector's cfg, and a data file with a train list of images");
        }
        for (const AuditedList& list : lists_) {
            for (const std::string& image : list.dataset.images) inputs_.add_with_labels(image);
        }
        const Shape input{model_->channels(), size_->height, size_->width};
        const Image sheet = draw_contact_sheet(lists_[0].dataset, lists_[0].audit, *augmentation_,
                                               model_->preprocessing(), input, result_.class_names);
        inputs_.write(file, picture_kind(), marked_picture(encode_jpeg(sheet)));
        result_.contact_sheet = file;
        if (const auto note = note_on_fonts(result_.class_names)) listener_.note(note->text());
    }

    const CheckOptions& options_;
    Listener& listener_;
    ModelFiles files_;
    int threads_;
    Inputs inputs_;
    std::atomic<bool> is_stopped_ = false;

    // Each is known only if what it comes from is sound.
    std::optional<Model> model_;  // without its weights if they are faulty
    std::optional<Size> size_;
    std::optional<int> classes_;
    std::optional<Augmentation> augmentation_;
    std::vector<AuditedList> lists_;
    CheckResult result_;
};

}  // namespace

CheckResult api::check(const CheckOptions& options, Listener& listener) try {
    if (options.contact_sheet) {
        const fs::path& sheet = *options.contact_sheet;
        if (!has_extension(sheet, ".jpg") && !has_extension(sheet, ".jpeg")) {
            throw Error({sheet.string()}, "the contact sheet is a JPEG", "end its name with .jpg");
        }
        Inputs().check(sheet, picture_kind());
    }
    return Checker(options, listener).run();
} catch (...) {
    rethrow_as_error();
}

}  // namespace dusknet
