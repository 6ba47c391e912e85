#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "listener.h"

namespace dusknet {
inline namespace api {

struct OnnxImportOptions {
    std::filesystem::path model;       // an ONNX file, or the name of a pulled model that is one
    std::filesystem::path out;         // a folder, which then serves as a `ModelSource`
    std::filesystem::path names = {};  // in place of those that the file has
    int width = 0;                     // of the input, which every image then gets; 0 for the file's
    int height = 0;                    // likewise
    bool raw = false;                  // takes the file as it is, with no head and no preprocessing
};

struct OnnxImportResult {
    std::filesystem::path cfg;
    std::filesystem::path weights;
    std::filesystem::path names;  // empty without a family
    bool was_there = false;       // the folder had these very files already

    std::string family;  // whose head and preprocessing it has; empty if it is raw, or its head is not known
    int width = 0;
    int height = 0;
    int classes = 0;  // 0 without a family
    int layers = 0;
    std::int64_t parameters = 0;
    std::string licence;                   // empty if the file states none
    std::vector<std::string> assumptions;  // a sentence for each thing that the file does not say
};

/// Writes an ONNX file as model.cfg, model.weights and model.names, all or none. It replaces nothing, and throws if the
/// folder has one of them with other contents.
DUSKNET_API OnnxImportResult import_onnx(const OnnxImportOptions& options, Listener& listener = no_listener());

}  // namespace api
}  // namespace dusknet
