#include "import/layer_maker.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/arithmetic.h"
#include "core/error.h"

namespace dusknet::importer {
namespace {

/// Neighbouring channels of one layer.
struct ChannelRun {
    LayerId layer = 0;
    int first = 0;
    int count = 0;
};

/// With more runs than this, a list of channels is easier to read than a route for each.
constexpr size_t few_runs = 8;

std::vector<ChannelRun> runs_of(std::span<const int64_t> channels) {
    std::vector<ChannelRun> runs;
    for (size_t i = 0; i < channels.size(); ++i) {
        if (i == 0 || channels[i] != channels[i - 1] + 1)
            runs.push_back({Channel::layer(channels[i]), Channel::index(channels[i])});
        ++runs.back().count;
    }
    return runs;
}

Error not_an_image(const FeatureView& view) {
    return Error("takes " + shape_text(view.shape) + ", whose pixels are arranged in a way that no layer gives");
}

/// A single subaxis, or that of an axis of extent 1.
Subaxis only(const Subaxes& axis, int64_t usual_stride) {
    return axis.empty() ? Subaxis{1, usual_stride} : axis.front();
}

/// The channels of a [space_to_depth] of the view's own channels, in the order that its second axis has.
Integers block_channels(const Subaxes& axis, LayerId blocks, Shape input, int stride) {
    Integers channels{Channel::id(blocks, 0)};
    int64_t inner_channels = input.channels;
    for (const auto [extent, pixels] : axis) {
        if (pixels == 0) inner_channels /= extent;
        const int64_t step = pixels == 0 ? inner_channels : (pixels == 1 ? 1 : stride) * int64_t{input.channels};
        if (pixels != 0 && (extent != stride || (pixels != 1 && pixels != input.width))) return {};
        Integers finer;
        for (const int64_t channel : channels) {
            for (int64_t i = 0; i < extent; ++i) finer.push_back(channel + i * step);
        }
        channels = std::move(finer);
    }
    return channels;
}

}  // namespace

LayerId LayerMaker::add(DraftLayer layer) {
    layer.node = node_;
    return draft_.add(std::move(layer));
}

LayerId LayerMaker::activate(LayerId input, std::string_view activation) {
    return add({.kind = "activation", .input = input, .shape = shape(input), .activation = std::string(activation)});
}

LayerId LayerMaker::scale(LayerId input, std::span<const float> factors, std::span<const float> offsets) {
    const int channels = shape(input).channels;
    const auto for_each_channel = [&](std::span<const float> values) {
        if (values.size() == 1) return Array({channels}, std::vector(channels, values.front()));
        return Array({channels}, std::vector(values.begin(), values.end()));
    };
    if (factors.size() == 1 && offsets.size() == 1 && factors[0] == 1 && offsets[0] == 0) return input;
    return add({.kind = std::string(scaling_kind),
                .input = input,
                .shape = shape(input),
                .arrays = {for_each_channel(offsets), for_each_channel(factors)}});
}

LayerId LayerMaker::route(std::span<const LayerId> layers, int channels, std::vector<KeyValue> settings) {
    const Shape first = shape(layers.front());
    return add({.kind = "route",
                .shape = {channels, first.height, first.width},
                .settings = std::move(settings),
                .references = {{"layers", {layers.begin(), layers.end()}}}});
}

LayerId LayerMaker::routed(std::span<const int64_t> channels) {
    const std::vector<ChannelRun> runs = runs_of(channels);
    const auto count = static_cast<int>(channels.size());
    std::vector<LayerId> layers;
    for (const ChannelRun& run : runs) {
        if (std::ranges::count(layers, run.layer) == 0) layers.push_back(run.layer);
    }
    const int all = shape(layers.front()).channels;
    if (runs.size() == 1 && count == all) return layers.front();
    if (runs.size() == 1 && all % count == 0 && runs[0].first % count == 0) {
        return route(layers, count,
                     {{"groups", std::to_string(all / count)}, {"group_id", std::to_string(runs[0].first / count)}});
    }
    const auto is_whole = [&](const ChannelRun& run) { return run.count == shape(run.layer).channels; };
    if (std::ranges::all_of(runs, is_whole) || (layers.size() > 1 && runs.size() <= few_runs)) {
        std::vector<LayerId> parts;
        for (const ChannelRun& run : runs) {
            parts.push_back(routed(channels.first(run.count)));
            channels = channels.subspan(run.count);
        }
        return route(parts, count);
    }
    std::string list;
    for (const ChannelRun& run : runs) {
        int64_t first = run.first;
        for (auto before = layers.begin(); *before != run.layer; ++before) first += shape(*before).channels;
        list += fmt::format("{}{}", list.empty() ? "" : ",", first);
        if (run.count > 1) list += fmt::format("..{}", first + run.count - 1);
    }
    return route(layers, count, {{"channels", list}});
}

std::optional<LayerId> LayerMaker::shuffled(std::span<const int64_t> channels) {
    const int64_t count = std::ssize(channels);
    if (runs_of(channels).size() != channels.size() || count < 4) return std::nullopt;
    // The second channel of the first group comes after one of each group.
    const int64_t groups = std::ranges::find(channels, channels[0] + 1) - channels.begin();
    if (groups == count || count % groups != 0) return std::nullopt;
    const Array before =
        transposed(Array({count / groups, groups}, Integers(channels.begin(), channels.end())), {1, 0});
    if (runs_of(before.integers()).size() > few_runs) return std::nullopt;
    const LayerId input = routed(before.integers());
    return add({"channel_shuffle", input, shape(input), {{"groups", std::to_string(groups)}}});
}

LayerId LayerMaker::with_channels(std::span<const int64_t> channels) {
    const std::optional<LayerId> shuffle = shuffled(channels);
    return shuffle ? *shuffle : routed(channels);
}

LayerId LayerMaker::all_pixels_of(const FeatureView& view) {
    if (view.scales.size() > 1) throw Error("takes the pixels of several sizes at once, which no layer does");
    return scale(with_channels(view.channels()), view.factor);
}

LayerId LayerMaker::channels_of(const FeatureView& view) {
    if (!view.has_all_pixels()) throw not_an_image(view);
    return all_pixels_of(view);
}

FeatureView LayerMaker::settled(const FeatureView& view) {
    const std::optional<LayerId> shuffle = view.scales.size() == 1 ? shuffled(view.channels()) : std::nullopt;
    return shuffle ? view.showing(scale(*shuffle, view.factor)) : view;
}

LayerId LayerMaker::image_of(const FeatureView& view) {
    if (view.is_image()) return all_pixels_of(view);
    if (view.rank() != 4 || view.scales.size() > 1) throw not_an_image(view);
    const std::vector<Subaxes> axes = view.axes();
    const auto [width, height] = view.grid();
    if (axes[0] != simplified({{batch_, view.pixels()}})) throw not_an_image(view);

    const int64_t growth = view.shape[3] / width;
    if (growth > 1 && view.is_channel_axis(1) && axes[2] == simplified({{height, width}, {growth}}) &&
        axes[3] == simplified({{width, 1}, {growth}})) {
        const FeatureView blocks = view.reshaped({batch_, view.shape[1], height, growth, width, growth});
        return depth_to_space(all_pixels_of(blocks.transposed({0, 3, 5, 1, 2, 4})), static_cast<int>(growth));
    }

    const Subaxis rows = only(axes[2], width);
    const Subaxis columns = only(axes[3], 1);
    if (axes[2].size() > 1 || axes[3].size() > 1 || rows.is_channels() || columns.is_channels() ||
        rows.stride % width != 0) {
        throw not_an_image(view);
    }
    const Size strides{static_cast<int>(columns.stride), static_cast<int>(rows.stride / width)};
    if (!view.is_channel_axis(1)) {
        const int stride = strides.width;
        if (!view.has_all_pixels() || columns.extent * stride != width || rows.extent * stride != height)
            throw not_an_image(view);
        const LayerId input = all_pixels_of(view);
        const Integers channels = block_channels(axes[1], space_to_depth(input, stride), shape(input), stride);
        if (channels.empty()) throw not_an_image(view);
        return with_channels(channels);
    }
    const int64_t top = view.first_pixel / width;
    const int64_t left = view.first_pixel % width;
    const int64_t last_row = top + (rows.extent - 1) * strides.height;
    const int64_t last_column = left + (columns.extent - 1) * strides.width;
    if (last_row >= height || last_column >= width) throw not_an_image(view);
    return slice(all_pixels_of(view),
                 {top, left, std::max<int64_t>(0, height - last_row - strides.height),
                  std::max<int64_t>(0, width - last_column - strides.width)},
                 strides);
}

std::optional<FeatureView> LayerMaker::as_phase(const FeatureView& view, int stride) {
    const auto [width, height] = view.grid();
    const int64_t count = std::ssize(view.channels());
    const int64_t row = view.first_pixel / width;
    const int64_t column = view.first_pixel % width;
    const Subaxes every_nth{
        {batch_, view.pixels()}, {count}, {height / stride, int64_t{width} * stride}, {width / stride, stride}};
    if (width % stride != 0 || height % stride != 0 || row >= stride || column >= stride ||
        view.shape != Integers{batch_, count, height / stride, width / stride} ||
        view.subaxes != simplified(every_nth)) {
        return std::nullopt;
    }
    const FeatureView all = view_of(space_to_depth(all_pixels_of(view), stride));
    const std::vector<Stretch> phase{{.count = batch_},
                                     {.first = (row * stride + column) * count, .count = count},
                                     {.count = all.shape[2]},
                                     {.count = all.shape[3]}};
    return all.sliced(phase);
}

LayerId LayerMaker::space_to_depth(LayerId input, int stride) {
    const auto [channels, height, width] = shape(input);
    return add({"space_to_depth",
                input,
                {channels * stride * stride, height / stride, width / stride},
                {{"stride", std::to_string(stride)}}});
}

LayerId LayerMaker::depth_to_space(LayerId input, int stride) {
    if (stride == 1) return input;
    const auto [channels, height, width] = shape(input);
    return add({"depth_to_space",
                input,
                {channels / (stride * stride), height * stride, width * stride},
                {{"stride", std::to_string(stride)}}});
}

LayerId LayerMaker::slice(LayerId input, const Integers& margins, Size strides) {
    if (margins == Integers(4) && strides == Size{1, 1}) return input;
    const auto [channels, height, width] = shape(input);
    const Shape kept{channels, divide_up(static_cast<int>(height - margins[0] - margins[2]), strides.height),
                     divide_up(static_cast<int>(width - margins[1] - margins[3]), strides.width)};
    DraftLayer layer{"slice", input, kept, {{"margins", comma_list(margins)}}};
    if (strides != Size{1, 1}) layer.set_for_axes("stride", strides.width, strides.height);
    return add(std::move(layer));
}

}  // namespace dusknet::importer
