#pragma once

#include "backends/cpu/simd/direct.h"
#include "backends/cpu/simd/winograd/product.h"

namespace dusknet::cpu::DUSKNET_ISA {

constexpr ProductMicrokernels product_table{DUSKNET_ISA_NAME, direct_input, direct, multiply_points};

}  // namespace dusknet::cpu::DUSKNET_ISA
