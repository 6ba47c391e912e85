#include "backends/cpu/simd/common.h"
#include "backends/cpu/simd/floats/gradients.h"
#include "backends/cpu/simd/floats/karatsuba.h"
#include "backends/cpu/simd/floats/matrices.h"
#include "backends/cpu/simd/floats/pixelwise.h"
#include "backends/cpu/simd/floats/rearrange.h"
#include "backends/cpu/simd/floats/table_steps.h"
#include "backends/cpu/simd/floats/windows.h"
#include "backends/cpu/simd/products.h"

namespace dusknet::cpu::DUSKNET_ISA {

constexpr TrainingMicrokernels training{.outer_product = outer_product,
                                        .transform_deltas = transform_deltas,
                                        .depthwise_gradient = depthwise_gradient,
                                        .winner_gradient = winner_gradient,
                                        .unpool = unpool,
                                        .drop = drop,
                                        .sum_deviations = sum_deviations,
                                        .sum_products = sum_products,
                                        .normalise = normalise,
                                        .norm_sums = norm_sums,
                                        .norm_gradient = norm_gradient,
                                        .activation_gradient = activation_gradient};

// Constant, so that no code of this instruction set runs before the processor is known to have it.
extern constinit const FloatMicrokernels microkernels{.products = product_table,
                                                      .common = common_table,
                                                      .gather_phases = gather_phases,
                                                      .karatsuba_inputs = karatsuba_inputs,
                                                      .karatsuba_outputs = karatsuba_outputs,
                                                      .activate = activate,
                                                      .affine = affine,
                                                      .round_to_grid = round_to_grid,
                                                      .add = add,
                                                      .multiply = multiply,
                                                      .multiply_pixels = multiply_pixels,
                                                      .scale_channels = scale_channels,
                                                      .prelu = prelu,
                                                      .layer_norm = layer_norm,
                                                      .interleave = interleave,
                                                      .copy_spaced = copy_spaced,
                                                      .resize = resize,
                                                      .mean_pool = mean_pool,
                                                      .general_depthwise = general_depthwise,
                                                      .multiply_matrices = multiply_matrices,
                                                      .softmax_columns = softmax_columns,
                                                      .softmax_columns_gradient = softmax_columns_gradient,
                                                      .rgb_to_nhwc = rgb_to_nhwc,
                                                      .training = training};

}  // namespace dusknet::cpu::DUSKNET_ISA
