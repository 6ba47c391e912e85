#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "backends/cpu/convolution/convolution.h"
#include "backends/cpu/convolution/epilogue.h"
#include "backends/cpu/pixels.h"

// Any convolution, as matrix products that read each pixel's patch where it lies. A task takes a band of output
// pixels through some panels of filters. If the window needs padding, the task first copies the band's input rows.
// In int16 it rounds the patches of a strip of pixels at a time, each patch with a scale of its own.

namespace dusknet::cpu {
namespace {

/// How the work is cut up, and what that costs.
struct DirectLayout {
    ConvolutionSite site;
    VectorUnit unit;
    int vectors;  // in a full panel

    bool rounds = unit.int16 != nullptr;
    int word_channels = rounds ? 1 : unit.products->direct_input.channels_per_word;  // before any rounding
    bool widens = word_channels == 2;                                                // its bytes, as it copies them
    int pixel_words = words_of_pixel(site.input) * (widens ? 2 : 1);
    int group_words = pixel_words / site.op.groups;
    int group_filters = site.op.filters / site.op.groups;
    int panel_width = vectors * unit.lanes();
    int group_panels = divide_up(group_filters, panel_width);
    int panels = group_panels * site.op.groups;
    int patch_words = group_words * site.op.window.taps();
    int depth = rounds ? divide_up(patch_words, 2) : patch_words;
    size_t panel_size = size_t{1} * (1 + depth) * panel_width;
    int pixels = static_cast<int>(site.output.pixels());
    int bands = 1;
    int panel_runs = 1;  // the tasks of one band

    Range filters_of(int panel) const {
        const int group_begin = panel / group_panels * group_filters;
        const int begin = group_begin + panel % group_panels * panel_width;
        return {begin, std::min(begin + panel_width, group_begin + group_filters)};
    }

    std::string describe() const {
        return fmt::format("direct {}{}", unit.describe(vectors),
                           widens || rounds    ? " int16"
                           : site.is_integer() ? " int8"
                                               : "");
    }

    int most_rows(int panel_vectors) const { return DirectJob::most_rows(unit.registers(), panel_vectors); }

    double band_cycles(int band_pixels) const {
        const auto panel_cycles = [&](int filters) {
            const int count = unit.vectors_for(filters);
            const double finishing = band_pixels * ((site.is_integer() ? 5
                                                     : rounds          ? 4.5
                                                                       : 2.5) *
                                                        count * unit.cycles +
                                                    (filters % unit.lanes() != 0 ? 1 : 0));
            const double overhead = 12 + 3 * (rounds ? 1 : site.op.window.y.taps);
            return site.pool().taps() *
                       (unit.panel_cycles(band_pixels, most_rows(count), count, depth, overhead) + finishing) +
                   60;
        };
        return site.op.groups *
               ((group_panels - 1) * panel_cycles(panel_width) + panel_cycles(filters_of(group_panels - 1).size()));
    }

    /// Prefers bands of pixels, which keep each core on its own rows, and splits the panels if that gives too few.
    void cut_into_tasks(const Machine& machine) {
        const int wanted = machine.tasks_for(band_cycles(pixels));

        // A band's input should stay in the cache for all panels, but the band must repay the fetching of a panel.
        const auto input_words = static_cast<double>(site.input.bytes()) / word_bytes;
        const int fewest_bands = 1 + static_cast<int>(input_words / (machine.level2_floats / 8));
        const bool weights_stay_cached = static_cast<double>(panels * panel_size) <= machine.level2_floats / 4;
        const int most_bands = std::max(1, pixels / (weights_stay_cached ? 24 : 72));
        bands = std::min(std::max(wanted, fewest_bands), most_bands);
        if (bands > machine.threads) bands -= bands % machine.threads;

        // Runs of only a few panels must be equally long, or one core would wait for another.
        panel_runs = std::min(panels, divide_up(wanted, bands));
        while (panels % panel_runs != 0 && panels < 4 * panel_runs) ++panel_runs;
    }

    /// Floats are fetched while others are multiplied, but rounding waits for them.
    double rounding_cycles(const Machine& machine) const {
        const auto input_floats = static_cast<double>(site.input.shape.count());
        const double fetching =
            input_floats > machine.level2_floats && !site.follows_link ? Machine::level3_cycles_per_float : 0;
        return pixels * unit.rounding_cycles(patch_words) +
               input_floats * (Machine::level2_cycles_per_float + fetching);
    }

