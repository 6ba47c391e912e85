#include "backends/patch.h"

namespace dusknet {

void unfold(ConstView input, const Window& window, Range pixels, float* matrix) {
    const Range rows{0, input.shape.height};
    const Range columns{0, input.shape.width};
    const int output_width = window.x.outputs(input.shape.width);
    for (int channel = 0; channel < input.shape.channels; ++channel) {
        for (int tap = 0; tap < window.taps(); ++tap) {
            const int down = tap / window.x.taps * window.y.dilation;
            const int right = tap % window.x.taps * window.x.dilation;
            int y = pixels.begin / output_width;
            int x = pixels.begin % output_width;
            for (int i = 0; i < pixels.size(); ++i) {
                const int row = window.y.start(y) + down;
                const int column = window.x.start(x) + right;
                *matrix++ = rows.contains(row) && columns.contains(column) ? input.at(channel, row, column) : 0;
                if (++x == output_width) x = 0, ++y;
            }
        }
    }
}

}  // namespace dusknet
