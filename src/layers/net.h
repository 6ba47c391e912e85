#pragma once

#include "core/shape.h"
#include "formats/keys.h"

namespace dusknet {

/// The part of `[net]` that inference depends on.
struct NetSettings {
    Shape input;
    bool letter_box = false;
};

NetSettings read_net(Keys& keys);

}  // namespace dusknet