    double cycles(const Machine& machine) const {
        const double rounding = rounds ? panel_runs * rounding_cycles(machine) : 0;
        // Winograd's raw weights are its rival on a few pixels, and their estimate counts the fetching.
        const double fetching = rounds && site.op.window.taps() > 1
                                    ? Machine::level3_cycles_per_float * static_cast<double>(panels * panel_size)
                                    : 0;
        return machine.wall_cycles(bands * band_cycles(divide_up(pixels, bands)) + rounding + fetching,
                                   bands * panel_runs);
    }
};

class DirectConvolution : DirectLayout {
public:
    explicit DirectConvolution(const DirectLayout& layout)
        : DirectLayout(layout), epilogue_(site, unit, panels * (panel_size + (rounds ? panel_width : 0))) {
        const auto& [y, x] = site.op.window;
        const bool contiguous = x.dilation == 1 && pixel_stride_ == group_words;
        const int run_taps = contiguous ? x.taps : 1;

        for (int row = 0; row < y.taps; ++row) {
            for (int column = 0; column < x.taps; column += run_taps) {
                const int start = row * y.dilation * row_stride_ + column * x.dilation * pixel_stride_;
                runs_.push_back({start, start + run_taps * group_words});
            }
        }
        if (rounds) plan_rounding();
        for (int tap = 0; tap < pool_.x.taps; ++tap) {
            for (int column = 0; column < site.output.width; ++column) {
                const int source = std::clamp(pool_.x.start(column) + tap, 0, convolved_.width - 1);
                column_offsets_.push_back(source * x.stride * pixel_stride_);
            }
        }
        if (site.op.post_ops.max_pool) return;
        const Range first_rows{0, std::min(pixels, longest_band_ + site.output.width)};
        common_offsets_.resize(first_rows.size());
        locate_patches(first_rows, input_rows(first_rows).begin, common_offsets_.data());
    }

    size_t weights_size() const { return epilogue_.size_with_table(); }

    size_t scratch_size() const {
        const int output_rows = divide_up(longest_band_ - 1, site.output.width) + 1;
        const int rows = site.op.window.y.covered_by(pool_.y.covered_by({0, output_rows})).size();
        return offsets_size() + (copies_ ? size_t{1} * rows * row_stride_ : 0);
    }

    void pack(const Parameters& parameters, Word* packed, ThreadPool& thread_pool) const {
        const FoldedWeights weights = site.weights(parameters);
        const int taps = site.op.window.taps();
        const int zero_input = site.zero_point() - unit.products->direct_input.shift;
        std::vector<float> sums(site.is_integer() ? site.op.filters : 0);
        thread_pool.for_each(panels, [&](int panel, int /*worker*/) {
            const Range filters = filters_of(panel);
            const ptrdiff_t width = round_up(filters.size(), unit.lanes());
            std::vector<ptrdiff_t> positions;
            positions.reserve(weights.filter_size());
            for (int channel = 0; channel < site.input.shape.channels / site.op.groups; ++channel) {
                for (int tap = 0; tap < taps; ++tap) {
                    const int line = 1 + tap * group_words + channel / word_channels;
                    positions.push_back(line * width * word_channels + channel % word_channels);
                }
            }
            Word* const target = packed + panel * panel_size;
            if (rounds) {
                std::vector<Word> floats((1 + patch_words) * width);
                pack_filters<float>(weights, filters, positions, floats.data());
                unit.int16->round_weights(
                    {reinterpret_cast<const float*>(&floats[width]), patch_words, static_cast<int>(width), target});
                return pack_bias(weights, filters, packed + panels * panel_size + filters.begin);
            }
            pack_bias(weights, filters, target);
            if (word_channels == 1) pack_filters<float>(weights, filters, positions, target);
            if (word_channels == 2) pack_filters<int16_t>(weights, filters, positions, target, sums);
            if (word_channels == 4) pack_filters<int8_t>(weights, filters, positions, target, sums);
        });
        epilogue_.pack_table(parameters, packed, zero_input, sums);
    }

    void run(const Call& call) const {
        call.thread_pool.for_each(bands * panel_runs, [&](int task, int worker) {
            run_band(call, share_of(pixels, bands, task / panel_runs), share_of(panels, panel_runs, task % panel_runs),
                     call.scratch<Word>(worker));
        });
    }

