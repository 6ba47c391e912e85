#include "heads/heads.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "heads/branches.h"
#include "heads/registry.h"
#include "layers/registry.h"

namespace dusknet {
namespace {

template <class Kind>
ValueId lower_head(LayerContext& layer) {
    layer.keys().integer("coords", 4, {4, 4});
    layer.keys().ignore("jitter resize random max map");
    return Kind::read(layer);
}

template <class... Kind>
constexpr auto sections_of(heads::KindList<Kind...> /*kinds*/) {
    return std::array{layers::Kind{lower_head<Kind>, Kind::traits.section}...};
}

template <class Kind>
constexpr bool has_loss = requires {
    &Kind::loss;
};

constexpr const char* cannot_train = "can run but not train";

}  // namespace

std::span<const layers::Kind> layers::head_kinds() {
    static constexpr std::array kinds = sections_of(heads::Kinds{});
    return kinds;
}

const HeadTraits& traits_of(const Head& head) {
    return *heads::visit(head, []<class Kind>(const Kind& /*kind*/) { return &Kind::traits; });
}

std::string fingerprint_of(const Head& head) {
    const std::string settings = heads::visit(head, []<class Kind>(const Kind& kind) -> std::string {
        if constexpr (requires { &Kind::fingerprint; }) return kind.fingerprint();
        return heads::AnchorDecoder{}.fingerprint();  // as version 1 of the int8 file has it for other heads
    });
    std::string text = fmt::format("{} {}", head.classes, settings);
    for (const Anchor anchor : head.anchors) text += fmt::format(" {:.4f} {:.4f}", anchor.width, anchor.height);
    return text;
}

void resize_for_classes(const Graph& graph, const Head& head, int classes, std::span<ParameterSpec> arrays) {
    heads::visit(head, [&]<class Kind>(const Kind& kind) {
        if constexpr (requires { &Kind::resize_for_classes; }) kind.resize_for_classes(head, classes, arrays);
    });
    for (ParameterSpec& spec : arrays) {
        if (spec.layer == head.scores_layer) spec.rows += classes - head.classes;
    }
    if (!head.feeder) return;
    const int feeder = heads::layer_of(graph, head.input);
    for (ParameterSpec& spec : arrays) {
        if (spec.layer == feeder) spec.rows += head.feeder->repeats * (classes - head.classes);
    }
}

std::vector<Setting> anchor_settings(const Head& head, std::span<const Anchor> anchors, Range own, Size input) {
    return heads::visit(head, [&]<class Kind>(const Kind& kind) -> std::vector<Setting> {
        if constexpr (requires { &Kind::anchor_settings; }) return kind.anchor_settings({head, anchors, own, input});
        return {};
    });
}

void check_trainable(const Head& head, Keys& keys, const Section* previous) {
    if (head.scale > 0) return;  // the scales share one section
    for (const std::string_view key : {"masks", "keypoints", "angles"}) {
        if (!head.extras.any() || !keys.has(key)) continue;
        keys.reject(key, fmt::format("has {}, and so {}", key, cannot_train), "train a network that only gives boxes");
    }
    heads::visit(head, [&]<class Kind>(const Kind& kind) {
        if constexpr (!has_loss<Kind>) keys.reject({}, cannot_train, std::string(Kind::traits.no_loss_remedy));
        if (std::ranges::any_of(head.anchors, [](Anchor anchor) { return anchor.width == 0 || anchor.height == 0; })) {
            keys.reject("anchors", "has an anchor of size 0, which cannot learn", "use sizes above 0");
        }
        if constexpr (requires { &Kind::check_trainable; }) kind.check_trainable(keys, previous);
    });
}

std::vector<InitialBiases> initial_biases(const Head& head) {
    return heads::visit(head, [&]<class Kind>(const Kind& kind) -> std::vector<InitialBiases> {
        if constexpr (requires { &Kind::initial_biases; }) return kind.initial_biases(head);
        return {};
    });
}

double head_loss(const Head& head, ConstView raw, std::span<const Label> labels, int64_t seen, View delta) {
    return heads::visit(head, [&]<class Kind>(const Kind& kind) -> double {
        if constexpr (has_loss<Kind>) return kind.loss(head, {raw, labels, seen}, delta);
        throw Error(fmt::format("[{}] {}", Kind::traits.section, cannot_train),
                    std::string(Kind::traits.no_loss_remedy));
    });
}

}  // namespace dusknet
