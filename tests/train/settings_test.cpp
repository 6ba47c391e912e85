#include "train/settings.h"

#include "heads/yolo.h"
#include "support/cfg.h"

namespace dusknet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr Shape input{3, 64, 64};
const std::string body = " [convolutional] filters=6 stride=32 activation=linear ";
const std::string head = " [yolo] classes=1 anchors=8,8 ";

TrainingSettings settings_of(const std::string& text) { return read_training_settings(cfg_of(input, text)); }

std::vector<std::string> texts_of(const std::vector<Diagnostic>& diagnostics) {
    std::vector<std::string> texts(diagnostics.size());
    std::ranges::transform(diagnostics, texts.begin(), &Diagnostic::text);
    return texts;
}

TEST(TrainingSettings, ComeFromTheNetAndTheLastHead) {
    const TrainingSettings settings = settings_of(
        "batch=16 subdivisions=4 max_batches=90 policy=sgdr adam=1 ema_alpha=.99 clip_norm=5 hue=.1 exposure=.5 "
        "mosaic=1" +
        body + head + "[route] layers=0" + head + "jitter=.3 random=1 max=7");
    EXPECT_EQ(settings.mini_batch(), 4);
    EXPECT_EQ(settings.schedule.policy, Policy::sgdr);
    EXPECT_TRUE(settings.optimizer.adam);
    EXPECT_EQ(settings.optimizer.clip_norm, 5);
    EXPECT_EQ(settings.multi_scale.spread, 1.4F);
    EXPECT_EQ(settings.augmentation.jitter, 0.3F);
    EXPECT_EQ(settings.augmentation.exposure, 2);
    EXPECT_TRUE(settings.augmentation.flip && settings.augmentation.mosaic);
    EXPECT_THAT(texts_of(settings.warnings), IsEmpty());
}

TEST(TrainingSettings, TakeTheColoursOfACrop) {
    const TrainingSettings settings =
        settings_of("saturation=2 [crop] crop_width=64 crop_height=64 saturation=1.5 exposure=1.5" + body + head);
    EXPECT_EQ(settings.augmentation.saturation, 2);
    EXPECT_EQ(settings.augmentation.exposure, 1.5F);
}

