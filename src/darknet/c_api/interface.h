#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <string_view>
#include <type_traits>

#include "darknet/c_api/darknet.h"

// What the functions of libdarknet.so share.

#define DARKNET_API extern "C" [[gnu::visibility("default")]]

namespace dusknet::darknet {

using FloatImage = ::image;
using Candidate = ::detection;
using Candidates = ::det_num_pair;
static_assert(sizeof(void*) != 8 || sizeof(Candidate) == 88);

/// Zeroed, and from the C heap, since callers may free it themselves.
template <class Item>
Item* allocate(size_t count) {
    void* const memory = std::calloc(count > 0 ? count : 1, sizeof(Item));
    if (memory == nullptr) throw std::bad_alloc();
    return static_cast<Item*>(memory);
}

inline char* c_string(std::string_view text) {
    char* const copy = allocate<char>(text.size() + 1);
    text.copy(copy, text.size());
    return copy;
}

/// Darknet's interface has no way to report an error but to exit. This prints it, and returns null or zeros.
template <class Work>
std::invoke_result_t<Work> guarded(const Work& work) noexcept {
    try {
        return work();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "libdarknet: %s\n", error.what());
        return std::invoke_result_t<Work>();
    }
}

/// Throws if `text` is null.
const char* path_from(const char* text);

}  // namespace dusknet::darknet
