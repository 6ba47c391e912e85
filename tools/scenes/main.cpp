// Renders labelled scenes to train on. See docs/scenes.md.

#include <fmt/core.h>

#include <array>
#include <limits>

#include "cli/arguments.h"
#include "core/cores.h"
#include "folder.h"
#include "formats/text.h"
#include "shapes.h"
#include "signs.h"

namespace dusknet::scenes {
namespace {

constexpr cli::Flag count_flag{"count", "N", "Scenes to render (default: 1000)"};
constexpr cli::Flag seed_flag{"seed", "S", "Each seed gives other scenes (default: 1)"};
constexpr cli::Flag size_flag{"size", "SIZE", "As 448 or 640x480 (default: 128 for shapes, else 448)"};
constexpr cli::Flag smallest_flag{"smallest", "X", "An object's least height, as a share of the shorter side"};
constexpr cli::Flag largest_flag{"largest", "X", "Its greatest height"};
constexpr cli::Flag backgrounds_flag{"backgrounds", "LIST",
                                     "Labelled photos to draw signs over, and to cut signs from"};
constexpr cli::Flag threads_flag{"threads", "N", "Threads to use (default: the cores that this process may use)"};
constexpr cli::Flag help_flag{"help", "", "Show this"};
constexpr std::array flags{count_flag,   seed_flag,        size_flag,    smallest_flag,
                           largest_flag, backgrounds_flag, threads_flag, help_flag};

void print_help() {
    fmt::print("Usage: scenes shapes|signs|stop OUT [flags]\n\nRenders labelled scenes into the new folder OUT.\n\n");
    for (const cli::Flag& flag : flags) {
        fmt::print("  {:<19}{}\n", fmt::format("{} {}", flag.spelled(), flag.value), flag.help);
    }
}

Size picture_size(const cli::Arguments& arguments, int default_side) {
    const Size size = arguments.size(size_flag).value_or(Size{default_side, default_side});
    const auto [shorter, longer] = std::minmax(size.width, size.height);
    if (shorter < 32 || longer > 4096) throw Error("-size is out of range", "give sides from 32 to 4096");
    return size;
}

SizeRange object_sizes(const cli::Arguments& arguments, SizeRange defaults) {
    constexpr cli::RealBounds limits{0.01, 0.9};
    const SizeRange sizes{arguments.real(smallest_flag, limits).value_or(defaults.smallest),
                          arguments.real(largest_flag, limits).value_or(defaults.largest)};
    if (sizes.smallest > sizes.largest) {
        throw Error(fmt::format("-smallest {} is above -largest {}", sizes.smallest, sizes.largest), "give both");
    }
    return sizes;
}

void check_usage(const cli::Arguments& arguments) {
    if (!arguments.unknown_flags.empty()) throw cli::UsageError("unknown flag -" + arguments.unknown_flags.front());
    cli::expect_operands(arguments.operands, {"the kind of scene", "OUT"});
    const std::string& kind = arguments.operands[0];
    if (kind != "shapes" && kind != "signs" && kind != "stop") throw cli::UsageError("unknown kind " + in_quotes(kind));
    if (kind != "signs" && arguments.has(backgrounds_flag)) throw cli::UsageError("-backgrounds is only for signs");
    if (kind == "stop" && (arguments.has(smallest_flag) || arguments.has(largest_flag))) {
        throw cli::UsageError("-smallest and -largest are only for shapes and signs");
    }
}

void render(const cli::Arguments& arguments) {
    check_usage(arguments);
    const std::string& kind = arguments.operands[0];
    const bool shapes = kind == "shapes";
    const int count = arguments.integer(count_flag, {1, 1'000'000}).value_or(1000);
    const uint64_t seed = arguments.integer(seed_flag, {0, std::numeric_limits<int>::max()}).value_or(1);
    const Size size = picture_size(arguments, shapes ? 128 : 448);
    const SizeRange sizes = object_sizes(arguments, shapes ? shape_sizes : sign_sizes);
    ThreadPool thread_pool(arguments.integer(threads_flag, {1, ThreadPool::max_threads}).value_or(usable_cores()));
    const std::optional<std::string> list = arguments.text(backgrounds_flag);
    const Photos photos = list ? Photos(*list, thread_pool) : Photos();
    const auto draw = [&](Canvas& canvas, Dice& dice) {
        if (shapes) return draw_shapes(canvas, dice, sizes);
        return kind == "signs" ? draw_signs(canvas, dice, sizes, photos) : draw_stop(canvas, dice);
    };

    Folder folder(arguments.operands[1]);
    std::vector<Canvas> canvases(thread_pool.size(), Canvas(size));
    thread_pool.for_each(count, [&](int number, int worker) {
        Dice dice(seed << 32 | number);
        folder.add(number, draw(canvases[worker], dice));
    });
    folder.finish(count, shapes ? shape_names : sign_names);
    fmt::print(stderr, "Wrote {} to {}\n", counted(count, "scene"), arguments.operands[1]);
}

}  // namespace
}  // namespace dusknet::scenes

int main(int argc, char** argv) try {
    using namespace dusknet;
    const std::vector<std::string> words(argv + 1, argv + argc);
    const cli::Arguments arguments = cli::parse_arguments(words, scenes::flags);
    if (words.empty() || arguments.has(scenes::help_flag)) {
        scenes::print_help();
    } else {
        scenes::render(arguments);
    }
    return 0;
} catch (const dusknet::cli::UsageError& error) {
    fmt::print(stderr, "{}; see scenes -help\n", error.what());
    return 1;
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
