#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "image/image_view.h"
#include "runtime/detector.h"

// From images to results: decoding, a pass, NMS and drawing. The public Detector says what these promise.

namespace dusknet {

/// Throws unless they make an image.
ImageView view_of(const Pixels& pixels);

Result detect_one(Engine& engine, const Input& image, const Request& request);

void detect_many(Engine& engine, std::span<const Input> images, const Request& request,
                 const std::function<void(size_t, Result)>& on_result,
                 const std::function<void(size_t, const Error&)>& on_error);

}  // namespace dusknet
