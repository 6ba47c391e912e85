#pragma once

#include <optional>
#include <string>

#include "runtime/pipeline.h"

// Detection for an engine that has a `tile`. The tiles and the whole image go through the pipeline as images of their
// own, which share their pixels. Otherwise these do what `detect_one` and `detect_many` do.

namespace dusknet {

Result detect_one_in_tiles(Engine& engine, const Input& image, const Request& request);

void detect_in_tiles(Engine& engine, std::span<const Input> images, const Request& request,
                     const std::function<void(size_t, Result)>& on_result,
                     const std::function<void(size_t, const Error&)>& on_error);

/// For an engine without tiles, and an image that needs them.
std::optional<std::string> note_on_shrinking(Engine& engine, Size image);

}  // namespace dusknet
