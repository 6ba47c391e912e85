#pragma once

#include <string_view>

#include "formats/cfg/cfg.h"
#include "layers/lowering.h"
#include "support/network.h"

namespace dusknet::testing {

/// As `cfg_text` writes it. `text` may start with further keys of [net].
inline Cfg cfg_of(Shape input, std::string_view text) {
    const TemporaryFolder folder;
    return read_cfg(folder.write("net.cfg", cfg_text(input, text)));
}

/// Throws the first error, whether it is about inference or training.
inline Graph graph_of(const Cfg& cfg) {
    const Lowering lowering = lower_layers(cfg);
    if (!lowering.errors.empty()) throw Error(lowering.errors.front());
    if (!lowering.training_errors.empty()) throw Error(lowering.training_errors.front());
    return lowering.graph;
}

}  // namespace dusknet::testing
