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
    // Only a hint, so failure is harmless. From a quarter of a huge page on, one fault is cheaper than many.
    if (bytes >= huge_page / 4) madvise(data_, round_up(bytes, huge_page), MADV_HUGEPAGE);
    ASAN_POISON_MEMORY_REGION(start, mapped);
    ASAN_UNPOISON_MEMORY_REGION(data_, bytes);
}

}  // namespace dusknet
