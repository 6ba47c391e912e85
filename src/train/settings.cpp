#include "train/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <climits>
#include <string_view>

#include "formats/cfg/keys.h"
#include "formats/text.h"
#include "heads/heads.h"
#include "layers/lowering.h"

namespace dusknet {
namespace {

constexpr Bounds step_count{0, INT_MAX - 1};
constexpr Bounds period{1, INT_MAX - 1};
constexpr Bounds image_count{1, 1 << 16};
constexpr float nearly_one = 0.999999F;

void read_batch(Keys& keys, TrainingSettings& settings) {
    const int batch = keys.integer("batch", 1, image_count);
    const int parts = keys.integer("subdivisions", 1, image_count);
    if (batch < parts) {
        keys.reject("subdivisions", fmt::format("cannot split batch={} into subdivisions={}", batch, parts),
                    "use a number of subdivisions that divides the batch");
        return;
    }
    settings.batch = batch - batch % parts;
    settings.subdivisions = parts;

    const Location where = keys.section().location_of("batch");
    if (batch == 1) {
        settings.warnings.push_back({where, "[net] has batch=1, which trains poorly", "use a batch of 16 or more"});
    } else if (settings.batch != batch) {
        settings.warnings.push_back({where,
                                     fmt::format("[net] has batch={}, but with subdivisions={} a step takes {} images",
                                                 batch, parts, settings.batch),
                                     "make the batch a multiple of the subdivisions"});
    }
}

void read_steps(Keys& keys, Schedule& schedule) {
    keys.require("steps");
    keys.require("scales");
    schedule.steps = keys.integers("steps", {-1, step_count.high});
    schedule.scales = keys.reals("scales");
    if (schedule.scales.size() != schedule.steps.size()) {
        if (!schedule.steps.empty() && !schedule.scales.empty()) {
            keys.reject("scales",
                        fmt::format("has {} for {}", counted(std::ssize(schedule.scales), "scale"),
                                    counted(std::ssize(schedule.steps), "step")),
                        "give one scale for each step");
        }
        schedule.scales.resize(schedule.steps.size(), 1);
    }
    if (std::ranges::any_of(schedule.scales, [](float scale) { return scale < 0; })) {
        keys.reject("scales", "has a negative scale", "use factors such as 0.1");
    }
}

Schedule read_schedule(Keys& keys) {
    const std::vector<std::string_view> policies{"constant", "steps",   "step",   "exp",
                                                 "poly",     "sigmoid", "random", "sgdr"};
    Schedule schedule;
    schedule.policy =
        static_cast<Policy>(std::ranges::find(policies, keys.choice("policy", policies)) - policies.begin());
    schedule.max_batches = keys.integer("max_batches", schedule.max_batches, step_count);
    schedule.learning_rate = keys.real_within("learning_rate", schedule.learning_rate, 0);
    schedule.burn_in = keys.integer("burn_in", schedule.burn_in, step_count);
    schedule.power = keys.real_within("power", schedule.power, 0);
    schedule.step = keys.integer("step", schedule.step, period);
    schedule.scale = keys.positive_real("scale", schedule.scale);
    schedule.gamma = keys.positive_real("gamma", 1);
    schedule.learning_rate_min = keys.real_within("learning_rate_min", schedule.learning_rate_min, 0);
    schedule.sgdr_cycle = keys.integer("sgdr_cycle", schedule.sgdr_cycle, step_count);
    schedule.sgdr_mult = keys.integer("sgdr_mult", schedule.sgdr_mult, period);
    if (schedule.policy == Policy::steps) read_steps(keys, schedule);
    return schedule;
}

void warn_of_schedule(const Section& net, TrainingSettings& settings) {
    const Schedule& schedule = settings.schedule;
    if (schedule.max_batches > 0 && schedule.burn_in >= schedule.max_batches) {
        settings.warnings.push_back({net.location_of("burn_in"),
                                     fmt::format("[net] has burn_in={}, which takes all of max_batches={}",
                                                 schedule.burn_in, schedule.max_batches),
                                     "use about a tenth of the steps"});
    }
    if (schedule.policy == Policy::constant && net.find("steps") != nullptr) {
        settings.warnings.push_back(
            {net.location_of("steps"), "[net] has steps, but its learning rate is constant", "set policy=steps"});
    }
}

OptimizerSettings read_optimizer(Keys& keys) {
    const OptimizerSettings usual;
    return {.momentum = keys.real_within("momentum", usual.momentum, 0, nearly_one),
            .decay = keys.real_within("decay", usual.decay, 0, 1),
            .adam = keys.flag("adam"),
            .beta1 = keys.real_within("B1", usual.beta1, 0, nearly_one),
            .beta2 = keys.real_within("B2", usual.beta2, 0, nearly_one),
            .epsilon = keys.positive_real("eps", usual.epsilon),
            .ema_alpha = keys.real_within("ema_alpha", usual.ema_alpha, 0, nearly_one),
            .clip_norm = keys.real_within("clip_norm", usual.clip_norm, 0)};
}

/// A factor and its reciprocal ask for the same range.
float read_spread(Keys& keys, std::string_view key) {
    const float factor = keys.real_within(key, 1, 0.01F, 100);
    return std::max(factor, 1 / factor);
}

Augmentation read_augmentation(Keys& net, Keys& last_head) {
    const int mixing = net.integer("mixup", 0, {0, 3});  // Darknet's modes: none, mixup, cutmix, mosaic
    if (mixing == 2) net.reject("mixup", "has mixup=2, which is for classifiers", "use mixup=1 or mosaic=1");
    Augmentation augmentation;
    augmentation.jitter = last_head.real_within("jitter", 0.2F, 0, 0.5F);
    augmentation.resize = last_head.real_within("resize", 1, 0.1F, 10);
    augmentation.flip = net.flag("flip", true);
    augmentation.hue = net.real_within("hue", 0, 0, 1);
    augmentation.saturation = read_spread(net, "saturation");
    augmentation.exposure = read_spread(net, "exposure");
    augmentation.mosaic = net.flag("mosaic") || mixing == 3;
    augmentation.mixup = mixing == 1;
    augmentation.blur = net.integer("blur", 0, {0, 1000});
    augmentation.gaussian_noise = net.integer("gaussian_noise", 0, {0, 1000});
    augmentation.decoys = net.integer("decoys", 0, {0, 100});
    augmentation.min_visible = net.real_within("min_visible", 0, 0, 0.9F);
    return augmentation;
}

/// Labels do not follow a [crop], so it may only vary the colours, which is then done while loading.
void read_crop(Keys& keys, bool keeps_size, Augmentation& augmentation) {
    const std::string problem = "would move the objects away from their labels";
    if (!keeps_size) keys.reject("crop_width", problem, "crop to the size of the input, and use jitter in the head");
    if (keys.flag("flip")) keys.reject("flip", problem, "set flip=0 here; [net] has a flip that moves labels too");
    if (keys.real("angle", 0) != 0) keys.reject("angle", problem, "set angle=0");
    augmentation.saturation = std::max(augmentation.saturation, read_spread(keys, "saturation"));
    augmentation.exposure = std::max(augmentation.exposure, read_spread(keys, "exposure"));
}

void add_rule(Keys& keys, const Layer& layer, TrainingSettings& settings) {
    UpdateRule rule{.learning_rate = keys.real_within("learning_rate", 1, 0), .clip = keys.real_within("clip", 0, 0)};
    const int stop = keys.integer("stopbackward", 0, step_count);
    rule.frozen_until = stop == 1 ? INT_MAX : stop;
    const int idle = keys.integer("dont_update", 0, step_count);
    const int64_t burnt_in = int64_t{keys.integer("burnin_update", 0, step_count)} * settings.schedule.burn_in;
    rule.first_update = static_cast<int>(std::clamp<int64_t>(burnt_in, idle > 0 ? idle + 1 : 0, INT_MAX));
    if (layer.training.only_forward) rule.learning_rate = 0;
    if (layer.kind == "shortcut") rule.decayed = ParameterRole::scale;
    if (layer.kind == "implicit") rule.decayed.reset();
    settings.rules.push_back(rule);
    if (keys.flag("train_only_bn")) {
        for (UpdateRule& earlier : settings.rules) earlier.learning_rate = 0;
    }
}

void read_layers(const Cfg& cfg, const Graph& graph, TrainingSettings& settings, std::vector<Diagnostic>& problems) {
    ValueId input = Graph::input;
    for (size_t i = 0; i < graph.layers.size(); ++i) {
        const Layer& layer = graph.layers[i];
        Keys keys(cfg.layers[i], problems);
        add_rule(keys, layer, settings);
        if (layer.kind == "crop")
            read_crop(keys, graph.shape(layer.output) == graph.shape(input), settings.augmentation);
        input = layer.output;
    }
}

void check_head(const Cfg& cfg, const Head& head, std::vector<Diagnostic>& problems) {
    Keys keys(cfg.layers[head.layer], problems);
    check_trainable(head, keys, head.layer > 0 ? &cfg.layers[head.layer - 1] : nullptr);
}

MultiScale read_multi_scale(const Cfg& cfg, const Lowering& lowering, Keys& net, Keys& last_head,
                            std::vector<Diagnostic>& warnings) {
    MultiScale scale{.size = lowering.graph.shape(Graph::input).size()};
    scale.resize_step = net.integer("resize_step", scale.resize_step, {1, 1024});
    if (!traits_of(lowering.graph.heads.back()).is_multi_scale) return scale;
    const float random = last_head.real_within("random", 0, 0, 4);
    if (random == 0) return scale;
    if (lowering.fixed_size_layer) {
        warnings.push_back({last_head.section().location_of("random"),
                            fmt::format("random has no effect, since the layer on line {} takes only one size",
                                        cfg.layers[*lowering.fixed_size_layer].where.line),
                            "set random=0"});
        return scale;
    }
    scale.spread = random == 1 ? 1.4F : std::max(random, 1 / std::max(random, 0.25F));
    for (const Size size : scale.sizes()) {
        if (lower_layers(cfg, size).errors.empty()) continue;
        last_head.reject("random", fmt::format("asks for training at {}, where the layers do not fit", to_string(size)),
                         "set resize_step in [net] to the network's largest stride, or set random=0");
        break;
    }
    return scale;
}

struct UnusedKeys {
    std::string_view kind;  // of section; empty for every layer
    std::string_view keys;
    double neutral = 0;  // the value that asks for nothing
    bool refused = false;
    std::string_view remedy = "remove it";
};

constexpr auto unused_keys = std::to_array<UnusedKeys>({
    {.kind = "net", .keys = "track contrastive unsupervised", .refused = true},
    {.kind = "net", .keys = "time_steps", .neutral = 1, .refused = true},
    {.kind = "net",
     .keys = "angle cutmix min_crop max_crop min_ratio max_ratio dynamic_minibatch adversarial_lr attention "
             "weights_reject_freq equidistant_point badlabels_rejection_percentage num_sigmas_reject_badlabels "
             "try_fix_nan notruth center seen"},
    {.kind = "net", .keys = "aspect", .neutral = 1, .remedy = "use jitter in the last head"},
    {.kind = "net", .keys = "max_epochs", .remedy = "use max_batches"},
    {.kind = "net", .keys = "random label_smooth_eps", .remedy = "move it to the heads"},
    {.kind = "net", .keys = "clip", .remedy = "use clip_norm for gradients, or clip in a layer for its weights"},
    {.keys = "dontsave truth"},
    {.kind = "convolutional", .keys = "assisted_excitation grad_centr reverse dot"},
    {.kind = "convolutional", .keys = "cbn", .remedy = "use batch_normalize=1, and fewer subdivisions"},
    {.kind = "dropout", .keys = "dropblock", .remedy = "remove it: the layer is a plain dropout either way"},
    {.kind = "crop", .keys = "shift"},
    {.kind = "region", .keys = "classfix focal_loss"},
    {.kind = "region", .keys = "map", .refused = true},
    {.kind = "anchor_free", .keys = "map", .refused = true},
    {.kind = "yolo", .keys = "map embedding_layer", .refused = true},
});

Diagnostic about_setting(const Section& section, const Setting& setting, std::string_view verdict, std::string remedy) {
    return {section.location_of(setting.key),
            fmt::format("[{}] has {}={}, {}", section.name, setting.key, setting.value, verdict), std::move(remedy)};
}

void report_section(const Section& section, std::string_view kind, std::vector<Diagnostic>& problems,
                    std::vector<Diagnostic>& warnings) {
    for (const UnusedKeys& unused : unused_keys) {
        if (unused.kind.empty() ? kind == "net" : kind != unused.kind) continue;
        for (const std::string_view key : words_of(unused.keys)) {
            const Setting* setting = section.find(key);
            if (setting == nullptr || parse_real(setting->value) == unused.neutral) continue;
            const std::string_view verdict =
                unused.refused ? "which training does not support" : "which training ignores";
            (unused.refused ? problems : warnings)
                .push_back(about_setting(section, *setting, verdict, std::string(unused.remedy)));
        }
    }
    if (const Setting* activation = section.find("activation");
        activation != nullptr && activation->value == "revleaky") {
        warnings.push_back(about_setting(section, *activation, "which trains as leaky does", "use activation=leaky"));
    }
}

/// These keys apply to the whole network, and Darknet takes them from its last head.
void report_overruled_keys(const Section& head, const Section& last, std::vector<Diagnostic>& warnings) {
    for (const std::string_view key : words_of("jitter resize random max")) {
        const Setting* setting = head.find(key);
        const Setting* ruling = last.find(key);
        if (setting == nullptr || (ruling != nullptr && parse_real(ruling->value) == parse_real(setting->value)))
            continue;
        warnings.push_back(about_setting(head, *setting, "but only that of the last head counts",
                                         fmt::format("set it in the head on line {}", last.where.line)));
    }
}

/// Names each key that would change training in Darknet, or looks as if it did, but does nothing here. Those without
/// which the labels would mean something else are `problems`; the rest are `warnings`.
void report_unused_keys(const Cfg& cfg, const Graph& graph, std::vector<Diagnostic>& problems,
                        std::vector<Diagnostic>& warnings) {
    report_section(cfg.net, "net", problems, warnings);
    for (size_t i = 0; i < graph.layers.size(); ++i)
        report_section(cfg.layers[i], graph.layers[i].kind, problems, warnings);
    for (const Head& head : graph.heads) {
        report_overruled_keys(cfg.layers[head.layer], cfg.layers[graph.heads.back().layer], warnings);
    }
}

}  // namespace

int TrainingSettings::frozen_layers(int step) const {
    int count = static_cast<int>(rules.size());
    while (count > 0 && step >= rules[count - 1].frozen_until) --count;
    return count;
}

TrainingSettings read_training_settings(const Cfg& cfg, std::vector<Diagnostic>& problems) {
    const Lowering lowering = lower_layers(cfg);
    const Graph& graph = lowering.graph;
    std::vector<Diagnostic> found = lowering.errors;  // the caller's `problems` may have others already
    if (found.empty() && graph.heads.empty()) {
        found.push_back({cfg.net.where, "the network has no head, and only detectors can be trained",
                         "end it with [yolo], [region], [detection] or [anchor_free]"});
    }
    TrainingSettings settings;
    if (found.empty()) {
        for (const Head& head : graph.heads) check_head(cfg, head, found);
        found.insert(found.end(), lowering.training_errors.begin(), lowering.training_errors.end());
        Keys net(cfg.net, found);
        Keys last_head(cfg.layers[graph.heads.back().layer], found);
        read_batch(net, settings);
        settings.schedule = read_schedule(net);
        warn_of_schedule(cfg.net, settings);
        settings.optimizer = read_optimizer(net);
        settings.augmentation = read_augmentation(net, last_head);
        settings.multi_scale = read_multi_scale(cfg, lowering, net, last_head, settings.warnings);
        read_layers(cfg, graph, settings, found);
        report_unused_keys(cfg, graph, found, settings.warnings);
    }
    problems.insert(problems.end(), found.begin(), found.end());
    return settings;
}

TrainingSettings read_training_settings(const Cfg& cfg) {
    std::vector<Diagnostic> problems;
    TrainingSettings settings = read_training_settings(cfg, problems);
    if (!problems.empty()) throw Error(problems.front());
    return settings;
}

TrainingSettings refit(TrainingSettings settings, int max_batches) {
    const int from = settings.schedule.max_batches;
    for (UpdateRule& rule : settings.rules) {
        rule.first_update = refit_step(rule.first_update, from, max_batches);
        rule.frozen_until = refit_step(rule.frozen_until, from, max_batches);
    }
    settings.schedule = refit(settings.schedule, max_batches);
    return settings;
}

}  // namespace dusknet
