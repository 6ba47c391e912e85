#pragma once

#include <cfloat>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/cfg/section.h"

namespace dusknet {

/// The values that a whole number may take, both ends included.
struct Bounds {
    int low = 0;
    int high = 0;

    constexpr bool contains(int64_t value) const { return low <= value && value <= high; }
};

/// A warning for each line that gives a key of the section another value than it first had.
std::vector<Diagnostic> repeated_keys(const Section& section);

/// Typed access to a section's settings, which remembers what was asked for. A bad value adds to `errors` and reads as
/// the fallback, so that one pass finds every mistake. Keys and lists of keys must outlive the reader.
class Keys {
public:
    Keys(const Section& section, std::vector<Diagnostic>& errors) : section_(section), errors_(errors) {}

    const Section& section() const { return section_; }

    bool has(std::string_view key) { return ask(key) != nullptr; }

    /// An error unless the section has `key`.
    void require(std::string_view key);

    int integer(std::string_view key, int fallback, Bounds bounds);
    float real(std::string_view key, float fallback);
    float positive_real(std::string_view key, float fallback);
    float real_within(std::string_view key, float fallback, float low, float high = FLT_MAX);
    bool flag(std::string_view key, bool fallback = false);

    /// Empty if the key is absent.
    std::vector<int> integers(std::string_view key, Bounds bounds);
    std::vector<float> reals(std::string_view key);

    /// One of `words`; the first unless a fallback is given.
    std::string_view choice(std::string_view key, const std::vector<std::string_view>& words,
                            std::string_view fallback = {});

    /// Accepts these keys, separated by spaces, whatever their values.
    void ignore(std::string_view keys) { ignored_.push_back(keys); }

    /// Accepts whatever another reader of the section has asked for.
    void ignore_keys_of(const Keys& other);

    /// An error at the line of `key`. `problem` continues a sentence that starts with "[section]".
    void reject(std::string_view key, const std::string& problem, std::string remedy);

    /// An error for each of these keys that is set to anything but 0.
    void refuse(std::string_view keys);

    /// Whether a number was bad or missing, so that whatever was computed from it means nothing.
    bool guessed() const { return guessed_; }

    /// One for each key that nothing asked for, and for each that was asked for and is repeated with another value.
    std::vector<Diagnostic> warnings() const;

private:
    struct Question {
        std::string_view key;
        const Setting* answer = nullptr;
    };

    const Setting* ask(std::string_view key);
    std::vector<std::string_view> known_keys() const;
    std::optional<int> to_integer(const Setting& setting, std::string_view text, Bounds bounds);
    std::optional<float> to_real(const Setting& setting, std::string_view text, bool positive);
    void reject_number(const Setting& setting, std::string_view text, const std::string& wanted);
    Diagnostic about(const Setting& setting, const std::string& problem, std::string remedy) const;

    const Section& section_;
    std::vector<Diagnostic>& errors_;
    std::vector<Question> asked_;
    std::vector<std::string_view> ignored_;
    bool guessed_ = false;
};

}  // namespace dusknet
