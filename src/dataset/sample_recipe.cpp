#include "dataset/sample_recipe.h"

#include <algorithm>
#include <bit>

#include "core/random.h"

namespace dusknet {
namespace {

/// A seed of its own for each `index`.
uint64_t derived(uint64_t seed, uint64_t index) {
    Random random(seed);
    random.skip(index);
    return random.bits();
}

/// The item at `position` in a shuffle of `count`, which is never stored. Feistel rounds permute a range of whole bits,
/// and are repeated until they land below `count`.
size_t shuffled(size_t position, size_t count, uint64_t seed) {
    constexpr int rounds = 6;
    const int half = static_cast<int>(std::bit_width(count) + 1) / 2;
    const size_t mask = (size_t{1} << half) - 1;
    do {
        for (int round = 0; round < rounds; ++round) {
            const size_t low = position & mask;
            position = low << half | ((position >> half ^ derived(seed + round, low)) & mask);
        }
    } while (position >= count);
    return position;
}

bool toss(Random& random) { return random.between(0, 1) == 1; }

/// From 1 to `limit`, or the reciprocal of that.
float factor_up_to(float limit, Random& random) {
    const float factor = random.uniform(1, limit);
    return toss(random) ? factor : 1 / factor;
}

/// A strong jitter and zoom together could leave nothing.
Margins leaving_a_tenth(Margins margins) {
    const float excess = std::max(margins.before + margins.after - 0.9F, 0.0F);
    return {margins.before - excess / 2, margins.after - excess / 2};
}

Ingredient vary(size_t image, const Augmentation& augmentation, Random& random) {
    const float zoom = std::max(augmentation.resize, 1 / augmentation.resize);
    const auto zoom_margin = [&] {
        return random.uniform((1 - zoom) / 2, augmentation.resize > 1 ? (1 - 1 / zoom) / 2 : 0);
    };
    const auto jitter = [&] { return random.uniform(-augmentation.jitter, augmentation.jitter); };
    const Margins shared{zoom_margin(), zoom_margin()};
    const auto margins = [&] { return leaving_a_tenth({shared.before + jitter(), shared.after + jitter()}); };
    return {.image = image,
            .horizontal = margins(),
            .vertical = margins(),
            .mirrored = toss(random) && augmentation.flip,
            .colour = {random.uniform(-augmentation.hue, augmentation.hue),
                       factor_up_to(augmentation.saturation, random), factor_up_to(augmentation.exposure, random)},
            .cornered = toss(random)};
}

}  // namespace

SampleRecipe choose_recipe(const Augmentation& augmentation, size_t images, uint64_t seed, int64_t number) {
    Random random(derived(derived(seed, 0), number));
    SampleRecipe recipe;
    int count = 1;
    if (toss(random) && augmentation.mosaic) {
        recipe.kind = SampleRecipe::Kind::mosaic;
        recipe.cut_x = random.uniform(0.2F, 0.8F);
        recipe.cut_y = random.uniform(0.2F, 0.8F);
        count = 4;
    } else if (toss(random) && augmentation.mixup) {
        recipe.kind = SampleRecipe::Kind::mixup;
        count = 2;
    }
    for (int part = 0; part < count; ++part) {
        const uint64_t order = derived(derived(seed, 1 + part), number / images);
        recipe.ingredients.push_back(vary(shuffled(number % images, images, order), augmentation, random));
    }
    if (augmentation.blur > 0) recipe.blur = static_cast<SampleRecipe::Blur>(random.between(0, 2));
    recipe.noisy = toss(random) && augmentation.gaussian_noise > 0;
    recipe.seed = random.bits();
    return recipe;
}

}  // namespace dusknet
