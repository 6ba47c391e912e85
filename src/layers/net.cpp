#include "layers/net.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "layers/limits.h"
#include "layers/parts.h"

namespace dusknet {
namespace {

constexpr std::string_view training_keys =
    "batch subdivisions max_batches max_epochs seen learning_rate momentum decay policy burn_in power step scale gamma "
    "steps scales seq_scales learning_rate_min sgdr_cycle sgdr_mult adam B1 B2 eps hue saturation exposure flip angle "
    "aspect min_crop max_crop min_ratio max_ratio blur gaussian_noise mixup cutmix mosaic mosaic_bound "
    "label_smooth_eps resize_step dynamic_minibatch ema_alpha loss_scale max_chart_loss time_steps track augment_speed "
    "sequential_subdivisions contrastive contrastive_jit_flip contrastive_color unsupervised adversarial_lr attention "
    "weights_reject_freq equidistant_point badlabels_rejection_percentage num_sigmas_reject_badlabels try_fix_nan "
    "optimized_memory use_cuda_graph show_receptive_field workspace_size_limit_MB random notruth center clip "
    "clip_norm decoys min_visible";

Shape read_input(Keys& keys) {
    if (keys.has("inputs") && !keys.has("width")) return {keys.integer("inputs", 1, limits::channels), 1, 1};
    const auto required = [&](std::string_view key, Bounds bounds) {
        keys.require(key);
        return keys.integer(key, 1, bounds);
    };
    Shape input;
    input.width = required("width", limits::input_side);
    input.height = required("height", limits::input_side);
    input.channels = required("channels", limits::channels);
    return input;
}

Proportions read_proportions(Keys& keys) {
    constexpr float least = 0.01F;
    constexpr float most = 16;
    return {keys.real_within("width_multiple", 1, least, most), keys.real_within("depth_multiple", 1, least, most),
            layers::read_activation_name(keys, "block_activation", Proportions{}.block_activation)};
}

template <class Enum, size_t Count>
Enum read_word(Keys& keys, std::string_view key, const std::array<std::string_view, Count>& words) {
    return static_cast<Enum>(std::ranges::find(words, keys.choice(key, {words.begin(), words.end()})) - words.begin());
}

/// One number serves all channels.
void read_channel_values(Keys& keys, std::string_view key, int channels, std::array<float, 3>& values) {
    const std::vector<float> given = keys.reals(key);
    if (given.size() == 1) {
        values.fill(given.front());
    } else if (given.size() == values.size() && channels == 3) {
        std::ranges::copy(given, values.begin());
    } else if (!given.empty()) {
        keys.reject(key, fmt::format("has {} numbers for {}, and channels={}", given.size(), key, channels),
                    "give one number, or three for an image in colour");
    }
}

Normalization read_normalization(Keys& keys, int channels) {
    Normalization normalization{.blue_first = keys.choice("channel_order", {"rgb", "bgr"}) == "bgr" && channels == 3};
    read_channel_values(keys, "mean", channels, normalization.mean);
    read_channel_values(keys, "std", channels, normalization.deviation);
    // PyTorch's recipes are for pixels from 0 to 1, and would give wrong objects without a word.
    const auto is_fraction = [](float mean) { return mean > 0 && mean < 1; };
    const char* const remedy = "an image has levels from 0 to 255, so multiply a value for pixels from 0 to 1 by 255";
    if (std::ranges::min(normalization.deviation) < 1) keys.reject("std", "has a std below 1", remedy);
    if (std::ranges::all_of(normalization.mean, is_fraction)) keys.reject("mean", "has a mean below 1", remedy);
    return normalization;
}

Preprocessing read_preprocessing(Keys& keys, int channels) {
    Preprocessing preprocessing{
        .fit = read_word<Fit>(keys, "fit", fit_names),
        .align = read_word<Align>(keys, "align", align_names),
        .interpolation = read_word<Interpolation>(keys, "resize", interpolation_names),
        .padding_level = keys.real_within("padding_level", Preprocessing{}.padding_level, 0, UINT8_MAX),
        .normalization = read_normalization(keys, channels),
        .size_multiple = keys.integer("size_multiple", 0, {0, limits::input_side.high})};
    if (!keys.flag("letter_box")) return preprocessing;
    if (keys.has("fit") && preprocessing.fit != Fit::letterbox)
        keys.reject("letter_box", "has letter_box=1, but another fit", "remove one of the two");
    preprocessing.fit = Fit::letterbox;
    return preprocessing;
}

Selection read_selection(Keys& keys) {
    Selection selection{.best_class_only = keys.flag("best_class_only")};
    if (keys.has("nms")) selection.max_overlap = keys.real_within("nms", 1, 0, 1);
    if (keys.has("max_objects")) selection.max_objects = keys.integer("max_objects", 1, {1, INT_MAX});
    return selection;
}

}  // namespace

int Proportions::filters(int written) const {
    if (width_multiple == 1) return written;
    constexpr int step = 8;
    constexpr double exact = 1 - 1e-7;  // as a float, 0.6 is a little more, and would round 80 filters up to 56
    return step * static_cast<int>(std::ceil(exact * written * width_multiple / step));
}

int Proportions::repeats(int written) const {
    if (written == 1) return 1;
    return std::max(1, static_cast<int>(std::lrint(static_cast<float>(written) * depth_multiple)));
}

NetSettings read_net(Keys& keys) {
    keys.ignore(training_keys);
    keys.ignore("export_layout");
    const Shape input = read_input(keys);
    return {.input = input,
            .proportions = read_proportions(keys),
            .preprocessing = read_preprocessing(keys, input.channels),
            .states_fit = keys.has("fit") || keys.flag("letter_box"),
            .selection = read_selection(keys),
            .tile_size = keys.has("tile_size") ? keys.integer("tile_size", 0, limits::tile_side) : 0};
}

}  // namespace dusknet
