#pragma once

#include <cstdint>

#include "backends/cuda/kernels/view.h"
#include "image/antialias.h"
#include "image/resample.h"

namespace dusknet::cuda {

/// An image's bytes as a network's input.
struct Resized {
    const uint8_t* pixels;
    Shape source;
    AxisPlacement columns;
    AxisPlacement rows;
    Preprocessing preprocessing;

    HOST_DEVICE float operator()(Position p) const {
        const Normalization& normalization = preprocessing.normalization;
        if (!rows.shown.contains(p.y) || !columns.shown.contains(p.x))
            return normalization.value_of(preprocessing.padding_level, p.channel);
        const uint8_t* plane = pixels + normalization.colour_of(p.channel);
        const int row = p.y - rows.frame.begin;
        const int column = p.x - columns.frame.begin;
        const float level = preprocessing.interpolation == Interpolation::pillow ? antialiased(plane, row, column)
                                                                                 : bilinear(plane, row, column);
        return normalization.value_of(gives_whole_levels(preprocessing.interpolation) ? whole_level(level) : level,
                                      p.channel);
    }

    HOST_DEVICE float bilinear(const uint8_t* plane, int row, int column) const {
        const Neighbours y = neighbours_of(row, rows.frame.size(), source.height, preprocessing.interpolation);
        const Neighbours x = neighbours_of(column, columns.frame.size(), source.width, preprocessing.interpolation);
        const auto along = [&](int64_t line) {
            const uint8_t* left = plane + (line * source.width + x.first) * source.channels;
            return between(left[0], left[x.fraction > 0 ? source.channels : 0], x.fraction);
        };
        return between(along(y.first), along(y.fraction > 0 ? y.first + 1 : y.first), y.fraction);
    }

    HOST_DEVICE float antialiased(const uint8_t* plane, int row, int column) const {
        const Triangle down(row, rows.frame.size(), source.height);
        const Triangle across(column, columns.frame.size(), source.width);
        float level = 0;
        for (int x = across.pixels().begin; x < across.pixels().end; ++x) {
            float blended = 0;
            for (int y = down.pixels().begin; y < down.pixels().end; ++y)
                blended += down.weight(y) * plane[(int64_t{y} * source.width + x) * source.channels];
            level += blended * across.weight(x);
        }
        return level;
    }
};

}  // namespace dusknet::cuda
