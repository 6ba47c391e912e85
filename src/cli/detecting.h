#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/dusknet.h"
#include "cli/flags.h"
#include "runtime/network.h"

// From the command line to the public interface, through which `test` and `demo` detect.

namespace dusknet::cli {

// The flags that `test` and `demo` share.
constexpr Flag thresh_flag{"thresh", "X", "The score that a box must exceed (default: 0.25)"};
constexpr Flag ext_output_flag{"ext_output", "", "Print each box's place, in pixels"};

/// Prints its note on fonts, if it has one.
Detector load_detector(const Network& network, const Options& options, std::vector<std::string> names);

/// `defaults`, changed as the flags and the names ask.
Request request_for(const Arguments& arguments, std::span<const std::string> names, Request defaults);

}  // namespace dusknet::cli
