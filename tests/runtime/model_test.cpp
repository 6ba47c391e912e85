#include "runtime/model.h"

#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <numeric>

#include "api/dusknet/export.h"
#include "api/dusknet/project.h"
#include "core/random.h"
#include "runtime/weights_fit.h"
#include "support/network.h"

namespace dusknet::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Cases = std::vector<std::pair<std::string, std::string>>;

std::vector<std::string> texts(const std::vector<Diagnostic>& diagnostics) {
    std::vector<std::string> result(diagnostics.size());
    std::ranges::transform(diagnostics, result.begin(), &Diagnostic::text);
    return result;
}

class ModelTest : public ::testing::Test {
protected:
    fs::path cfg(std::string_view layers, Shape input = {3, 64, 64}) const {
        return folder.write("net.cfg", cfg_text(input, layers));
    }
    fs::path weights(std::string_view bytes) const { return folder.write("net.weights", bytes); }
    fs::path zeros(size_t count) const { return weights(weights_bytes(std::vector<float>(count))); }

    std::string cfg_error(std::string_view layers, Shape input = {3, 64, 64}) const {
        return error_from([&] { Model{cfg(layers, input)}; });
    }

    void expect_errors(const Cases& cases) const {
        for (const auto& [layers, message] : cases) EXPECT_THAT(cfg_error(layers), HasSubstr(message)) << layers;
    }

    TemporaryFolder folder;
};

constexpr std::string_view two_scales = "[maxpool] stride=16 [maxpool] stride=2 [upsample] [route] layers=-1,0";

TEST_F(ModelTest, OnnxWeightsAreReadAgainOnlyIfLeftInTheFile) {
    std::vector<float> values(64 + 64 * 27);
    std::iota(values.begin(), values.end(), 0.0F);
    const ModelSource source{cfg("[convolutional]\nfilters=64\nsize=3\n"), weights(weights_bytes(values))};
    const fs::path file = export_onnx({source, folder.path() / "net.onnx"}).file;
    const auto filters_of = [](const Model& model) { return model.parameters().values(1, 64 * 27); };
    Model held(file);
    Model left(file);
    held.close_files();
    left.leave_weights_in_file();
    values.erase(values.begin(), values.begin() + 64);
    EXPECT_EQ(filters_of(left), values);

    fs::resize_file(file, 10);
    EXPECT_EQ(filters_of(held), values);
    EXPECT_THAT(error_from([&] { filters_of(left); }), HasSubstr("changed while it was in use"));
}

TEST_F(ModelTest, RefusesBadValuesWithTheirLine) {
    expect_errors({
        {"[conv] size=abc", "net.cfg:6: [conv] cannot have 'size=abc'; use a whole number from 1 to 4096"},
        {"[conv] filters=0.9", ":6: [conv] cannot have 'filters=0.9'"},
        {"[conv] filters=0", ":6: [conv] cannot have 'filters=0'"},
        {"[conv] stride=-1", ":6: [conv] cannot have 'stride=-1'"},
        {"[conv] filters=99999999999999999999", ":6: [conv] cannot have"},
        {"[conv] pad=yes", "use 0 or 1"},
        {"[upsample] scale=1,5", "with a decimal point"},
        {"[upsample] stride=0", ":6: [upsample] cannot have stride=0"},
        {"[softmax] temperature=0", "above 0"},
        {"[conv] activation=leeky", ":6: [conv] has an unknown activation, 'leeky'; did you mean 'leaky'?"},
        {"[convolutinal]", ":5: unknown section [convolutinal]; did you mean 'convolutional'?"},
        {"[conv] groups=2", ":6: [conv] has groups=2, with 3 input channels"},
        {"[conv] size=3 dilation=2", "pad=1"},
        {"[crop] crop_width=65", "cannot take 65x1 from 64x64"},
        {"[reorg] stride=2", "multiple of 4"},
    });
    EXPECT_THAT(cfg_error("[avg]", {3, 0, 8}), HasSubstr(":3: [net] cannot have 'height=0'"));
}

