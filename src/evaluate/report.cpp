#include "evaluate/report.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "core/thread_pool.h"
#include "evaluate/thumbnail.h"
#include "formats/base64.h"
#include "formats/json.h"
#include "pages/page.h"
#include "runtime/detector.h"

namespace dusknet {
namespace {

using nlohmann::json;

template <class Items, class ToJson>
json array_of(const Items& items, const ToJson& to_json) {
    json array = json::array();
    for (const auto& item : items) array.push_back(to_json(item));
    return array;
}

json or_null(const auto& value) { return value ? json(*value) : json(); }

/// Without the digits that a float has only as a double.
double rounded(double value, int decimals = 6) {
    const double scale = std::pow(10, decimals);
    return std::round(value * scale) / scale;
}

json tally_json(const Tally& tally) {
    return {{"labels", tally.labels},
            {"true_positives", tally.true_positives},
            {"false_positives", tally.false_positives},
            {"false_negatives", tally.false_negatives()},
            {"precision", tally.precision()},
            {"recall", tally.recall()},
            {"f1", tally.f1()},
            {"average_iou", tally.average_iou()}};
}

json curves_json(const Curves& curves) {
    if (curves.f1.empty()) return nullptr;
    const auto points = [](const std::vector<double>& curve) {
        return array_of(curve, [](double value) { return rounded(value); });
    };
    return {{"precision_by_recall", points(curves.precision_by_recall)},
            {"precision", points(curves.precision)},
            {"recall", points(curves.recall)},
            {"f1", points(curves.f1)},
            {"best_threshold", curves.best_threshold}};
}

json class_json(const ClassPrecision& each) {
    return {{"name", each.name},
            {"average_precision", each.average_precision},
            {"coco_ap", each.coco_ap},
            {"tally", tally_json(each.tally)},
            {"curves", curves_json(each.curves)}};
}

json box_json(const ReportedBox& box) {
    const auto pixels = [](float edge) { return rounded(edge, 2); };
    return {{"class_id", box.class_id},
            {"box", array_of(std::array{box.left, box.top, box.right, box.bottom}, pixels)},
            {"score", box.score ? json(rounded(*box.score)) : json()}};
}

json image_json(const ImageMistakes& image) {
    return {{"file", image.file},
            {"width", image.width},
            {"height", image.height},
            {"tally", tally_json(image.tally)},
            {"missed", array_of(image.missed, box_json)},
            {"false_boxes", array_of(image.false_boxes, box_json)},
            {"true_boxes", array_of(image.true_boxes, box_json)}};
}

json suspect_json(const SuspectLabel& suspect) {
    constexpr std::array kinds{"missing", "wrong_class", "misplaced", "spurious"};
    return {{"kind", kinds.at(static_cast<size_t>(suspect.kind))},
            {"file", suspect.file},
            {"label", suspect.label ? box_json(*suspect.label) : json()},
            {"detection", suspect.detection ? box_json(*suspect.detection) : json()}};
}

json cell_json(const Confusion& cell) {
    return {{"labelled", or_null(cell.labelled)}, {"detected", or_null(cell.detected)}, {"count", cell.count}};
}

json size_json(const SizePrecision& size) {
    return {{"name", size.name}, {"labels", size.labels}, {"coco_ap", size.labels > 0 ? json(size.coco_ap) : json()}};
}

/// All but what grows with the number of classes.
json overview_json(const PrecisionReport& report, const PrecisionOptions& options) {
    return {{"version", 1},
            {"images", report.images},
            {"iou_threshold", rounded(options.iou_threshold)},
            {"threshold", rounded(options.score_threshold)},
            {"map", report.map},
            {"labelled_map", report.labelled_map},
            {"coco_ap", report.coco_ap},
            {"tally", tally_json(report.tally)},
            {"curves", curves_json(report.curves)},
            {"sizes", array_of(report.sizes, size_json)},
            {"worst_images", array_of(report.worst_images, image_json)},
            {"suspect_labels", array_of(report.suspect_labels, suspect_json)}};
}

/// The `most` classes that have the most labels and false boxes, in their own order. Those with neither are left out.
std::vector<int> busiest_classes(const PrecisionReport& report, size_t most) {
    const auto weight = [&](int id) {
        return report.classes[id].tally.labels + report.classes[id].tally.false_positives;
    };
    std::vector<int> ids(report.classes.size());
    std::iota(ids.begin(), ids.end(), 0);
    std::erase_if(ids, [&](int id) { return weight(id) == 0; });
    std::ranges::stable_sort(ids, std::greater(), weight);
    ids.resize(std::min(ids.size(), most));
    std::ranges::sort(ids);
    return ids;
}

/// The rows and columns are `shown`, then all other classes together, and then nothing.
json matrix_json(const PrecisionReport& report, const std::vector<int>& shown) {
    const auto place_of = [&](std::optional<int> id) -> size_t {
        return id ? std::ranges::find(shown, *id) - shown.begin() : shown.size() + 1;
    };
    std::vector counts(shown.size() + 2, std::vector<int64_t>(shown.size() + 2));
    for (const Confusion& cell : report.confusion)
        counts[place_of(cell.labelled)][place_of(cell.detected)] += cell.count;
    return {{"classes", shown}, {"counts", counts}};
}

/// The commonest cases of one class being taken for another.
std::vector<Confusion> commonest_mix_ups(std::vector<Confusion> cells, size_t most) {
    std::erase_if(cells, [](const Confusion& cell) {
        return !cell.labelled || !cell.detected || cell.labelled == cell.detected;
    });
    std::ranges::stable_sort(cells, std::greater(), &Confusion::count);
    cells.resize(std::min(cells.size(), most));
    return cells;
}

/// Adds to `ids` every class that `content` mentions.
void collect_classes(const json& content, std::set<int>& ids) {
    if (!content.is_structured()) return;
    for (const char* key : {"class_id", "labelled", "detected"}) {
        if (content.contains(key)) ids.insert(content[key].get<int>());
    }
    for (const json& member : content) collect_classes(member, ids);
}

/// Gives each of the worst images and of the suspect labels its picture, unless that can no longer be read.
void add_pictures(json& content, const PrecisionReport& report, int threads) {
    const int images = static_cast<int>(report.worst_images.size());
    std::vector<std::optional<Thumbnail>> thumbnails(images + report.suspect_labels.size());
    ThreadPool(threads).for_each(static_cast<int>(thumbnails.size()), [&](int index, int /*worker*/) {
        thumbnails[index] = index < images ? thumbnail_of(report.worst_images[index])
                                           : thumbnail_of(report.suspect_labels[index - images]);
    });
    for (int index = 0; index < std::ssize(thumbnails); ++index) {
        if (!thumbnails[index]) continue;
        const auto& [jpeg, region] = *thumbnails[index];
        json& item = index < images ? content["worst_images"][index] : content["suspect_labels"][index - images];
        item["picture"] = {{"jpeg", to_base64(jpeg)}, {"box", {region.left, region.top, region.right, region.bottom}}};
    }
}

}  // namespace

std::string api::report_json(const PrecisionReport& report, const PrecisionOptions& options) {
    json content = overview_json(report, options);
    content["classes"] = array_of(report.classes, class_json);
    content["confusion"] = array_of(report.confusion, cell_json);
    return json_text(content);
}

std::string report_page(const PrecisionReport& report, const EvaluateOptions& options) {
    constexpr size_t classes_in_table = 300;
    constexpr size_t classes_in_matrix = 20;
    constexpr size_t mix_ups = 12;
    json content = overview_json(report, options.precision);
    content["model"] = (options.model.weights.empty() ? options.model.model : options.model.weights).string();
    content["data"] = options.data.string();
    content["class_count"] = busiest_classes(report, SIZE_MAX).size();
    content["classes"] = array_of(busiest_classes(report, classes_in_table), [&](int id) {
        json each = class_json(report.classes[id]);
        each["class_id"] = id;
        return each;
    });
    content["matrix"] = matrix_json(report, busiest_classes(report, classes_in_matrix));
    content["mix_ups"] = array_of(commonest_mix_ups(report.confusion, mix_ups), cell_json);

    std::set<int> mentioned;
    collect_classes(content, mentioned);
    for (const int id : mentioned) content["names"][std::to_string(id)] = report.classes[id].name;
    add_pictures(content, report, plan_options(options.options).threads);
    return html_page(PageKind::map, json_text(content));
}

}  // namespace dusknet
