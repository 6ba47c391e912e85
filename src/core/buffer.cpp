#include "core/buffer.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <string>

#include "core/arithmetic.h"
#include "core/error.h"

namespace dusknet {

Buffer::Buffer(size_t floats) : size_(floats) {
    constexpr size_t huge_page = size_t{2} << 20;
    const size_t bytes = (floats + slack) * sizeof(float);
    const size_t mapped = bytes + 2 * huge_page;  // room to align, and an untouched margin behind
    void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        throw Error("out of memory: " + std::to_string(bytes >> 20) + " MB more are needed",
                    "use a smaller size or network");
    }
    mapping_.reset(start, [mapped](void* address) {
        ASAN_UNPOISON_MEMORY_REGION(address, mapped);
        munmap(address, mapped);
    });

    void* aligned = start;
    size_t space = mapped;
    data_ = static_cast<float*>(std::align(huge_page, bytes, aligned, space));
    // Only a hint, so failure is harmless. A last page that would be much less than full is left to small ones.
    madvise(data_, (bytes + huge_page / 4) / huge_page * huge_page, MADV_HUGEPAGE);
    ASAN_POISON_MEMORY_REGION(start, mapped);
    ASAN_UNPOISON_MEMORY_REGION(data_, bytes);
}

std::vector<Buffer> Buffer::side_by_side(std::span<const size_t> sizes) {
    constexpr size_t gap = 4096;  // or a core's prefetcher would keep pulling in lines that the next core is writing
    const auto room_for = [](size_t size) { return round_up(size + slack, gap) + gap; };
    size_t total = 0;
    for (const size_t size : sizes) total += room_for(size);
    Buffer next(total);
    ASAN_POISON_MEMORY_REGION(next.data_, total * sizeof(float));
    std::vector<Buffer> buffers;
    for (const size_t size : sizes) {
        next.size_ = size;
        buffers.push_back(next);
        ASAN_UNPOISON_MEMORY_REGION(next.data_, (size + slack) * sizeof(float));
        next.data_ += room_for(size);
    }
    return buffers;
}

}  // namespace dusknet
