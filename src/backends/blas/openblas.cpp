#include "backends/blas/openblas.h"

#include <dlfcn.h>

#include <string>

#include "core/error.h"

namespace dusknet::blas {
namespace {

void* checked(void* result) {
    if (result != nullptr) return result;
    throw Error(std::string("the blas backend cannot load OpenBLAS: ") + dlerror(),
                "install libopenblas0-openmp, or use the cpu backend");
}

OpenBlas open_library() {
    void* library = checked(dlopen("libopenblas.so.0", RTLD_LAZY));
#define DUSKNET_FUNCTION(name) reinterpret_cast<decltype(&(name))>(checked(dlsym(library, #name)))
    DUSKNET_FUNCTION(openblas_set_num_threads)(1);
    return {DUSKNET_FUNCTION(cblas_sgemm), DUSKNET_FUNCTION(openblas_get_corename)()};
#undef DUSKNET_FUNCTION
}

}  // namespace

const OpenBlas& OpenBlas::load() {
    static const OpenBlas library = open_library();
    return library;
}

}  // namespace dusknet::blas
