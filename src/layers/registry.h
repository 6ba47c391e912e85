#pragma once

#include <string_view>

#include "layers/context.h"

/// One line for each section: the function that lowers it, its name in a cfg, and another name that it may go by.
#define DUSKNET_LAYERS(LAYER)                          \
    LAYER(activation, "activation", "")                \
    LAYER(avgpool, "avgpool", "avg")                   \
    LAYER(batchnorm, "batchnorm", "")                  \
    LAYER(connected, "connected", "conn")              \
    LAYER(convolutional, "convolutional", "conv")      \
    LAYER(cost, "cost", "")                            \
    LAYER(crop, "crop", "")                            \
    LAYER(detection, "detection", "")                  \
    LAYER(dropout, "dropout", "")                      \
    LAYER(empty, "empty", "silence")                   \
    LAYER(gaussian_yolo, "Gaussian_yolo", "")          \
    LAYER(implicit, "implicit", "")                    \
    LAYER(local, "local", "")                          \
    LAYER(local_avgpool, "local_avgpool", "local_avg") \
    LAYER(maxpool, "maxpool", "max")                   \
    LAYER(region, "region", "")                        \
    LAYER(reorg, "reorg", "")                          \
    LAYER(reorg3d, "reorg3d", "")                      \
    LAYER(route, "route", "")                          \
    LAYER(sam, "sam", "")                              \
    LAYER(scale_channels, "scale_channels", "")        \
    LAYER(se, "se", "")                                \
    LAYER(shortcut, "shortcut", "")                    \
    LAYER(softmax, "softmax", "soft")                  \
    LAYER(upsample, "upsample", "")                    \
    LAYER(yolo, "yolo", "")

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

/// Throws if the section is unknown or not supported.
const Kind& kind_of(const Section& section);

}  // namespace dusknet::layers
