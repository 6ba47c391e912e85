#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/collect_error.h"
#include "dataset/import/importers.h"
#include "formats/files/text_file.h"
#include "formats/json.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Point = std::array<double, 2>;

/// The coordinates that a box must go round; none for a shape without an area.
std::vector<double> extent_of(const Json& shape) {
    const Json kind = shape.value("shape_type", Json());
    const auto points = shape.at("points").get<std::vector<Point>>();
    if (points.size() < 2 || kind == "point" || kind == "points" || kind == "line" || kind == "linestrip") return {};
    if (kind == "circle") {  // its centre, then a point on its rim
        const auto [x, y] = points[0];
        const double radius = std::hypot(points[1][0] - x, points[1][1] - y);
        return {x - radius, y - radius, x + radius, y + radius};
    }
    std::vector<double> coordinates;
    for (const Point& point : points) coordinates.insert(coordinates.end(), point.begin(), point.end());
    return coordinates;
}

/// Shapes with one label and one `group_id` are the parts of one object.
void read_shapes(const Json& root, Photo& photo, Collection& collection) {
    const auto side = [&](const char* key) { return root.value(key, Json()).is_null() ? 0 : root[key].get<int>(); };
    photo.size = {side("imageWidth"), side("imageHeight")};
    std::map<std::pair<int, Json>, size_t> objects;
    for (const Json& shape : root.at("shapes")) {
        const std::vector<double> extent = extent_of(shape);
        const std::string label = shape.at("label");
        if (label == "__ignore__" || label == "_background_") {
            collection.warnings.add(
                {{photo.label_file}, "a region labelled " + label + " is left out, since it is no object"});
            photo.lost_labels = photo.lost_labels || label == "__ignore__";
            continue;
        }
        if (extent.empty()) {
            collection.warnings.add({{photo.label_file}, "a point or a line is left out, since it has no box"});
            photo.lost_labels = true;
            continue;
        }
        Outline part = outline_of(collection.class_id(label), extent);
        if (shape.value("difficult", Json()) == true) part.kind = BoxKind::difficult;
        const Json group = shape.value("group_id", Json());
        const size_t next = photo.outlines.size();
        const size_t place = group.is_null() ? next : objects.try_emplace({part.class_id, group}, next).first->second;
        if (place == next) photo.outlines.push_back(part);
        Outline& whole = photo.outlines[place];
        whole = {whole.class_id,
                 std::min(whole.left, part.left),
                 std::min(whole.top, part.top),
                 std::max(whole.right, part.right),
                 std::max(whole.bottom, part.bottom),
                 whole.kind};
    }
}

void read_labelme_file(const fs::path& file, Photo& photo, Collection& collection) {
    const std::string text = read_text(file, "a JSON file", max_json_bytes);
    if (text.find("\"shapes\"") == std::string::npos) return;
    photo.label_file = file.string();
    photo.in_pixels = true;
    try {
        read_shapes(parse_json(text), photo, collection);
    } catch (const Json::exception& failure) {
        throw Error(not_json_of("LabelMe", file, text, failure));
    }
}

}  // namespace

Collection import_labelme(const Folder& folder) {
    Collection collection = unlabelled(folder, "LabelMe JSON");
    const std::vector<fs::path> files = folder.label_files(".json", collection);
    for (size_t image = 0; image < files.size(); ++image) {
        if (files[image].empty()) continue;
        collect_error(collection.errors,
                      [&] { read_labelme_file(files[image], collection.photos[image], collection); });
    }
    sort_classes(collection);
    return collection;
}

}  // namespace dusknet
