#pragma once

#include <cblas.h>

namespace dusknet::blas {

/// Loaded on first use. Linking it would add about 3 ms and 5 MB to every start, whatever the backend.
struct OpenBlas {
    decltype(&cblas_sgemm) sgemm;
    const char* core_name;

    /// Set to one thread, since the thread pool does the threading.
    static const OpenBlas& load();
};

}  // namespace dusknet::blas
