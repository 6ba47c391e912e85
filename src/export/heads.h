#pragma once

#include "export/builder.h"
#include "graph/head.h"

namespace dusknet {

/// A head's boxes, in the order of row, column and anchor.
struct DecodedHead {
    Symbol boxes;   // [1][box][4]
    Symbol scores;  // [1][box][classes]
};

/// Writes the operators that decode `input`.
DecodedHead write_head(const Head& head, const Symbol& input);

}  // namespace dusknet
