#include "core/shared_library.h"

#include <dlfcn.h>

#include <utility>

#include "core/error.h"

namespace dusknet {

SharedLibrary::SharedLibrary(const std::string& file, std::string problem, std::string remedy)
    : problem_(std::move(problem)), remedy_(std::move(remedy)), handle_(checked(dlopen(file.c_str(), RTLD_LAZY))) {}

void* SharedLibrary::address_of(const char* name) const { return checked(dlsym(handle_, name)); }

void* SharedLibrary::checked(void* result) const {
    if (result != nullptr) return result;
    throw Error(problem_ + ": " + dlerror(), remedy_);
}

}  // namespace dusknet
