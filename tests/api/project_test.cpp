#include <gmock/gmock.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "api/dusknet.h"
#include "support/files.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using testing::error_from;
using ::testing::FloatNear;
using ::testing::HasSubstr;

/// Ten photos, each with a box of class 0 that is half as wide and high as the photo, and one of class 1 a quarter.
class ApiProject : public ::testing::Test {
protected:
    ApiProject() {
        std::string list;
        unsigned noise = 1;
        for (int n = 0; n < 10; ++n) {
            std::string pixels(size_t{32} * 32 * 3, '\0');
            for (char& value : pixels) value = static_cast<char>((noise = noise * 1664525 + 1013904223) >> 24);
            const std::string stem = "photos/" + std::string(3, static_cast<char>('a' + n));
            list += folder.write(stem + ".ppm", "P6 32 32 255\n" + pixels).string() + "\n";
            folder.write(stem + ".txt", "0 .5 .5 .5 .5\n1 .25 .25 .25 .25\n");
        }
        data = folder.write("set.data", "classes=2\ntrain=" + folder.write("list.txt", list).string() + "\n");
    }

    testing::TemporaryFolder folder;
    fs::path data;
    fs::path cfg = folder.write("net.cfg",
                                "[net]\nwidth=32\nheight=32\nchannels=3\nbatch=2\nlearning_rate=0.001\n"
                                "[maxpool]\nsize=16\nstride=16\npadding=0\n[conv]\nfilters=7\nactivation=linear\n"
                                "[yolo]\nclasses=2\nnum=1\nmask=0\nanchors=8,8\n");
};

TEST_F(ApiProject, NewRoundsTheSizeAndCountsTheClasses) {
    struct Notes : Listener {
        void note(const std::string& text) override { all += text; }
        std::string all;
    } notes;
    const NewResult project = new_project({.folder = folder.path() / "photos",
                                           .out = folder.path() / "made",
                                           .base = cfg.string(),
                                           .classes = {{"1", "small"}},
                                           .width = 70,
                                           .threads = 1},
                                          notes);
    EXPECT_THAT(notes.all, HasSubstr("runs at 64x32"));
    EXPECT_EQ(project.train_images + project.valid_images, 10);
    ASSERT_EQ(project.classes.size(), 1);
    EXPECT_EQ(project.classes[0].valid, project.valid_images);

    const CheckResult checked = check({.model = {project.cfg}, .data = project.data});
    EXPECT_TRUE(checked.errors.empty());
    EXPECT_THAT(checked.class_names, ElementsAre("small"));
    EXPECT_EQ(checked.width, 64);
}

TEST_F(ApiProject, CheckGoesOnPastEachFault) {
    folder.write("photos/aaa.txt", "7 .5 .5 .5 .5\n");
    const CheckResult result = check({.model = {cfg, folder.write("net.weights", "")}, .data = data});
    ASSERT_EQ(result.errors.size(), 2);
    EXPECT_THAT(result.errors[0].text(), HasSubstr("net.weights: is empty"));
    EXPECT_THAT(result.errors[1].text(), HasSubstr("aaa.txt:1"));
    ASSERT_EQ(result.lists.size(), 1);
    EXPECT_THAT(result.lists[0].labels_per_class, ElementsAre(9, 9));
}

TEST_F(ApiProject, AStoppedCheckGivesNoResult) {
    struct Stopper : Listener {
        bool should_stop() override { return true; }
    } stopper;
    EXPECT_THAT(error_from([&] { check({.model = {cfg}, .data = data}, stopper); }), HasSubstr("stopped"));
}

TEST_F(ApiProject, AnchorsAreThoseOfTheLabels) {
    const AnchorResult result =
        calc_anchors({.data = data, .width = 64, .height = 128, .count = 2, .out = folder.path()});
    EXPECT_THAT(result.anchors, ::testing::Pointwise(FloatNear(1e-3F), std::vector<float>{16, 32, 32, 64}));
    EXPECT_EQ(result.counters_text, "counters_per_class = 10, 10");
    EXPECT_EQ(fs::file_size(folder.path() / "anchors.txt"), result.anchors_text.size());
    EXPECT_THAT(error_from([&] { calc_anchors({.data = data}); }), HasSubstr("width cannot be 0"));
}

