#pragma once

#include "lab/sweep/folder.h"

namespace dusknet {

/// Brings the folder's table, report and winner up to date with all the results in it, and returns those.
SweepResult publish(const ResultStore& store);

/// Throws if one of the winner's files is not as `publish` left it, since the user's changes would be lost.
void protect_edited_winner(const SweepFolder& folder);

}  // namespace dusknet
