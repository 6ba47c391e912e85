#include "formats/cfg/suggest.h"

#include <algorithm>
#include <vector>

#include "formats/text.h"

namespace dusknet {
namespace {

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<size_t> table((a.size() + 1) * (b.size() + 1));
    const auto cost = [&](size_t i, size_t j) -> size_t& { return table[i * (b.size() + 1) + j]; };
    for (size_t i = 0; i <= a.size(); ++i) cost(i, 0) = i;
    for (size_t j = 0; j <= b.size(); ++j) cost(0, j) = j;
    for (size_t i = 1; i <= a.size(); ++i) {
        for (size_t j = 1; j <= b.size(); ++j) {
            const size_t replaced = cost(i - 1, j - 1) + (a[i - 1] == b[j - 1] ? 0 : 1);
            cost(i, j) = std::min({cost(i - 1, j) + 1, cost(i, j - 1) + 1, replaced});
            const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            if (swapped) cost(i, j) = std::min(cost(i, j), cost(i - 2, j - 2) + 1);
        }
    }
    return cost(a.size(), b.size());
}

}  // namespace

std::string bare_spelling(std::string_view name) {
    std::string bare = lower_case(name);
    std::erase_if(bare, [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
    return bare;
}

std::optional<std::string_view> nearest_word(std::string_view word, std::span<const std::string_view> candidates) {
    const std::string lower = lower_case(word);
    std::optional<std::string_view> nearest;
    size_t least = word.size();
    for (const std::string_view candidate : candidates) {
        const size_t allowed = std::max<size_t>(1, candidate.size() / 3);
        if (word.size() > 2 * candidate.size()) continue;
        const size_t distance = edit_distance(lower, lower_case(candidate));
        const bool cut_or_extended = word.size() >= 4 && (candidate.starts_with(lower) || lower.starts_with(candidate));
        if (distance < least && (distance <= allowed || cut_or_extended)) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

std::string list_choices(std::span<const std::string_view> candidates) {
    std::string list;
    for (const std::string_view candidate : candidates) list.append(list.empty() ? "" : ", ").append(candidate);
    return "use one of: " + list;
}

std::string suggest(std::string_view word, std::span<const std::string_view> candidates) {
    const std::optional<std::string_view> nearest = nearest_word(word, candidates);
    return nearest ? "did you mean " + in_quotes(*nearest) + "?" : list_choices(candidates);
}

}  // namespace dusknet
