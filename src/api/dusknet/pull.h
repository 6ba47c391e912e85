#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "listener.h"

namespace dusknet {
inline namespace api {

/// A pretrained model that `pull` can fetch.
struct PublishedModel {
    std::string name;
    std::string summary;
    std::size_t bytes = 0;  // of its weights
    bool is_pulled = false;
};

DUSKNET_API std::vector<PublishedModel> published_models();

/// Where pulled models are kept: dusknet/models in $XDG_CACHE_HOME, or else in ~/.cache.
DUSKNET_API std::filesystem::path model_cache();

struct PullOptions {
    std::string name;
    std::optional<std::string> mirror = {};  // another folder with the publisher's files: https://, http:// or file://
};

struct PullResult {
    std::filesystem::path cfg;  // or the ONNX file of a model that is only that; the next two are then empty
    std::filesystem::path weights;
    std::filesystem::path names;
    int downloads = 0;  // 0 if the cache had every file already
};

/// Downloads the files that the cache lacks or has damaged, with the `curl` program, and keeps none until each has
/// matched its SHA-256. The name then serves as a `ModelSource`.
DUSKNET_API PullResult pull(const PullOptions& options, Listener& listener = no_listener());

}  // namespace api
}  // namespace dusknet
