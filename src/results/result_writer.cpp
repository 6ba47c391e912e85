#include "results/result_writer.h"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "formats/csv.h"
#include "formats/json.h"
#include "formats/text.h"
#include "image/codecs/decode.h"

namespace dusknet {
namespace {

constexpr std::string_view csv_header =
    "frame_id,filename,time,width,height,class_id,name,confidence,left,top,right,bottom\n";

/// "left,top,right,bottom"
std::string edges_of(const api::Object& object, std::string_view separator) {
    return fmt::format("{1:.2f}{0}{2:.2f}{0}{3:.2f}{0}{4:.2f}", separator, object.left, object.top, object.right,
                       object.bottom);
}

/// The members for keypoints, a mask and corners, each after a comma.
std::string json_shapes(const api::Object& object, Size image) {
    std::vector<std::string> keypoints;
    for (const auto& [x, y, score] : object.keypoints) {
        keypoints.push_back(
            fmt::format("[{:f}, {:f}, {:f}]", double{x} / image.width, double{y} / image.height, score));
    }
    std::vector<std::string> corners;
    for (const auto& [x, y] : object.corners) corners.push_back(fmt::format("[{:.2f}, {:.2f}]", x, y));

    std::string text;
    if (!keypoints.empty()) text += fmt::format(R"(, "keypoints":[{}])", fmt::join(keypoints, ", "));
    if (const std::optional<Mask>& mask = object.mask) {
        text += fmt::format(R"(, "segmentation":{{"size":[{}, {}], "counts":{}}})", mask->height, mask->width,
                            json_text(mask->coco_counts()));
    }
    if (!corners.empty()) text += fmt::format(R"(, "corners":[{}])", fmt::join(corners, ", "));
    return text;
}

std::vector<std::string> json_objects(const api::Result& result, Names names) {
    std::vector<std::string> texts;
    for (const api::Object& object : result.objects) {
        const bool has_box = object.box_id != no_box;
        const auto [x, y, width, height] = object.box;
        std::string text =
            fmt::format(R"({{"class_id":{}, "name":{}, )", object.class_id, json_text(names[object.class_id]));
        if (has_box) {
            text += fmt::format(
                R"("relative_coordinates":{{"center_x":{:f}, "center_y":{:f}, "width":{:f}, "height":{:f}}}, )", x, y,
                width, height);
        }
        text += fmt::format(R"("confidence":{:f})", object.raw_score);
        if (has_box && result.width > 0) text += fmt::format(R"(, "box":[{}])", edges_of(object, ", "));
        texts.push_back(text + json_shapes(object, {result.width, result.height}) + "}");
    }
    return texts;
}

/// The members that come before the objects.
std::vector<std::string> json_heading(const ResultRecord& record) {
    std::vector<std::string> members{fmt::format(R"("frame_id":{})", record.frame_id)};
    if (!record.file.empty()) members.push_back(R"("filename":)" + json_text(record.file));
    if (record.time) members.push_back(fmt::format(R"("time":{:f})", *record.time));
    if (record.result.width > 0) {
        members.push_back(fmt::format(R"("width":{}, "height":{})", record.result.width, record.result.height));
    }
    return members;
}

/// By way of JSON, so that bytes that are not UTF-8 become the same in both formats.
std::string text_cell(std::string_view text) { return inert_cell(parse_json(json_text(text)).get<std::string>()); }

std::string csv_rows(const ResultRecord& record, Names names) {
    using std::to_string;
    const std::string file = text_cell(record.file);
    const std::string time = record.time ? fmt::format("{:f}", *record.time) : "";
    std::string rows;
    for (const api::Object& object : record.result.objects) {
        rows += csv_line(std::vector{to_string(record.frame_id), file, time, to_string(record.result.width),
                                     to_string(record.result.height), to_string(object.class_id),
                                     text_cell(names[object.class_id]), fmt::format("{:f}", object.raw_score)});
        rows.insert(rows.size() - 1, "," + (object.box_id == no_box ? ",,," : edges_of(object, ",")));
    }
    return rows;
}

/// Any of the three formats, since 0.1.0 wrote JSON under every name.
OutputKind results_kind() {
    return {"a file of results", [](std::string_view start, const InputFile& /*file*/) {
                // A video's labels may have a frame_id and objects too, but hardly with these spaces.
                const bool is_json =
                    starts_unspaced_with(start, R"([{"frame_id":)") || start.starts_with(R"({"frame_id":)");
                const bool has_our_objects = start.find(R"("objects": [ )") != std::string_view::npos ||
                                             start.find(R"(, "objects":[)") != std::string_view::npos;
                return (is_json && has_our_objects) || starts_unspaced_with(start, "[]") ||
                       start.starts_with(csv_header);
            }};
}

}  // namespace

std::string json_element(const ResultRecord& record, Names names) {
    const std::vector<std::string> objects = json_objects(record.result, names);
    return fmt::format("{{\n {}, \n \"objects\": [ \n{}{}\n ] \n}}", fmt::join(json_heading(record), ", \n "),
                       objects.empty() ? "" : "  ", fmt::join(objects, ", \n  "));
}

std::string json_line(const ResultRecord& record, Names names) {
    return fmt::format("{{{}, \"objects\":[{}]}}\n", fmt::join(json_heading(record), ", "),
                       fmt::join(json_objects(record.result, names), ", "));
}

ResultWriter::ResultWriter(const std::filesystem::path& path, Names names, const Inputs& inputs)
    : names_(names), is_csv_(has_extension(path, ".csv")) {
    if (has_image_extension(path)) {
        throw Error({path}, "is named as an image, but results are JSON or CSV",
                    "pictures go into a folder of their own or, for a video, take a prefix");
    }
    file_ = inputs.create(path, results_kind());
    if (is_csv_) {
        file_->write(csv_header);
    } else if (!has_extension(path, ".jsonl")) {
        array_.emplace(std::move(file_));
    }
}

void ResultWriter::add(const ResultRecord& record) {
    if (array_) return array_->add(json_element(record, names_));
    file_->write(is_csv_ ? csv_rows(record, names_) : json_line(record, names_));
    if (!is_csv_) file_->publish();
}

void ResultWriter::commit() { array_ ? array_->commit() : file_->commit(); }

}  // namespace dusknet
