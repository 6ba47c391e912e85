#include "image/place.h"

#include <algorithm>
#include <vector>

#include "image/resample.h"

namespace dusknet {

void place(const Image& image, const Framing& framing, ColourShift shift, const Preprocessing& preprocessing,
           View canvas) {
    const auto& [frame, window, mirrored] = framing;
    const Rectangle shown = framing.shown();
    const int channels = image.channels();
    Axis columns;
    Axis rows;
    columns.lay_out(image.size().width, frame.columns(), shown.columns(), channels, preprocessing.interpolation,
                    mirrored);
    rows.lay_out(image.size().height, frame.rows(), shown.rows(), 1, preprocessing.interpolation);
    const float padding = to_unit(preprocessing.padding_level);
    RowResampler resampler;
    resampler.reset(canvas.shape);
    std::vector<float> planes(size_t{1} * channels * canvas.shape.width);

    for (int y = window.top; y < window.bottom; ++y) {
        const auto pad = [&](int from, int to) { std::fill(canvas.pixel(y, from), canvas.pixel(y, to), padding); };
        if (shown.width() == 0 || !rows.covered.contains(y)) {
            pad(window.left, window.right);
            continue;
        }
        pad(window.left, shown.left);
        resampler.resample(image, columns, rows, y, planes.data(), shown.width());
        recolour(planes.data(), channels, shown.width(), shift, canvas.pixel(y, shown.left));
        pad(shown.right, window.right);
    }
}

}  // namespace dusknet