    void run_rows(const Call& call, Range rows, Word* scratch) const {
        run_band(call, {rows.begin * site.output.width, rows.end * site.output.width}, {0, panels}, scratch);
    }

private:
    /// A strip is long enough to repay the fetching of the weights, and else stays in the first-level cache.
    void plan_rounding() {
        constexpr int whole_blocks = 24;
        const bool has_many_weights = panels * panel_size > 8 * Machine::level1_floats;
        const int cached = Machine::level1_floats / (3 * depth + site.op.filters) / whole_blocks;
        strip_ = whole_blocks * std::max(cached, has_many_weights ? 6 : 2);
        for (int row = 0; row < strip_; ++row) rounded_offsets_.push_back(row * rounded_stride_);
        for (const Range& run : runs_) {
            for (int offset = run.begin; offset < run.end; offset += unit.lanes()) vector_offsets_.push_back(offset);
        }
    }

    /// The scratch before the copy of the input: the offsets of the patches, or else a rounded strip and its scales.
    size_t offsets_size() const {
        if (rounds) return round_up(strip_ * (rounded_stride_ + 1), cache_line_floats);
        return common_offsets_.empty() ? round_up(longest_band_ * pool_.taps(), cache_line_floats) : 0;
    }

    /// The input rows that a band reads, padding included.
    Range input_rows(Range band) const {
        const Range output_rows{band.begin / site.output.width, (band.end - 1) / site.output.width + 1};
        return site.op.window.y.covered_by(pool_.y.reach(output_rows, convolved_.height));
    }

    /// A pool window that hangs over the edge takes the edge pixel again, which leaves its maximum as it is.
    void locate_patches(Range band, int first_input_row, int32_t* offsets) const {
        const int width = site.output.width;
        for (int tap = 0; tap < pool_.taps(); ++tap) {
            const int32_t* columns = column_offsets_.data() + ptrdiff_t{tap % pool_.x.taps} * width;
            for (int y = band.begin / width; y * width < band.end; ++y) {
                const int source = std::clamp(pool_.y.start(y) + tap / pool_.x.taps, 0, convolved_.height - 1);
                const int32_t row = (site.op.window.y.start(source) - first_input_row) * row_stride_;
                const Range run = intersection({band.begin - y * width, band.end - y * width}, {0, width});
                for (int x = run.begin; x < run.end; ++x) *offsets++ = row + columns[x];
            }
        }
    }

    /// Without a pool, every band has the same offsets from the start of its first row.
    const int32_t* offsets_of(Range band, int first_input_row, Word* scratch) const {
        if (!common_offsets_.empty()) return common_offsets_.data() + band.begin % site.output.width;
        auto* offsets = reinterpret_cast<int32_t*>(scratch);
        locate_patches(band, first_input_row, offsets);
        return offsets;
    }

    void run_band(const Call& call, Range band, Range panel_run, Word* scratch) const {
        const Range rows = input_rows(band);
        const Word* input = scratch + offsets_size();
        if (site.reads_planes()) {
            interleave_padded(call.input(0), rows, columns_, *unit.floats,
                              reinterpret_cast<float*>(scratch) + offsets_size());
        } else if (copies_) {
            (widens ? copy_widened : copy_padded)(call.inputs[0], rows, columns_, scratch + offsets_size());
        } else {
            input = reinterpret_cast<const Word*>(call.inputs[0].pixel(rows.begin, 0));
        }
        const int32_t* patch_offsets = offsets_of(band, rows.begin, scratch);
        if (!rounds) return multiply(call, band, panel_run, {input, patch_offsets, runs_});

        auto* const scales = reinterpret_cast<float*>(scratch) + ptrdiff_t{strip_} * rounded_stride_;
        const Range whole_row{0, depth};
        for (int first = band.begin; first < band.end; first += strip_) {
            const Range strip{first, std::min(first + strip_, band.end)};
            unit.int16->round_inputs({.input = reinterpret_cast<const float*>(input),
                                      .row_offsets = patch_offsets + first - band.begin,
                                      .rows = strip.size(),
                                      .vector_offsets = vector_offsets_.data(),
                                      .depth = patch_words,
                                      .output = scratch,
                                      .row_stride = rounded_stride_,
                                      .vector_stride = unit.lanes(),
                                      .scales = scales});
            multiply(call, strip, panel_run, {scratch, rounded_offsets_.data(), {&whole_row, 1}, scales});
        }
    }

