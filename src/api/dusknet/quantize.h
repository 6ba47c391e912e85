#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "listener.h"
#include "model.h"

namespace dusknet {
inline namespace api {

struct QuantizeOptions {
    static constexpr int most_images = 4096;

    ModelSource model;
    std::filesystem::path data;  // as for `evaluate`; a folder needs no labels
    std::filesystem::path out;   // the int8 file
    Options options = {};
    std::optional<int> images = {};                     // the most to use; by default 256, or fewer for a large network
    double tolerance = 0.1;                             // the drift beyond which layers are kept in floats
    std::optional<std::vector<int>> float_layers = {};  // these and no others, whatever the drift
};

struct FloatLayer {
    int index = 0;
    std::string kind;  // such as "convolutional"
};

/// mAP@0.50 on the `valid` list.
struct QuantizedAccuracy {
    int images = 0;
    double fp32_map = 0;
    double int8_map = 0;
};

struct QuantizeResult {
    std::filesystem::path file;
    std::int64_t bytes = 0;
    int calibration_images = 0;
    int held_out_images = 0;    // on which the drift is measured; 0 if there were too few to spare any
    double drift = 0;           // how far the best scores and boxes lie from those of fp32, as a share of the scores
    double drift_all_int8 = 0;  // the same with no layer in floats
    std::vector<FloatLayer> float_layers;
    std::optional<QuantizedAccuracy> accuracy;  // if the valid images have labels
    bool calibrated_on_valid = false;           // for want of other images, so `accuracy` is not independent
};

/// Writes an int8 model, and then measures its accuracy. It calibrates on the images of `train` that `valid` does not
/// list or, if there are none, on those of `valid`. An image that cannot be read is a fault for the listener.
DUSKNET_API QuantizeResult quantize(const QuantizeOptions& options, Listener& listener = no_listener());

}  // namespace api
}  // namespace dusknet
