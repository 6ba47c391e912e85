// The public functions that measure a model or write it in another form.

#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <iterator>

#include "api/dusknet.h"
#include "formats/npy.h"
#include "support/network.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using testing::error_from;
using ::testing::HasSubstr;

class Recorder : public RecallListener {
public:
    void fault(const Diagnostic& error) override { faults.push_back(fs::path(error.where.file).filename()); }
    void progress(size_t done, size_t /*total*/) override { steps.push_back(done); }
    void totals(size_t /*image*/, const RecallReport& report) override { found.push_back(report.found); }

    std::vector<std::string> faults;
    std::vector<size_t> steps;
    std::vector<int64_t> found;
};

std::string contents_of(const fs::path& file) {
    std::ifstream stream(file, std::ios::binary);
    return {std::istreambuf_iterator<char>(stream), {}};
}

/// A detector that sees a box in the middle of a white image. Both images have that label, and the second is black.
class WhiteBox : public ::testing::Test {
protected:
    void SetUp() override {
        folder.write("1.ppm", "P6 4 4 255\n" + std::string(48, '\xff'));
        folder.write("2.ppm", "P6 4 4 255\n" + std::string(48, '\0'));
        for (const char* labels : {"1.txt", "2.txt"}) folder.write(labels, "0 0.5 0.5 0.5 0.5\n");
        folder.write("net.names", "box\n");
        folder.write("valid.list", at("1.ppm").string() + "\n" + at("2.ppm").string() + "\n");
    }

    fs::path at(const char* name) const { return folder.path() / name; }

    static std::vector<float> parameters() {
        std::vector<float> values{0, 0, 0, 0, -20, 0};  // the biases: box, objectness and class
        values.resize(6 + 6 * 3);
        values[6 + 4 * 3] = 40;
        return values;
    }

    testing::TemporaryFolder folder;
    ModelSource model{folder.write("net.cfg", testing::cfg_text({3, 4, 4},
                                                                "[avgpool] [convolutional] filters=6 size=1 "
                                                                "activation=linear [yolo] classes=1 num=1 mask=0 "
                                                                "anchors=2,2")),
                      folder.write("net.weights", testing::weights_bytes(parameters()))};
    fs::path data = folder.write("set.data", "classes=1\nvalid=valid.list\nresults=" + at("results").string() + "\n");
    Recorder recorder;
};

TEST_F(WhiteBox, EvaluateFindsOneOfTwoLabels) {
    const PrecisionReport report = evaluate({model, data}, recorder);
    EXPECT_DOUBLE_EQ(report.map, 0.5);
    EXPECT_EQ(report.tally.precision(), 1);
    EXPECT_EQ(report.tally.false_negatives(), 1);
    EXPECT_EQ(report.classes.at(0).name, "box");
    EXPECT_THAT(recorder.steps, ElementsAre(0, 1, 2));
}

TEST_F(WhiteBox, ABadImageEndsACallUnlessTheListenerGoesOn) {
    folder.write("2.ppm", "no picture");
    EXPECT_THAT(error_from([&] { evaluate({model, data}); }), HasSubstr("2.ppm"));
    EXPECT_DOUBLE_EQ(evaluate({model, data}, recorder).map, 1);
    EXPECT_THAT(recorder.faults, ElementsAre("2.ppm"));
}

TEST_F(WhiteBox, RecallGivesItsRunningTotals) {
    const RecallReport report = measure_recall({model, data}, recorder);
    EXPECT_DOUBLE_EQ(report.recall(), 0.5);
    EXPECT_DOUBLE_EQ(report.proposals_per_image(), 0.5);
    EXPECT_THAT(recorder.found, ElementsAre(1, 1));
}

TEST_F(WhiteBox, DetectionFilesHaveTheBoxInVocsPixels) {
    const DetectionFiles written = write_detection_files({.model = model, .data = data, .prefix = "my_"});
    ASSERT_THAT(written.files, ElementsAre(at("results/my_box.txt")));
    EXPECT_EQ(contents_of(written.files[0]), "1 0.500000 2.000000 2.000000 4.000000 4.000000\n");
}

TEST_F(WhiteBox, QuantizeWritesAModelThatIsAsAccurate) {
    const QuantizeResult result = quantize({model, data, at("net.int8")});
    EXPECT_EQ(result.bytes, fs::file_size(result.file));
    EXPECT_EQ(result.calibration_images, 2);
    EXPECT_TRUE(result.calibrated_on_valid);
    EXPECT_DOUBLE_EQ(result.accuracy.value().fp32_map, 0.5);
    EXPECT_DOUBLE_EQ(result.accuracy.value().int8_map, 0.5);
    EXPECT_DOUBLE_EQ(evaluate({{model.model, result.file}, data}).map, 0.5);
}

TEST_F(WhiteBox, QuantizeCalibratesOnNoValidImageIfThereIsAnother) {
    fs::copy_file(at("1.ppm"), at("3.ppm"));
    folder.write("train.list", at("./1.ppm").string() + "\n" + at("3.ppm").string() + "\n");
    const fs::path both = folder.write("both.data", "train=train.list\nvalid=valid.list\n");
    const QuantizeResult result = quantize({.model = model, .data = both, .out = at("q"), .float_layers = {{1}}});
    EXPECT_EQ(result.calibration_images, 1);
    EXPECT_FALSE(result.calibrated_on_valid);
    EXPECT_EQ(result.float_layers.at(0).kind, "convolutional");
}

TEST_F(WhiteBox, ExportWritesTheNamesIntoTheFile) {
    const ExportResult result = export_onnx({model, at("net.onnx")});
    EXPECT_EQ(result.bytes, fs::file_size(result.file));
    EXPECT_THAT(contents_of(result.file), HasSubstr(R"("box")"));
}

TEST_F(WhiteBox, TheFirstLayersHoldTheirParameters) {
    constexpr size_t header = 20;
    EXPECT_EQ(contents_of(save_first_layers({model, at("one"), 1})).size(), header);
    EXPECT_EQ(contents_of(save_first_layers({model, at("two"), 2})).substr(header), testing::bytes_of(parameters()));
}

TEST_F(WhiteBox, DumpGivesTheHeadsInputByDefault) {
    const DumpResult result = dump_layers({model, at("1.ppm"), at("tensors")});
    EXPECT_THAT(result.layers, ElementsAre(2));
    EXPECT_THAT(read_npy(result.files.at(0)).values, testing::near({0, 0, 0, 0, 20, 0}));
}

TEST_F(WhiteBox, BadOptionsAreRefusedByName) {
    EXPECT_THAT(error_from([&] { evaluate({model}); }), HasSubstr("no data file"));
    EXPECT_THAT(error_from([&] { evaluate({model, data, {}, {NAN}}); }), HasSubstr("iou_threshold cannot be nan"));
    EXPECT_THAT(error_from([&] { quantize({model, data, at("q"), {}, 0}); }), HasSubstr("images cannot be 0"));
    EXPECT_THAT(error_from([&] { save_first_layers({model, at("p"), 4}); }), HasSubstr("from 1 to 3"));
    EXPECT_THAT(error_from([&] { dump_layers({model, at("1.ppm"), at("t"), {}, {}, {-1}}); }), HasSubstr("0 to 2"));
    EXPECT_THAT(error_from([&] { export_onnx({model, model.weights}); }), HasSubstr("net.weights"));
    EXPECT_EQ(contents_of(model.weights), testing::weights_bytes(parameters()));
}

}  // namespace
}  // namespace dusknet
