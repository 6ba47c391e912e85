#include "backends/cpu/simd/products.h"

// For processors with dot product instructions. They take all other microkernels from the instruction set before.

namespace dusknet::cpu::DUSKNET_ISA {

extern constinit const ProductMicrokernels products = product_table;

}  // namespace dusknet::cpu::DUSKNET_ISA
