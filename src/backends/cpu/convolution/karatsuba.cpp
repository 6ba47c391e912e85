#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

#include "backends/cpu/convolution/convolution.h"
#include "backends/cpu/convolution/epilogue.h"
#include "backends/cpu/pixels.h"

// A 3x3 / 2 convolution by Karatsuba's trick. Along one axis, two outputs take five products in place of six:
//
//     y0 = g0 (d0 - d2) + g1 d1 + (g0 + g2) d2        y1 = (g0 + g2) d2 + g1 d3 + g2 (d4 - d2)
//
// So a tile of 2x2 outputs takes 25 in place of 36. Winograd's large tiles save more, but their inputs and weights
// soon outgrow the cache. A task takes a strip of tiles through some panels of filters.

namespace dusknet::cpu {
namespace {

using Tile = KaratsubaTile;

/// How the work is cut up, and what that costs.
struct KaratsubaLayout {
    ConvolutionSite site;
    VectorUnit unit;
    int vectors;  // in a full panel
    int strips;
    int panel_runs;  // the tasks of one strip

    bool rounds = unit.int16 != nullptr;
    int channels = site.input.shape.channels;
    int tiles_across = divide_up(site.output.width, 2);
    int tiles = tiles_across * divide_up(site.output.height, 2);
    int strip_tiles = round_up(divide_up(tiles, strips), RoundInputsJob::quad);  // the most
    int panel_width = vectors * unit.lanes();
    int panels = divide_up(site.op.filters, panel_width);

    Range filters_of(int panel) const {
        return {panel * panel_width, std::min((panel + 1) * panel_width, site.op.filters)};
    }

    int depth_of(int product) const { return Tile::terms_of(product) * channels; }
    int words_of(int product) const { return rounds ? divide_up(depth_of(product), 2) : depth_of(product); }
    /// The weights of a product start with a line of biases, and in int16 with one of scales too.
    int lines_of(int product) const { return (rounds ? 2 : 1) + words_of(product); }

    static int sum_over_products(const auto& count) {
        int sum = 0;
        for (int product = 0; product < Tile::products; ++product) sum += count(product);
        return sum;
    }
    ptrdiff_t panel_size = ptrdiff_t{panel_width} * sum_over_products([&](int product) { return lines_of(product); });
    int tile_words = sum_over_products([&](int product) { return round_up(words_of(product), unit.lanes()); });

    std::string describe() const {
        return fmt::format("karatsuba {} t{}{}{}", unit.describe(vectors), divide_up(tiles, strips),
                           panel_runs > 1 ? " split" : "", rounds ? " int16" : "");
    }

    double work_share() const { return 1.0 * Tile::terms * tiles / (9.0 * static_cast<double>(site.output.pixels())); }

    double cycles(const Machine& machine) const {
        const int rows = divide_up(tiles, strips);
        const auto panel_cycles = [&](int filters) {
            const int count = unit.vectors_for(filters);
            const int most_rows = DirectJob::most_rows(unit.registers(), count);
            double cycles = rows * (10 + count * (rounds ? 54 : 36) * unit.cycles);
            for (int product = 0; product < Tile::products; ++product)
                cycles += 60 + unit.panel_cycles(rows, most_rows, count, words_of(product), 15);
            return cycles;
        };
        const double multiplying =
            (panels - 1) * panel_cycles(panel_width) + panel_cycles(filters_of(panels - 1).size());

        double transforming = 40 + 3.0 * Tile::terms * unit.vectors_for(channels) * unit.cycles;
        for (int product = 0; rounds && product < Tile::products; ++product)
            transforming += unit.rounding_cycles(depth_of(product));

        // The transform waits for a tile's 4x4 new pixels. The products wait for weights only if the strip is short.
        if (static_cast<double>(site.input.shape.count()) > machine.level2_floats)
            transforming += 16.0 * channels * Machine::level3_cycles_per_float;
        const double fetching = Machine::level3_cycles_per_float * static_cast<double>(panels * panel_size);
        const double strip =
            std::max(multiplying, 4 * fetching) + std::min(panel_runs, machine.threads) * rows * transforming;
        return machine.wall_cycles(strips * strip + fetching, strips * panel_runs);
    }
};

class KaratsubaConvolution : KaratsubaLayout {
public:
    explicit KaratsubaConvolution(const KaratsubaLayout& layout)
        : KaratsubaLayout(layout), epilogue_(site, unit, panels * panel_size) {
        for (int tile = 0; tile < strip_tiles; ++tile) tile_offsets_.push_back(tile * tile_words);
        if (!rounds) return;
        for (int tile = 0; tile < RoundInputsJob::quad; ++tile) unrounded_offsets_.push_back(tile * tile_floats_);
        for (int offset = 0; offset < depth_of(0); offset += unit.lanes()) vector_offsets_.push_back(offset);
    }

    size_t weights_size() const { return epilogue_.size_with_table(); }
    size_t scratch_size() const { return inputs_offset_ + size_t{1} * strip_tiles * tile_words; }

