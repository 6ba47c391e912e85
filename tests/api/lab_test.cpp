#include <gmock/gmock.h>

#include <cmath>

#include "api/dusknet.h"
#include "lab/sweep/files.h"
#include "support/network.h"

namespace dusknet {
namespace {

using ::testing::ElementsAre;
using testing::error_from;
using ::testing::HasSubstr;

class LabApi : public ::testing::Test {
protected:
    testing::TemporaryFolder folder;
    std::filesystem::path cfg = folder.write(
        "net.cfg", testing::cfg_text({3, 32, 32},
                                     "[convolutional] filters=4 size=1 activation=leaky [convolutional] filters=6 "
                                     "size=1 activation=linear [yolo] classes=1 num=1 mask=0 anchors=8,8"));
};

TEST_F(LabApi, ProfilesEachSizeWithItsFootprintsAndAReport) {
    const ProfileResult result = profile({.models = {{cfg}},
                                          .sizes = {{32, 32}, {64, 32}},
                                          .options = {.threads = 1},
                                          .runs = 2,
                                          .warmup = 0,
                                          .budget = 35'000,
                                          .report = folder.path() / "report.html"});
    ASSERT_EQ(result.networks.size(), 2);
    const NetworkProfile& network = result.networks[0];
    EXPECT_EQ(network.runs, 2);
    EXPECT_EQ(network.parameters, 4 * 4 + 6 * 5);
    EXPECT_EQ(network.flops, 2 * 32 * 32 * (3 * 4 + 4 * 6));
    EXPECT_EQ(network.total.flops, network.flops);
    EXPECT_EQ(result.networks[1].flops, 2 * network.flops);
    EXPECT_EQ(network.footprints.at(0).peak_activation_bytes, 32 * 32 * (4 + 6) * 4);
    EXPECT_THAT(network.footprints.at(0).over_budget, ElementsAre(1));
    EXPECT_THAT(network.footprints.at(1).over_budget, ElementsAre());
    EXPECT_THAT(bytes_of(folder.path() / "report.html"), HasSubstr("64x32"));
}

TEST_F(LabApi, AProfileRefusesBadValuesAndSparesItsInputs) {
    EXPECT_THAT(error_from([&] { profile({.models = {{cfg}}, .runs = 0}); }), HasSubstr("runs cannot be 0"));
    EXPECT_THAT(error_from([&] { profile({.models = {{cfg}}, .fps = NAN}); }), HasSubstr("fps cannot be"));
    EXPECT_THAT(error_from([&] { profile({.models = {{cfg}}, .report = cfg}); }), HasSubstr("input"));
}

TEST_F(LabApi, ASweepGoesOnPastAFailureAndNamesItsWinner) {
    SweepOptions options{.folder = folder.path() / "search",
                         .models = {{cfg}, {folder.path() / "absent.cfg"}},
                         .grid = {.sizes = {{64, 32}}},
                         .options = {.threads = 1},
                         .timing = {.runs = 1}};
    const SweepResult result = sweep(options);
    ASSERT_NE(result.winner(), nullptr);
    EXPECT_EQ(result.winner()->candidate.name, "net-64x32");
    EXPECT_EQ(result.winner()->score->macs, 64 * 32 * (3 * 4 + 4 * 6));
    EXPECT_THAT(bytes_of(result.winner_files.model), HasSubstr("width=64"));
    EXPECT_THAT(result.rows.at(1).failure, HasSubstr("no such file"));
    options.shard.count = 0;
    EXPECT_THAT(error_from([&] { sweep(options); }), HasSubstr("shards cannot be 0"));
}

TEST_F(LabApi, ASweepStopsInTheMiddleOfATiming) {
    struct : SweepListener {
        bool should_stop() override { return ++asked > 10; }
        int asked = 0;
    } listener;
    const SweepOptions options{
        .folder = folder.path() / "search", .models = {{cfg}}, .options = {.threads = 1}, .timing = {.runs = 1000}};
    const Standing row = sweep(options, listener).rows.at(0);
    EXPECT_FALSE(row.latency);
    EXPECT_EQ(row.failure, "");
}

TEST_F(LabApi, ParetoGivesTheRowsOfTheFirstFronts) {
    const auto table = folder.write("t.csv", "name;ms;map\nslow;3;0,5\nbeaten;4;0,4\nfast;1;0,2\nTotal;8;1,1\n");
    const ParetoResult result = pareto({.table = table, .cost = "ms", .gain = "map"});
    ASSERT_EQ(result.rows.size(), 2);
    EXPECT_THAT(result.rows[0].cells, ElementsAre("fast", "1", "0,2"));
    EXPECT_EQ(result.rows[1].gain, 0.5);
    EXPECT_EQ(pareto({table, "ms", "map", 2}).rows.at(2).front, 2);
}

}  // namespace
}  // namespace dusknet
