#include "dataset/sampler.h"

#include <algorithm>

#include "dataset/decoys.h"
#include "dataset/framing.h"
#include "image/codecs/decode.h"
#include "image/degrade.h"
#include "image/placement.h"

namespace dusknet {
namespace {

/// `strength` is the cfg's `blur`. As in Darknet, 1 blurs only the background.
void blur_sample(SampleRecipe::Blur kind, int strength, std::span<const Label> labels, View input) {
    if (kind == SampleRecipe::Blur::none) return;
    std::vector<Rectangle> boxes;
    for (const Label& label : labels) boxes.push_back(pixels_of(label, input.shape.size()));
    if (kind == SampleRecipe::Blur::background || strength == 1) {
        constexpr int background_radius = 8;
        blur(input, background_radius, boxes);
        return;
    }
    // No object may be blurred away.
    int shortest = std::min(input.shape.width, input.shape.height);
    for (const Rectangle& box : boxes) shortest = std::min({shortest, box.width(), box.height()});
    blur(input, std::min(strength, shortest / 8) / 2);
}

/// From RGB between 0 and 1, in which samples are augmented.
void normalize_sample(const Normalization normalization, View input) {
    float* const end = input.data + input.shape.count();
    const auto value_of = [&](float unit, int channel) { return normalization.value_of(unit * UINT8_MAX, channel); };
    if (input.shape.channels == 1) {
        for (float* pixel = input.data; pixel != end; ++pixel) *pixel = value_of(*pixel, 0);
        return;
    }
    for (float* pixel = input.data; pixel != end; pixel += 3) {
        if (normalization.blue_first) std::swap(pixel[0], pixel[2]);
        for (int channel = 0; channel < 3; ++channel) pixel[channel] = value_of(pixel[channel], channel);
    }
}

}  // namespace

Sampler::Sampler(const Dataset& dataset, Augmentation augmentation, int channels, uint64_t seed, size_t cache_bytes,
                 const Preprocessing& preprocessing)
    : augmentation_(augmentation),
      preprocessing_(preprocessing),
      images_(dataset.images.size()),
      seed_(seed),
      cache_(dataset, channels, cache_bytes) {
    if (dataset.images.empty()) throw Error("there are no images to train on", "list some");
    require_image_channels(channels);
}

std::vector<Label> Sampler::draw(int64_t number, View input) const {
    const SampleRecipe recipe = recipe_of(number);
    std::vector<Label> labels = compose(recipe, input);
    Random random(recipe.seed);
    if (augmentation_.decoys > 0) paste_decoys(input, labels, augmentation_.decoys, random);
    blur_sample(recipe.blur, augmentation_.blur, labels, input);
    if (recipe.noisy) add_noise(input, static_cast<float>(std::min(augmentation_.gaussian_noise, 127)) / 255, random);
    if (preprocessing_.normalization != Normalization{}) normalize_sample(preprocessing_.normalization, input);
    return labels;
}

void Sampler::prefetch(int64_t first, int count) const {
    for (int64_t number = first; number < first + count; ++number) {
        for (const Ingredient& ingredient : recipe_of(number).ingredients) cache_.prefetch(ingredient.image);
    }
}

std::vector<Label> Sampler::compose(const SampleRecipe& recipe, View canvas) const {
    std::vector<Label> labels;
    add_ingredient(recipe, 0, canvas, labels);
    if (recipe.kind == SampleRecipe::Kind::mosaic) {
        for (int part = 1; part < 4; ++part) add_ingredient(recipe, part, canvas, labels);
    } else if (recipe.kind == SampleRecipe::Kind::mixup) {
        std::vector<float> other(canvas.shape.count());
        add_ingredient(recipe, 1, View::nhwc(other.data(), canvas.shape), labels);
        std::transform(other.begin(), other.end(), canvas.data, canvas.data,
                       [](float a, float b) { return (a + b) / 2; });
    }
    return labels;
}

void Sampler::add_ingredient(const SampleRecipe& recipe, int part, View canvas, std::vector<Label>& labels) const {
    const Ingredient& ingredient = recipe.ingredients[part];
    const Size size = canvas.shape.size();
    const std::shared_ptr<const LabelledImage> source = cache_.get(ingredient.image, size);
    const Size fitted = fitted_size(source->image.size(), size, preprocessing_);
    const Framing framing = framing_of(recipe, part, fitted, size,
                                       preprocessing_.fit == Fit::letterbox ? preprocessing_.align : Align::centre);
    place(source->image, framing, ingredient.colour, preprocessing_, canvas);
    place_labels(source->labels, framing, size, labels, augmentation_.min_visible);
}

}  // namespace dusknet