    struct Patches {
        const Word* input;
        const int32_t* offsets;
        std::span<const Range> runs;
        const float* scales = nullptr;
    };

    void multiply(const Call& call, Range band, Range panel_run, const Patches& patches) const {
        for (int panel = panel_run.begin; panel < panel_run.end; ++panel) {
            const Range filters = filters_of(panel);
            DirectJob job{.input = patches.input + ptrdiff_t{panel / group_panels} * group_words,
                          .patch_offsets = patches.offsets,
                          .pixels = band.size(),
                          .pool_taps = pool_.taps(),
                          .marks_winners = site.op.marks_winners,
                          .runs = patches.runs.data(),
                          .runs_end = patches.runs.data() + patches.runs.size(),
                          .weights = call.weights_as<Word>() + panel * panel_size,
                          .to = epilogue_.destination(call, band.begin, filters),
                          .input_scales = patches.scales};
            if (rounds) job.to.biases = call.weights_as<float>() + panels * panel_size + filters.begin;
            unit.products->direct(job);
        }
        epilogue_.complete(call, band, {filters_of(panel_run.begin).begin, filters_of(panel_run.end - 1).end});
    }

    Epilogue epilogue_;
    int longest_band_ = site.is_link() ? (site.band_rows * site.output.width) : divide_up(pixels, bands);
    Window pool_ = site.pool();
    Shape convolved_ = site.convolved();

    Range columns_ = site.op.window.x.covered_by({0, convolved_.width});
    bool copies_ = widens || site.reads_planes() ||
                   !lies_within(site.input.shape, site.op.window.y.covered_by({0, convolved_.height}), columns_);
    int pixel_stride_ =
        copies_ ? pixel_words : static_cast<int>(site.input.pixel_stride / word_bytes);  // in words, as are all offsets
    int row_stride_ = (copies_ ? columns_.size() : site.input.shape.width) * pixel_stride_;
    std::vector<Range> runs_;
    std::vector<int32_t> column_offsets_;  // [pool tap x][output column]
    std::vector<int32_t> common_offsets_;

    // For int16.
    int strip_ = 0;  // in pixels
    int rounded_stride_ = round_up(depth, unit.lanes());
    std::vector<int32_t> vector_offsets_;   // within a patch
    std::vector<int32_t> rounded_offsets_;  // of each pixel of a strip
};

/// Each group must start a word, and a sum must fit in 31 bits.
bool suits_integers(const ConvolutionSite& site) {
    constexpr int64_t deepest = INT32_MAX / (255 * 127);
    const FusedConvolution& op = site.op;
    const int group_channels = site.input.shape.channels / op.groups;
    return (op.groups == 1 || (group_channels % word_bytes == 0 && op.filters / op.groups % word_bytes == 0)) &&
           int64_t{group_channels} * op.window.taps() <= deepest;
}

/// A patch is rounded in whole vectors, but for its last.
bool suits_int16(const ConvolutionSite& site, const VectorUnit& unit) {
    const FusedConvolution& op = site.op;
    const int channels = site.input.shape.channels;
    return !site.is_integer() && op.groups == 1 && !op.post_ops.max_pool &&
           (op.window.taps() == 1 || channels % unit.lanes() == 0) &&
           int64_t{channels} * op.window.taps() <= deepest_int16_product;
}

}  // namespace

void propose_direct(const ConvolutionSite& site, const Machine& machine, std::vector<Candidate>& candidates) {
    if (site.is_integer() && !suits_integers(site)) return;
    const auto propose = [&](const VectorUnit& unit) {
        const int needed = unit.vectors_for(site.op.filters / site.op.groups);
        for (int vectors = std::min(needed, widest_panel(unit.registers())); vectors > 0; --vectors) {
            DirectLayout layout{site, unit, vectors};
            if (!site.is_link()) layout.cut_into_tasks(machine);
            candidates.push_back({layout.cycles(machine),
                                  [layout] { return kernel_from(layout.describe(), DirectConvolution(layout)); }});
        }
    };
    for (const VectorUnit& unit : machine.units_for(site.input.element)) propose(unit);
    for (const VectorUnit& unit : machine.int16_units) {
        if (suits_int16(site, unit)) propose(unit);
    }
}

}  // namespace dusknet::cpu
