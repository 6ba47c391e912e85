#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "formats/text.h"
#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {
namespace {

/// The list of `channels`, with its ranges written out.
std::vector<int> read_channels(LayerContext& layer, int available) {
    std::vector<int> channels;
    for (const std::string_view item : split(layer.keys().section().find("channels")->value, ',')) {
        const size_t dots = item.find("..");
        const int64_t first = parse_integer(trim(item.substr(0, dots))).value_or(-1);
        const int64_t last =
            dots == std::string_view::npos ? first : parse_integer(trim(item.substr(dots + 2))).value_or(-1);
        if (first < 0 || last < first || last >= available) {
            layer.fail("channels", fmt::format("cannot have {} in channels", in_quotes(item)),
                       fmt::format("list numbers from 0 to {0}, or ranges such as 0..{0}", available - 1));
        }
        if (std::ssize(channels) + last - first >= limits::channels.high) {
            layer.fail("channels", fmt::format("is over the limit of {} channels", limits::channels.high),
                       "list fewer");
        }
        for (auto channel = static_cast<int>(first); channel <= last; ++channel) channels.push_back(channel);
    }
    return channels;
}

/// The evenly spaced run that starts `channels` and lies below `end`, as its count and its step.
std::pair<int, int> first_run(std::span<const int> channels, int end) {
    const int step = channels.size() > 1 ? channels[1] - channels[0] : 0;
    int count = 1;
    while (step > 0 && count < std::ssize(channels) && channels[count] < end &&
           channels[count] - channels[count - 1] == step)
        ++count;
    // Any two are evenly spaced, but the second may start a run of neighbours, which costs less.
    return step > 1 && count > 2 ? std::pair(count, step) : std::pair(step == 1 ? count : 1, 1);
}

/// Slices of the parts themselves, so that only what is picked is joined.
std::vector<ValueId> pick_channels(LayerContext& layer, const std::vector<ValueId>& parts) {
    std::vector<int> starts{0};
    for (const ValueId part : parts) {
        const Shape shape = layer.shape(part);
        if (shape.size() != layer.shape(parts[0]).size() || shape.channels > limits::channels.high - starts.back()) {
            layer.misfit(fmt::format("cannot join {} and {}", to_string(layer.shape(parts[0])), to_string(shape)));
        }
        starts.push_back(starts.back() + shape.channels);
    }
    const std::vector<int> channels = read_channels(layer, starts.back());
    std::vector<ValueId> slices;
    for (std::span<const int> left = channels; !left.empty();) {
        const auto index = std::upper_bound(starts.begin(), starts.end(), left[0]) - starts.begin() - 1;
        const auto [count, step] = first_run(left, starts[index + 1]);
        const Shape whole = layer.shape(parts[index]);
        slices.push_back(
            layer.emit(Slice{{count, whole.height, whole.width}, {left[0] - starts[index], step}}, {parts[index]}));
        left = left.subspan(count);
    }
    return slices;
}

}  // namespace

/// Joins earlier outputs along their channels. With groups, it takes one equal share of each.
ValueId route(LayerContext& layer) {
    const int groups = layer.keys().integer("groups", 1, limits::channels);
    const int group = layer.keys().integer("group_id", 0, {0, groups - 1});
    std::vector<ValueId> parts = layer.sources("layers");
    for (ValueId& part : parts) {
        const int channels = layer.shape(part).channels;
        if (channels % groups != 0) {
            layer.fail("groups", fmt::format("cannot cut {} channels into groups={}", channels, groups),
                       "use a number that divides the channels of each layer");
        }
        part = take_channels(layer, part, channels / groups * group, channels / groups);
    }
    return layer.emit(Concat{}, layer.keys().has("channels") ? pick_channels(layer, parts) : parts);
}

}  // namespace dusknet::layers
