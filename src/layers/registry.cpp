#include "layers/registry.h"

#include <algorithm>
#include <array>

#include "formats/suggest.h"
#include "formats/text.h"

namespace dusknet::layers {
namespace {

#define DUSKNET_KIND(function, name, alias) Kind{function, name, alias},
constexpr std::array kinds{DUSKNET_LAYERS(DUSKNET_KIND)};
#undef DUSKNET_KIND

constexpr std::string_view unsupported =
    "rnn gru lstm crnn conv_lstm history contrastive normalization lrn deconvolutional deconv logistic l2norm iseg";

}  // namespace

const Kind& kind_of(const Section& section) {
    const std::string& name = section.name;
    for (const Kind& kind : kinds) {
        if (name == kind.name || (!name.empty() && name == kind.alias)) return kind;
    }
    if (std::ranges::count(words_of(unsupported), name) > 0) {
        throw Error(section.where, "[" + name + "] is not supported", "use a network without such layers");
    }
    if (name == "net" || name == "network") {
        throw Error(section.where, "[" + name + "] comes a second time", "keep one network in each cfg file");
    }
    std::array<std::string_view, kinds.size()> names;
    std::ranges::transform(kinds, names.begin(), &Kind::name);
    throw Error(section.where, "unknown section [" + name + "]", suggest(name, names));
}

}  // namespace dusknet::layers
