#include "layers/registry.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "formats/cfg/suggest.h"
#include "formats/text.h"

namespace dusknet::layers {
namespace {

#define DUSKNET_KIND(function, name, alias) Kind{function, name, alias},
constexpr std::array kinds{DUSKNET_LAYERS(DUSKNET_KIND)};
#undef DUSKNET_KIND

constexpr std::string_view unsupported =
    "rnn gru lstm crnn conv_lstm history contrastive normalization lrn deconvolutional deconv logistic l2norm iseg";

}  // namespace

std::vector<std::string_view> section_names() {
    std::vector<std::string_view> names(kinds.size());
    std::ranges::transform(kinds, names.begin(), &Kind::name);
    for (const Kind& kind : head_kinds()) names.push_back(kind.name);
    std::ranges::sort(names, {}, [](std::string_view name) { return std::pair(std::tolower(name[0]), name); });
    return names;
}

const Kind& kind_of(const Section& section) {
    const std::string& name = section.name;
    for (const Kind& kind : kinds) {
        if (name == kind.name || (!name.empty() && name == kind.alias)) return kind;
    }
    for (const Kind& kind : head_kinds()) {
        if (name == kind.name) return kind;
    }
    if (std::ranges::count(words_of(unsupported), name) > 0) {
        throw Error(section.where, "[" + name + "] is not supported", "use a network without such layers");
    }
    if (name == "net" || name == "network") {
        throw Error(section.where, "[" + name + "] comes a second time", "keep one network in each cfg file");
    }
    throw Error(section.where, "unknown section [" + name + "]", suggest(name, section_names()));
}

}  // namespace dusknet::layers
