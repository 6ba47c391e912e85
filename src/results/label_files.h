#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "api/dusknet/detect.h"
#include "dataset/label_sources.h"
#include "formats/files/inputs.h"
#include "results/class_list.h"

namespace dusknet {

/// The label file that an image has, or else the one that it would get, beside it.
std::filesystem::path label_file_for(const std::filesystem::path& image);

/// Writes the best class of each box as an image's labels, and a list of the classes beside them.
class LabelFiles {
public:
    /// Unless it `replaces`, an image keeps its label file, of any format. An empty one says that it shows nothing.
    LabelFiles(Names names, bool replaces) : names_(names), replaces_(replaces) {}

    /// Throws if the labels of `image` cannot be written, or would do harm.
    void admit(const std::filesystem::path& image, const Inputs& inputs);

    void write(const std::filesystem::path& image, const api::Result& result, const Inputs& inputs);

    LabelReport report() const;

private:
    const ClassList& class_list(const std::filesystem::path& folder);

    Names names_;
    bool replaces_;
    std::map<std::string, std::string> owners_;  // each file that is to be written, and its image
    std::map<std::filesystem::path, ClassList> class_lists_;
    LabelSurvey survey_;
    LabelReport report_;
};

}  // namespace dusknet
