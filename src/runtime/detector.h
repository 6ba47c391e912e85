#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "api/dusknet/detector.h"
#include "runtime/plan_cache.h"
#include "runtime/session.h"

// The library's own side of the public Detector: how one is made from a model that is open already.

namespace dusknet {

/// Checks the options, and fills in their defaults.
PlanOptions plan_options(const Options& options);

/// `options.width` and `options.height`, which are the cfg's where they are 0.
Size wanted_size(const Model& model, const Options& options);

/// The model's answer to that.
InputSize input_size(const Model& model, const Options& options);

/// The model's, with a letterbox if the options ask for one. It has a `size_multiple` only if that is to be
/// followed: for a letterbox, when the options give no size.
Preprocessing preprocessing_for(const Model& model, const Options& options);

/// The size of the tiles that the options or the cfg ask for, if either does. `input` is the network's.
std::optional<Size> tile_for(const Model& model, const Options& options, Size input);

/// What a plan is tuned for that runs `batch` images in a call: tiles make many of each.
size_t batch_with(std::optional<Size> tile, size_t batch);

/// `names` take the place of `options.names`. What would fail in every call fails now, and no file stays open.
Detector make_detector(Model model, const Options& options, std::vector<std::string> names);

/// For a network that has no files, such as one that is being trained. Its classes have no names.
Detector make_detector(std::shared_ptr<const Plan> plan, std::optional<Size> tile = {});

/// What the copies of a Detector share.
class Engine {
public:
    Engine(std::unique_ptr<PlanCache> cache, std::optional<Size> tile_size, std::vector<std::string> names = {},
           std::vector<std::string> model_warnings = {});

    /// A session for `plan` that nobody else is using. On the host there are as many as have been in use at once.
    std::unique_ptr<Session> borrow(const std::shared_ptr<const Plan>& plan, int max_threads);
    void give_back(std::unique_ptr<Session> session);

    const std::unique_ptr<PlanCache> plans;
    const std::optional<Size> tile;
    const std::vector<std::string> class_names;
    const std::vector<std::string> warnings;

private:
    std::unique_ptr<Session> take_idle(const Plan& plan);

    std::mutex mutex_;
    std::vector<std::unique_ptr<Session>> idle_;
};

}  // namespace dusknet