    void pack(const Parameters& parameters, Word* packed, ThreadPool& thread_pool) const {
        const FoldedWeights weights = site.weights(parameters);
        thread_pool.for_each(panels, [&](int panel, int /*worker*/) {
            const Range filters = filters_of(panel);
            const ptrdiff_t width = round_up(filters.size(), unit.lanes());
            const std::vector<float> terms = terms_of(weights, filters, width);
            Word* target = packed + panel * panel_size;
            for (int product = 0; product < Tile::products; target += lines_of(product++) * width) {
                std::fill_n(target, width, Word{});
                if (product == Tile::products / 2) pack_bias(weights, filters, target);  // which all outputs share
                const float* lines = &terms[Tile::first_term_of(product) * width * channels];
                if (rounds) {
                    unit.int16->round_weights({lines, depth_of(product), static_cast<int>(width), target + width});
                } else {
                    std::copy_n(lines, depth_of(product) * width, reinterpret_cast<float*>(target + width));
                }
            }
        });
    }

    void run(const Call& call) const {
        call.thread_pool.for_each(strips * panel_runs, [&](int task, int worker) {
            float* const scratch = call.scratch(worker);
            const int index = task / panel_runs;
            const Range strip = share_of(tiles, strips, index);
            if (Range& held = call.held(worker).front(); !held.contains(index)) {
                transform_inputs(call.inputs[0], strip, scratch);
                held = {index, index + 1};
            }
            const Range run = share_of(panels, panel_runs, task % panel_runs);
            for (int panel = run.begin; panel < run.end; ++panel) run_panel(call, strip, panel, scratch);
            complete(call, strip, {filters_of(run.begin).begin, filters_of(run.end - 1).end});
        });
    }

private:
    /// The factors of the 25 terms, in the order of a tile's inputs, with the filters side by side.
    std::vector<float> terms_of(const FoldedWeights& weights, Range filters, ptrdiff_t width) const {
        constexpr std::array<unsigned, Tile::side> taps_of{0b001, 0b010, 0b101, 0b010, 0b100};
        std::vector<ptrdiff_t> positions(weights.filter_size());
        for (ptrdiff_t index = 0; index < std::ssize(positions); ++index) positions[index] = index * width;
        std::vector<float> taps(positions.size() * width);
        pack_filters<float>(weights, filters, positions, reinterpret_cast<Word*>(taps.data()));

        std::vector<float> terms(tile_floats_ * width);
        for (int term = 0; term < Tile::terms; ++term) {
            const int y = term / Tile::side;
            const int x = term % Tile::side;
            for (int tap = 0; tap < 9; ++tap) {
                if ((taps_of[y] >> tap / 3 & taps_of[x] >> tap % 3 & 1) == 0) continue;
                for (ptrdiff_t channel = 0; channel < channels; ++channel) {
                    const float* from = &taps[(channel * 9 + tap) * width];
                    float* to = &terms[Tile::position(y, x, channel, channels, unit.lanes()) * width];
                    std::transform(from, from + width, to, to, std::plus{});
                }
            }
        }
        return terms;
    }

    void transform_tile(const TensorView& image, int tile, float* padded, float* output) const {
        const int top = site.op.window.y.start(tile / tiles_across * 2);
        const int left = site.op.window.x.start(tile % tiles_across * 2);
        const Range rows{top, top + Tile::side};
        const Range columns{left, left + Tile::side};
        if (lies_within(image.shape, rows, columns)) {
            const View floats = image.floats();
            const ptrdiff_t stride = floats.pixel_stride;
            return unit.floats->karatsuba_inputs({floats.pixel(top, left), image.shape.width * stride, stride},
                                                 channels, output);
        }
        copy_padded(image, rows, columns, padded);
        unit.floats->karatsuba_inputs({padded, ptrdiff_t{Tile::side} * channels, channels}, channels, output);
    }

    void transform_inputs(const TensorView& image, Range strip, float* scratch) const {
        constexpr int quad = RoundInputsJob::quad;
        for (int first = 0; first < strip.size(); first += quad) {
            const int count = std::min(quad, strip.size() - first);
            float* inputs = scratch + inputs_offset_ + tile_offsets_[first];
            float* const floats = rounds ? scratch + unrounded_offset_ : inputs;
            for (int tile = 0; tile < count; ++tile) {
                transform_tile(image, strip.begin + first + tile, scratch + padded_offset_,
                               floats + ptrdiff_t{tile} * tile_floats_);
            }
            for (int product = 0; rounds && product < Tile::products; ++product) {
                unit.int16->round_inputs({.input = floats + ptrdiff_t{Tile::first_term_of(product)} * channels,
                                          .row_offsets = unrounded_offsets_.data(),
                                          .rows = count,
                                          .vector_offsets = vector_offsets_.data(),
                                          .depth = depth_of(product),
                                          .output = reinterpret_cast<Word*>(inputs),
                                          .row_stride = tile_words,
                                          .vector_stride = unit.lanes(),
                                          .scales = scales_of(product, scratch) + first});
                inputs += round_up(words_of(product), unit.lanes());
            }
        }
    }

