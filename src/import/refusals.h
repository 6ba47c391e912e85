#pragma once

#include "import/translation.h"

namespace dusknet::importer {

/// Throws, naming them all at once, if there are nodes that keep the file from running. Those of the tail count only
/// if `runs_tail`.
void refuse_what_cannot_run(const Translation& translation, bool runs_tail);

}  // namespace dusknet::importer
