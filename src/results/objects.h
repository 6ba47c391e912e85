#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/dusknet/detect.h"
#include "runtime/objects.h"

namespace dusknet {

class Network;

/// One for each class.
using Names = std::span<const std::string>;

/// The best class of each box, in the order of their left edges.
std::vector<Detection> best_of_each_box(const api::Result& result);

/// `request`, hiding also the classes that `names` hide.
Request with_hidden_classes(Request request, Names names);

/// Loads a detector for `batch` images at once, and tells the listener of it. If it `draws`, that includes any name
/// that lacks a font.
Detector start_detection(const Network& network, size_t batch, Names names, bool draws, DetectionListener& listener);

}  // namespace dusknet