    float* scales_of(int product, float* scratch) const {
        return scratch + scales_offset_ + ptrdiff_t{product} * strip_tiles;
    }

    void run_panel(const Call& call, Range strip, int panel, float* scratch) const {
        const Range filters = filters_of(panel);
        const int width = round_up(filters.size(), unit.lanes());
        const Word* inputs = reinterpret_cast<const Word*>(scratch) + inputs_offset_;
        const Word* weights = call.weights_as<Word>() + panel * panel_size;
        for (int product = 0; product < Tile::products; ++product) {
            const Range whole_row{0, words_of(product)};
            unit.products->direct({.input = inputs,
                                   .patch_offsets = tile_offsets_.data(),
                                   .pixels = strip.size(),
                                   .pool_taps = 1,
                                   .runs = &whole_row,
                                   .runs_end = &whole_row + 1,
                                   .weights = weights + (rounds ? width : 0),
                                   .to = {.output = {scratch + product * product_stride_, width},
                                          .channels = width,
                                          .biases = reinterpret_cast<const float*>(weights)},
                                   .input_scales = scales_of(product, scratch)});
            inputs += round_up(whole_row.end, unit.lanes());
            weights += ptrdiff_t{lines_of(product)} * width;
        }
        unit.floats->karatsuba_outputs(
            {scratch, product_stride_, strip, site.output.size(), epilogue_.destination(call, 0, filters)});
    }

    void complete(const Call& call, Range strip, Range filters) const {
        const Shape output = site.output;
        for (int row = strip.begin / tiles_across; row * tiles_across < strip.end; ++row) {
            const int first = row * tiles_across;
            const Range columns = intersection({2 * (strip.begin - first), 2 * (strip.end - first)}, {0, output.width});
            for (int y = 2 * row; y < std::min(2 * row + 2, output.height); ++y)
                epilogue_.complete(call, {y * output.width + columns.begin, y * output.width + columns.end}, filters);
        }
    }

    Epilogue epilogue_;
    int tile_floats_ = Tile::terms * channels;
    std::vector<int32_t> tile_offsets_;
    std::vector<int32_t> unrounded_offsets_;
    std::vector<int32_t> vector_offsets_;

    // A worker's scratch, which starts with the sums of one panel.
    ptrdiff_t product_stride_ = staggered(strip_tiles * panel_width);
    size_t scales_offset_ = Tile::products * product_stride_;
    size_t padded_offset_ = scales_offset_ + round_up(Tile::products * strip_tiles, cache_line_floats);
    size_t unrounded_offset_ = padded_offset_ + round_up(tile_floats_, cache_line_floats);
    size_t inputs_offset_ = unrounded_offset_ + (rounds ? RoundInputsJob::quad * tile_floats_ : 0);
};

bool applies(const ConvolutionSite& site) {
    const auto suits = [](const Slide& slide) { return slide.taps == 3 && slide.stride == 2 && slide.dilation == 1; };
    return !site.is_integer() && site.op.groups == 1 && !site.op.post_ops.max_pool && suits(site.op.window.y) &&
           suits(site.op.window.x) && site.input.shape.channels <= deepest_int16_product / Tile::terms_of(0);
}

/// A strip's inputs should stay in the cache for all panels, but the strip must repay the fetching of a panel. If that
/// leaves threads without a strip, they share the panels.
KaratsubaLayout cut_into_tasks(const ConvolutionSite& site, const VectorUnit& unit, int vectors,
                               const Machine& machine) {
    constexpr int shortest = 12;
    constexpr int longest = 48;
    const KaratsubaLayout whole{site, unit, vectors, 1, 1};
    const int cached = static_cast<int>(machine.level2_floats / 2) / whole.tile_words;
    const int strips = divide_up(whole.tiles, std::clamp(cached, 2 * shortest, longest));
    const int even = round_up(strips, machine.threads);
    if (whole.tiles >= even * shortest) return {site, unit, vectors, even, 1};
    return {site, unit, vectors, strips, machine.threads > 1 ? whole.panels : 1};
}

}  // namespace

void propose_karatsuba(const ConvolutionSite& site, const Machine& machine, std::vector<Candidate>& candidates) {
    if (!applies(site)) return;
    const auto propose = [&](const VectorUnit& unit) {
        if (site.input.shape.channels % unit.lanes() != 0) return;
        const int needed = unit.vectors_for(site.op.filters);
        for (int vectors = std::min(needed, widest_panel(unit.registers())); vectors > 0; --vectors) {
            const KaratsubaLayout layout = cut_into_tasks(site, unit, vectors, machine);
            const auto make = [layout] {
                Kernel kernel = kernel_from(layout.describe(), KaratsubaConvolution(layout));
                kernel.work_share = layout.work_share();
                return kernel;
            };
            candidates.push_back({layout.cycles(machine), make});
        }
    };
    std::ranges::for_each(machine.units, propose);
    std::ranges::for_each(machine.int16_units, propose);
}

}  // namespace dusknet::cpu
