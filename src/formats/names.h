#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace dusknet {

/// Reads one name per line, and throws unless there are `classes` of them. Blank lines at the end are dropped. An
/// inner one is a class, named by its number, only if the count then matches.
std::vector<std::string> read_names(const std::filesystem::path& file, int classes);

/// The names that `weights` are known to have been trained with, in their order, or none. They are in a file that is
/// named like the weights, beside them or in the cfg/ beside their weights/; or they are those of the project whose
/// backup/ holds the weights. The file that is named like the cfg says nothing: a cfg serves many data sets.
std::vector<std::string> names_of_weights(const std::filesystem::path& weights, int classes);

/// How a list of names relates to a model's own, which are as many.
struct ClassMatch {
    std::vector<int> order;        // for each name, the model's class of that name, or else one that is left over
    std::optional<int> misplaced;  // a name that the model has at another position, if there is one
    bool is_complete = true;       // each name is one of the model's
};

constexpr int no_namesake = -1;

/// For each of `names`, the class of `own` that has it, or `no_namesake`. Case, spaces, hyphens, underscores and
/// plurals make no difference, and nor do PASCAL VOC's spellings of COCO's classes, such as tvmonitor.
std::vector<int> find_namesakes(std::span<const std::string> own, std::span<const std::string> names);

ClassMatch match_classes(std::span<const std::string> own, std::span<const std::string> names);

}  // namespace dusknet
