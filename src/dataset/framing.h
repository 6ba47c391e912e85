#pragma once

#include <optional>
#include <span>
#include <vector>

#include "dataset/sample_recipe.h"
#include "formats/labels.h"
#include "image/place.h"

namespace dusknet {

/// Where ingredient `part` goes on the input. `fitted` is the size at which detection would show its image there.
Framing framing_of(const SampleRecipe& recipe, int part, Size fitted, Size input, Align align = Align::centre);

/// Fills the same window with a part of the image that touches no label, enlarged up to four times. Nothing if it finds
/// no such part.
std::optional<Framing> empty_crop(std::span<const Label> labels, Framing framing, Size fitted, uint64_t seed);

/// Appends an image's labels as they fall on the input, cut to what shows. Those left with less than a pixel, or less
/// than `min_visible` of their area, are dropped.
void place_labels(std::span<const Label> labels, const Framing& framing, Size input, std::vector<Label>& placed,
                  float min_visible = 0);

/// The nearest whole pixels to a label's box.
Rectangle pixels_of(const Label& label, Size size);

}  // namespace dusknet
