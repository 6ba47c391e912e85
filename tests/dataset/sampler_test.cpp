#include "dataset/sampler.h"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "dataset/framing.h"
#include "dataset/image_cache.h"
#include "image/fixtures.h"
#include "image/paint.h"
#include "image/resize.h"
#include "support/files.h"

namespace dusknet::testing {
namespace {

constexpr size_t ample = size_t{1} << 26;
constexpr Augmentation everything{.jitter = .3F,
                                  .resize = 1.5F,
                                  .flip = true,
                                  .hue = .1F,
                                  .saturation = 1.5F,
                                  .exposure = 1.5F,
                                  .mosaic = true,
                                  .mixup = true,
                                  .blur = 4,
                                  .gaussian_noise = 5};

struct Sample {
    std::vector<float> values;
    std::vector<Label> labels;

    /// A value that is never written stays out of range.
    Sample(const Sampler& sampler, int64_t number, Shape shape)
        : values(shape.count(), -1), labels(sampler.draw(number, View::nhwc(values.data(), shape))) {}

    bool operator==(const Sample&) const = default;
};

class Samples : public ::testing::Test {
protected:
    void add(const Image& image, const std::string& labels) {
        const std::string name = std::to_string(dataset.images.size());
        dataset.images.push_back(folder.write(name + ".ppm", pnm_of(image)).string());
        folder.write(name + ".txt", labels);
    }

    /// Black images of several shapes. Each has a red box, of class 0, and a green one, of class 1, at its edge.
    void add_painted() {
        for (const Size size : {Size{120, 80}, Size{60, 100}, Size{200, 200}}) {
            Image image(size, 3);
            const auto solid = [](int, int) { return 1; };
            paint(image, pixels_of({0, .3F, .4F, .3F, .4F}, size), {255, 0, 0}, solid);
            paint(image, pixels_of({1, .85F, .8F, .3F, .2F}, size), {0, 255, 0}, solid);
            add(image, "0 .3 .4 .3 .4\n1 .95 .8 .5 .2\n");
        }
    }

    /// Each has its number as its class.
    void add_noisy(int count, Size size = {24, 16}) {
        for (int i = 0; i < count; ++i) add(noise_image(size, 3, i), std::to_string(i) + " .5 .5 .9 .9\n");
    }

