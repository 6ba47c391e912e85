#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/inputs.h"
#include "cli/operands.h"
#include "cli/table.h"
#include "cli/wording.h"
#include "dataset/dataset.h"
#include "formats/data.h"
#include "formats/names.h"
#include "formats/text.h"
#include "runtime/model.h"

namespace dusknet::cli {
namespace {

namespace fs = std::filesystem;

std::string describe(const Model& model, Size size) {
    return fmt::format("a {} with {} and {}, at {}", model.is_detector() ? "detector" : "classifier",
                       counted(model.layer_count(), "layer"), counted(model.classes(), "class", "classes"),
                       to_string(size));
}

/// Goes on past each fault, as far as the rest can be judged without the faulty part.
class Checker {
public:
    explicit Checker(int threads) : threads_(threads) {}

    void check_network(const ModelFiles& files, std::optional<Size> size) {
        const Findings findings = check_model(files.cfg, files.weights, size);
        add(findings.errors, findings.warnings);
        try {
            model_.emplace(files.cfg);
        } catch (const Error&) {
            return;  // among the findings
        }
        classes_ = model_->classes();
        summary_.add({"network", describe(*model_, size.value_or(model_->size()))});
    }

    void check_data(const fs::path& file, const std::optional<fs::path>& names_file) {
        attempt([&] {
            const DataFile data(file);
            add({}, data.warnings());
            attempt([&] { check_class_count(data); });
            attempt([&] { check_names(data.names_file() ? data.names_file() : names_file); });
            if (!model_ || model_->is_detector()) check_lists(data);
        });
    }

    void check_names(const std::optional<fs::path>& file) {
        attempt([&] {
            if (model_) names_ = model_->class_names(file);
            if (!model_ && file && classes_) names_ = read_names(*file, *classes_);
        });
    }

    /// Prints the summary, and returns whether there was no error.
    bool conclude() {
        summary_.add({"found", fmt::format("{}, {}", counted(errors_, "error"), counted(warnings_, "warning"))});
        print(summary_.text());
        return errors_ == 0;
    }

private:
    /// A fault in a file that two lists share is reported once.
    void add(std::span<const Diagnostic> errors, std::span<const Diagnostic> warnings) {
        for (const Diagnostic& error : errors) {
            if (!reported_.insert(error.text()).second) continue;
            report(error);
            ++errors_;
        }
        warn(warnings);
        warnings_ += warnings.size();
    }

    void add_warning(const Diagnostic& warning) { add({}, {&warning, 1}); }

    void attempt(const std::function<void()>& step) {
        try {
            step();
        } catch (const Error& error) {
            add({&error.diagnostic(), 1}, {});
        }
    }

    void check_class_count(const DataFile& data) {
        const std::optional<int> stated = data.count("classes");
        if (!classes_) classes_ = stated;
        if (!stated || stated == classes_) return;
        throw Error(data.location_of("classes"), fmt::format("classes={}, but the network has {}", *stated, *classes_),
                    "make them agree");
    }

    void check_lists(const DataFile& data) {
        if (!data.has("train") && !data.has("valid")) {
            add_warning({{data.path()}, "names no train or valid list", "add one to have its images checked"});
        }
        Inputs training_images;
        for (const std::string& image : check_list(data, "train").images) training_images.add(image);
        const std::vector<std::string> valid = check_list(data, "valid").images;
        const auto is_trained_on = [&](const std::string& image) { return training_images.contains(image); };
        if (const auto shared = std::count_if(valid.begin(), valid.end(), is_trained_on); shared > 0) {
            add_warning({data.location_of("valid"), fmt::format("valid shares {} with train", counted(shared, "image")),
                         "keep them apart, or mAP will flatter the model"});
        }
    }

    Dataset check_list(const DataFile& data, const std::string& key) {
        DatasetCheck result;
        if (!data.has(key)) return {};
        attempt([&] {
            result = check_dataset(data.file(key), classes_.value_or(max_unstated_classes), threads_);
            add(result.errors, result.dataset.warnings);
            const std::vector<int64_t>& counts = result.dataset.labels_per_class;
            const int64_t labels = std::accumulate(counts.begin(), counts.end(), int64_t{0});
            summary_.add({key, fmt::format("{} with {}", counted(result.dataset.images.size(), "image"),
                                           counted(labels, "label"))});
            if (classes_) warn_of_absent_classes(counts, data.location_of(key), key);
        });
        return std::move(result.dataset);
    }

    void warn_of_absent_classes(std::span<const int64_t> counts, const Location& where, std::string_view key) {
        std::vector<std::string> absent;
        for (size_t id = 0; id < counts.size(); ++id) {
            if (counts[id] == 0) absent.push_back(names_.empty() ? std::to_string(id) : names_[id]);
        }
        if (absent.empty()) return;
        add_warning(
            {where, fmt::format("{} has no labels for {}", key, joined(absent, ", ")), "add images that show them"});
    }

    int threads_;
    std::optional<Model> model_;  // without its weights, which may be the faulty part
    std::optional<int> classes_;
    std::vector<std::string> names_;
    std::set<std::string> reported_;
    size_t errors_ = 0;
    size_t warnings_ = 0;
    Table summary_ = Table({{}, {}});
};

bool run(const Arguments& arguments) {
    const ModelFiles files = model_files(arguments);
    expect_operands(files.rest, {});
    Checker checker(plan_options(arguments).threads);
    checker.check_network(files, arguments.size(size_flag));
    if (files.data) {
        checker.check_data(*files.data, files.names);
    } else {
        checker.check_names(files.names);
    }
    return checker.conclude();
}

}  // namespace

Command check_command() {
    return {.name = "check",
            .operands = "[DATA] CFG [WEIGHTS]",
            .summary = "Reports every problem in a model and its data set at once",
            .details =
                "Reads the cfg, the weights and the names, and every image and label of DATA's train and valid lists.\n"
                "Errors make it fail; warnings do not.",
            .example = "obj.data yolo-obj.cfg yolo-obj.weights",
            .flags = {size_flag, names_flag, threads_flag},
            .run = run};
}

}  // namespace dusknet::cli
