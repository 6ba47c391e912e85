#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "listener.h"
#include "model.h"

// These write a model, or a part of it, for other programs.

namespace dusknet {
inline namespace api {

struct ExportResult {
    std::filesystem::path file;
    std::int64_t bytes = 0;
};

struct ExportOptions {
    ModelSource model;
    std::filesystem::path out;
    std::filesystem::path data = {};    // optional, for the class names
    Options options = {};               // its size, letterbox and names count
    bool raw = false;                   // stops at the tensors that feed the heads, and takes the size as it is
    bool round_every_op = false;        // for an int8 model on a device that has only integers
    bool unsigned_activations = false;  // even with signed weights, as OpenVINO needs them
    bool signed_weights = false;        // as integer-only devices want them; they saturate on x86 without VNNI
};

/// Writes an ONNX file. An int8 model gives the QDQ form.
DUSKNET_API ExportResult export_onnx(const ExportOptions& options, Listener& listener = no_listener());

struct FirstLayersOptions {
    ModelSource model;  // its weights need hold no more than those layers
    std::filesystem::path out;
    int layers = 0;
    std::filesystem::path data = {};  // optional, and only kept from being overwritten
};

/// Writes the weights of the first layers, as a start for training another network. Returns the file.
DUSKNET_API std::filesystem::path save_first_layers(const FirstLayersOptions& options,
                                                    Listener& listener = no_listener());

struct DumpOptions {
    ModelSource model;
    std::filesystem::path input;      // an image, or a .npy file of (channels, height, width) that is fed in as it is
    std::filesystem::path out;        // a folder
    std::filesystem::path data = {};  // optional, and only kept from being overwritten
    Options options = {};
    std::vector<int> layers = {};  // by default the heads, else the last layer
    bool all_layers = false;
};

struct DumpResult {
    std::vector<int> layers;                   // ascending
    std::vector<std::filesystem::path> files;  // one for each layer, or for each scale of an [anchor_free]
};

/// Writes the outputs of layers as NumPy files of float32, in (channels, height, width) order.
DUSKNET_API DumpResult dump_layers(const DumpOptions& options, Listener& listener = no_listener());

/// Runs an ONNX file as it is on a .npy file, which may hold a batch, and writes the file's own outputs as output0.npy
/// and so on: in float32, or int64 for integers and booleans. Returns those files.
DUSKNET_API std::vector<std::filesystem::path> dump_outputs(const DumpOptions& options,
                                                            Listener& listener = no_listener());

}  // namespace api
}  // namespace dusknet
