#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "api/dusknet/pareto.h"
#include "core/random.h"
#include "lab/fingerprint.h"
#include "lab/latency.h"
#include "lab/nwot.h"
#include "lab/sweep/folder.h"
#include "lab/sweep/publish.h"
#include "lab/sweep/standings.h"
#include "support/network.h"

namespace dusknet {
namespace {

using ::testing::ElementsAre;
using testing::error_from;
using ::testing::HasSubstr;

TEST(ParetoFronts, EqualPointsShareAFrontAndGapsHaveNone) {
    EXPECT_THAT(pareto_fronts({{1, 1}, {2, 3}, {2, 3}, {2, 2}, {3, 3}, {3, 1}, {{}, 9}, {0, {}}}),
                ElementsAre(1, 1, 1, 2, 2, 3, 0, 0));
    EXPECT_THAT(pareto_fronts({}), ElementsAre());
}

TEST(ParetoFronts, EachPointFollowsTheLastOfThoseThatBeatIt) {
    Random random(0);
    std::vector<TradeOff> points(200);
    for (TradeOff& point : points) point = {random.bits() % 12, random.bits() % 12};
    const std::vector<int> fronts = pareto_fronts(points);
    for (size_t index = 0; index < points.size(); ++index) {
        const auto [cost, gain] = points[index];
        int last = 0;
        for (size_t other = 0; other < points.size(); ++other) {
            const TradeOff& rival = points[other];
            if (rival.cost <= cost && rival.gain >= gain && (rival.cost < cost || rival.gain > gain))
                last = std::max(last, fronts[other]);
        }
        EXPECT_EQ(fronts[index], last + 1);
    }
}

Standing scored(const std::string& name, double ms, double nwot) {
    return {.candidate = {.name = name},
            .score = UntrainedScore{.nwot = nwot},
            .latency = Latency{.runs = 5, .forward_ms = ms, .total_ms = ms, .p95_ms = ms}};
}

/// Its mAP is `swing` higher on every other bootstrap sample, and as much lower on the rest.
Standing trained(const std::string& name, double ms, double map, double swing) {
    Standing row = scored(name, ms, ms);
    row.is_shortlisted = true;
    row.accuracy = Accuracy{.map = map};
    for (int sample = 0; sample < 100; ++sample)
        row.accuracy->resampled.push_back(map + (sample % 2 == 0 ? swing : -swing));
    return row;
}

std::vector<std::string> verdicts(SweepResult standings) {
    rank(standings);
    std::vector<std::string> statuses(standings.rows.size());
    std::ranges::transform(standings.rows, statuses.begin(), &Standing::status);
    return statuses;
}

TEST(Standings, WithoutDataTheHighestNwotWithinTheLimitWins) {
    const std::vector rows{scored("a", 1, 10), scored("b", 2, 30), scored("c", 3, 20), scored("d", 5, 40)};
    EXPECT_THAT(verdicts({.rows = rows}), ElementsAre("scored", "scored", "scored", "winner"));
    EXPECT_THAT(verdicts({.rows = rows, .max_ms = 3}), ElementsAre("scored", "winner", "scored", "too slow"));
}

TEST(Standings, TheFastestThatTiesWithTheBestWins) {
    const std::vector rows{trained("poor", 1, 0.3, 0), trained("close", 2, 0.49, 0.05), trained("best", 3, 0.5, 0)};
    EXPECT_THAT(verdicts({.rows = rows, .task = TaskSummary()}), ElementsAre("trained", "winner", "tied"));
}

TEST(Standings, ASmallLeadOnEverySampleIsNoTie) {
    const std::vector rows{trained("close", 2, 0.49, 0.05), trained("best", 3, 0.5, 0.05)};
    EXPECT_THAT(verdicts({.rows = rows, .task = TaskSummary()}), ElementsAre("trained", "winner"));
}

TEST(Standings, NothingWinsWhileACandidateIsOpenUnlessThatHasFailed) {
    Standing other = scored("busy", 9, 1);
    other.latency->is_busy = true;
    EXPECT_THAT(verdicts({.rows = {scored("a", 1, 10), other}, .max_ms = 3}), ElementsAre("scored", "in doubt"));
    other.latency.reset();
    EXPECT_THAT(verdicts({.rows = {scored("a", 1, 10), other}}), ElementsAre("scored", "scored"));
    other.failure = "out of memory";
    EXPECT_THAT(verdicts({.rows = {scored("a", 1, 10), other}}), ElementsAre("winner", "failed"));
}

TEST(Standings, TheShortlistHasTheFirstFrontsAndThePretrainedButNoTwins) {
    SweepResult standings{.rows = {scored("a", 1, 10), scored("twin", 1, 10), scored("b", 2, 30),
                                   scored("second", 3, 20), scored("pretrained", 4, 5)}};
    standings.rows.back().candidate.is_pretrained = true;
    rank(standings);
    EXPECT_THAT(shortlist_of(standings, 1), ElementsAre("b", "a", "pretrained"));
    EXPECT_THAT(shortlist_of(standings, 2), ElementsAre("b", "second", "a", "pretrained"));
}

TEST(Latency, OnlyAFewRunsNearTheLimitNeedACloserLook) {
    const Latency latency{.runs = 5, .total_ms = 9, .p95_ms = 9.5};
    EXPECT_TRUE(needs_closer_look(latency, {.max_ms = 10}));
    EXPECT_FALSE(needs_closer_look(latency, {.max_ms = 20}));
    EXPECT_FALSE(needs_closer_look(latency, {.max_ms = 5}));
    EXPECT_FALSE(needs_closer_look(latency, {.runs = 5, .max_ms = 10}));
    EXPECT_FALSE(needs_closer_look({.runs = 60, .total_ms = 9, .p95_ms = 9.5}, {.max_ms = 10}));
}

TEST(Fingerprint, TellsWhereOneTextEndsAndTheNextBegins) {
    EXPECT_NE(Fingerprint().add("ab").add("c").text(), Fingerprint().add("a").add("bc").text());
}

constexpr Shape nwot_input{1, 25, 25};  // more than one block of signs, and not a whole number of them

/// Of one filter that adds `bias` to each pixel.
std::optional<double> nwot_with(float bias) {
    const testing::TemporaryFolder folder;
    const Model model(
        folder.write("net.cfg", testing::cfg_text(nwot_input, "[convolutional] size=1 activation=logistic")),
        folder.write("net.weights", testing::weights_bytes({bias, 1})));
    return nwot_score(model.lower(model.size()), model.parameters(), 2, {.threads = 1});
}

TEST(Nwot, IsTheLogDeterminantOfTheSignsThatAgreeBeforeTheActivation) {
    Tensor first(nwot_input);
    Tensor second(nwot_input);
    draw_nwot_image(0, first.view());
    draw_nwot_image(1, second.view());
    double agreeing = 0;
    for (size_t pixel = 0; pixel < first.values.size(); ++pixel)
        agreeing += (first.values[pixel] > 0.5F) == (second.values[pixel] > 0.5F) ? 1 : 0;
    EXPECT_NEAR(nwot_with(-0.5F).value(), std::log(625.0 * 625 - agreeing * agreeing), 1e-9);
}

TEST(Nwot, IsAbsentIfAllImagesHaveTheSameSigns) { EXPECT_EQ(nwot_with(1), std::nullopt); }

class SweepStore : public ::testing::Test {
protected:
    SweepStore() {
        store.folder.write_settings(store.settings);
        store.score(candidate).write(UntrainedScore{.macs = 7, .nwot = 3});
        store.latency(candidate).write(Latency{.runs = 5, .forward_ms = 1, .total_ms = 1, .p95_ms = 2});
    }

