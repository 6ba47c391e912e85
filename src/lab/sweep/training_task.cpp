#include "lab/sweep/training_task.h"

#include <fmt/core.h>

#include <utility>

#include "formats/names.h"
#include "formats/text.h"
#include "lab/fingerprint.h"
#include "train/training_data.h"

namespace dusknet {
namespace {

std::vector<std::string> class_names(const DataFile& data) {
    const std::optional<int> classes = data.count("classes");
    if (!classes) throw Error(data.location_of("classes"), "has no classes", "add a line classes=N");
    if (const auto file = data.names_file()) return read_names(*file, *classes);
    std::vector<std::string> numbers;
    while (std::ssize(numbers) < *classes) numbers.push_back(std::to_string(numbers.size()));
    return numbers;
}

void add_images(Fingerprint& fingerprint, const Dataset& dataset) {
    fingerprint.add(std::to_string(dataset.images.size()));
    for (size_t image = 0; image < dataset.images.size(); ++image) {
        fingerprint.add_file(dataset.images[image], "an image");
        for (const char* extension : {"", difficult_extension, crowd_extension}) {
            for (const auto& [class_id, x, y, width, height] : dataset.boxes_in(image, extension)) {
                fingerprint.add(fmt::format("{} {} {} {} {}{}", class_id, x, y, width, height, extension));
            }
        }
    }
}

std::vector<Photo> photos_of(const DatasetCheck& train) {
    std::vector<Photo> photos;
    for (size_t image = 0; image < train.dataset.images.size(); ++image) {
        Photo& photo = photos.emplace_back(Photo{.size = train.facts[image]->size, .subset = Subset::train});
        for (const auto& [class_id, x, y, width, height] : train.dataset.labels(image)) {
            photo.outlines.push_back({class_id, x - width / 2, y - height / 2, x + width / 2, y + height / 2});
        }
    }
    return photos;
}

}  // namespace

std::string TaskSummary::text() const {
    const std::string length = budget.steps ? counted(*budget.steps, "step") : fmt::format("{} min", budget.minutes);
    return fmt::format("{}, {} each, seed {}", counted(train_images, "image"), length, budget.seed);
}

TrainingTask read_training_task(const std::filesystem::path& data, const TrainingBudget& budget, int threads,
                                TrainingListener& listener) {
    const DataFile file(data);
    Collection collection{.names = class_names(file)};
    const int classes = static_cast<int>(collection.names.size());
    const Dataset valid = read_sound_list(file, "valid", classes, threads, listener).dataset;
    const DatasetCheck train = read_sound_list(file, "train", classes, threads, listener);
    collection.photos = photos_of(train);

    Fingerprint fingerprint;
    fingerprint.add_lines(collection.names);
    add_images(fingerprint, train.dataset);
    add_images(fingerprint, valid);
    if (file.has("difficult")) add_images(fingerprint, read_dataset(file.file("difficult"), classes));
    Recipe recipe = recipe_for(collection);
    return {.data = data,
            .collection = std::move(collection),
            .recipe = std::move(recipe),
            .truth = GroundTruth(valid, file),
            .summary = {.data_fingerprint = fingerprint.text(),
                        .train_images = static_cast<int>(train.dataset.images.size()),
                        .valid_images = static_cast<int>(valid.images.size()),
                        .budget = budget}};
}

}  // namespace dusknet