TEST(TrainingSettings, FreezeLayersForAWhileOrForEver) {
    const TrainingSettings settings =
        settings_of("max_batches=1000 burn_in=10" + body + "stopbackward=1" + body + "dont_update=5 train_only_bn=1" +
                    body + "stopbackward=400 burnin_update=3 learning_rate=.5" + head);
    EXPECT_EQ(settings.frozen_layers(399), 3);
    EXPECT_EQ(settings.frozen_layers(400), 1);
    EXPECT_EQ(settings.rules[0].learning_rate, 0);
    EXPECT_EQ(settings.rules[1].first_update, 6);
    EXPECT_EQ(settings.rules[2].first_update, 30);
    EXPECT_EQ(settings.rules[2].learning_rate, 0.5F);
    const TrainingSettings shorter = refit(settings, 100);
    EXPECT_EQ(shorter.frozen_layers(39), 3);
    EXPECT_EQ(shorter.frozen_layers(40), 1);
    EXPECT_EQ(shorter.frozen_layers(1'000'000'000), 1);
}

TEST(TrainingSettings, RefuseWhatCannotTrainThoughItRuns) {
    const std::string crop = "[crop] crop_height=64 crop_width=";
    const std::vector<std::pair<std::string, std::string>> cases{
        {"batch=2 subdivisions=4" + body + head, ":6: [net] cannot split batch=2 into subdivisions=4"},
        {"learning_rate=0,001" + body + head, "with a decimal point"},
        {"policy=cosine" + body + head, "unknown policy"},
        {"policy=steps steps=1,2 scales=.1" + body + head, "has 1 scale for 2 steps"},
        {"momentum=9" + body + head, "momentum=9"},
        {"time_steps=4" + body + head, "time_steps=4, which training does not support"},
        {crop + "60" + body + head, "would move the objects"},
        {crop + "64 flip=1" + body + head, "set flip=0"},
        {crop + "64 angle=5" + body + head, "set angle=0"},
        {body + "[softmax]", "only detectors"},
        {"[convolutional] filters=10 [Gaussian_yolo] classes=1 anchors=8,8", "[Gaussian_yolo] can run but not train"},
        {body + "[dropout] probability=50" + head, "probability=50"},
        {body + head + "iou_loss=siou", "unknown iou_loss"},
        {body + head + "ignore_thresh=high", "ignore_thresh=high"},
        {body + head + "counters_per_class=5,6", "one count for each class"},
        {body + head + "new_coords=1", "activation=logistic"},
        {body + "[yolo] classes=1 anchors=0,8", "anchor of size 0"},
        {body + "[maxpool] stride=2 [upsample] [route] layers=-1,0" + body + head + "random=1", "resize_step"},
    };
    for (const auto& [text, message] : cases) {
        const Cfg cfg = cfg_of(input, text);
        const Lowering lowering = lower_layers(cfg);
        EXPECT_THAT(texts_of(lowering.errors), IsEmpty()) << text;
        EXPECT_THAT(texts_of(lowering.warnings), IsEmpty()) << text;
        EXPECT_THAT(error_from([&] { read_training_settings(cfg); }), AllOf(HasSubstr("net.cfg:"), HasSubstr(message)));
    }
}

TEST(TrainingSettings, GiveEveryProblemAtOnce) {
    std::vector<Diagnostic> problems;
    read_training_settings(cfg_of(input, "batch=0 hue=7" + body + head + "max_delta=-1"), problems);
    EXPECT_THAT(texts_of(problems), ElementsAre(HasSubstr("max_delta"), HasSubstr("batch"), HasSubstr("hue")));
}

TEST(TrainingSettings, NameTheKeysThatDoNothing) {
    const TrainingSettings settings = settings_of("batch=9 subdivisions=2 angle=7 cutmix=0" + body + "grad_centr=1" +
                                                  head + "random=1 [route] layers=0" + head);
    EXPECT_EQ(settings.batch, 8);
    EXPECT_THAT(texts_of(settings.warnings),
                ElementsAre(HasSubstr("takes 8 images"), HasSubstr("angle=7"), HasSubstr("grad_centr=1"),
                            HasSubstr("random=1, but only that of the last head counts")));
}

TEST(TrainingSettings, SuggestTheKeyOfALossForAMisspeltOne) {
    const Lowering lowering = lower_layers(cfg_of(input, body + head + "ignore_tresh=.7"));
    EXPECT_THAT(texts_of(lowering.warnings), ElementsAre(HasSubstr("ignore_thresh")));
}

TEST(TrainingSettings, ReachTheGraph) {
    const Graph graph = graph_of(
        cfg_of(input, body + "onlyforward=1 [dropout] probability=.4 [yolo] classes=1 num=2 mask=1 anchors=8,8,16,32"));
    EXPECT_TRUE(graph.layers[0].training.only_forward);
    EXPECT_EQ(graph.layers[1].training.dropout, 0.4F);
    const heads::AnchorList anchors = std::any_cast<heads::YoloHead>(graph.heads[0].kind).anchors;
    EXPECT_THAT(anchors.mask, ElementsAre(1));
    EXPECT_EQ(anchors.all.at(0).width, 0.125F);
}

using PublishedCfgs = SharedDataTest;

TEST_F(PublishedCfgs, TrainUnlessTheyAreClassifiersOrGaussian) {
    int trainable = 0;
    for (const auto& entry : std::filesystem::directory_iterator(shared_path("conformance/cfg"))) {
        if (entry.path().extension() != ".cfg") continue;
        std::vector<Diagnostic> problems;
        read_training_settings(read_cfg(entry.path()), problems);
        trainable += problems.empty() ? 1 : 0;
        for (const Diagnostic& problem : problems) {
            EXPECT_THAT(problem.text(), ::testing::ContainsRegex("only detectors|can run but not train"));
        }
    }
    EXPECT_GT(trainable, 30);
}

}  // namespace
}  // namespace dusknet::testing
