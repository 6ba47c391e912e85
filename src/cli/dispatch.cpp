#include "cli/dispatch.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/help.h"
#include "darknet/dialect.h"
#include "formats/cfg/suggest.h"
#include "formats/text.h"

namespace dusknet::cli {
namespace {

constexpr Flag help_flag{"help"};
constexpr Flag short_help_flag{"h"};
constexpr Flag version_flag{"version"};

std::vector<Command> own_commands() {
#define DUSKNET_DESCRIBE(name) name##_command::describe(),
    return {DUSKNET_COMMANDS(DUSKNET_DESCRIBE)};
#undef DUSKNET_DESCRIBE
}

std::vector<Command> all_commands() {
    std::vector<Command> commands = own_commands();
    for (Command& spelling : test_command::spellings()) commands.push_back(std::move(spelling));
    return commands;
}

const Flag* find_flag(std::span<const Flag> flags, std::string_view name) {
    const auto found = std::find_if(flags.begin(), flags.end(), [&](const Flag& flag) { return flag.name == name; });
    return found == flags.end() ? nullptr : &*found;
}

/// Flags may stand before the command's name, so the line is parsed with those of every command.
std::vector<Flag> all_flags(std::span<const Command> commands) {
    std::vector<Flag> flags{help_flag, short_help_flag, version_flag};
    const auto add = [&](std::span<const Flag> more) {
        for (const Flag& flag : more) {
            if (find_flag(flags, flag.name) == nullptr) flags.push_back(flag);
        }
    };
    for (const auto& [name, value, reason] : darknet::ignored_flags()) flags.push_back({name, value, reason});
    for (const Command& command : commands) add(command.flags);
    return flags;
}

template <class Items>
std::vector<std::string_view> names_of(const Items& items) {
    std::vector<std::string_view> names(items.size());
    std::transform(items.begin(), items.end(), names.begin(), [](const auto& item) { return item.name; });
    return names;
}

/// Removes the words of `name` from the front of `operands`, if they are there.
bool take_name(std::vector<std::string>& operands, std::string_view name) {
    const std::vector<std::string_view> words = words_of(name);
    const auto [word, operand] = std::mismatch(words.begin(), words.end(), operands.begin(), operands.end());
    if (word != words.end()) return false;
    operands.erase(operands.begin(), operand);
    return true;
}

/// What Ultralytics calls `word`, or else `word` itself.
std::string_view own_word_for(std::string_view word) {
    static const std::map<std::string_view, std::string_view> ours{{"predict", "test"},      {"val", "map"},
                                                                   {"benchmark", "profile"}, {"conf", "thresh"},
                                                                   {"iou", "nms"},           {"imgsz", "size"}};
    const auto found = ours.find(word);
    return found == ours.end() ? word : found->second;
}

/// `owner` is a command, or the program.
Error unknown_flag(std::string_view name, std::string_view owner, std::span<const Flag> flags) {
    std::optional<std::string_view> nearest = nearest_word(own_word_for(name), names_of(flags));
    if (!nearest) nearest = nearest_word(name, names_of(all_flags({})));
    return Error(fmt::format("{} has no flag {}", owner, in_quotes(fmt::format("-{}", name))),
                 nearest ? fmt::format("did you mean '-{}'?", *nearest) : "--help lists those that it has");
}

const Command& take_command(Arguments& arguments, const std::vector<Command>& commands) {
    std::vector<std::string>& operands = arguments.operands;
    for (const Command& command : commands) {
        if (take_name(operands, command.name)) return command;
    }
    for (const darknet::AbsentCommand& absent : darknet::absent_commands()) {
        if (!take_name(operands, absent.name)) continue;
        throw Error(fmt::format("this version has no '{}' command", absent.name), std::string(absent.remedy));
    }
    // What stands in the command's place may be the value of a misspelt flag.
    if (!arguments.unknown_flags.empty())
        throw unknown_flag(arguments.unknown_flags.front(), "detector", all_flags(commands));
    std::string name = operands.front();
    const auto continues = [&](const Command& command) { return command.name.starts_with(name + " "); };
    if (operands.size() > 1 && std::any_of(commands.begin(), commands.end(), continues)) name += " " + operands[1];
    throw Error(fmt::format("unknown command {}", in_quotes(name)), suggest(own_word_for(name), names_of(commands)));
}

void check_flags(const Arguments& arguments, const Command& command) {
    if (!arguments.unknown_flags.empty())
        throw unknown_flag(arguments.unknown_flags.front(), command.name, command.flags);
    for (const auto& [name, values] : arguments.values) {
        if (find_flag(command.flags, name) != nullptr) {
            if (values.front() != values.back()) note(fmt::format("-{} is repeated; the first counts", name));
            continue;
        }
        const auto known = darknet::ignored_flags();
        const auto ignored = std::ranges::find(known, name, &darknet::IgnoredFlag::name);
        if (ignored == known.end()) throw unknown_flag(name, command.name, command.flags);
        if (!ignored->reason.empty()) note(fmt::format("-{} is ignored: {}", name, ignored->reason));
    }
}

bool run(const Command& command, const Arguments& arguments) {
    check_flags(arguments, command);
    try {
        return command.run(arguments);
    } catch (const UsageError& error) {
        throw Error(error.diagnostic().problem, usage_line(command));
    }
}

}  // namespace

bool dispatch(std::span<const std::string> words) {
    const std::vector<Command> commands = all_commands();
    Arguments arguments = parse_arguments(words, all_flags(commands));
    // Darknet's leading word changes nothing, except in the spelling "detector test".
    if (arguments.operands.size() < 2 || arguments.operands[1] != "test") take_name(arguments.operands, "detector");
    const bool wants_help =
        take_name(arguments.operands, "help") || arguments.has(help_flag) || arguments.has(short_help_flag);

    if (arguments.has(version_flag)) {
        print(version_text());
    } else if (!arguments.operands.empty()) {
        const Command& command = take_command(arguments, commands);
        if (!wants_help) return run(command, arguments);
        print(command_help(command));
    } else if (wants_help) {
        print(program_help(own_commands()));
    } else if (!arguments.unknown_flags.empty()) {
        throw unknown_flag(arguments.unknown_flags.front(), "detector", {});
    } else {
        print_aside(program_help(own_commands()));
        return false;
    }
    return true;
}

}  // namespace dusknet::cli
