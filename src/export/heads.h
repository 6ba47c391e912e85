#pragma once

#include "export/builder.h"
#include "graph/head.h"

namespace dusknet {

/// A head's boxes, in the order of row, column and anchor.
struct DecodedHead {
    int64_t count = 0;
    Symbol boxes;   // [1][count][4]
    Symbol scores;  // [1][count][classes]
};

/// Writes the operators that decode `input`, which has the shape `shape`.
DecodedHead write_head(const Head& head, const Symbol& input, Shape shape);

}  // namespace dusknet
