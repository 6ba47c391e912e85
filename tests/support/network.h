#pragma once

#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <vector>

#include "runtime/model.h"
#include "support/files.h"

namespace dusknet::testing {

/// A cfg with an input of this shape. In `layers` each space stands for a line break, and the first is on line 5.
std::string cfg_text(Shape input, std::string_view layers);

std::string bytes_of(const std::vector<float>& values);

/// A .weights file of today's version.
std::string weights_bytes(const std::vector<float>& values);

/// `count` values: `first`, `first` + 1 and so on.
std::vector<float> counting(int64_t count, float first = 0);

inline auto near(const std::vector<float>& expected) {
    return ::testing::Pointwise(::testing::FloatNear(1e-4F), expected);
}

/// The first output of a pass, in planar order. Fails the test unless both backends give it.
std::vector<float> run_model(const Model& model, const std::vector<float>& input);

/// The same for a network made from text and the floats of its .weights file.
std::vector<float> run_layers(Shape shape, std::string_view layers, const std::vector<float>& input,
                              const std::vector<float>& weights = {});

}  // namespace dusknet::testing
