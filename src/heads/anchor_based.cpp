#include "heads/anchor_based.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "formats/text.h"

namespace dusknet::heads {
namespace {

/// The numbers of the anchors that this head uses, out of `total`.
std::vector<int> read_mask(Keys& keys, AnchorUnit unit, int total) {
    if (unit == AnchorUnit::pixels && keys.has("mask")) return keys.integers("mask", {0, limits::extent.high});
    std::vector<int> all(total);
    std::iota(all.begin(), all.end(), 0);
    return all;
}

AnchorList read_anchors(LayerContext& layer, AnchorUnit unit, Size scale) {
    Keys& keys = layer.keys();
    const int total = keys.integer("num", 1, limits::extent);
    AnchorList list{.mask = read_mask(keys, unit, total)};
    keys.require("anchors");
    const std::vector<float> sides = keys.reals("anchors");
    if (keys.guessed()) return {};

    const size_t wanted = size_t{2} * total;
    const std::string problem =
        fmt::format("has {} in anchors, but num={} needs {}", counted(std::ssize(sides), "number"), total, wanted);
    const std::string remedy = "give a width and a height for each anchor, with decimal points rather than commas";
    const bool doubled = sides.size() >= 2 * wanted;  // as decimal commas would make it
    if (doubled && unit == AnchorUnit::cells) layer.fail("anchors", problem, remedy);
    if (doubled || sides.size() % 2 != 0) layer.warn("anchors", problem, remedy);

    for (size_t i = 0; i + 1 < sides.size(); i += 2) {
        list.all.push_back(
            {sides[i] / static_cast<float>(scale.width), sides[i + 1] / static_cast<float>(scale.height)});
    }
    // A mask may go past `num`: published cfgs list more anchors than they count.
    size_t used = total;
    for (const size_t id : list.mask) {
        if (2 * id >= std::max(wanted, sides.size())) {
            layer.fail("mask",
                       fmt::format("has {} in its mask, but only {}", id, counted(std::ssize(sides) / 2, "anchor")),
                       "count the anchors from 0");
        }
        if (2 * id + 1 >= sides.size()) layer.fail("anchors", problem, remedy);
        const Anchor anchor = list.all[id];
        if (anchor.width < 0 || anchor.height < 0) layer.fail("anchors", "has a negative anchor", "use sizes above 0");
        used = std::max(used, id + 1);
    }
    list.all.resize(std::min(used, list.all.size()));
    return list;
}

/// The cells along one axis from which a box can be centred within `reach` of `centre`.
Range cells_near(float centre, float reach, int cells, float scale_x_y) {
    const auto count = static_cast<float>(cells);
    const auto cell = [&](float position) { return static_cast<int>(std::clamp(position, 0.0F, count)); };
    const float overhang = std::max(0.0F, scale_x_y - 1) / 2;
    return {cell((centre - reach) * count - overhang), cell((centre + reach) * count + overhang + 1)};
}

}  // namespace

std::string AnchorDecoder::fingerprint() const { return fmt::format("{:.3f} {}", scale_x_y, new_coords); }

AnchorList read_anchor_head(LayerContext& layer, Head& head, AnchorUnit unit, int first_class) {
    head.classes = layer.keys().integer("classes", 20, limits::channels);
    const ValueId measure = unit == AnchorUnit::cells ? layer.input() : Graph::input;
    AnchorList list = read_anchors(layer, unit, layer.shape(measure).size());
    for (const int id : list.mask) head.anchors.push_back(list.all[id]);
    head.grid = layer.shape(layer.input()).size();
    head.boxes_per_cell = static_cast<int>(head.anchors.size());
    head.feeder = {.key = "filters", .repeats = head.boxes_per_cell, .unit = "anchor", .others = first_class};
    return list;
}

Box Predictions::box(BoxPosition at) const {
    const auto [width, height] = head_.anchors[at.slot];
    const Prior<float> prior{head_.grid, static_cast<float>(at.column), static_cast<float>(at.row), width, height};
    return decoder_.box<ScalarMath>([&](int entry) { return raw(at, entry); }, prior);
}

float Predictions::raw_extent(float extent, float anchor) const {
    return decoder_.new_coords ? std::sqrt(extent / anchor) / 2 : std::log(extent / anchor);
}

BoxTerms Predictions::errors(BoxPosition at, const Box& target) const {
    const Anchor anchor = head_.anchors[at.slot];
    const auto offset_error = [&](float position, int cells, int cell, int entry) {
        return position * static_cast<float>(cells) - static_cast<float>(cell) - offset(at, entry);
    };
    return {offset_error(target.x, head_.grid.width, at.column, Entries::x),
            offset_error(target.y, head_.grid.height, at.row, Entries::y),
            raw_extent(target.width, anchor.width) - raw(at, Entries::width),
            raw_extent(target.height, anchor.height) - raw(at, Entries::height)};
}

/// The IoU of two boxes is at most that of their extents along either axis. That confines the centre and the size of
/// a match, so most boxes need not be decoded.
void Predictions::add_matches(const Label& label, float threshold, std::vector<Match>& found) const {
    const float least = std::max(threshold * 0.999F, 1e-12F);  // with room for rounding
    const float reach = (1 / least - 1) / 2;
    const Range rows = cells_near(label.y, reach * label.height, head_.grid.height, decoder_.scale_x_y);
    const Range columns = cells_near(label.x, reach * label.width, head_.grid.width, decoder_.scale_x_y);
    for (int slot = 0; slot < head_.boxes_per_cell; ++slot) {
        const auto within_reach_of = [&](float extent, float anchor) {
            return [low = raw_extent(extent * least, anchor), high = raw_extent(extent / least, anchor)](float value) {
                return low <= value && value <= high;
            };
        };
        const auto width_fits = within_reach_of(label.width, head_.anchors[slot].width);
        const auto height_fits = within_reach_of(label.height, head_.anchors[slot].height);
        for_each_in(rows, columns, {slot, slot + 1}, [&](BoxPosition at) {
            if (!width_fits(raw(at, Entries::width)) || !height_fits(raw(at, Entries::height))) return;
            if (const float overlap = iou(box(at), box_of(label)); overlap > threshold)
                found.push_back({at, overlap, &label});
        });
    }
}

std::vector<Match> Predictions::matches(std::span<const Label> labels, float threshold) const {
    std::vector<Match> found;
    if (threshold >= 1) return found;
    for (const Label& label : labels) add_matches(label, threshold, found);
    std::ranges::sort(found, {},
                      [](const Match& match) { return std::tuple(match.position, -match.iou, match.label); });
    const auto same_box = [](const Match& a, const Match& b) { return a.position == b.position; };
    found.erase(std::unique(found.begin(), found.end(), same_box), found.end());
    return found;
}

}  // namespace dusknet::heads
