#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

namespace dusknet {
inline namespace api {

/// Which model: {"yolo26n.onnx"}, {"cpuNet"}, {"my_project"}, or {"my.cfg", "my.weights"}.
struct ModelSource {
    /// An ONNX file, the name of a shipped or pulled model, a folder from `new_project` or `import_onnx`, or a cfg.
    /// A project also serves as the `data` of a call that is given none.
    std::filesystem::path model;
    /// A .weights or int8 file, or a folder that holds <cfg name>.weights. Only a cfg needs them; they replace those of
    /// any other model.
    std::filesystem::path weights = {};
};

/// How a model is loaded.
struct Options {
    bool letterbox = false;       // keeps the image's proportions; also on if the cfg says so
    int width = 0;                // of the network's input; 0 for the cfg's, or with `size_multiple` each image's own
    int height = 0;               // likewise
    int threads = 0;              // of each call; 0 for every core
    std::size_t batch = 1;        // tunes it for so many images in a call, at the cost of calls with fewer
    std::string backend = "cpu";  // or "blas" or "cuda"
    int gpu = 0;                  // which one, for cuda
    bool fp16 = false;            // likewise
    std::filesystem::path names;  // empty for <cfg name>.names beside the cfg or the weights, else numbers
    bool int16 = false;           // for cpu: multiplies in 16-bit integers where that is faster

    /// Detects in overlapping tiles as well as in the whole image, to find small objects in large photos. The tiles are
    /// of the network's input size, unless `tile_size` or the cfg gives another.
    bool tile = false;
    /// In pixels. It implies `tile`, and 0 switches off the tiles that a cfg asks for.
    std::optional<int> tile_size = {};
};

}  // namespace api
}  // namespace dusknet
