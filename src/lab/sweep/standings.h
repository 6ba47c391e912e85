#pragma once

#include "lab/sweep/files.h"

namespace dusknet {

/// Fills in the verdicts.
void rank(SweepResult& standings);

/// The candidates that are worth training, the most promising first: those on the first `fronts` fronts, and the
/// pretrained ones, of which NWOT says little.
Shortlist shortlist_of(const SweepResult& standings, int fronts);

}  // namespace dusknet
