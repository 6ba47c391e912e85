#include "dataset/contact_sheet.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "dataset/framing.h"
#include "dataset/sampler.h"
#include "image/annotate.h"
#include "image/text.h"

namespace dusknet {
namespace {

constexpr size_t most_examples = 12;
constexpr int columns = 6;
constexpr int tile_side = 320;
constexpr int gap = 6;
constexpr int heading_height = 30;

/// The first image of each class, and then others from all along the list.
Dataset choose_examples(const Dataset& dataset, const Audit& audit) {
    std::set<size_t> chosen;
    const auto offer = [&](size_t index) {
        if (chosen.size() < most_examples) chosen.insert(index);
    };
    for (const size_t index : audit.first_of_each_class) offer(index);
    for (size_t i = most_examples; i-- > 0;) offer(audit.sound[i * audit.sound.size() / most_examples]);
    Dataset examples{.labels_per_class = dataset.labels_per_class};
    for (const size_t index : chosen) examples.images.push_back(dataset.images[index]);
    return examples;
}

Image to_image(ConstView interleaved) {
    Image image(interleaved.shape.size(), interleaved.shape.channels);
    std::transform(interleaved.data, interleaved.data + interleaved.shape.count(), image.pixel(0, 0),
                   [](float value) { return static_cast<uint8_t>(std::lround(255 * value)); });
    return image;
}

/// The sample is drawn at the network's size first, so that the tile has no more detail than the network gets.
Image draw_tile(const Sampler& sampler, int number, Shape input, Size size, std::span<const std::string> names) {
    std::vector<float> values(std::max(input.count(), int64_t{3} * size.width * size.height));
    const View sample = View::nhwc(values.data(), input);
    const std::vector<Label> labels = sampler.draw(number, sample);
    const View scaled = View::nhwc(values.data(), {3, size.height, size.width});
    const Rectangle whole = Rectangle::covering(size);
    place(with_channels(to_image(sample), 3), {whole, whole}, {}, {}, scaled);

    std::vector<Annotation> annotations;
    annotations.reserve(labels.size());
    for (const Label& label : labels) {
        annotations.push_back(
            {pixels_of(label, size), class_colour(label.class_id), names[label.class_id], "", label.class_id});
    }
    Image tile = to_image(scaled);
    annotate(tile, annotations);
    return tile;
}

void paste(const Image& tile, Image& sheet, int left, int top) {
    for (int y = 0; y < tile.size().height; ++y)
        std::copy_n(tile.pixel(y, 0), tile.row_bytes(), sheet.pixel(top + y, left));
}

}  // namespace

Image draw_contact_sheet(const Dataset& dataset, const Audit& audit, const Augmentation& augmentation,
                         Preprocessing preprocessing, Shape input, std::span<const std::string> names) {
    const Dataset examples = choose_examples(dataset, audit);
    const int count = static_cast<int>(examples.images.size());
    // With one seed, both start each sample from the same image.
    constexpr size_t cache_bytes = size_t{128} << 20;
    preprocessing.normalization = {};  // for people to look at
    const Sampler plain(examples, {}, input.channels, 0, cache_bytes, preprocessing);
    const Sampler augmented(examples, augmentation, input.channels, 0, cache_bytes, preprocessing);

    const Size tile = fitted_size(input.size(), {tile_side, tile_side}, {.fit = Fit::letterbox});
    const int rows = 2 * divide_up(count, columns);
    const int row_height = heading_height + tile.height;
    Image sheet({gap + columns * (tile.width + gap), rows * row_height + gap}, 3);
    const Font font;
    for (int row = 0; row < rows; ++row) {
        const bool is_plain = row % 2 == 0;
        const int top = row * row_height;
        font.draw(sheet, is_plain ? U"plain" : U"augmented", heading_height - 2 * gap, gap, top + gap, {255, 255, 255});
        for (int column = 0; column < columns; ++column) {
            paste(draw_tile(is_plain ? plain : augmented, row / 2 * columns + column, input, tile, names), sheet,
                  gap + column * (tile.width + gap), top + heading_height);
        }
    }
    return sheet;
}

}  // namespace dusknet
