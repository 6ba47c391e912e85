#include "layers/net.h"

#include <algorithm>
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
    "clip_norm";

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
    return {read_input(keys), keys.flag("letter_box"), read_proportions(keys)};
}

}  // namespace dusknet
