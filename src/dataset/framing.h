#pragma once

#include <span>
#include <vector>

#include "dataset/sample_recipe.h"
#include "formats/labels.h"
#include "image/place.h"

namespace dusknet {

/// Where ingredient `part` goes on the input. `fitted` is the size at which detection would show its image there.
Framing framing_of(const SampleRecipe& recipe, int part, Size fitted, Size input, Align align = Align::centre);

/// Appends an image's labels as they fall on the input, cut to what shows. Those left with less than a pixel, or less
/// than `min_visible` of their area, are dropped.
void place_labels(std::span<const Label> labels, const Framing& framing, Size input, std::vector<Label>& placed,
                  float min_visible = 0);

/// The nearest whole pixels to a label's box.
Rectangle pixels_of(const Label& label, Size size);

}  // namespace dusknet
