#pragma once

#include <span>
#include <string>
#include <string_view>

#include "graph/graph.h"
#include "results/objects.h"

namespace dusknet::cli {

// A result in Darknet's forms. Scripts match them exactly, down to the spaces.

/// A line for each class of each box, or for each of a classifier's best classes.
std::string object_lines(const api::Result& result, Names names, bool coordinates);

/// The time, then the `object_lines`.
std::string detector_lines(std::string_view image, const api::Result& result, Names names, bool coordinates);

/// Those of `yolo test`.
std::string yolo_lines(std::string_view image, const api::Result& result, Names names, bool coordinates);

}  // namespace dusknet::cli
