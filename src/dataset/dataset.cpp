#include "dataset/dataset.h"

#include <fmt/core.h>

#include <optional>
#include <set>
#include <tuple>

#include "core/collect_error.h"
#include "core/thread_pool.h"
#include "dataset/label_sources.h"
#include "formats/image_list.h"
#include "image/codecs/decode.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// Returns whether there were any.
bool drop_repeated_labels(std::vector<Label>& labels) {
    std::set<std::tuple<int, float, float, float, float>> seen;
    return std::erase_if(labels, [&](const Label& label) {
               return !seen.emplace(label.class_id, label.x, label.y, label.width, label.height).second;
           }) > 0;
}

/// Counts the labels of each image. `fail` is given each fault, and may throw it.
void count_labels(Dataset& dataset, const fs::path& list, const std::function<void()>& before_file,
                  const std::function<void(const Diagnostic&)>& fail) {
    size_t unlabelled = 0;
    std::string_view first_unlabelled;
    LabelSurvey survey;
    Remarks remarks;
    for (const std::string& image : dataset.images) {
        before_file();
        std::vector<Diagnostic> faults;
        collect_error(faults, [&] {
            const std::optional<fs::path> file = survey.label_file(image, remarks);
            if (!file) {
                if (unlabelled++ == 0) first_unlabelled = image;
                return;
            }
            std::vector<Label> labels = read_labels(*file, static_cast<int>(dataset.labels_per_class.size()), faults);
            if (drop_repeated_labels(labels))
                remarks.add({Location{file->string()}, "repeats a box, which counts once"});
            for (const Label& label : labels) ++dataset.labels_per_class[label.class_id];
        });
        for (const Diagnostic& fault : faults) fail(fault);
    }
    dataset.warnings = remarks.list();
    const std::string problem = fmt::format("no label file for {} of {} images, starting with {}", unlabelled,
                                            dataset.images.size(), first_unlabelled);
    const std::string remedy = "put NAME.txt beside each image or in a matching labels folder";
    const Location where{list.string()};
    if (unlabelled == dataset.images.size()) {
        std::error_code ignored;
        if (fs::exists(first_unlabelled, ignored)) throw Error(where, problem, remedy);
        throw Error(where, fmt::format("lists images that are not there, starting with {}", first_unlabelled),
                    "give their paths from the working directory or from this file's folder");
    }
    if (unlabelled > 0) dataset.warnings.push_back({where, problem + ", so they count as showing nothing", remedy});
}

}  // namespace

std::vector<Label> Dataset::labels(size_t image) const {
    std::vector<Label> labels = boxes_in(image);
    drop_repeated_labels(labels);
    return labels;
}

std::vector<Label> Dataset::boxes_in(size_t image, std::string_view extension) const {
    if (!held.empty()) {
        if (extension.empty()) return held[image].objects;
        return extension == crowd_extension ? held[image].crowds : held[image].difficult;
    }
    std::optional<fs::path> file = find_label_file(images[image]);
    std::error_code ignored;
    if (!file || (!extension.empty() && !fs::exists(file->replace_extension(extension), ignored))) return {};
    return read_labels(*file, static_cast<int>(labels_per_class.size()));
}

Dataset read_dataset(const fs::path& list, int classes) {
    Dataset dataset{read_image_list(list), std::vector<int64_t>(classes)};
    count_labels(
        dataset, list, [] {}, [](const Diagnostic& fault) { throw Error(fault); });
    return dataset;
}

DatasetCheck check_dataset(const fs::path& list, int classes, int threads, const std::function<void()>& before_file) {
    DatasetCheck check{{.labels_per_class = std::vector<int64_t>(classes)}};
    collect_error(check.errors, [&] {
        check.dataset.images = read_image_list(list);
        count_labels(check.dataset, list, before_file, [&](const Diagnostic& fault) { check.errors.push_back(fault); });
    });
    std::vector<std::vector<Diagnostic>> faults(check.dataset.images.size());
    check.facts.resize(faults.size());
    ThreadPool(threads).for_each(static_cast<int>(faults.size()), [&](int index, int /*worker*/) {
        before_file();
        collect_error(faults[index], [&] {
            // A grey thumbnail finds the same faults as the whole picture, sooner.
            const ReducedImage found = load_reduced_image(check.dataset.images[index], 1, 32);
            check.facts[index] = {found.full_size, found.orientation != 1};
        });
    });
    for (const std::vector<Diagnostic>& of_image : faults) {
        check.errors.insert(check.errors.end(), of_image.begin(), of_image.end());
    }
    return check;
}

}  // namespace dusknet
