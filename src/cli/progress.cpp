#include "cli/progress.h"

#include <fmt/core.h>

#include "cli/console.h"
#include "cli/wording.h"
#include "formats/text.h"

namespace dusknet::cli {

Progress::Progress(size_t total) : total_(total) {}

void Progress::advance(bool failed) {
    constexpr int width = 30;
    ++done_;
    if (failed) ++failures_;
    const double rate = done_ / seconds();
    show_status(fmt::format("│{:<{}}│ {}/{}  {:.1f}/s  {:.0f} s left", bar(static_cast<double>(done_) / total_, width),
                            width, done_, total_, rate, (total_ - done_) / rate));
}

std::string Progress::summary() const {
    const std::string failed = failures_ > 0 ? fmt::format("; {} could not be read", failures_) : "";
    return fmt::format("{} in {:.2f} s, {:.1f} a second{}\n", counted(done_, "image"), seconds(), done_ / seconds(),
                       failed);
}

}  // namespace dusknet::cli
