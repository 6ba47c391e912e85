#pragma once

// The kernels in this folder are compiled for each type of element. A type's folder defines the same few names, which
// hold all that differs. A `Vector` is any 32-bit words, whatever numbers they hold.
#if defined(DUSKNET_INT8)
#include "backends/cpu/simd/int8/finish.h"
#elif defined(DUSKNET_INT16)
#include "backends/cpu/simd/int16/multiply.h"
#else
#include "backends/cpu/simd/floats/multiply.h"
#endif
