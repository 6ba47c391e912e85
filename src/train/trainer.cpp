#include "train/trainer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/arithmetic.h"
#include "core/random.h"
#include "heads/heads.h"

namespace dusknet {
namespace {

bool has_finite_statistics(const ParameterStore& store) {
    const auto is_finite = [](float value) { return std::isfinite(value); };
    for (ParameterId id = 0; id < std::ssize(store.specs()); ++id) {
        if (is_statistic(store.specs()[id]) && !std::ranges::all_of(store.array(id), is_finite)) return false;
    }
    return true;
}

std::unique_ptr<TrainingProgram> compile_passes(const Graph& graph, ParameterStore& store, const PlanOptions& engine,
                                                int images, int frozen_layers, ThreadPool& thread_pool) {
    return find_training_compiler(engine.backend)(graph, store, {images, frozen_layers, engine.max_isa}, thread_pool);
}

}  // namespace

Trainer::Trainer(const Model& model, ParameterStore& store, const Sampler& sampler, TrainingSettings settings,
                 uint64_t seed, const PlanOptions& engine, ThreadPool& thread_pool)
    : model_(model),
      store_(store),
      sampler_(sampler),
      settings_(std::move(settings)),
      seed_(seed),
      engine_(engine),
      thread_pool_(thread_pool),
      optimizer_(settings_, store, thread_pool) {}

TrainingStep Trainer::step_after(const TrainingStep& previous) {
    const int step = previous.step + 1;
    const Size size = settings_.multi_scale.size_at(step, seed_);
    TrainingStep record{.seen = previous.seen + settings_.batch,
                        .step = step,
                        .width = size.width,
                        .height = size.height,
                        .rate = rate_at(settings_.schedule, step, seed_)};
    sampler_.prefetch(record.seen, settings_.batch);
    prepare(size, settings_.frozen_layers(step));

    double cost = 0;
    for (int part = 0; part < settings_.subdivisions; ++part) {
        cost += run_mini_batch(previous.seen + int64_t{part} * settings_.mini_batch(), previous.seen,
                               batch_norm_momentum(int64_t{previous.step} * settings_.subdivisions + part + 1));
    }
    const bool is_finite = optimizer_.update(step, record.rate) && has_finite_statistics(store_);
    record.loss = is_finite ? static_cast<float>(cost / settings_.batch) : std::numeric_limits<float>::quiet_NaN();
    record.average_loss = previous.average_loss > 0 ? std::lerp(previous.average_loss, record.loss, 0.1F) : record.loss;
    return record;
}

bool Trainer::update_batch_norm(const TrainingStep& last) {
    if (std::ranges::none_of(store_.specs(), is_statistic)) return true;
    prepare(settings_.multi_scale.size, settings_.frozen_layers(last.step));
    for (int part = 0; part < batch_norm_mini_batches(settings_, last.step); ++part) {
        run_mini_batch(last.seen + int64_t{part} * settings_.mini_batch(), last.seen, 1 / static_cast<float>(part + 1));
    }
    for (ParameterId id = 0; id < std::ssize(store_.specs()); ++id) std::ranges::fill(store_.gradient(id), 0.0F);
    return has_finite_statistics(store_);
}

int Trainer::batch_norm_mini_batches(const TrainingSettings& settings, int steps) {
    const int64_t seen = int64_t{steps} * settings.batch;
    const int64_t images = std::min(std::clamp<int64_t>(seen / 100, 128, 2048), divide_up<int64_t>(seen, 4));
    return divide_up(static_cast<int>(images), settings.mini_batch());
}

size_t Trainer::bytes_per_image(const Graph& graph, const TrainingSettings& settings, const PlanOptions& engine) {
    ParameterStore untouched(graph.parameters);
    ThreadPool thread_pool(1);
    const int images = settings.mini_batch();
    const int frozen_layers = settings.frozen_layers(std::max(1, settings.schedule.max_batches));
    return compile_passes(graph, untouched, engine, images, frozen_layers, thread_pool)->summary().activation_bytes /
           images;
}

void Trainer::prepare(Size size, int frozen_layers) {
    if (!passes_ || size != graph_.shape(Graph::input).size() || frozen_layers != frozen_layers_) {
        passes_.reset();  // two may not fit in memory
        graph_ = with_scales_joined(model_.lower(size));
        frozen_layers_ = frozen_layers;
        passes_ = compile_passes(graph_, store_, engine_, settings_.mini_batch(), frozen_layers, thread_pool_);
    }
    passes_->reload();
}

double Trainer::run_mini_batch(int64_t first_sample, int64_t seen, float momentum) {
    const size_t heads = graph_.heads.size();
    std::vector<std::vector<Label>> labels(settings_.mini_batch());
    std::vector<double> costs(labels.size() * heads);  // summed afterwards, so that no thread order shows
    const MiniBatch batch{
        .seed = Random(seed_).bits() + first_sample,
        .load = [&](int image, View input) { labels[image] = sampler_.draw(first_sample + image, input); },
        .loss_gradient =
            [&](int head, int image, ConstView raw, View delta) {
                costs[image * heads + head] = head_loss(graph_.heads[head], raw, labels[image], seen, delta);
            }};
    std::vector<double> step_ms(passes_->summary().steps.size());
    passes_->run(batch, momentum, step_ms);
    return std::accumulate(costs.begin(), costs.end(), 0.0) / static_cast<double>(heads);
}

// Darknet's 0.01 suits a long run, but in a short one the statistics would lag far behind the weights. The first
// mini-batches get a plain mean, so that the initial values are forgotten at once.
float Trainer::batch_norm_momentum(int64_t mini_batches) const {
    const float total = static_cast<float>(settings_.schedule.max_batches) * static_cast<float>(settings_.subdivisions);
    return std::max(std::clamp(200 / total, 0.01F, 0.1F), 1 / static_cast<float>(mini_batches));
}

}  // namespace dusknet
