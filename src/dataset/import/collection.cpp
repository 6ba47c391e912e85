#include "dataset/import/collection.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "formats/text.h"

namespace dusknet {

Outline outline_of(int class_id, const std::vector<double>& points) {
    Outline box{class_id, points[0], points[1], points[0], points[1]};
    for (size_t i = 2; i + 1 < points.size(); i += 2) {
        box = {class_id, std::min(box.left, points[i]), std::min(box.top, points[i + 1]),
               std::max(box.right, points[i]), std::max(box.bottom, points[i + 1])};
    }
    return box;
}

Outline outline_of_turned(const Outline& box, double degrees) {
    const double cosine = std::abs(std::cos(degrees * std::numbers::pi / 180));
    const double sine = std::abs(std::sin(degrees * std::numbers::pi / 180));
    const double wider = (box.width() * cosine + box.height() * sine - box.width()) / 2;
    const double taller = (box.width() * sine + box.height() * cosine - box.height()) / 2;
    return {box.class_id, box.left - wider, box.top - taller, box.right + wider, box.bottom + taller, box.kind};
}

int Collection::class_id(std::string_view name) {
    std::string line(trim(name));
    std::ranges::replace_if(
        line, [](char letter) { return letter == '\n' || letter == '\r' || letter == '\0'; }, ' ');
    if (line.empty()) line = "unnamed";
    const auto id = std::ranges::find(names, line) - names.begin();
    if (id == std::ssize(names)) names.push_back(std::move(line));
    return static_cast<int>(id);
}

void Collection::renumber(const std::vector<int>& new_ids, std::vector<std::string> new_names) {
    for (Photo& photo : photos) {
        for (Outline& outline : photo.outlines) outline.class_id = new_ids[outline.class_id];
        std::erase_if(photo.outlines, [](const Outline& outline) { return outline.class_id < 0; });
    }
    names = std::move(new_names);
}

int64_t Collection::count(Subset subset) const { return std::ranges::count(photos, subset, &Photo::subset); }

std::vector<int64_t> Collection::boxes_per_class(Subset subset) const {
    std::vector<int64_t> boxes(names.size());
    for (const Photo& photo : photos) {
        for (const Outline& outline : photo.outlines) boxes[outline.class_id] += photo.subset == subset ? 1 : 0;
    }
    return boxes;
}

}  // namespace dusknet