TEST_F(ModelTest, RefusesBadReferences) {
    expect_errors({
        {"[avg] [route] layers=-2", ":7: [route] is layer 1, so -2 in its layers is out of range"},
        {"[avg] [shortcut] from=1", "from -1 to 0"},
        {"[avg] [route] layers=-1,,0", "cannot have '' in layers"},
        {"[avg] [route]", ":6: [route] has no layers"},
        {"[avg] [route] layers=0 groups=2", "cannot cut 3 channels"},
        {"[avg] [conv] share_index=0", "cannot share the weights of layer 0"},
        {"[conv] [conv] share_index=0", "cannot share the weights of layer 0"},
        {"[empty] [conv] [sam] from=0", "needs 64x64x3 from the layer before it, but gets 64x64x1"},
    });
}

TEST_F(ModelTest, RefusesWhatIsUnsupportedByName) {
    for (const std::string name : {"rnn", "gru", "lstm", "crnn", "conv_lstm", "contrastive"}) {
        expect_errors({{"[" + name + "]", ":5: [" + name + "] is not supported"}});
    }
    expect_errors({
        {"[conv] xnor=1", ":6: [conv] has xnor=1, which is not supported"},
        {"[conv] dontload=1", "dontload=1, which is not supported"},
        {"[softmax] tree=data/9k.tree", "tree=data/9k.tree, which is not supported"},
        {"[conv] filters=6 [yolo] classes=1 anchors=1,1 [conv]", "reads the output of the head on line 7"},
    });
    EXPECT_THAT(Model(cfg("[conv] xnor=0")).warnings(), IsEmpty());
}

TEST_F(ModelTest, RefusesHeadsThatDoNotFit) {
    expect_errors({
        {"[convolutional] filters=255 [yolo] classes=4 num=3 anchors=1,1,2,2,3,3",
         "net.cfg:6: [convolutional] before [yolo] has filters=255, but 3 anchors × (4 classes + 5) needs filters=27; "
         "change that, or set classes=80 on line 8"},
        {"[connected] output=50 [detection] side=2 num=2 classes=3", "4 cells × (3 classes + 10) needs output=52"},
        {"[conv] filter=6 [yolo] classes=1 anchors=1,1", "did you mean 'filters'?"},
        {"[yolo] anchors=1,1 mask=1", "has 1 in its mask, but only 1 anchor"},
        {"[yolo] anchors=1,1 num=2", "has 2 numbers in anchors, but num=2 needs 4"},
        {"[region] anchors=1,08,1,19", "decimal points"},
        {"[conv] filters=6 [yolo] classes=1 anchors=1,1 [route] layers=0 [conv] filters=7 [yolo] classes=2 anchors=1,1",
         "but the head on line 7 has classes=1"},
    });
}

TEST_F(ModelTest, TakesAListedAnchorPastNum) {
    const Model model(cfg("[yolo] classes=1 num=2 mask=2 anchors=1,1,2,2,32,16", {6, 64, 64}));
    EXPECT_THAT(model.warnings(), IsEmpty());
    EXPECT_EQ(model.lower(model.size()).heads.at(0).anchors.at(0).width, 0.5F);
}

