#include "train/model_selection.h"

#include <gtest/gtest.h>

#include <vector>

namespace dusknet::testing {
namespace {

/// APs on 400 samples that differ widely in how hard they are, and `lead` higher on all but the first `losses`.
std::vector<double> resampled_aps(double lead, int losses = 0) {
    std::vector<double> aps(400);
    for (int sample = 0; sample < 400; ++sample) aps[sample] = 0.3 + sample / 1000.0 + (sample < losses ? -lead : lead);
    return aps;
}

TEST(ModelSelection, ASteadyLeadCountsThoughTheIntervalsOverlap) {
    EXPECT_TRUE(leads_beyond_noise(resampled_aps(0.01), resampled_aps(0), 40));
    EXPECT_FALSE(leads_beyond_noise(resampled_aps(0), resampled_aps(0.01)));
    EXPECT_FALSE(leads_beyond_noise(resampled_aps(0), resampled_aps(0)));
}

TEST(ModelSelection, ALeadThatDependsOnTheSampleIsNoise) {
    EXPECT_FALSE(leads_beyond_noise(resampled_aps(0.2, 40), resampled_aps(0)));
}

TEST(ModelSelection, TheBestOfManyNeedsMoreProof) {
    EXPECT_TRUE(leads_beyond_noise(resampled_aps(0.1, 4), resampled_aps(0), 1));
    EXPECT_FALSE(leads_beyond_noise(resampled_aps(0.1, 4), resampled_aps(0), 10));
}

}  // namespace
}  // namespace dusknet::testing
