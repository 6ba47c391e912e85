#include "dataset/dataset.h"

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "core/team.h"
#include "formats/image_list.h"
#include "image/decode.h"

namespace dusknet {
namespace {

template <class Action>
void collect_error(std::vector<Diagnostic>& errors, const Action& action) {
    try {
        action();
    } catch (const Error& error) {
        errors.push_back(error.diagnostic());
    }
}

/// The data set with its good labels. What is wrong with image `i` or its labels goes to `errors[i]`.
Dataset gather(const std::filesystem::path& list, int classes, std::vector<std::vector<Diagnostic>>& errors) {
    Dataset dataset;
    size_t unlabelled = 0;
    std::string first_unlabelled;
    for (std::filesystem::path& image : read_image_list(list)) {
        std::vector<Diagnostic>& problems = errors.emplace_back();
        std::vector<Label> labels;
        if (const std::optional<std::filesystem::path> file = find_label_file(image)) {
            collect_error(problems, [&] { labels = read_labels(*file, classes, problems); });
        } else if (unlabelled++ == 0) {
            first_unlabelled = image.string();
        }
        dataset.images.push_back({std::move(image), std::move(labels)});
    }
    const std::string problem = fmt::format("no label file for {} of {} images, starting with {}", unlabelled,
                                            dataset.images.size(), first_unlabelled);
    const std::string remedy = "put NAME.txt beside each image or in a matching labels folder";
    const Location where{list.string()};
    if (unlabelled == dataset.images.size()) {
        errors.front().push_back({where, problem, remedy});
    } else if (unlabelled > 0) {
        dataset.warnings.push_back({where, problem + ", so they count as showing nothing", remedy});
    }
    return dataset;
}

}  // namespace

std::vector<int64_t> Dataset::labels_per_class(int classes) const {
    std::vector<int64_t> counts(classes);
    for (const LabelledImage& image : images) {
        for (const Label& label : image.labels) ++counts.at(label.class_id);
    }
    return counts;
}

Dataset read_dataset(const std::filesystem::path& list, int classes) {
    std::vector<std::vector<Diagnostic>> errors;
    Dataset dataset = gather(list, classes, errors);
    for (const std::vector<Diagnostic>& of_image : errors) {
        if (!of_image.empty()) throw Error(of_image.front());
    }
    return dataset;
}

DatasetCheck check_dataset(const std::filesystem::path& list, int classes, int threads) {
    DatasetCheck check;
    std::vector<std::vector<Diagnostic>> errors;
    collect_error(check.errors, [&] { check.dataset = gather(list, classes, errors); });
    Team(threads).for_each(static_cast<int>(errors.size()), [&](int index, int /*worker*/) {
        // Grey finds the same faults as colour, sooner.
        collect_error(errors[index], [&] { load_image(check.dataset.images[index].image, 1); });
    });
    for (const std::vector<Diagnostic>& of_image : errors) {
        check.errors.insert(check.errors.end(), of_image.begin(), of_image.end());
    }
    return check;
}

}  // namespace dusknet
