#pragma once

#include <cstdint>

namespace dusknet {

/// Flushes denormal numbers to zero on this thread while it lives. Some trained weights produce them, and they can
/// slow a pass threefold.
class FlushDenormals {
public:
    FlushDenormals() { set_mode(saved_ | flush_bits); }
    ~FlushDenormals() { set_mode(saved_); }
    FlushDenormals(const FlushDenormals&) = delete;
    FlushDenormals& operator=(const FlushDenormals&) = delete;

private:
#if defined(__x86_64__)
    static constexpr uint32_t flush_bits = 0x8040;  // MXCSR's flush-to-zero and denormals-are-zero
    static uint32_t mode() { return __builtin_ia32_stmxcsr(); }
    static void set_mode(uint32_t bits) { __builtin_ia32_ldmxcsr(bits); }
#else
    static constexpr uint32_t flush_bits = 0;
    static uint32_t mode() { return 0; }
    static void set_mode(uint32_t /*bits*/) {}
#endif

    uint32_t saved_ = mode();
};

}  // namespace dusknet
