#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "layers/context.h"

/// One line for each section: the function that lowers it, its name in a cfg, and another name that it may go by.
#define DUSKNET_LAYERS(LAYER)                          \
    LAYER(activation, "activation", "")                \
    LAYER(affine, "affine", "")                        \
    LAYER(attention, "attention", "")                  \
    LAYER(avgpool, "avgpool", "avg")                   \
    LAYER(batchnorm, "batchnorm", "")                  \
    LAYER(c2f, "c2f", "")                              \
    LAYER(c3, "c3", "")                                \
    LAYER(channel_shuffle, "channel_shuffle", "")      \
    LAYER(connected, "connected", "conn")              \
    LAYER(conv_block, "conv_block", "")                \
    LAYER(convolutional, "convolutional", "conv")      \
    LAYER(cost, "cost", "")                            \
    LAYER(cpunet_unit, "cpunet_unit", "")              \
    LAYER(crop, "crop", "")                            \
    LAYER(csp, "csp", "")                              \
    LAYER(depth_to_space, "depth_to_space", "")        \
    LAYER(dropout, "dropout", "")                      \
    LAYER(elan, "elan", "")                            \
    LAYER(empty, "empty", "silence")                   \
    LAYER(implicit, "implicit", "")                    \
    LAYER(inverted_residual, "inverted_residual", "")  \
    LAYER(layernorm, "layernorm", "")                  \
    LAYER(local, "local", "")                          \
    LAYER(local_avgpool, "local_avgpool", "local_avg") \
    LAYER(maxpool, "maxpool", "max")                   \
    LAYER(outputs, "outputs", "")                      \
    LAYER(pad, "pad", "")                              \
    LAYER(pool_down, "pool_down", "")                  \
    LAYER(prelu, "prelu", "")                          \
    LAYER(reorg, "reorg", "")                          \
    LAYER(reorg3d, "reorg3d", "")                      \
    LAYER(residual, "residual", "")                    \
    LAYER(resize, "resize", "")                        \
    LAYER(route, "route", "")                          \
    LAYER(sam, "sam", "")                              \
    LAYER(scale_channels, "scale_channels", "")        \
    LAYER(se, "se", "")                                \
    LAYER(shortcut, "shortcut", "")                    \
    LAYER(slice, "slice", "")                          \
    LAYER(softmax, "softmax", "soft")                  \
    LAYER(space_to_depth, "space_to_depth", "")        \
    LAYER(spp_csp, "spp_csp", "")                      \
    LAYER(sppf, "sppf", "")                            \
    LAYER(up_conv, "up_conv", "")                      \
    LAYER(upsample, "upsample", "")

namespace dusknet::layers {

// A layer reads its keys, declares its parameters in .weights order, emits ops and returns its output.
#define DUSKNET_DECLARE(function, name, alias) ValueId function(LayerContext& layer);
DUSKNET_LAYERS(DUSKNET_DECLARE)
#undef DUSKNET_DECLARE

struct Kind {
    ValueId (*lower)(LayerContext& layer);
    std::string_view name;
    std::string_view alias;
};

/// The sections of the heads, which have their own registry in heads/.
std::span<const Kind> head_kinds();

/// Those of all layers and heads, in alphabetical order.
std::vector<std::string_view> section_names();

/// Throws if the section is unknown or not supported.
const Kind& kind_of(const Section& section);

}  // namespace dusknet::layers
