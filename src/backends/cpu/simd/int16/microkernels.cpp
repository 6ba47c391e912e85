#include "backends/cpu/simd/int16/round.h"
#include "backends/cpu/simd/products.h"

namespace dusknet::cpu::DUSKNET_ISA {

extern constinit const Int16Microkernels microkernels{product_table, round_inputs, round_weights};

}  // namespace dusknet::cpu::DUSKNET_ISA
