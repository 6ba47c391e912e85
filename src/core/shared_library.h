#pragma once

#include <atomic>
#include <string>

#include "core/fork.h"

namespace dusknet {

/// A library that is loaded on first use, and stays loaded. Linking it would slow every start.
class SharedLibrary {
public:
    /// If the file or a function is missing, the error is `problem`, the loader's reason, and `remedy`.
    SharedLibrary(const std::string& file, std::string problem, std::string remedy);

    template <class Function>
    Function* find(const char* name) const {
        return reinterpret_cast<Function*>(address_of(name));
    }

private:
    void* address_of(const char* name) const;
    void* checked(void* result) const;

    std::string problem_;
    std::string remedy_;
    void* handle_;
};

/// The one instance of a struct that holds a library and its functions. No `fork` splits its loading.
template <class Functions>
const Functions& loaded() {
    static std::atomic<const Functions*> ready = nullptr;
    if (ready == nullptr) {
        const ForkDelay delay;
        static const Functions functions;
        ready = &functions;
    }
    return *ready;
}

/// The function that a header declares as `name`.
#define DUSKNET_FIND(library, name) (library).find<decltype(name)>(#name)

/// Declares a member that points to it.
// NOLINTNEXTLINE(bugprone-macro-parentheses): `member` is being declared
#define DUSKNET_MEMBER(library, name, member) decltype(&(name)) member = DUSKNET_FIND(library, name)

}  // namespace dusknet
