#include "support/network.h"

#include <algorithm>
#include <numeric>

#include "runtime/session.h"

namespace dusknet::testing {
namespace {

std::vector<float> run_on(const char* backend, const Model& model, const std::vector<float>& input) {
    Session session(std::make_shared<Plan>(model.lower(model.size()), model.parameters(),
                                           PlanOptions{.backend = backend, .threads = 1}));
    if (std::ssize(input) != session.input().shape.count()) throw Error("the input does not fit the network");
    std::ranges::copy(input, session.input().data);
    session.forward();
    return Tensor(session.output(session.plan().graph().outputs.front())).values;
}

}  // namespace

std::string cfg_text(Shape input, std::string_view layers) {
    std::string text = "[net] width=" + std::to_string(input.width) + " height=" + std::to_string(input.height) +
                       " channels=" + std::to_string(input.channels) + " " + std::string(layers);
    std::ranges::replace(text, ' ', '\n');
    return text;
}

std::string bytes_of(const std::vector<float>& values) {
    const auto* first = reinterpret_cast<const char*>(values.data());
    return {first, first + values.size() * sizeof(float)};
}

std::string weights_bytes(const std::vector<float>& values) {
    std::string header(20, '\0');
    header[4] = 2;
    header[8] = 5;
    return header + bytes_of(values);
}

std::vector<float> counting(int64_t count, float first) {
    std::vector<float> values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
}

std::vector<float> run_model(const Model& model, const std::vector<float>& input) {
    std::vector<float> reference = run_on("blas", model, input);
    EXPECT_THAT(run_on("cpu", model, input), near(reference)) << "on the cpu backend";
    return reference;
}

std::vector<float> run_layers(Shape shape, std::string_view layers, const std::vector<float>& input,
                              const std::vector<float>& weights) {
    const TemporaryFolder folder;
    return run_model(
        Model(folder.write("net.cfg", cfg_text(shape, layers)), folder.write("net.weights", weights_bytes(weights))),
        input);
}

}  // namespace dusknet::testing
