#pragma once

#include <string>
#include <vector>

#include "api/dusknet/profile.h"

namespace dusknet::cli {

/// A line for each layer, and their total: index, kind, output shape, ms and share.
std::string layer_table(const std::vector<LayerTime>& layers);

/// Why a network has kept its own size.
std::string remark_on_size(const NetworkProfile& network);

/// A table of layers for one network, and a line each for several.
std::string profile_text(const ProfileResult& result, const ProfileOptions& options);

std::string profile_json(const ProfileResult& result, const ProfileOptions& options);

}  // namespace dusknet::cli
