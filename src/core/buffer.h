#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace dusknet {

/// Zeroed floats that start on a cache line. A large buffer lies on huge pages where the system has them, which
/// saves most of the page faults at start-up and most of the TLB misses in a pass.
class Buffer {
public:
    /// Vector kernels may read, but never use, this many floats past the end.
    static constexpr size_t slack = 16;

    Buffer() = default;
    explicit Buffer(size_t floats);

    /// Buffers of these sizes that share their huge pages, so that small ones have them too.
    static std::vector<Buffer> side_by_side(std::span<const size_t> sizes);

    float* data() const { return data_; }
    size_t size() const { return size_; }

private:
    std::shared_ptr<void> mapping_;
    float* data_ = nullptr;
    size_t size_ = 0;
};

}  // namespace dusknet
