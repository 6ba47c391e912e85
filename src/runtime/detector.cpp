#include "runtime/detector.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/bounds.h"
#include "core/fork.h"
#include "image/codecs/decode.h"
#include "layers/limits.h"
#include "runtime/model.h"

namespace dusknet {

PlanOptions plan_options(const Options& options) {
    if (options.threads < 0 || options.threads > ThreadPool::max_threads) {
        throw Error(fmt::format("threads cannot be {}", options.threads),
                    fmt::format("give from 1 to {}, or 0 for every core", ThreadPool::max_threads));
    }
    PlanOptions plan{
        .backend = options.backend, .gpu = {options.gpu, options.fp16}, .batch = options.batch, .int16 = options.int16};
    if (options.threads > 0) plan.threads = options.threads;
    if (options.fp16 && !plan.on_gpu()) throw Error("fp16 is not available on a CPU", "use the cuda backend");
    if (options.int16 && plan.backend != "cpu") {
        throw Error(fmt::format("int16 is not available on the {} backend", plan.backend), "use the cpu backend");
    }
    return plan;
}

Size wanted_size(const Model& model, const Options& options) {
    return {options.width != 0 ? options.width : model.size().width,
            options.height != 0 ? options.height : model.size().height};
}

InputSize input_size(const Model& model, const Options& options) {
    return model.input_size(wanted_size(model, options));
}

Preprocessing preprocessing_for(const Model& model, const Options& options) {
    Preprocessing preprocessing = model.preprocessing();
    if (options.letterbox) preprocessing.fit = Fit::letterbox;
    if (preprocessing.fit != Fit::letterbox || options.width != 0 || options.height != 0 || model.has_fixed_size())
        preprocessing.size_multiple = 0;
    return preprocessing;
}

std::optional<Size> tile_for(const Model& model, const Options& options, Size input) {
    const int side = options.tile_size.value_or(model.tile_size());
    if (options.tile_size == 0 || (side == 0 && !options.tile)) return std::nullopt;
    if (!model.is_detector()) throw Error("tiles need boxes, and this is a classifier", "ask for none");
    if (side == 0)
        return Size{std::max(input.width, limits::tile_side.low), std::max(input.height, limits::tile_side.low)};
    require_within("the tile size", side, limits::tile_side.low, limits::tile_side.high);
    return Size{side, side};
}

size_t batch_with(std::optional<Size> tile, size_t batch) {
    constexpr size_t usual_tiles = 32;
    return tile ? std::max(batch, usual_tiles) : batch;
}

Detector make_detector(Model model, const Options& options, std::vector<std::string> names) {
    model.require_image_input();
    model.require_known_head();
    std::vector<std::string> warnings(model.warnings().size());
    std::ranges::transform(model.warnings(), warnings.begin(), &Diagnostic::text);
    std::ranges::move(model.assumptions(options.names.empty() ? std::nullopt : std::optional(options.names)),
                      std::back_inserter(warnings));
    PlanOptions checked = plan_options(options);
    checked.sparse_heads = true;
    const auto [size, note] = input_size(model, options);
    if (note) warnings.push_back(note->text());
    const std::optional<Size> tile = tile_for(model, options, size);
    checked.batch = batch_with(tile, checked.batch);
    const Preprocessing preprocessing = preprocessing_for(model, options);
    if (preprocessing.size_multiple > 0) model.close_files();
    auto engine = std::make_shared<Engine>(std::make_unique<PlanCache>(model, size, preprocessing, checked), tile,
                                           std::move(names), std::move(warnings));
    engine->give_back(engine->borrow(engine->plans->full_plan(), ThreadPool::max_threads));
    return Detector(std::move(engine));
}

Detector make_detector(std::shared_ptr<const Plan> plan, std::optional<Size> tile) {
    return Detector(std::make_shared<Engine>(std::make_unique<PlanCache>(std::move(plan)), tile));
}

Engine::Engine(std::unique_ptr<PlanCache> cache, std::optional<Size> tile_size, std::vector<std::string> names,
               std::vector<std::string> model_warnings)
    : plans(std::move(cache)), tile(tile_size), class_names(std::move(names)), warnings(std::move(model_warnings)) {
    require_image_channels(plans->full_input().channels);
}

std::unique_ptr<Session> Engine::borrow(const std::shared_ptr<const Plan>& plan, int max_threads) {
    std::unique_ptr<Session> session = take_idle(*plan);
    if (!session) return std::make_unique<Session>(plan, max_threads);
    session->switch_to(plan);
    session->limit_threads(max_threads);
    return session;
}

std::unique_ptr<Session> Engine::take_idle(const Plan& plan) {
    // A session on a device is slow to change its plan, so a few are kept for other sizes.
    const size_t spared = plans->on_device() ? 4 : 0;
    const ForkDelay delay;
    const std::scoped_lock lock(mutex_);
    // The last to be given back is the likeliest to be in this core's cache.
    const auto ready =
        std::find_if(idle_.rbegin(), idle_.rend(), [&](const auto& idle) { return &idle->plan() == &plan; });
    if (ready == idle_.rend() && idle_.size() <= spared) return nullptr;
    const auto taken = ready != idle_.rend() ? ready.base() - 1 : idle_.end() - 1 - static_cast<ptrdiff_t>(spared);
    std::unique_ptr<Session> session = std::move(*taken);
    idle_.erase(taken);
    return session;
}

void Engine::give_back(std::unique_ptr<Session> session) {
    const ForkDelay delay;
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(session));
}

}  // namespace dusknet
