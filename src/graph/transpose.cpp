#include "graph/transpose.h"

#include <algorithm>
#include <utility>

namespace dusknet {
namespace {

Slide transposed(const Slide& slide, int inputs, int deltas) {
    // Input `block * stride + phase` takes the deltas from `block - before` to `block + ahead`.
    const int farthest_tap = std::max(slide.span() - 1, round_up(slide.before, slide.dilation));
    const int before = (farthest_tap - slide.before) / slide.stride;
    const int ahead = divide_up(slide.before, slide.stride);
    return {.taps = (before + ahead) / slide.dilation + 1,
            .before = before,
            .after = std::max(0, divide_up(inputs, slide.stride) + ahead - deltas),
            .dilation = slide.dilation};
}

int source_tap(const Slide& source, const Slide& slide, int phase, int tap) {
    const int reach = phase + source.before + (slide.before - tap * slide.dilation) * source.stride;
    return Range{0, source.span()}.contains(reach) ? reach / source.dilation : Transposition::no_tap;
}

}  // namespace

Transposition::Transposition(const Convolution& op, Shape input, Shape delta)
    : source(op.weights),
      source_taps(op.window.taps()),
      channels(input.channels),
      filters(op.filters),
      groups(op.groups),
      window{transposed(op.window.y, input.height, delta.height), transposed(op.window.x, input.width, delta.width)} {
    const auto& [y, x] = op.window;
    for (int phase = 0; phase < y.stride * x.stride; ++phase) {
        for (int tap = 0; tap < window.taps(); ++tap) {
            const int row = source_tap(y, window.y, phase / x.stride, tap / window.x.taps);
            const int column = source_tap(x, window.x, phase % x.stride, tap % window.x.taps);
            taps.push_back(row == no_tap || column == no_tap ? no_tap : row * x.taps + column);
        }
    }
}

ParameterSpec Transposition::weights_spec() const {
    return {.rows = std::ssize(taps) / window.taps() * channels, .columns = int64_t{filters / groups} * window.taps()};
}

TrainingParameters::TrainingParameters(const ParameterStore& store, std::vector<Transposition> transpositions)
    : store_(store), transpositions_(std::move(transpositions)) {}

void TrainingParameters::read(ParameterId id, int64_t first, std::span<float> values) const {
    if (id < std::ssize(store_.specs())) return store_.read(id, first, values);
    const Transposition& op = transpositions_[id - store_.specs().size()];
    const int64_t columns = op.weights_spec().columns;
    const int group_channels = op.channels / op.groups;
    const int group_filters = op.filters / op.groups;
    const int taps = op.window.taps();
    const int64_t source_columns = int64_t{group_channels} * op.source_taps;

    // Neighbouring rows read the same cache lines, so they take turns on a few of the source's filters at a time.
    constexpr int filters_at_once = 64;
    for (int begin = 0; begin < group_filters; begin += filters_at_once) {
        const int end = std::min(begin + filters_at_once, group_filters);
        for (int64_t row = first / columns, done = 0; done < std::ssize(values); ++row, done += columns) {
            const int64_t channel = row % op.channels;
            const float* source = store_.array(op.source).data() + channel % group_channels * op.source_taps +
                                  channel / group_channels * group_filters * source_columns;
            for (int tap = 0; tap < taps; ++tap) {
                const int from = op.taps[row / op.channels * taps + tap];
                float* target = values.data() + done + tap;
                for (int64_t filter = begin; filter < end; ++filter) {
                    target[filter * taps] = from == Transposition::no_tap ? 0 : source[filter * source_columns + from];
                }
            }
        }
    }
}

}  // namespace dusknet
