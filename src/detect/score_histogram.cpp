#include "detect/score_histogram.h"

#include <algorithm>
#include <cmath>

#include "detect/ratio.h"

namespace dusknet {

void ScoreHistogram::add(float score, bool is_true) {
    // A threshold is the float that a user would get by typing it.
    int step = static_cast<int>(std::ceil(std::clamp(score, 0.0F, 1.0F) * Curves::steps));
    while (step > 0 && score <= static_cast<float>(step) / Curves::steps) --step;
    ++(is_true ? bins_[step].true_positives : bins_[step].false_positives);
}

ScoreHistogram& ScoreHistogram::operator+=(const ScoreHistogram& other) {
    for (size_t step = 0; step < bins_.size(); ++step) {
        bins_[step].true_positives += other.bins_[step].true_positives;
        bins_[step].false_positives += other.bins_[step].false_positives;
    }
    return *this;
}

void ScoreHistogram::trace(int64_t labels, Curves& curves) const {
    for (std::vector<double>* curve : {&curves.precision, &curves.recall, &curves.f1}) curve->resize(bins_.size());
    Tally above{.labels = labels};
    for (size_t step = bins_.size(); step-- > 0;) {
        above.true_positives += bins_[step].true_positives;
        above.false_positives += bins_[step].false_positives;
        curves.precision[step] = above.precision();
        curves.recall[step] = above.recall();
        curves.f1[step] = above.f1();
    }
    // The middle of a plateau leaves the most room for photos that score a little differently.
    const auto first = std::ranges::max_element(curves.f1);
    const auto end = std::find_if(first, curves.f1.end(), [&](double f1) { return f1 < *first; });
    curves.best_threshold = ratio(first - curves.f1.begin() + (end - first - 1) / 2, Curves::steps);
}

}  // namespace dusknet
