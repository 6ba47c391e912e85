#include <gmock/gmock.h>

#include <fstream>
#include <iterator>
#include <limits>

#include "formats/data.h"
#include "formats/weights.h"
#include "support/files.h"
#include "train/checkpoints.h"
#include "train/history.h"

namespace dusknet::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::string contents(const fs::path& file) {
    std::ifstream stream(file, std::ios::binary);
    return {std::istreambuf_iterator<char>(stream), {}};
}

class RunFiles : public ::testing::Test {
protected:
    Checkpoints open(RunSource source = {}) { return {folder.path(), "net", std::move(source), listener}; }
    void save(Checkpoints& checkpoints) { checkpoints.save_run(store, run, {{momentum}}, 10); }
    fs::path file(const std::string& name) const { return folder.path() / name; }

    TemporaryFolder folder;
    TrainingListener listener;
    ParameterStore store{{{.rows = 3}}};
    std::vector<float> momentum{1, 2, 3};
    RunState run{
        {.seed = 7, .steps = 10}, {.seen = 5'000'000'000, .step = 4, .best_map = 0.5F}, {{.step = 1, .loss = 9}}};
};

TEST_F(RunFiles, TheStateComesBackAndKnowsItsWeights) {
    Checkpoints checkpoints = open();
    save(checkpoints);
    const SavedState saved = read_state(file("net_last.state"));
    EXPECT_EQ(saved.run.terms.seed, 7);
    EXPECT_EQ(saved.run.latest.best_map, 0.5F);
    EXPECT_EQ(saved.run.history.at(0).loss, 9);
    EXPECT_THAT(saved.optimizer, ElementsAre(1, 2, 3));

    const int64_t seen = WeightsFile(file("net_last.weights")).seen();
    EXPECT_EQ(seen, run.latest.seen);
    EXPECT_EQ(saved.weights_checksum, weights_checksum(store, seen));
    EXPECT_NE(saved.weights_checksum, weights_checksum(store, seen + 1));
    store.array(0)[2] = 1;
    EXPECT_NE(saved.weights_checksum, weights_checksum(store, seen));
}

TEST_F(RunFiles, AStateWithAnyByteChangedOrCutOffIsRefused) {
    Checkpoints checkpoints = open();
    save(checkpoints);
    const std::string whole = contents(file("net_last.state"));
    for (size_t place = 0; place < whole.size(); ++place) {
        std::string changed = whole;
        changed[place] ^= 0x40;
        EXPECT_THROW(read_state(folder.write("bad.state", changed)), Error) << place;
        EXPECT_THROW(read_state(folder.write("bad.state", whole.substr(0, place))), Error) << place;
    }
}

TEST_F(RunFiles, AStateThatNoRunCouldReachIsRefused) {
    const float nan = std::numeric_limits<float>::quiet_NaN();
    for (const RunState& odd : {RunState{.terms = {.steps = -1}}, RunState{.terms = {.minutes = nan}},
                                RunState{.latest = {.seen = -1}}, RunState{.history = {{.loss = nan}}}}) {
        OutputFile output(file("odd.state"));
        write_state(output, store, odd, {});
        output.commit();
        EXPECT_THAT(error_from([&] { read_state(file("odd.state")); }), HasSubstr("is damaged"));
    }
}

TEST_F(RunFiles, AnEarlierRunIsSetAsideAtTheFirstSave) {
    for (const char* name : {"net_best", "net_final", "net_2000", "net_last", "net_big_final", "other_last"}) {
        folder.write(std::string(name) + ".weights", name);
    }
    Checkpoints checkpoints = open({file("net_2000.weights")});
    EXPECT_FALSE(fs::exists(file("earlier-1")));
    save(checkpoints);
    for (const std::string name : {"net_best", "net_final", "net_2000", "net_last"}) {
        EXPECT_EQ(contents(file("earlier-1/" + name + ".weights")), name);
    }
    for (const std::string name : {"net_best", "net_2000", "net_big_final", "other_last"}) {
        EXPECT_EQ(contents(file(name + ".weights")), name);
    }
    EXPECT_FALSE(fs::exists(file("net_final.weights")));
    checkpoints.save_weights("best", store, 0);
    EXPECT_EQ(contents(file("earlier-1/net_best.weights")), "net_best");
}

TEST_F(RunFiles, APendingStateIsPromotedBeforeAnythingIsWritten) {
    folder.write("net_last.state", "stale");
    open({file("net_last.weights"), folder.write("net_last.state.new", "current")}).save_weights("best", store, 0);
    EXPECT_EQ(contents(file("net_last.state")), "current");
}

TEST_F(RunFiles, TwoRunsCannotShareTheirNames) {
    {
        const Checkpoints first = open();
        EXPECT_THAT(error_from([&] { open(); }), HasSubstr("another run is writing"));
        EXPECT_NO_THROW(Checkpoints(folder.path(), "other", {}, listener));
    }
    EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(RunFiles, TheBackupFolderIsCountedFromWhereTheListIs) {
    folder.write("set/list of images.txt", "");
    const auto backup = [&](const std::string& text) {
        return DataFile(folder.write("set/a.data", text)).backup_folder();
    };
    EXPECT_EQ(backup("train=list of images.txt\nbackup=out"), file("set/out"));
    EXPECT_EQ(backup("train=set/list of images.txt\nbackup=out").lexically_normal(), file("out"));
    EXPECT_EQ(backup("train=list of images.txt\nbackup=/elsewhere"), "/elsewhere");
    EXPECT_EQ(backup("train=list of images.txt"), file("set/backup"));
}

TEST(CheckpointBase, EndsAtTheFirstDot) { EXPECT_EQ(checkpoint_base("a.b/yolo-fastest-1.1.cfg"), "yolo-fastest-1"); }

TEST(Chart, DrawsALoneStepWithNoLoss) {
    const std::vector<TrainingStep> history{{.step = 1}};
    EXPECT_THAT(history_chart(history, 1), AllOf(HasSubstr("<polyline"), Not(HasSubstr("nan")), Not(HasSubstr("mAP"))));
}

}  // namespace
}  // namespace dusknet::testing
