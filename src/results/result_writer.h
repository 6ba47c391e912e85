#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "api/dusknet/detect.h"
#include "formats/files/inputs.h"
#include "formats/json_array.h"
#include "results/objects.h"

namespace dusknet {

/// One element of Darknet's result.json, down to the spaces. A result that knows its image's size adds that, and each
/// box in pixels.
std::string json_element(const ResultRecord& record, Names names);

/// The same on one line, with its line break.
std::string json_line(const ResultRecord& record, Names names);

/// A file of results, in the format that its name asks for: JSON Lines for .jsonl, CSV for .csv, and otherwise JSON.
/// JSON Lines take their place with the first record, and can be followed from then on. The others wait for the commit.
class ResultWriter {
public:
    /// Throws if `path` cannot be written, or holds anything but results.
    ResultWriter(const std::filesystem::path& path, Names names, const Inputs& inputs);

    const std::filesystem::path& path() const { return array_ ? array_->path() : file_->path(); }

    void add(const ResultRecord& record);
    void commit();

private:
    Names names_;
    bool is_csv_;
    std::optional<JsonArray> array_;
    std::unique_ptr<OutputFile> file_;  // for the other formats
};

}  // namespace dusknet
