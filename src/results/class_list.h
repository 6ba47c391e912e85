#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "results/objects.h"

namespace dusknet {

/// What labelling tools look for beside the label files.
constexpr const char* class_list_name = "classes.txt";

/// How the label files of one folder number the classes.
struct ClassList {
    std::filesystem::path source;    // the list that decides it; empty if there is none, and so the model does
    std::vector<std::string> names;  // by the labels' numbers
    std::vector<int> numbers;        // for each class of the model

    bool renumbers() const;
};

/// From the nearest list that belongs to `folder`, if there is one. Throws if that lacks a class which the model
/// reports, or if another as near disagrees with it.
ClassList class_list_for(const std::filesystem::path& folder, Names model);

}  // namespace dusknet
