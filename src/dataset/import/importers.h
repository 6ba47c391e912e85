#pragma once

#include <string_view>

#include "dataset/import/collection.h"
#include "dataset/import/folder.h"
#include "dataset/import/manifest.h"

namespace dusknet {

constexpr size_t max_json_bytes = size_t{1} << 30;  // one file may label a whole data set, or hold a copy of an image
constexpr const char* export_again = "correct it, or export it again";

// Each gives one photo for each image of the folder, in the same order. What cannot be read goes to its `errors`.

/// A .txt file for each image, as Darknet and Ultralytics read them. Without a manifest the classes are numbered.
Collection import_yolo(const Folder& folder, const std::vector<Manifest>& yamls);

/// A PASCAL VOC .xml file for each image.
Collection import_voc(const Folder& folder);

/// The .json files that are in COCO's format.
Collection import_coco(const Folder& folder);

/// A LabelMe .json file for each image.
Collection import_labelme(const Folder& folder);

/// Where each importer starts: the images, without labels.
Collection unlabelled(const Folder& folder, std::string format);

/// For a format that gives the classes no order.
void sort_classes(Collection& collection);

/// What to report when the JSON library throws `failure` on `text`, which should be in `format`.
Diagnostic not_json_of(std::string_view format, const std::filesystem::path& file, std::string_view text,
                       const std::exception& failure);

/// The box with these edges. It warns if they are the wrong way round.
Outline outline_between(int class_id, const std::vector<double>& edges, const Location& where, Remarks& warnings);

}  // namespace dusknet