TEST_F(ApiProject, AStoppedTrainingResumes) {
    struct Stopper : TrainingListener {
        void step(const TrainingProgress& progress) override { done = progress.record.step; }
        bool should_stop() override { return done == 2; }
        int done = 0;
    } stopper;
    TrainOptions options{
        .model = {cfg}, .data = data, .options = {.threads = 1}, .backup = folder.path() / "backup", .steps = 3};
    const TrainingResult stopped = train(options, stopper);
    EXPECT_FALSE(stopped.is_finished);
    EXPECT_EQ(stopped.last.step, 2);

    options.model.weights = stopped.weights;
    const TrainingResult finished = train(options);
    EXPECT_EQ(finished.weights.filename(), "net_final.weights");
    EXPECT_EQ(finished.last.seen, 6);
}

TEST_F(ApiProject, TrainingSavesBeforeAListenersExceptionEndsIt) {
    struct : TrainingListener {
        void step(const TrainingProgress& /*progress*/) override { throw Error("enough"); }
    } listener;
    const fs::path backup = folder.path() / "backup";
    const TrainOptions options{.model = {cfg}, .data = data, .options = {.threads = 1}, .backup = backup, .steps = 3};
    EXPECT_EQ(error_from([&] { train(options, listener); }), "enough");
    EXPECT_TRUE(fs::exists(backup / "net_last.state"));
}

TEST_F(ApiProject, AListenersExceptionEndsASweepAndFailsNoCandidate) {
    struct : SweepListener {
        void training_step(int /*step*/, int /*steps*/, double /*loss*/, double /*seconds*/) override {
            throw Error("enough");
        }
    } listener;
    const fs::path design = folder.write("design.cfg",
                                         "[net]\nwidth=32\nheight=32\nchannels=3\n[conv]\nfilters=4\nactivation=leaky\n"
                                         "[conv]\nfilters=7\nactivation=linear\n[yolo]\nclasses=2\nanchors=8,8\n");
    SweepOptions options{.folder = folder.path() / "search", .models = {{design}}, .options = {.threads = 1}};
    options.timing.runs = 1;
    options.data = folder.write("sweep.data", "classes=2\ntrain=./list.txt\nvalid=./list.txt\n");
    options.budget.steps = 3;
    EXPECT_EQ(error_from([&] { sweep(options, listener); }), "enough");
    EXPECT_EQ(sweep(options).rows.at(0).accuracy.value().steps, 3);
}

TEST_F(ApiProject, TrainingRefusesOptionsThatItCannotFollow) {
    const auto refusal = [&](TrainOptions options) {
        options.model = {cfg};
        options.data = data;
        return error_from([&] { train(options); });
    };
    EXPECT_THAT(refusal({.steps = 0}), HasSubstr("steps cannot be 0"));
    EXPECT_THAT(refusal({.steps = 1, .minutes = 1}), HasSubstr("give one of them"));
    EXPECT_THAT(refusal({.iou_threshold = 2}), HasSubstr("iou_threshold cannot be 2"));
    EXPECT_THAT(refusal({.options = {.letterbox = true}}), HasSubstr("letter_box=1"));
    EXPECT_THAT(refusal({.options = {.width = -1}, .steps = 1}), HasSubstr("-1"));
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment
TEST(ApiPull, KeepsNothingFromAMirrorWithOtherFiles) {
    const testing::TemporaryFolder folder;
    const char* const before = std::getenv("XDG_CACHE_HOME");
    const std::string restored = before != nullptr ? before : "";  // an empty one counts as none
    setenv("XDG_CACHE_HOME", folder.path().c_str(), 1);
    const PublishedModel model = published_models().front();
    const std::string mirror =
        "file://" + folder.write("mirror/" + model.name + ".cfg", "[net]").parent_path().string();
    EXPECT_THAT(error_from([&] { pull({model.name, mirror}); }), HasSubstr("is not the published file"));
    EXPECT_EQ(model_cache(), folder.path() / "dusknet/models");
    EXPECT_TRUE(fs::is_empty(model_cache()));
    EXPECT_FALSE(published_models().front().is_pulled);
    setenv("XDG_CACHE_HOME", restored.c_str(), 1);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace
}  // namespace dusknet
