#include "backends/training_pass.h"

#include <cmath>
#include <mutex>
#include <numeric>
#include <utility>

#include "core/random.h"

namespace dusknet::testing {

TrainingPass::TrainingPass(Graph network, int image_count, uint64_t seed)
    : graph(std::move(network)), images(image_count), store(graph.parameters), seed_(seed) {
    const RandomParameters parameters(graph.parameters, seed);
    for (ParameterId id = 0; id < std::ssize(graph.parameters); ++id) parameters.read(id, 0, store.array(id));
}

double TrainingPass::run(TrainingProgram& program, float rolling_share) {
    for (ParameterId id = 0; id < std::ssize(graph.parameters); ++id) std::ranges::fill(store.gradient(id), 0);
    loss_by_channel.assign(graph.shape(graph.outputs[0]).channels, 0);
    double loss = 0;
    std::mutex mutex;
    const auto load = [&](int image, View input) {
        Random random(seed_ * 1000 + image);
        for (int64_t i = 0; i < input.shape.count(); ++i) input.data[i] = random.uniform(-1.7F, 1.7F);
    };
    const auto loss_gradient = [&](int output, int image, ConstView value, View delta) {
        const std::scoped_lock lock(mutex);
        Random random(seed_ * 1000 + 100 * (output + 1) + image);
        for (int64_t i = 0; i < value.shape.count(); ++i) {
            delta.flat(i) += random.uniform(-1.7F, 1.7F);
            const double term = double{delta.flat(i)} * value.flat(i);
            loss += term;
            if (output == 0) loss_by_channel[i / value.shape.pixels()] += term;
        }
    };
    std::vector<double> step_ms(program.summary().steps.size());
    program.reload();
    program.run({seed_, load, loss_gradient}, rolling_share, step_ms);
    return loss;
}

std::vector<std::vector<float>> TrainingPass::gradients() {
    std::vector<std::vector<float>> all(graph.parameters.size());
    for (ParameterId id = 0; id < std::ssize(all); ++id)
        all[id].assign(store.gradient(id).begin(), store.gradient(id).end());
    return all;
}

double norm(const std::vector<float>& values) {
    return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

}  // namespace dusknet::testing