TEST_F(ModelTest, RefusesNetworksPastTheLimits) {
    std::string many;
    for (int i = 0; i < 4097; ++i) many += "[avg] ";
    std::string sources;
    for (int i = 0; i < 40'000; ++i) sources += "0,";
    expect_errors({
        {"[avg] [shortcut] from=" + sources, "over the limit of 32768 operations"},
        {"[conv] filters=64 [conv] size=1 stride=4096 padding=4096", "pads its input to 8256x8256x64, over the limit"},
        {many, "4097 layers are over the limit of 4096"},
        {"[conv] filters=16000000", "over the limit of 2^31 values"},
        {"[connected] output=16000000", "parameters, over the limit"},
        {"[connected] output=30000 [connected] output=30000", "GiB of parameters"},
        {"[conv] filters=500000 [softmax] [softmax] [shortcut] from=0,1", "GiB of tensors at once"},
    });
    EXPECT_THAT(error_from([&] { Model(cfg("[avg]")).lower({60000, 60000}); }), HasSubstr("sides from 1 to 8192"));
}

TEST_F(ModelTest, ExtremeValuesGiveAnErrorOrSoundShapes) {
    const std::vector<std::string> sections{"conv",  "local",   "conn", "max",      "local_avg", "upsample",
                                            "reorg", "reorg3d", "se",   "shortcut", "route"};
    const std::vector<std::string> keys{"filters",  "output", "size",    "stride",       "pad",          "padding",
                                        "dilation", "groups", "reverse", "antialiasing", "maxpool_depth"};
    const std::vector<std::string> values{"1", "1", "2", "3", "64", "4096", "16777216"};
    Random random(1);
    const auto pick = [&](const std::vector<std::string>& from) { return from[random.bits() % from.size()]; };
    for (int round = 0; round < 300; ++round) {
        std::string layers = "[empty]";
        for (int i = 0; i < 6; ++i) {
            if (i % 2 == 0) layers += " [" + pick(sections) + "] from=0 layers=-1,0";
            layers += " " + pick(keys);
            layers += "=" + pick(values);
        }
        const fs::path file = cfg(layers, {16, 4096, 4096});
        if (!check_cfg(read_cfg(file)).errors.empty()) continue;
        for (const TensorType& value : Model(file).lower({4096, 4096}).values) {
            EXPECT_GT(std::min({value.shape.channels, value.shape.height, value.shape.width}), 0) << layers;
            EXPECT_LT(value.shape.count(), int64_t{1} << 31) << layers;
        }
    }
}

TEST_F(ModelTest, SuggestsTheNearestSizesThatWork) {
    const Model model(cfg(two_scales, {3, 400, 400}));
    EXPECT_THAT(error_from([&] { model.lower(model.size()); }),
                AllOf(HasSubstr("net.cfg:10: [route]"), HasSubstr("384x384 or 416x416")));
    EXPECT_THAT(error_from([&] { model.lower({640, 360}); }), HasSubstr("640x352 or 640x384"));
    const Graph graph = model.lower({416, 416});
    EXPECT_EQ(graph.shape(graph.outputs.at(0)), (Shape{6, 26, 26}));
}

TEST_F(ModelTest, AConnectedLayerFixesTheSizeUnlessItFollowsAGlobalPool) {
    const Model fixed(cfg("[connected]"));
    EXPECT_TRUE(fixed.has_fixed_size());
    EXPECT_THAT(error_from([&] {
                    fixed.lower({32, 32});
                }),
                HasSubstr(":5: [connected] is made for a network size of 64x64"));
    const Model pooled(cfg("[avgpool] [connected] output=7"));
    EXPECT_FALSE(pooled.has_fixed_size());
    EXPECT_EQ(pooled.classes(), 7);
    EXPECT_EQ(pooled.lower({32, 32}).parameter_count(), 28);
}

TEST_F(ModelTest, WarnsOfMisspeltAndRepeatedKeys) {
    EXPECT_THAT(
        texts(Model(cfg("leter_box=1 batch=64 batch=1 [conv] strdie=2 size=1 size=3 stopbackward=1")).warnings()),
        ElementsAre(HasSubstr("did you mean 'letter_box'?"),
                    AllOf(HasSubstr(":9: [conv] has an unknown key, 'strdie'"), HasSubstr("'stride'?")),
                    HasSubstr(":11: [conv] sets size again")));
}

TEST_F(ModelTest, CheckFindsEveryErrorButNotTheirConsequences) {
    const Findings findings =
        check_cfg(read_cfg(cfg("[conv] size=x activation=y [bogus] [conv] groups=4 [conv] filters=8 [yolo] "
                               "classes=1 anchors=1,1 [route] layers=-9")));
    EXPECT_THAT(texts(findings.errors), ElementsAre(HasSubstr("'y'"), HasSubstr("'size=x'"), HasSubstr("[bogus]"),
                                                    HasSubstr("needs filters=6"), HasSubstr("out of range")));
}

TEST_F(ModelTest, ReadsTheHeaderOfEveryEra) {
    const std::string body = bytes_of({0, 0, 1, 2, 3, 4, 5, 6});
    const auto run = [&](const std::string& header) {
        return run_model(Model(cfg("[connected] output=2 activation=linear", {3, 1, 1}), weights(header + body)),
                         {100, 10, 1});
    };
    std::string version_one(16, '\0');
    version_one[4] = 1;
    EXPECT_THAT(run(weights_bytes({})), ElementsAre(123, 456));
    EXPECT_THAT(run(version_one), ElementsAre(123, 456));
    for (const float rate : {0.1F, 0.0001F})
        EXPECT_THAT(run(bytes_of({rate, 0.9F, 0.0005F, 0})), ElementsAre(135, 246));
}

TEST_F(ModelTest, NamesWhatIsWrongWithTheWeights) {
    const fs::path file = cfg("[conv] filters=2 [conv] filters=7 [yolo] classes=2 anchors=1,1");  // 8 + 21 floats
    const auto of_length = [](size_t floats) { return weights_bytes(std::vector<float>(floats)); };
    const Cases cases{
        {"", "net.weights: is empty"},
        {std::string(7, '\0'), "ends inside its header"},
        {of_length(28), "is too short: it has 132 bytes"},
        {of_length(30), "is too long"},
        {of_length(8), "stops before layer 1"},
        {of_length(29 + 3 * 78), "is for 80 classes, not 2"},
        {"\n<!DOCTYPE html><html>", "is a saved HTML page"},
        {"version https://git-lfs.github.com/spec/v1\n", "is a Git LFS pointer"},
        {"PK\3\4", "PyTorch"},
        {"[net]\nwidth=1\n", "is text"},
    };
    for (const auto& entry : cases) {
        EXPECT_THAT(error_from([&] { Model(file, weights(entry.first)); }), HasSubstr(entry.second));
    }
    EXPECT_THAT(error_from([&] { Model(zeros(29), file); }), HasSubstr("swapped"));
    EXPECT_THAT(error_from([&] { Model(file, "absent.weights"); }), HasSubstr("absent.weights: no such file"));
}

TEST_F(ModelTest, NeverDeliversUnusableValues) {
    const fs::path file = cfg("[conv] [conv] [conv] batch_normalize=1", {1, 1, 1});
    const fs::path bad = weights(weights_bytes({NAN, NAN, 0, -INFINITY, 0, 1, 0, -1, 1}));
    EXPECT_THAT(error_from([&] { run_model(Model(file, bad), {1}); }), HasSubstr("net.weights: layer "));
    EXPECT_THAT(texts(check({.model = {file, bad}}).errors),
                ElementsAre(HasSubstr("layer 0 [convolutional] has values that are not finite"), HasSubstr("layer 1"),
                            HasSubstr("layer 2 [convolutional] has a negative variance")));
}

TEST_F(ModelTest, NoticesAFileThatChangesUnderIt) {
    const Model model(cfg("[conv]"), zeros(4));
    zeros(5);
    EXPECT_THAT(error_from([&] { model.parameters().values(0, 1); }), HasSubstr("changed while it was in use"));
}

TEST_F(ModelTest, FindsWeightsAndNamesByTheNameOfTheCfg) {
    const fs::path file = cfg("[avg] [conv] filters=2");
    EXPECT_THAT(error_from([&] { Model(file, folder.path()); }), HasSubstr("is a folder that has no net.weights"));
    const fs::path inside = folder.write("weights/net.weights", weights_bytes(counting(8)));
    const Model model(file, inside.parent_path());
    EXPECT_EQ(model.weights_path(), inside);
    EXPECT_THAT(model.class_names(), ElementsAre("0", "1"));
    folder.write("weights/net.names", "a\nb");
    EXPECT_THAT(model.class_names(), ElementsAre("a", "b"));
    folder.write("net.names", "c\nd");
    EXPECT_THAT(model.class_names(), ElementsAre("c", "d"));
    EXPECT_THAT(model.class_names(folder.write("given", "e\nf")), ElementsAre("e", "f"));
}

TEST_F(ModelTest, CopiesItsFirstLayersAsTheyWereStoredFromAnyFileThatHoldsThem) {
    const Model model(cfg("[conv] filters=2 flipped=1 [conv]", {40, 1, 1}));  // 82 + 3 floats
    for (const int floats : {82, 84, 85, 100}) {
        OutputFile file(folder.path() / "net.conv.1");
        const auto warnings = model.copy_first_layers(weights(weights_bytes(counting(floats))), 1, file);
        EXPECT_EQ(warnings.empty(), floats == 85);
        file.commit();
        std::ifstream saved(file.path());
        EXPECT_EQ(std::string(std::istreambuf_iterator(saved), {}), weights_bytes(counting(82)));
    }
}

TEST_F(ModelTest, CopiesNoLayersThatAFileMayLack) {
    OutputFile file(folder.path() / "out");
    const Model model(cfg("[conv] [batchnorm] [conv]", {1, 1, 1}));  // 2 + 3 or 4 + 2 floats
    EXPECT_THAT(error_from([&] { model.copy_first_layers(zeros(8), 4, file); }), HasSubstr("from 1 to 3"));
    EXPECT_THAT(error_from([&] { model.copy_first_layers(zeros(1), 1, file); }), HasSubstr("too short"));
    EXPECT_THAT(error_from([&] { model.copy_first_layers(zeros(9), 2, file); }), HasSubstr("too long"));
}

TEST_F(ModelTest, ReadsAnyRunOfALargeArray) {
    constexpr int count = 100'000;
    const Model model(cfg("[implicit] filters=100000"), weights(weights_bytes(counting(count))));
    Random random(1);
    for (int round = 0; round < 200; ++round) {
        std::vector<float> values(random.between(1, 3000));
        const int last = count - static_cast<int>(values.size());
        const int first = std::clamp(random.between(-5000, count + 5000), 0, last);
        model.parameters().read(0, first, values);
        ASSERT_TRUE(values == counting(std::ssize(values), static_cast<float>(first))) << first;
    }
}

Graph graph_of(const fs::path& cfg) {
    const Model model(cfg);
    EXPECT_THAT(texts(model.warnings()), IsEmpty());
    EXPECT_EQ(std::ssize(model.class_names()), model.classes());
    return model.lower(model.size());
}

TEST(ProjectCfgs, HaveThePublishedSizes) {
    EXPECT_EQ(graph_of(project_path("cfg/cpuNet.cfg")).parameter_count(), 7'602'405);
    EXPECT_THAT(Model(project_path("cfg/cpuNet.cfg")).class_names(),
                ElementsAre("stopsign", "speedlimit", "crosswalk"));
    Graph squeezed_edge = graph_of(project_path("cfg/squeezed-edge-yolo.cfg"));
    squeezed_edge.parameters = parameters_for_classes(squeezed_edge, 1);  // as in the paper
    EXPECT_NEAR(squeezed_edge.parameter_count(), 931e3, 931e3 / 100);
    const Graph yolov2 = graph_of(project_path("cfg/yolov2.cfg"));
    EXPECT_NEAR(yolov2.parameter_count(), 50.7e6, 0.05e6);
    EXPECT_NEAR(yolov2.flops(), 29.4e9, 0.05e9);
}

using PublishedCfgs = SharedDataTest;

TEST_F(PublishedCfgs, AreTheNetworksOfTheProjectsCfgs) {
    for (const auto& [ours, theirs] :
         Cases{{"cpuNet", "cpuNet10_3class"}, {"yolov2", "yolov2-voc"}, {"yolov2-tiny", "yolov2-tiny-voc"}}) {
        const Graph graph = graph_of(project_path("cfg/" + ours + ".cfg"));
        const Graph published = graph_of(shared_path("conformance/cfg/" + theirs + ".cfg"));
        EXPECT_TRUE(graph.parameters == published.parameters) << ours;
        EXPECT_EQ(graph.flops(), published.flops()) << ours;
    }
}

TEST_F(PublishedCfgs, AllLowerWithoutAWarning) {
    for (const fs::path& file : fs::recursive_directory_iterator(shared_path(""))) {
        if (file.extension() == ".cfg") graph_of(file);
    }
}

}  // namespace
}  // namespace dusknet::testing
