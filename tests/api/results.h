#pragma once

#include <vector>

#include "api/dusknet.h"
#include "image/image.h"

namespace dusknet::testing {

/// Every number of every object.
inline std::vector<float> numbers_of(const api::Result& result) {
    std::vector<float> numbers;
    for (const api::Object& each : result.objects) {
        numbers.insert(numbers.end(),
                       {each.left, each.top, each.right, each.bottom, each.score, static_cast<float>(each.class_id)});
    }
    return numbers;
}

inline api::Pixels pixels_of(const Image& image) {
    const auto format = image.channels() == 1 ? api::PixelFormat::grey : api::PixelFormat::rgb;
    return {image.pixel(0, 0), image.size().width, image.size().height, format};
}

}  // namespace dusknet::testing
