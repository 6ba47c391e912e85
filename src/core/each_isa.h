#pragma once

/// Compiles a function's loops for each width of vector. The widest that the processor has is chosen at start-up.
#if defined(__x86_64__)
#define FOR_EACH_ISA [[gnu::target_clones("avx512f", "avx2", "default")]]
#else
#define FOR_EACH_ISA
#endif
