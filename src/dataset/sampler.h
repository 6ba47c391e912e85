#pragma once

#include <cstdint>
#include <vector>

#include "core/preprocessing.h"
#include "core/tensor.h"
#include "dataset/augmentation.h"
#include "dataset/dataset.h"
#include "dataset/image_cache.h"
#include "dataset/sample_recipe.h"

namespace dusknet {

/// An endless run of augmented training images. Each depends only on the seed, its number and the size asked for.
class Sampler {
public:
    /// `dataset` must outlive the sampler. At most `cache_bytes` of decoded images are kept.
    Sampler(const Dataset& dataset, Augmentation augmentation, int channels, uint64_t seed, size_t cache_bytes,
            const Preprocessing& preprocessing = {});

    /// Fills `input`, which is NHWC and dense, with sample `number`, and returns its labels. Safe from several
    /// threads at once.
    std::vector<Label> draw(int64_t number, View input) const;

    /// Starts to fetch, in the background, the files that these samples will need.
    void prefetch(int64_t first, int count) const;

private:
    SampleRecipe recipe_of(int64_t number) const { return choose_recipe(augmentation_, images_, seed_, number); }

    /// These two draw on `canvas`: all of a recipe's ingredients, or one of them. They return or append the labels.
    std::vector<Label> compose(const SampleRecipe& recipe, View canvas) const;
    void add_ingredient(const SampleRecipe& recipe, int part, View canvas, std::vector<Label>& labels) const;

    Augmentation augmentation_;
    Preprocessing preprocessing_;
    size_t images_;
    uint64_t seed_;
    mutable ImageCache cache_;
};

}  // namespace dusknet
