#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/arguments.h"
#include "results/objects.h"

// What `test` and `demo` share.

namespace dusknet::cli {

constexpr Flag thresh_flag{"thresh", "X", "The score that a box must exceed (default: 0.25)"};
constexpr Flag ext_output_flag{"ext_output", "", "Print each box's place, in pixels"};

/// `defaults`, changed as the flags ask.
Request request_for(const Arguments& arguments, Request defaults);

// A result in Darknet's forms. Scripts match them exactly, down to the spaces.

/// A line for each class of each box, or for each of a classifier's best classes.
std::string object_lines(const api::Result& result, Names names, bool coordinates);

/// The time, then the `object_lines`.
std::string detector_lines(std::string_view image, const api::Result& result, Names names, bool coordinates);

/// Those of `yolo test`.
std::string yolo_lines(std::string_view image, const api::Result& result, Names names, bool coordinates);

}  // namespace dusknet::cli
