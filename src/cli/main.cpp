#include <csignal>
#include <cstdlib>
#include <new>
#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/dispatch.h"

int main(int argc, char** argv) {
    using namespace dusknet;
    // A closed pipe then fails a write, so that unfinished outputs are cleared away on the way out.
    std::signal(SIGPIPE, SIG_IGN);
    try {
        return cli::dispatch(std::vector<std::string>(argv + 1, argv + argc)) ? EXIT_SUCCESS : EXIT_FAILURE;
    } catch (const cli::ClosedPipe&) {
        return 128 + SIGPIPE;  // what a shell reports for other programs
    } catch (const std::bad_alloc&) {
        cli::report({{}, "out of memory", "try a smaller -size or fewer -threads"});
    } catch (const std::exception& error) {
        cli::report({{}, error.what()});
    }
    return EXIT_FAILURE;
}
