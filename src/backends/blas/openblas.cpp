#include "backends/blas/openblas.h"

#include "core/shared_library.h"

namespace dusknet::blas {
namespace {

OpenBlas open_library() {
    const SharedLibrary library("libopenblas.so.0", "the blas backend cannot load OpenBLAS",
                                "install libopenblas0-openmp, or use the cpu backend");
    DUSKNET_FIND(library, openblas_set_num_threads)(1);
    return {DUSKNET_FIND(library, cblas_sgemm), DUSKNET_FIND(library, openblas_get_corename)()};
}

}  // namespace

const OpenBlas& OpenBlas::load() {
    static const OpenBlas library = open_library();
    return library;
}

}  // namespace dusknet::blas
