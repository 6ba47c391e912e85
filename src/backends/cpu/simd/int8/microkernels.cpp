#include "backends/cpu/simd/common.h"
#include "backends/cpu/simd/int8/convert.h"
#include "backends/cpu/simd/products.h"

namespace dusknet::cpu::DUSKNET_ISA {

extern constinit const Int8Microkernels microkernels{product_table, common_table, convert, quantize_planes};

}  // namespace dusknet::cpu::DUSKNET_ISA