    TemporaryFolder folder;
    Dataset dataset{.labels_per_class = std::vector<int64_t>(100)};
};

/// Well inside a box its class's channel stands out from blue, and well outside all such boxes it does not.
int misplaced_pixels(const Sample& sample, Shape shape, int class_id, int slack) {
    std::vector<Rectangle> boxes;
    for (const Label& label : sample.labels) {
        if (label.class_id == class_id) boxes.push_back(pixels_of(label, shape.size()));
    }
    const ConstView view = ConstView::nhwc(sample.values.data(), shape);
    const auto is_painted = [&](int y, int x) { return view.at(class_id, y, x) - view.at(2, y, x) > .3F; };
    int misplaced = 0;
    for (int y = 0; y + 1 < shape.height; ++y) {
        for (int x = 0; x + 1 < shape.width; ++x) {
            const auto is_within = [&](int inset) {
                return std::ranges::any_of(boxes, [&](Rectangle box) {
                    return box.inset(inset).within({x, y, x + 1, y + 1}).area() > 0;
                });
            };
            // A sliver of less than a pixel has no label, so it takes a square of four to count as an object.
            const bool is_object =
                is_painted(y, x) && is_painted(y + 1, x) && is_painted(y, x + 1) && is_painted(y + 1, x + 1);
            misplaced += is_object ? !is_within(-slack) : !is_painted(y, x) && is_within(slack);
        }
    }
    return misplaced;
}

TEST_F(Samples, LabelsFollowThePixels) {
    add_painted();
    const Shape shape{3, 48, 64};
    const std::vector<Augmentation> cases{{},
                                          {.jitter = .3F, .flip = true},
                                          {.resize = 1.5F},
                                          {.jitter = .1F, .resize = .5F},
                                          {.hue = .02F, .saturation = 1.2F, .exposure = 1.2F},
                                          {.jitter = .2F, .flip = true, .mosaic = true},
                                          {.jitter = .2F, .flip = true, .mosaic = true},
                                          {.jitter = .2F, .flip = true, .mixup = true},
                                          {.flip = true, .blur = 4, .gaussian_noise = 2}};
    for (size_t index = 0; index < cases.size(); ++index) {
        const Sampler sampler(dataset, cases[index], 3, index, ample,
                              {.fit = index == 3 || index == 6 ? Fit::letterbox : Fit::stretch,
                               .align = index == 3 ? Align::top_left : Align::centre});
        // The background's blur spreads a box's colour outwards by up to two more pixels.
        const int slack = cases[index].blur > 0 ? 3 : 1;
        size_t labels = 0;
        for (int number = 0; number < 16; ++number) {
            const Sample sample(sampler, number, shape);
            labels += sample.labels.size();
            for (const int class_id : {0, 1}) {
                EXPECT_EQ(misplaced_pixels(sample, shape, class_id, slack), 0)
                    << "case " << index << ", sample " << number;
            }
        }
        EXPECT_GT(labels, 16);
    }
}

TEST_F(Samples, DecoysChangeOnlyTheBackground) {
    add_painted();
    for (const Shape shape : {Shape{3, 48, 64}, Shape{1, 64, 40}, Shape{3, 4, 4}}) {
        const Sampler sampler(dataset, {.decoys = 6}, shape.channels, 0, ample);
        const Sampler plain(dataset, {}, shape.channels, 0, ample);
        int changed = 0;
        for (int number = 0; number < 20; ++number) {
            const Sample with(sampler, number, shape);
            const Sample without(plain, number, shape);
            changed += with.values != without.values ? 1 : 0;
            EXPECT_EQ(with.labels, without.labels);
            EXPECT_THAT(with.values, ::testing::Each(::testing::FloatNear(.5F, .5001F)));
            for (size_t i = 0; i < with.values.size(); ++i) {
                const int pixel = static_cast<int>(i) / shape.channels;
                const Rectangle place = Rectangle::covering({1, 1}).moved(pixel % shape.width, pixel / shape.width);
                const auto holds = [&](const Label& box) {
                    return pixels_of(box, shape.size()).within(place).area() > 0;
                };
                ASSERT_TRUE(with.values[i] == without.values[i] || std::ranges::none_of(with.labels, holds));
            }
        }
        EXPECT_TRUE(changed > 10 || shape.width == 4);
    }
}

TEST(PlacedLabels, AreDroppedIfTooLittleShows) {
    const std::vector<Label> labels{{0, .5F, .5F, .2F, .2F}, {1, .58F, .5F, .2F, .2F}};
    std::vector<Label> placed;
    place_labels(labels, {{0, 0, 100, 100}, {0, 0, 50, 100}}, {100, 100}, placed, .25F);
    ASSERT_EQ(placed.size(), 1);  // half of the first shows, and a tenth of the second
    EXPECT_EQ(placed[0].class_id, 0);
}

TEST_F(Samples, UnvariedTheyAreWhatDetectionSees) {
    const Image image = noise_image({50, 31}, 3);
    add(image, "");
    ThreadPool thread_pool(1);
    for (const Fit fit : {Fit::stretch, Fit::letterbox}) {
        for (const Shape shape : {Shape{3, 32, 32}, Shape{3, 20, 67}, Shape{1, 96, 64}}) {
            Tensor expected(shape);
            Resizer().resize(with_channels(noise_image({50, 31}, 3), shape.channels), {.fit = fit}, expected.view(),
                             thread_pool);
            const Sample sample({dataset, {}, shape.channels, 0, 0, {.fit = fit}}, 0, shape);
            EXPECT_EQ(Tensor(ConstView::nhwc(sample.values.data(), shape)).values, expected.values);
        }
    }
}

TEST_F(Samples, FollowTheModelsPreprocessing) {
    const Image image = noise_image({50, 31}, 3);
    add(image, "");
    const Preprocessing preprocessing{.fit = Fit::letterbox,
                                      .align = Align::top_left,
                                      .interpolation = Interpolation::opencv,
                                      .padding_level = 114,
                                      .normalization = {true, {100, 110, 120}, {1, 2, 4}}};
    const Shape shape{3, 32, 32};
    Tensor expected(shape);
    ThreadPool thread_pool(1);
    Resizer().resize(image, preprocessing, expected.view(), thread_pool);
    const Sample sample({dataset, {}, 3, 0, 0, preprocessing}, 0, shape);
    // Only detection rounds to whole levels.
    EXPECT_THAT(Tensor(ConstView::nhwc(sample.values.data(), shape)).values,
                ::testing::Pointwise(::testing::FloatNear(0.501F), expected.values));
}

TEST_F(Samples, DependOnNeitherThreadsNorTheCache) {
    add_noisy(6);
    constexpr int count = 24;
    const Shape shape{3, 24, 40};
    const Sampler uncached(dataset, everything, 3, 7, 0);
    for (const size_t cache_bytes : {size_t{4000}, ample}) {
        Sampler sampler(dataset, everything, 3, 7, cache_bytes);
        sampler.prefetch(0, count);
        ThreadPool(3).for_each(count, [&](int task, int /*worker*/) {
            EXPECT_TRUE(Sample(sampler, count - task, shape) == Sample(uncached, count - task, shape));
        });
    }
    EXPECT_FALSE(Sample({dataset, everything, 3, 8, 0}, 0, shape) == Sample(uncached, 0, shape));
}

TEST_F(Samples, StayInRangeUnderExtremeSettings) {
    add_noisy(2);
    add_noisy(1, {1, 1});
    add_noisy(1, {300, 1});
    Augmentation extreme = everything;
    extreme.jitter = .9F;
    extreme.resize = 4;
    extreme.blur = extreme.gaussian_noise = 1000;
    for (const Shape shape : {Shape{3, 17, 23}, Shape{1, 1, 2}}) {
        const Sampler sampler(dataset, extreme, shape.channels, 0, ample);
        for (int number = 0; number < 100; ++number) {
            const Sample sample(sampler, number, shape);
            EXPECT_TRUE(std::ranges::all_of(sample.values, [](float value) { return value >= 0 && value <= 1; }));
            for (const Label& label : sample.labels) {
                EXPECT_LE(std::abs(label.x - .5F) + label.width / 2, .50001F);
                EXPECT_GE(label.height * shape.height, .9999F);
            }
        }
    }
}

TEST_F(Samples, EachEpochShowsEveryImageOnceInANewOrder) {
    constexpr int count = 21;
    add_noisy(count);
    const Sampler sampler(dataset, {}, 3, 0, ample);
    std::set<std::vector<int>> orders;
    for (int epoch = 0; epoch < 4; ++epoch) {
        std::vector<int> order(count);
        for (int i = 0; i < count; ++i) order[i] = Sample(sampler, epoch * count + i, {3, 4, 4}).labels.at(0).class_id;
        EXPECT_EQ(std::set(order.begin(), order.end()).size(), count);
        orders.insert(order);
    }
    EXPECT_EQ(orders.size(), 4);
}

TEST(Recipes, HaveDarknetsOdds) {
    constexpr int count = 4000;
    double mosaics = 0;
    double mixups = 0;
    double mirrored = 0;
    double sharp = 0;
    double noisy = 0;
    for (int number = 0; number < count; ++number) {
        const SampleRecipe recipe = choose_recipe(everything, 10, 0, number);
        mosaics += recipe.kind == SampleRecipe::Kind::mosaic;
        mixups += recipe.kind == SampleRecipe::Kind::mixup;
        mirrored += recipe.ingredients[0].mirrored;
        sharp += recipe.blur == SampleRecipe::Blur::none;
        noisy += recipe.noisy;
    }
    const double four_deviations = 2 / std::sqrt(count);
    for (const double half : {mosaics, mirrored, noisy}) EXPECT_NEAR(half / count, .5, four_deviations);
    EXPECT_NEAR(mixups / count, .25, four_deviations);
    EXPECT_NEAR(sharp / count, 1. / 3, four_deviations);
}

TEST_F(Samples, AFullCacheKeepsItsBoundAndStillHits) {
    constexpr size_t count = 10;
    constexpr size_t capacity = 55'000;  // four images of 12 kB
    add_noisy(count, {64, 64});
    ImageCache cache(dataset, 3, capacity);
    std::vector<std::shared_ptr<const LabelledImage>> first(count);
    for (size_t i = 0; i < count; ++i) first[i] = cache.get(i, {32, 32});
    int hits = 0;
    for (size_t i = 0; i < count; ++i) hits += cache.get(i, {608, 608}) == first[i];
    EXPECT_EQ(hits, 4);
    EXPECT_LE(cache.bytes(), capacity);
}

TEST_F(Samples, ALargePhotoIsCachedReduced) {
    add(Image({1400, 1300}, 1), "");
    ImageCache cache(dataset, 1, ample);
    EXPECT_EQ(cache.get(0, {416, 416})->image.size(), (Size{700, 650}));
    EXPECT_EQ(cache.get(0, {1024, 576})->image.size(), (Size{1400, 1300}));
}

TEST_F(Samples, AnImageThatVanishesIsNamed) {
    add_noisy(1);
    Sampler sampler(dataset, {}, 3, 0, ample);
    std::filesystem::remove(dataset.images[0]);
    sampler.prefetch(0, 1);
    EXPECT_THAT(error_from([&] { Sample(sampler, 0, {3, 4, 4}); }), ::testing::HasSubstr("0.ppm: cannot open"));
}

}  // namespace
}  // namespace dusknet::testing