    void train() const { store.accuracy(candidate).write(Accuracy{.map = 0.5, .resampled = {0.5}, .boxes_ms = 0.25}); }

    testing::TemporaryFolder folder;
    Candidate candidate{.name = "net-32", .family = "net", .size = {32, 64}, .cfg_lines = {"[net]", "width=32"}};
    ResultStore store{SweepFolder(folder.path()), {.candidates = {candidate}}, "this bench"};
};

TEST_F(SweepStore, GivesBackItsSettingsAndResults) {
    const Candidate kept = store.folder.read_settings().value().candidates.at(0);
    EXPECT_EQ(kept.size.height, 64);
    EXPECT_EQ(kept.cfg_lines, candidate.cfg_lines);
    train();
    const Standing row = store.standings().rows.at(0);
    EXPECT_EQ(row.score.value().nwot, 3);
    EXPECT_EQ(row.accuracy.value().map, 0.5);
    EXPECT_EQ(row.latency.value().p95_ms, 2.25);  // with what NMS takes once there are boxes
}

TEST_F(SweepStore, AnotherMachineLacksOnlyTheTimingAndAnotherCfgEverything) {
    train();
    store.bench = "another bench";
    Standing row = store.standings().rows.at(0);
    EXPECT_TRUE(row.score && row.accuracy && !row.latency);
    store.bench = "this bench";
    store.settings.candidates[0].cfg_lines.back() = "width=64";
    row = store.standings().rows.at(0);
    EXPECT_FALSE(row.score || row.accuracy || row.latency);
}

TEST_F(SweepStore, ProtectsAFinishedTrainingFromAnotherBudget) {
    store.settings.task = TaskSummary();
    train();
    EXPECT_NO_THROW(store.protect_training(candidate));
    store.settings.task->budget.seed = 1;
    EXPECT_THAT(error_from([&] { store.protect_training(candidate); }), HasSubstr("holds net-32 as trained with"));
}

TEST_F(SweepStore, RefusesADamagedOrNewerFile) {
    folder.write("candidates/net-32/score.json", "{");
    EXPECT_THAT(error_from([&] { store.standings(); }), HasSubstr("score.json: is damaged"));
    folder.write("candidates/net-32/score.json", R"({"version": 2})");
    EXPECT_THAT(error_from([&] { store.standings(); }), HasSubstr("version"));
}

TEST_F(SweepStore, PublishesTheWinnerAndThenGuardsTheUsersChanges) {
    const SweepResult result = publish(store);
    EXPECT_EQ(bytes_of(result.winner_files.model), "[net]\nwidth=32\n");
    EXPECT_EQ(result.winner_files.weights, "");
    EXPECT_THAT(bytes_of(result.table), HasSubstr("\nnet-32,net,,,32,64,0,1,1,2,5,7,"));
    EXPECT_NO_THROW(protect_edited_winner(store.folder));
    folder.write("winner.cfg", "mine");
    EXPECT_THAT(error_from([&] { protect_edited_winner(store.folder); }), HasSubstr("is not as the sweep wrote it"));
}

}  // namespace
}  // namespace dusknet
