#pragma once

#include <filesystem>
#include <unordered_map>

#include "core/buffer.h"
#include "formats/files/input_file.h"
#include "import/onnx/element_type.h"
#include "import/onnx/message.h"

namespace dusknet::importer {

/// Holds the bytes of an ONNX file, and makes arrays of the tensors in them.
class TensorReader {
public:
    explicit TensorReader(const InputFile& file);

    Message model() const { return Message(bytes_); }

    /// `tensor` is part of `model()`, and cannot be read again: its floats stay where they are, but move onto a
    /// multiple of 4 bytes.
    Array read(const Message& tensor);
    Array read_sparse(const Message& tensor);

    /// As in `StoredFloats`.
    const std::unordered_map<const float*, int64_t>& offsets() const { return offsets_; }

private:
    int64_t claim(const Integers& shape);
    Array read_external(const Message& tensor, const Integers& shape, const ElementTraits& type) const;

    std::filesystem::path folder_;
    std::shared_ptr<const Buffer> buffer_;
    std::string_view bytes_;
    std::unordered_map<const float*, int64_t> offsets_;
    int64_t values_ = 0;
};

}  // namespace dusknet::importer
