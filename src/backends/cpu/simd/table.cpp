#include "backends/cpu/simd/entry_points.h"
#include "backends/cpu/simd/vector.h"

namespace dusknet::cpu::DUSKNET_ISA {

// Constant, so that no code of this instruction set runs before the processor is known to have it.
extern constinit const Microkernels microkernels{.isa = DUSKNET_ISA_NAME,
                                                 .lanes = lanes,
                                                 .registers = registers,
                                                 .direct = direct,
                                                 .depthwise = depthwise,
                                                 .gather_phases = gather_phases,
                                                 .transform_input = transform_input,
                                                 .transform_weights = transform_weights,
                                                 .multiply_points = multiply_points,
                                                 .transform_output = transform_output,
                                                 .activate = activate,
                                                 .copy = copy,
                                                 .add = add,
                                                 .multiply = multiply,
                                                 .max_pool = max_pool,
                                                 .sum_pixels = sum_pixels,
                                                 .interleave_rgb = interleave_rgb};

}  // namespace dusknet::cpu::DUSKNET_ISA
