#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "formats/files/output_file.h"

namespace dusknet {

/// A file that holds a JSON array, written element by element so that memory does not grow with it.
class JsonArray {
public:
    explicit JsonArray(std::unique_ptr<OutputFile> file) : file_(std::move(file)) {}

    const std::filesystem::path& path() const { return file_->path(); }

    void add(std::string_view element) {
        file_->write(std::exchange(empty_, false) ? "[\n" : ", \n");
        file_->write(element);
    }

    void commit() {
        file_->write(empty_ ? "[\n\n]" : "\n]");
        file_->commit();
    }

private:
    std::unique_ptr<OutputFile> file_;
    bool empty_ = true;
};

}  // namespace dusknet
