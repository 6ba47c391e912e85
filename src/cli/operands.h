#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/dusknet/model.h"
#include "cli/arguments.h"
#include "formats/model_cache.h"
#include "formats/text.h"

namespace dusknet::cli {

/// Whether the name is that of a .weights or an int8 file.
bool has_weights_extension(const std::filesystem::path& file);

/// The shipped or pulled model that `operand` names, unless a file or folder has that name. Throws if it is yet to be
/// pulled.
std::optional<CachedModel> named_model(const std::string& operand);

/// The operands `[DATA] CFG [WEIGHTS] ...`.
struct ModelFiles {
    std::optional<std::filesystem::path> data;
    std::filesystem::path cfg;
    std::optional<std::filesystem::path> weights;
    std::optional<std::filesystem::path> names;  // from -names, or a .names file among the others
    std::vector<std::string> rest;

    /// Throws if WEIGHTS is missing.
    ModelSource source() const;
    std::filesystem::path data_or_none() const { return data.value_or(""); }
};

/// The leading files are known by their extensions, in any order, and otherwise by their places. A pulled model
/// may be named for CFG, WEIGHTS or both.
ModelFiles model_files(const Arguments& arguments);

/// The same for the operands `DATA CFG [WEIGHTS]`. Throws if DATA is missing, or if more follow.
ModelFiles model_files_with_data(const Arguments& arguments);

}  // namespace dusknet::cli
