#include "train/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>

namespace dusknet {
namespace {

constexpr std::string_view loss_colour = "#1f66b4";
constexpr std::string_view map_colour = "#c8500a";
constexpr std::string_view ink = "#333";

double log_loss(float loss) { return std::log10(std::max(loss, 1e-6F)); }

/// The smallest of 1, 2, 5, 10, 20 and so on that is no less than `least`.
int64_t round_number(double least) {
    for (int64_t power = 1;; power *= 10) {
        for (const int digit : {1, 2, 5}) {
            if (static_cast<double>(digit * power) >= least) return digit * power;
        }
    }
}

std::string svg_text(double x, double y, std::string_view anchor, std::string_view colour, std::string_view text) {
    return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' fill='{}'>{}</text>\n", x, y + 5, anchor, colour,
                       text);
}

std::string grid_line(double x1, double y1, double x2, double y2) {
    return fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' stroke='#e4e4e4'/>\n", x1, y1, x2, y2);
}

std::string polyline(std::string_view points, std::string_view colour, double opacity) {
    return fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='1.5' opacity='{}'/>\n", points,
                       colour, opacity);
}

class Chart {
public:
    static constexpr int width = 960;
    static constexpr int height = 540;
    static constexpr double left = 70;
    static constexpr double right = width - 60;
    static constexpr double top = 50;
    static constexpr double bottom = height - 55;

    Chart(std::span<const TrainingStep> history, int steps) : history_(history), steps_(steps) {
        const auto [least, most] = std::ranges::minmax(history, {}, &TrainingStep::loss);
        lowest_power_ = static_cast<int>(std::floor(log_loss(least.loss)));
        highest_power_ = static_cast<int>(std::floor(log_loss(most.loss))) + 1;
    }

    std::string step_axis() const {
        std::string svg = svg_text((left + right) / 2, bottom + 38, "middle", ink, "step");
        for (int64_t step = 0; step <= steps_; step += round_number(steps_ / 10.0)) {
            svg += grid_line(x(step), top, x(step), bottom);
            svg += svg_text(x(step), bottom + 16, "middle", ink, std::to_string(step));
        }
        return svg;
    }

    std::string loss_axis() const {
        const bool has_room = highest_power_ - lowest_power_ <= 4;
        std::string svg;
        for (int power = lowest_power_; power <= highest_power_; ++power) {
            for (const int digit : {1, 2, 5}) {
                if (digit > 1 && (!has_room || power == highest_power_)) continue;
                const auto loss = static_cast<float>(digit * std::pow(10.0, power));
                svg += grid_line(left, y_of_loss(loss), right, y_of_loss(loss));
                svg += svg_text(left - 8, y_of_loss(loss), "end", loss_colour, fmt::format("{:g}", loss));
            }
        }
        return svg;
    }

    std::string losses() const {
        const auto points = [&](float TrainingStep::*loss) {
            std::string text;
            for (const TrainingStep& row : history_)
                text += fmt::format("{:.1f},{:.1f} ", x(row.step), y_of_loss(row.*loss));
            return text;
        };
        const TrainingStep& last = history_.back();
        return polyline(points(&TrainingStep::loss), loss_colour, 0.2) +
               polyline(points(&TrainingStep::average_loss), loss_colour, 1) +
               svg_text(left, top - 24, "start", loss_colour,
                        fmt::format("average loss {:.4g} at step {}", last.average_loss, last.step));
    }

    std::string maps() const {
        const auto latest = std::find_if(history_.rbegin(), history_.rend(), std::mem_fn(&TrainingStep::has_map));
        if (latest == history_.rend()) return {};
        std::string svg = svg_text(right, top - 24, "end", map_colour,
                                   fmt::format("mAP {:.3f} at step {}", latest->map, latest->step));
        for (int tenths = 0; tenths <= 10; ++tenths) {
            svg += svg_text(right + 8, y(tenths / 10.0), "start", map_colour, fmt::format("{:.1f}", tenths / 10.0));
        }
        std::string points;
        for (const TrainingStep& row : history_) {
            if (!row.has_map()) continue;
            points += fmt::format("{:.1f},{:.1f} ", x(row.step), y(row.map));
            svg +=
                fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3' fill='{}'/>\n", x(row.step), y(row.map), map_colour);
        }
        return svg + polyline(points, map_colour, 1);
    }

private:
    double x(int64_t step) const { return std::lerp(left, right, static_cast<double>(step) / steps_); }
    static double y(double share) { return std::lerp(bottom, top, std::clamp(share, 0.0, 1.0)); }
    double y_of_loss(float loss) const {
        return y((log_loss(loss) - lowest_power_) / (highest_power_ - lowest_power_));
    }

    std::span<const TrainingStep> history_;
    int steps_;
    int lowest_power_ = 0;  // of ten, at the two ends of the loss's axis
    int highest_power_ = 0;
};

}  // namespace

std::string history_csv(std::span<const TrainingStep> history) {
    std::string text = "step,loss,average_loss,rate,width,height,images,seconds,map\n";
    for (const TrainingStep& row : history) {
        text += fmt::format("{},{:.6g},{:.6g},{:.6g},{},{},{},{:.3f},{}\n", row.step, row.loss, row.average_loss,
                            row.rate, row.width, row.height, row.seen, row.seconds,
                            row.has_map() ? fmt::format("{:f}", row.map) : "");
    }
    return text;
}

std::string history_chart(std::span<const TrainingStep> history, int steps) {
    const Chart chart(history, steps);
    return fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
        "font-family='sans-serif' font-size='14'>\n<rect width='{0}' height='{1}' fill='white'/>\n{2}</svg>\n",
        Chart::width, Chart::height, chart.step_axis() + chart.loss_axis() + chart.losses() + chart.maps());
}

}  // namespace dusknet
