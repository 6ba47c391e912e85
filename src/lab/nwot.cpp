#include "lab/nwot.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "core/random.h"
#include "image/each_isa.h"
#include "runtime/session.h"

namespace dusknet {
namespace {

using SignWord = uint32_t;
using Matrix = std::vector<std::vector<double>>;

// Each lane of a vector fills a word of its own. The order of the bits does not matter, if it is the same in each
// image.
constexpr size_t lanes = 16;
constexpr size_t block_values = lanes * 32;

FOR_EACH_ISA void pack_blocks(const float* values, size_t blocks, SignWord* words) {
    for (size_t block = 0; block < blocks; ++block) {
        std::array<SignWord, lanes> bits{};
        for (size_t first = block * block_values; first < (block + 1) * block_values; first += lanes) {
#pragma omp simd
            for (size_t lane = 0; lane < lanes; ++lane)
                bits[lane] = 2 * bits[lane] + (values[first + lane] > 0 ? 1 : 0);
        }
        std::ranges::copy(bits, words + block * lanes);
    }
}

FOR_EACH_ISA int64_t differing_bits(const SignWord* a, const SignWord* b, size_t words) {
    int64_t count = 0;
    for (size_t word = 0; word < words; ++word) count += std::popcount(a[word] ^ b[word]);
    return count;
}

/// A bit for each value, set if it is positive, and zeros up to a whole block.
std::vector<SignWord> signs_of(ConstView view) {
    const bool is_dense = view.pixel_stride == view.shape.channels && view.channel_stride == 1;
    const Tensor gathered = is_dense ? Tensor() : Tensor(view);
    const std::span<const float> values(is_dense ? view.data : gathered.values.data(), view.shape.count());
    const size_t blocks = values.size() / block_values;
    std::vector<SignWord> words((blocks + 1) * lanes);
    pack_blocks(values.data(), blocks, words.data());
    std::array<float, block_values> rest{};
    std::ranges::copy(values.subspan(blocks * block_values), rest.begin());
    pack_blocks(rest.data(), 1, &words[blocks * lanes]);
    return words;
}

/// Of a Gram matrix, given by its lower triangle. It needs no pivoting.
std::optional<double> log_determinant(Matrix lower) {
    const double rounding = 1e-12 * lower[0][0];
    double sum = 0;
    for (size_t step = 0; step < lower.size(); ++step) {
        const double pivot = lower[step][step];
        if (pivot <= rounding) return {};
        sum += std::log(pivot);
        for (size_t row = step + 1; row < lower.size(); ++row) {
            for (size_t column = step + 1; column <= row; ++column) {
                lower[row][column] -= lower[row][step] * lower[column][step] / pivot;
            }
        }
    }
    return sum;
}

std::vector<ValueId> convolved_values(const Graph& graph) {
    std::vector<ValueId> values;
    for (const Node& node : graph.nodes) {
        if (std::holds_alternative<Convolution>(node.op) || std::holds_alternative<LocalConvolution>(node.op)) {
            values.push_back(node.output);
        }
    }
    return values;
}

}  // namespace

void draw_nwot_image(int index, View input) {
    Random random(index);
    std::generate_n(input.data, input.shape.count(), [&] { return random.uniform(0, 1); });
}

std::optional<double> nwot_score(Graph graph, const Parameters& parameters, int images, PlanOptions engine) {
    const std::vector<ValueId> watched = convolved_values(graph);
    if (watched.empty()) return {};
    graph.outputs = watched;
    double total = 0;
    for (const ValueId value : watched) total += static_cast<double>(graph.shape(value).count());
    Session session(std::make_shared<const Plan>(std::move(graph), parameters, std::move(engine)));

    std::vector<std::vector<std::vector<SignWord>>> signs(watched.size());  // by layer and image
    Matrix agreements(images, std::vector<double>(images, total));
    for (int image = 0; image < images; ++image) {
        draw_nwot_image(image, session.input());
        session.forward();
        session.thread_pool().for_each(static_cast<int>(watched.size()), [&](int layer, int /*worker*/) {
            signs[layer].push_back(signs_of(session.output(watched[layer])));
        });
        session.thread_pool().for_each(image, [&](int other, int /*worker*/) {
            for (const auto& layer : signs) {
                agreements[image][other] -= differing_bits(layer[image].data(), layer[other].data(), layer[0].size());
            }
        });
    }
    return log_determinant(std::move(agreements));
}

}  // namespace dusknet
