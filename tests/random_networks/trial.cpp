#include "random_networks/trial.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "backends/blas/blas.h"
#include "backends/cuda/emulator.h"
#include "backends/networks.h"
#include "backends/training_pass.h"
#include "detect/boxes.h"
#include "export/onnx.h"
#include "int8/calibration/calibration.h"

namespace dusknet::testing {
namespace {

constexpr int calibration_images = 2;

Arrays run(const Program& program, Runner& runner, const Graph& graph, const Tensor& input, ThreadPool& thread_pool) {
    copy(input.view(), runner.input(0));
    std::vector<double> step_ms(program.summary().steps.size());
    runner.run(thread_pool, step_ms);
    Arrays outputs;
    for (const ValueId value : graph.outputs) outputs.push_back(Tensor(runner.output(value, 0)).values);
    return outputs;
}

/// Rounding may put a value on the other side of a kink, a tie in a pool or a step of a grid, and the results then
/// differ by right. That is chance, whereas a kernel that is wrong for a shape is wrong for any values. So this draws
/// values until they agree.
template <class Compare>
Outcome best_of(int most_draws, const Compare& share_for_draw) {
    Outcome best{INFINITY};
    for (int draw = 0; draw < most_draws && best.share > 1; ++draw) {
        const std::optional<double> share = share_for_draw(draw);
        if (!share) return {.draws = 0};
        if (std::isinf(*share)) return {INFINITY, draw + 1};  // never by chance
        best = {std::min(best.share, *share), draw + 1};
    }
    return best;
}

/// The boxes and the scores, as an export has them.
Arrays decoded(const Graph& graph, const Arrays& raw) {
    std::vector<HeadOutput> heads;
    size_t count = 0;
    for (const Head& head : graph.heads) {
        const Shape shape = graph.shape(head.input);
        heads.push_back({&head, ConstView::nchw(raw[heads.size()].data(), shape)});
        count += head.boxes();
    }
    const size_t classes = graph.heads.front().classes;
    std::vector<float> boxes(4 * count, NAN);
    std::vector<float> scores(classes * count, NAN);
    for (const auto& [box, class_id, score, id] : find_boxes(heads, -std::numeric_limits<float>::infinity())) {
        std::ranges::copy(std::array{box.x, box.y, box.width, box.height}, &boxes[size_t{4} * id]);
        scores[classes * id + class_id] = score;
    }
    return {boxes, scores};
}

double overall_norm(const Arrays& arrays) {
    double squares = 0;
    for (const std::vector<float>& array : arrays) squares += norm(array) * norm(array);
    return std::sqrt(squares);
}

/// What follows an [implicit] may be the same for every image. Batch norms then blow up the parts of the deltas that
/// differ between images, which cancel only in exact arithmetic.
int batch_for(const Graph& graph, int wanted) {
    return std::ranges::count(graph.layers, "implicit", &Layer::kind) > 0 ? 1 : wanted;
}

/// The oracle's gradients. None if a batch norm gets only constants, and so has nothing but rounding errors to scale
/// up.
std::optional<Arrays> gradients_of(TrainingPass& pass, TrainingProgram& program) {
    pass.run(program, 1);  // which leaves the variances of this batch
    for (ParameterId id = 0; id < std::ssize(pass.graph.parameters); ++id) {
        if (pass.graph.parameters[id].role != ParameterRole::variance) continue;
        if (std::ranges::max(pass.store.array(id)) < BatchNorm::epsilon / 1000) return {};
    }
    return pass.gradients();
}

/// Moves every parameter by `step`, up or down at random, and returns how far `gradients` miss the slope of the loss.
double error_of_slope(TrainingPass& pass, TrainingProgram& program, const Arrays& gradients, float step, int seed) {
    double predicted = 0;
    const auto shift_by = [&](float shift) {
        Random signs(seed);
        predicted = 0;
        for (ParameterId id = 0; id < std::ssize(gradients); ++id) {
            for (size_t i = 0; i < gradients[id].size(); ++i) {
                float& value = pass.store.array(id)[i];
                const float before = std::exchange(value, value + (signs.between(0, 1) == 0 ? shift : -shift));
                predicted += double{value - before} * gradients[id][i];
            }
        }
    };
    shift_by(-step / 2);
    const double low = pass.run(program);
    shift_by(step);
    const double error = (pass.run(program) - low - predicted) / step;
    shift_by(-step / 2);
    return error;
}

}  // namespace

Trial::Trial(uint64_t seed)
    : seed_(seed),
      random_(seed),
      network_(random_network(random_)),
      graph_(network_.graph),
      parameters_(graph_.parameters, seed),
      picks_any_kernel_(random_.between(0, 1) == 0) {
    static const std::vector<std::string> isas = machine_isas(Element::uint8);
    options_.threads = one_of(random_, {1, 1, 2, 2, 3, 5});
    options_.max_isa = isas[random_.bits() % isas.size()];
    for (int left = random_.between(0, 2); left > 0; --left) {
        const ValueId inner = graph_.layers[random_.bits() % graph_.layers.size()].output;
        if (std::ranges::count(graph_.outputs, inner) == 0) graph_.outputs.push_back(inner);
    }
}

std::string Trial::settings() const {
    return fmt::format("{} threads, {}, {} kernels", options_.threads, options_.max_isa,
                       picks_any_kernel_ ? "random" : "the cheapest");
}

/// It has numbers of its own, since how many it draws depends on the machine.
cpu::Picker Trial::picker() {
    kernel_choices_ = Random(seed_);
    return picks_any_kernel_ ? any_candidate(kernel_choices_) : cpu::cheapest;
}

/// As bytes would have it, from 0 to 1.
Tensor Trial::image(int number) const {
    Tensor input(graph_.shape(Graph::input));
    Random random(seed_ * 1000 + number);
    for (float& value : input.values) value = static_cast<float>(random.between(0, UINT8_MAX)) / UINT8_MAX;
    return input;
}

Arrays Trial::on_blas(const Graph& graph, const Parameters& parameters, const Tensor& input) {
    const std::unique_ptr<Program> program = blas::compile(graph, parameters, {}, alone_);
    return run(*program, *program->make_runner(), graph, input, alone_);
}

Arrays Trial::on_blas_shaken(const Graph& graph, const Tensor& input) {
    const Graph noisy = shaken(graph);
    return on_blas(noisy, RandomParameters(noisy.parameters, seed_), input);
}

Outcome Trial::compare_with_blas(const Program& program, ThreadPool& thread_pool) {
    const Tensor input = some_input(graph_.shape(Graph::input), seed_);
    const Expectation expected(on_blas(graph_, parameters_, input), on_blas_shaken(graph_, input), 1);
    if (!expected.is_finite()) return {.draws = 0};

    // Whatever a kernel keeps from an earlier pass, or reads without having written, is then not a number.
    const std::unique_ptr<Runner> runner = program.make_runner();
    Tensor poison = input;
    std::ranges::fill(poison.values, NAN);
    run(program, *runner, graph_, poison, thread_pool);
    const Arrays actual = run(program, *runner, graph_, input, thread_pool);
    if (actual != run(program, *runner, graph_, input, thread_pool)) return {INFINITY};
    return {expected.share_of_tolerance(actual, roundings_of(graph_, program.summary().steps))};
}

Outcome Trial::compare_outputs() {
    ThreadPool thread_pool(options_.threads);
    return compare_with_blas(*cpu::compile_with(picker(), graph_, parameters_, options_, thread_pool), thread_pool);
}

Outcome Trial::compare_emulated_gpu() {
    return compare_with_blas(*cuda::compile_emulated(graph_, parameters_, {}, alone_), alone_);
}

Outcome Trial::compare_gradients() {
    const int layers = static_cast<int>(graph_.layers.size());
    const TrainingOptions options{.images = batch_for(graph_, one_of(random_, {1, 2, 2, 3})),
                                  .frozen_layers = random_.between(0, 3) == 0 ? random_.between(0, layers - 1) : 0,
                                  .max_isa = options_.max_isa};
    ThreadPool thread_pool(options_.threads);
    return best_of(40, [&](int draw) -> std::optional<double> {
        TrainingPass plain(graph_, options.images, seed_ + draw);
        const auto oracle = gradients_of(plain, *blas::compile_training(graph_, plain.store, options, alone_));
        if (!oracle) return {};
        TrainingPass noisy(shaken(graph_), options.images, seed_ + draw);
        noisy.run(*blas::compile_training(noisy.graph, noisy.store, options, alone_));
        const Expectation expected(*oracle, noisy.gradients(), overall_norm(*oracle));
        if (!expected.is_finite()) return {};

        TrainingPass pass(graph_, options.images, seed_ + draw);
        const auto program = cpu::compile_training_with(picker(), graph_, pass.store, options, thread_pool);
        pass.run(*program);
        const Arrays actual = pass.gradients();
        pass.run(*program);
        if (actual != pass.gradients()) return INFINITY;
        return expected.share_of_tolerance(actual, roundings_of(graph_, program->summary().steps));
    });
}

// Both backends run the same backward graph, so only this can find a fault in it. A difference is spoilt by rounding
// and by bends, and one with a longer step shows by how much.
Outcome Trial::compare_gradients_with_differences() {
    constexpr double tolerance = 0.01;
    constexpr float step = 0x1p-17F;
    const int images = batch_for(graph_, 2);
    int64_t terms = 0;
    for (const ValueId output : graph_.outputs) terms += images * graph_.shape(output).count();
    const double rounding_of_loss = std::sqrt(terms) * std::numeric_limits<float>::epsilon();
    return best_of(20, [&](int draw) -> std::optional<double> {
        TrainingPass pass(graph_, images, seed_ + draw);
        const auto program = blas::compile_training(graph_, pass.store, {images}, alone_);
        const Arrays gradients = gradients_of(pass, *program).value_or(Arrays());
        if (!std::isnormal(overall_norm(gradients))) return {};
        const double allowed = tolerance * overall_norm(gradients) + rounding_of_loss / step;
        double worst = 0;
        // A wrong gradient may be right along one direction by chance.
        for (int direction = 3 * draw; direction < 3 * draw + 3 && worst <= 1; ++direction) {
            const auto error_at = [&](float by) { return error_of_slope(pass, *program, gradients, by, direction); };
            const double error = error_at(step);
            const double doubt = std::abs(error) > allowed ? 2 * std::abs(error - error_at(4 * step)) : 0;
            worst = std::max(worst, std::abs(error) / (allowed + doubt));
        }
        return worst;
    });
}

const Int8Network& Trial::int8() {
    if (int8_) return *int8_;
    std::vector<CalibrationImage> images(calibration_images);
    for (int number = 0; number < calibration_images; ++number) {
        for (const float value : image(number).values) images[number].levels.push_back(std::lrint(value * UINT8_MAX));
    }
    std::vector<LayerPrecision> precisions(graph_.layers.size());
    for (LayerPrecision& precision : precisions) precision = LayerPrecision{std::max(0, random_.between(-10, 2))};
    Int8File file = Calibration(network_.graph, parameters_, {.threads = 1}, images, alone_).file(precisions);
    // Half of all values are ties where one grid's step is twice another's, or where a mean has its input's grid.
    // Other grids that are equal stay so, as routes need.
    for (Int8Layer& layer : file.layers) {
        for (auto& [op, all_qparams] : layer.all_qparams) {
            for (QuantParams& qparams : all_qparams) {
                const uint64_t key = op == "pool" ? random_.bits() : std::bit_cast<uint32_t>(qparams.scale);
                qparams.scale *= Random(key).uniform(1, 1.05F);
            }
        }
    }
    return int8_.emplace(std::move(file));
}

Outcome Trial::compare_int8() {
    const Graph& floats = network_.graph;
    Expectation expected(on_blas(floats, parameters_, image(0)), on_blas_shaken(floats, image(0)), 1);
    if (!expected.is_finite()) return {.draws = 0};
    const Graph graph = int8().quantized(floats);
    ThreadPool thread_pool(options_.threads);
    const std::unique_ptr<Program> program = cpu::compile_with(picker(), graph, int8(), options_, thread_pool);
    const std::unique_ptr<Runner> runner = program->make_runner();
    return best_of(200, [&](int draw) -> std::optional<double> {
        expected.arrays = on_blas(graph, int8(), image(draw));
        return expected.share_of_tolerance(run(*program, *runner, graph, image(draw), thread_pool),
                                           roundings_of(floats, program->summary().steps));
    });
}

Export Trial::exported() {
    const Graph& graph = network_.graph;
    const bool raw = graph.heads.empty() || random_.between(0, 1) == 0;
    const Tensor input = some_input(graph.shape(Graph::input), seed_);
    const auto finished = [&](const Arrays& outputs) { return raw ? outputs : decoded(graph, outputs); };
    Expectation expected(finished(on_blas(graph, parameters_, input)), finished(on_blas_shaken(graph, input)), 1);
    for (double& error : expected.errors) error *= roundings_of(graph);
    return {onnx_bytes(graph, parameters_, {.raw = raw}), input, expected.arrays, expected.errors};
}

// Another runtime rounds some values the other way, and in the end its errors are independent of ours. Two such results
// lie sqrt(2) times as far from each other as from the floats.
Export Trial::exported_int8() {
    constexpr double bias_roundings = 256;  // the file has biases in steps of 2^-15 of a product's range
    const Rounding rounding = one_of(random_, {Rounding::between_kernels, Rounding::after_every_op});
    const Graph& floats = network_.graph;
    const Expectation exact(on_blas(floats, parameters_, image(0)), on_blas_shaken(floats, image(0)), 1);
    if (!exact.is_finite()) return {};
    const Graph graph = int8().quantized(floats, rounding);
    Export result{onnx_bytes(graph, int8(), {.raw = true}), image(0), on_blas(graph, int8(), image(0))};
    for (size_t index = 0; index < result.outputs.size(); ++index) {
        result.tolerances.push_back(2 * distance(result.outputs[index], exact.arrays[index]) +
                                    (roundings_of(floats) + bias_roundings) * exact.errors[index]);
    }
    return result;
}

}  // namespace dusknet::testing
