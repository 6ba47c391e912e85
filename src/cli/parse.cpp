// The one file that includes CLI11, which is slow to compile.
#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cctype>

#include "cli/arguments.h"

namespace dusknet::cli {
namespace {

/// A negative number is no flag.
bool has_one_dash(const std::string& word) {
    return word.size() > 1 && word[0] == '-' && std::isalpha(static_cast<unsigned char>(word[1])) != 0;
}

bool is_flag(const std::string& word) { return has_one_dash(word) || word.starts_with("--"); }

/// What CLI11 parses: the last word first, and two dashes on every flag.
std::vector<std::string> for_cli11(std::span<const std::string> words) {
    std::vector<std::string> result(words.rbegin(), words.rend());
    for (std::string& word : result) {
        if (has_one_dash(word)) word.insert(0, "-");
    }
    return result;
}

void declare(CLI::App& app, const Flag& flag) {
    const std::string name = fmt::format("--{}", flag.name);
    CLI::Option* option = flag.value.empty() ? app.add_flag(name) : app.add_option(name);
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void check_value(const Flag& flag, const std::string& value) {
    if (flag.value.empty()) {
        if (value != "true") throw Error(fmt::format("-{} takes no value", flag.name), "leave it out to turn it off");
    } else if (is_flag(value)) {
        throw Error(fmt::format("-{} needs a value", flag.name), "give one after it");
    }
}

}  // namespace

Arguments parse_arguments(std::span<const std::string> words, std::span<const Flag> flags) {
    if (std::find(words.begin(), words.end(), "") != words.end()) {
        throw Error("an argument is empty", "look for a shell variable that is not set");
    }
    CLI::App app;
    app.set_help_flag();
    // Operands come back as extras, since CLI11 would read a positional such as "[old]" as a list.
    app.allow_extras();
    for (const Flag& flag : flags) declare(app, flag);

    const auto end_of_flags = std::find(words.begin(), words.end(), "--");
    std::vector<std::string> pending = for_cli11({words.begin(), end_of_flags});
    // A last flag without its value takes this word, and so gets the same message as one in the middle.
    const std::string sentinel = "--end";
    pending.insert(pending.begin(), sentinel);
    app.parse(pending);

    Arguments arguments;
    for (const Flag& flag : flags) {
        for (const std::string& value : app.get_option(fmt::format("--{}", flag.name))->results()) {
            check_value(flag, value);
            arguments.values[std::string(flag.name)].push_back(value);
        }
    }
    std::vector<std::string> extras = app.remaining();
    extras.pop_back();
    for (const std::string& word : extras) {
        if (is_flag(word)) {
            arguments.unknown_flags.push_back(word.substr(2, word.find('=') - 2));
        } else {
            arguments.operands.push_back(word);
        }
    }
    if (end_of_flags != words.end()) arguments.operands.insert(arguments.operands.end(), end_of_flags + 1, words.end());
    return arguments;
}

}  // namespace dusknet::cli
