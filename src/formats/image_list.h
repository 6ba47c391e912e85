#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace dusknet {

constexpr size_t max_list_bytes = size_t{256} << 20;

/// Without the quotes and backslashes of a path copied on Windows.
std::string unix_spelling(std::string_view written);

/// Whether both exist, and are one file or folder. An empty path is the working directory.
bool is_same_place(const std::filesystem::path& a, const std::filesystem::path& b);

/// Something that a path written in a file may mean.
struct Meaning {
    std::filesystem::path base;  // the folder from which it counts; empty for the working directory
    std::filesystem::path path;
};

/// What exists under a path that is written inside `referrer`: from the working directory, and from the folder of
/// `referrer` or else its parent, in that order. A path that starts with "./" and is there in that folder has no other
/// meaning. Quotes and backslashes from Windows are understood.
std::vector<Meaning> meanings_of(std::string_view written, const std::filesystem::path& referrer);

/// The refusal of `written`, which may mean either path.
Error ambiguous_path(Location where, std::string_view written, const std::filesystem::path& from_here,
                     const std::filesystem::path& from_file);

/// The first of `meanings_of`, or else the path as written.
std::filesystem::path locate(std::string_view written, const std::filesystem::path& referrer);

/// One path per line. Blank lines are skipped. Throws for a path that could mean two images, and if there is none.
/// They are strings because a path takes several times the memory.
std::vector<std::string> read_image_list(const std::filesystem::path& file);

/// The file that the path of an image stands for: itself, or else its namesake in data/, as in Darknet.
std::filesystem::path find_image(const std::filesystem::path& given);

}  // namespace dusknet
