#pragma once

#include <optional>
#include <string>

#include "api/dusknet/evaluate.h"
#include "image/rectangle.h"

namespace dusknet {

/// A small picture for a report, with nothing drawn on it.
struct Thumbnail {
    std::string jpeg;
    Rectangle region;  // of the image
};

// Each gives nothing if the image can no longer be read.

std::optional<Thumbnail> thumbnail_of(const ImageMistakes& image);

/// The surroundings of the label and the detection.
std::optional<Thumbnail> thumbnail_of(const SuspectLabel& suspect);

}  // namespace dusknet
