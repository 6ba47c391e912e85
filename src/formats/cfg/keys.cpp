#include "formats/cfg/keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <iterator>
#include <unordered_map>
#include <utility>

#include "formats/cfg/suggest.h"
#include "formats/text.h"

namespace dusknet {
namespace {

std::vector<std::string_view> list_items(const Setting& setting) {
    std::vector<std::string_view> items = split(setting.value, ',');
    if (items.back().empty()) items.pop_back();  // a trailing comma
    return items;
}

/// Nothing if `again` says the same as `first`, as `.1, .1` does after `0.1,0.1`.
std::optional<Diagnostic> contradiction(const Section& section, const Setting& first, const Setting& again) {
    const auto is_same = [](std::string_view a, std::string_view b) {
        return a == b || (parse_real(a) && parse_real(a) == parse_real(b));
    };
    if (std::ranges::equal(list_items(first), list_items(again), is_same)) return {};
    const std::string subject = section.name.empty() ? "" : "[" + section.name + "] ";
    return Diagnostic{
        {section.where.file, again.line},
        fmt::format("{}sets {} again, to {}, which has no effect", subject, again.key, in_quotes(again.value)),
        fmt::format("{} on line {} counts, so remove one of them", in_quotes(first.value), first.line)};
}

}  // namespace

std::vector<Diagnostic> repeated_keys(const Section& section) {
    std::vector<Diagnostic> warnings;
    std::unordered_map<std::string_view, const Setting*> firsts;
    for (const Setting& setting : section.settings) {
        const Setting* first = firsts.emplace(setting.key, &setting).first->second;
        if (auto warning = contradiction(section, *first, setting)) warnings.push_back(*std::move(warning));
    }
    return warnings;
}

void Keys::require(std::string_view key) {
    if (has(key)) return;
    guessed_ = true;
    errors_.push_back(
        {section_.where, fmt::format("[{}] has no {}", section_.name, key), fmt::format("add a line {}=...", key)});
}

int Keys::integer(std::string_view key, int fallback, Bounds bounds) {
    const Setting* setting = ask(key);
    return setting != nullptr ? to_integer(*setting, setting->value, bounds).value_or(fallback) : fallback;
}

float Keys::real(std::string_view key, float fallback) {
    const Setting* setting = ask(key);
    return setting != nullptr ? to_real(*setting, setting->value, false).value_or(fallback) : fallback;
}

float Keys::positive_real(std::string_view key, float fallback) {
    const Setting* setting = ask(key);
    return setting != nullptr ? to_real(*setting, setting->value, true).value_or(fallback) : fallback;
}

float Keys::real_within(std::string_view key, float fallback, float low, float high) {
    const Setting* setting = ask(key);
    const std::optional<float> value = setting != nullptr ? to_real(*setting, setting->value, false) : std::nullopt;
    if (!value) return fallback;
    if (low <= *value && *value <= high) return *value;
    reject_number(*setting, setting->value,
                  high == FLT_MAX ? fmt::format("a number of at least {}", low)
                                  : fmt::format("a number from {} to {}", low, high));
    return fallback;
}

bool Keys::flag(std::string_view key, bool fallback) {
    const Setting* setting = ask(key);
    if (setting == nullptr) return fallback;
    const std::optional<int64_t> value = parse_integer(setting->value);
    if (!value) reject_number(*setting, setting->value, "0 or 1");
    return value.value_or(0) != 0;
}

std::vector<int> Keys::integers(std::string_view key, Bounds bounds) {
    const Setting* setting = ask(key);
    if (setting == nullptr) return {};
    std::vector<int> values;
    for (const std::string_view item : list_items(*setting)) {
        const std::optional<int> value = to_integer(*setting, item, bounds);
        if (!value) return {};
        values.push_back(*value);
    }
    return values;
}

std::vector<float> Keys::reals(std::string_view key) {
    const Setting* setting = ask(key);
    if (setting == nullptr) return {};
    std::vector<float> values;
    for (const std::string_view item : list_items(*setting)) {
        const std::optional<float> value = to_real(*setting, item, false);
        if (!value) return {};
        values.push_back(*value);
    }
    return values;
}

std::string_view Keys::choice(std::string_view key, const std::vector<std::string_view>& words,
                              std::string_view fallback) {
    if (const Setting* setting = ask(key)) {
        if (const auto found = std::ranges::find(words, setting->value); found != words.end()) return *found;
        errors_.push_back(about(*setting, fmt::format("has an unknown {}, {}", key, in_quotes(setting->value)),
                                suggest(setting->value, words)));
    }
    return fallback.empty() ? words.front() : fallback;
}

void Keys::ignore_keys_of(const Keys& other) {
    for (const Question& question : other.asked_) ignore(question.key);
}

void Keys::reject(std::string_view key, const std::string& problem, std::string remedy) {
    errors_.push_back(about({.line = section_.location_of(key).line}, problem, std::move(remedy)));
}

void Keys::refuse(std::string_view keys) {
    for (const std::string_view key : words_of(keys)) {
        const Setting* setting = ask(key);
        if (setting == nullptr || parse_integer(setting->value) == 0) continue;
        errors_.push_back(about(*setting, fmt::format("has {}={}, which is not supported", key, setting->value),
                                "it changes the result, so remove it only if the weights were trained without it"));
    }
}

std::vector<Diagnostic> Keys::warnings() const {
    std::vector<Diagnostic> warnings;
    std::vector<std::string_view> known;  // filled only when needed: most sections have no key left over
    for (const Setting& setting : section_.settings) {
        if (const auto asked = std::ranges::find(asked_, setting.key, &Question::key); asked != asked_.end()) {
            if (auto warning = contradiction(section_, *asked->answer, setting))
                warnings.push_back(*std::move(warning));
            continue;
        }
        if (known.empty()) known = known_keys();
        if (std::ranges::find(known, setting.key) != known.end()) continue;
        const bool is_misspelling = nearest_word(setting.key, known).has_value();
        warnings.push_back(about(setting,
                                 fmt::format("has an unknown key, {}, which is ignored", in_quotes(setting.key)),
                                 is_misspelling ? suggest(setting.key, known) : ""));
        warnings.back().is_misspelling = is_misspelling;
    }
    return warnings;
}

const Setting* Keys::ask(std::string_view key) {
    asked_.push_back({key, section_.find(key)});
    return asked_.back().answer;
}

std::vector<std::string_view> Keys::known_keys() const {
    std::vector<std::string_view> known;
    known.reserve(asked_.size());
    for (const Question& question : asked_) known.push_back(question.key);
    for (const std::string_view keys : ignored_) std::ranges::copy(words_of(keys), std::back_inserter(known));
    return known;
}

std::optional<int> Keys::to_integer(const Setting& setting, std::string_view text, Bounds bounds) {
    const std::optional<int64_t> value = parse_integer(text);
    if (value && bounds.contains(*value)) return static_cast<int>(*value);
    reject_number(setting, text,
                  bounds.low == bounds.high ? std::to_string(bounds.low)
                                            : fmt::format("a whole number from {} to {}", bounds.low, bounds.high));
    return {};
}

std::optional<float> Keys::to_real(const Setting& setting, std::string_view text, bool positive) {
    const std::optional<double> value = parse_real(text);
    if (value && std::abs(*value) <= FLT_MAX && (!positive || *value >= FLT_MIN)) return static_cast<float>(*value);
    std::string wanted = positive ? "a number above 0" : "a number";
    if (text.find(',') != std::string_view::npos) wanted += ", with a decimal point";
    reject_number(setting, text, wanted);
    return {};
}

void Keys::reject_number(const Setting& setting, std::string_view text, const std::string& wanted) {
    guessed_ = true;
    const std::string problem = text == setting.value
                                    ? "cannot have " + in_quotes(setting.key + "=" + setting.value)
                                    : fmt::format("cannot have {} in {}", in_quotes(text), setting.key);
    const bool lacks_comma = text != setting.value && words_of(text).size() > 1;
    const Diagnostic error = about(setting, problem, lacks_comma ? "put commas between numbers" : "use " + wanted);
    const auto same_line = [&](const Diagnostic& other) { return other.where.line == setting.line; };
    if (std::ranges::none_of(errors_, same_line)) errors_.push_back(error);  // a key may be read twice
}

Diagnostic Keys::about(const Setting& setting, const std::string& problem, std::string remedy) const {
    const std::string subject = section_.name.empty() ? "" : "[" + section_.name + "] ";
    return {{section_.where.file, setting.line}, subject + problem, std::move(remedy)};
}

}  // namespace dusknet
