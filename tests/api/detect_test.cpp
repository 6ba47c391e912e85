#include <gmock/gmock.h>

#include "api/dusknet.h"
#include "lab/sweep/files.h"
#include "support/files.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using testing::error_from;
using ::testing::HasSubstr;

/// Keeps the name of each object, and of each file that cannot be read.
struct DetectionRecorder : DetectionListener {
    void start(const ModelSummary& model) override { classes = model.class_names; }
    void fault(const Diagnostic& error) override { heard.push_back(fs::path(error.where.file).filename()); }
    void found(const ResultRecord& record) override {
        for (const Object& object : record.result.objects) heard.push_back(classes[object.class_id]);
    }

    std::vector<std::string> classes;
    std::vector<std::string> heard;
};

class DetectApi : public ::testing::Test {
protected:
    testing::TemporaryFolder folder;
    fs::path photo = folder.write("photos/stop.jpg", bytes_of(testing::project_path("data/stop.jpg")));
    fs::path results = folder.path() / "boxes.csv";
    DetectionRecorder recorder;
};

TEST_F(DetectApi, AFolderGivesResultsLabelsAndPictures) {
    folder.write("photos/bad.png", "no picture");
    const DetectImagesOptions options{.model = {"cpuNet"},
                                      .images = list_images({photo.parent_path()}),
                                      .options = {.threads = 1},
                                      .results = results,
                                      .picture_folder = folder.path() / "drawn",
                                      .labels = true};
    EXPECT_THAT(error_from([&] { detect_images(options); }), HasSubstr("bad.png"));
    EXPECT_FALSE(fs::exists(results));

    const DetectImagesResult written = detect_images(options, recorder);
    EXPECT_THAT(recorder.heard, ElementsAre("bad.png", "stopsign"));
    EXPECT_EQ(written.images, 1);
    EXPECT_EQ(written.pictures, 1);
    EXPECT_EQ(written.labels.written, 1);
    EXPECT_THAT(bytes_of(results), HasSubstr(",stopsign,"));
    EXPECT_TRUE(fs::exists(folder.path() / "photos/stop.txt"));
}

TEST_F(DetectApi, NoOutputReplacesAListOfImages) {
    const fs::path list = folder.write("list.txt", photo.string() + "\n");
    EXPECT_THAT(
        error_from([&] { detect_images({.model = {"cpuNet"}, .images = list_images({list}), .results = list}); }),
        HasSubstr("input"));
}

TEST_F(DetectApi, TheLastPictureReplacesNoOtherWork) {
    DetectImagesOptions options{.model = {"cpuNet"}, .images = {{photo}}, .options = {.threads = 1}};
    options.last_picture = folder.write("mine.jpg", bytes_of(photo));
    EXPECT_THAT(error_from([&] { detect_images(options); }), HasSubstr("exists, and is not"));
    EXPECT_EQ(bytes_of(*options.last_picture), bytes_of(photo));
}

TEST_F(DetectApi, NoImagesLeaveEarlierResultsAlone) {
    EXPECT_THAT(error_from([&] { detect_images({.model = {"cpuNet"}, .results = results}); }), HasSubstr("no images"));
    EXPECT_FALSE(fs::exists(results));
}

TEST_F(DetectApi, APhotoIsAVideoOfOneFrame) {
    VideoOptions options{.model = {"cpuNet"}, .source = photo, .options = {.threads = 1}, .results = results};
    EXPECT_EQ(detect_video(options, recorder).frames, 1);
    EXPECT_THAT(recorder.heard, ElementsAre("stopsign"));
    EXPECT_THAT(bytes_of(results), HasSubstr(",stopsign,"));
    options.time_limit_seconds = -1;
    EXPECT_THAT(error_from([&] { detect_video(options); }), HasSubstr("cannot be -1"));
}

}  // namespace
}  // namespace dusknet
