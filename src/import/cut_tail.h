#pragma once

#include "import/tail.h"
#include "import/translation.h"

namespace dusknet::importer {

/// What leads from the layers to the file's outputs. The feeds' layers are those of the draft.
Tail cut_tail(Translation& translation);

}  // namespace dusknet::importer
