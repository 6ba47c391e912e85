#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace dusknet::cli {

// How the files of `valid` name images and classes. No two ever share an id.

/// The file names without their extensions or, if those collide, the paths. Spaces would split a record, so they
/// become underscores.
std::vector<std::string> voc_image_ids(std::span<const std::string> images);

/// The class names, made fit for file names.
std::vector<std::string> voc_class_ids(std::span<const std::string> names);

/// The number that ends each file name, as in 000042.jpg or COCO_val2014_000042.jpg, if each has one of its own.
std::optional<std::vector<int64_t>> coco_image_ids(std::span<const std::string> images);

/// COCO's own numbers, which have gaps, for its 80 classes. Other classes count from 1.
std::vector<int> coco_category_ids(std::span<const std::string> names);

}  // namespace dusknet::cli
