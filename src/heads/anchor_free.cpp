#include "heads/anchor_free.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <tuple>
#include <utility>

#include "heads/anchor_based.h"
#include "heads/branches.h"
#include "heads/loss_parts.h"
#include "layers/block.h"
#include "layers/parts.h"

namespace dusknet::heads {
namespace {

constexpr int box_sides = AnchorFreeHead::Decoder::sides;

int class_filters(const AnchorFreeHead& kind, int classes) {
    return std::max(kind.least_class_filters, std::min(classes, 100));
}

TaskAlignedLoss read_aligned_loss(Keys& keys, const Selection& selection) {
    const TaskAlignedLoss usual;
    return {.top_cells = keys.integer("top_cells", usual.top_cells, limits::extent),
            .score_power = keys.real_within("score_power", usual.score_power, 0, 8),
            .iou_power = keys.real_within("iou_power", usual.iou_power, 0, 16),
            .iou_normalizer = keys.real_within("iou_normalizer", usual.iou_normalizer, 0),
            .cls_normalizer = keys.real_within("cls_normalizer", usual.cls_normalizer, 0),
            .dfl_normalizer = keys.real_within("dfl_normalizer", usual.dfl_normalizer, 0),
            .one_to_one = keys.flag("one_to_one", selection.max_overlap == 1.0F)};
}

/// Finds each label's best cells in the table of the joined scales.
class TaskAlignedAssigner {
public:
    TaskAlignedAssigner(const AnchorFreeHead& kind, int classes, std::span<const float> raw)
        : kind_(kind), channels_(kind.decoder.first_class() + classes), raw_(raw), boxes_(raw.size() / channels_) {
        for (const Size grid : kind.grids)
            first_cells_.push_back(first_cells_.back() + int64_t{grid.width} * grid.height);
    }

    std::vector<AssignedCell> best_cells(const Label& label) {
        std::vector<AssignedCell> found;
        const Box box = box_of(label);
        for (int scale = 0; scale < std::ssize(kind_.grids); ++scale) {
            const Range rows = centres_between(box.top(), box.bottom(), kind_.grids[scale].height);
            const Range columns = centres_between(box.left(), box.right(), kind_.grids[scale].width);
            for (int row = rows.begin; row < rows.end; ++row) {
                for (int column = columns.begin; column < columns.end; ++column)
                    found.push_back(candidate(scale, row, column, label));
            }
        }
        if (found.empty()) found.push_back(cell_around(label));

        const auto end = found.begin() + std::min<ptrdiff_t>(kind_.keys.top_cells, std::ssize(found));
        std::ranges::partial_sort(found, end, {}, [](const AssignedCell& c) { return std::pair(-c.metric, c.offset); });
        found.erase(end, found.end());
        return found;
    }

private:
    /// For a label so small that it holds no cell's centre, and would otherwise never be learned.
    AssignedCell cell_around(const Label& label) {
        const auto finest = std::ranges::max_element(kind_.grids, {}, &Size::width);
        const BoxPosition at = cell_of(label, *finest);
        return candidate(static_cast<int>(finest - kind_.grids.begin()), at.row, at.column, label);
    }

    AssignedCell candidate(int scale, int row, int column, const Label& label) {
        const Size grid = kind_.grids[scale];
        const int64_t cell = first_cells_[scale] + int64_t{row} * grid.width + column;
        const int64_t offset = cell * channels_;
        const Prior<float> prior{grid, static_cast<float>(column), static_cast<float>(row)};
        const auto raw = [&](int channel) { return raw_[offset + channel]; };
        std::optional<Box>& box = boxes_[cell];
        if (!box) box = kind_.decoder.box<ScalarMath>(raw, prior);

        const float overlap = iou(*box, box_of(label));
        const double score = ScalarMath::logistic(raw(kind_.decoder.first_class() + label.class_id));
        const double metric = std::pow(score, kind_.keys.score_power) * std::pow(double{overlap}, kind_.keys.iou_power);
        // NaN from a diverged network would break the sorting. The loss reports the divergence.
        if (!std::isfinite(metric + overlap)) return {prior, offset, &label};
        return {prior, offset, &label, overlap, metric};
    }

    const AnchorFreeHead& kind_;
    int channels_;
    std::span<const float> raw_;
    std::vector<std::optional<Box>> boxes_;  // of the cells that have been decoded
    std::vector<int64_t> first_cells_{0};    // of each scale
};

/// A label's best cell should score its best IoU, and the others less in proportion to their metric.
void set_target_scores(std::span<AssignedCell> cells, std::span<const Label> labels) {
    std::vector<AssignedCell> best(labels.size());
    for (const AssignedCell& cell : cells) {
        AssignedCell& record = best[cell.label - labels.data()];
        record.iou = std::max(record.iou, cell.iou);
        record.metric = std::max(record.metric, cell.metric);
    }
    for (AssignedCell& cell : cells) {
        AssignedCell& record = best[cell.label - labels.data()];
        cell.score = record.iou * static_cast<float>(record.metric > 0 ? cell.metric / record.metric : 1);
        cell.is_best = cell.metric == record.metric && !std::exchange(record.is_best, true);
    }
}

// Each term of the loss adds its negative gradient to `delta`, and returns its cost.

/// Distribution focal loss (Li et al., arXiv 2006.04388): a cross-entropy with the two bins around the true distance.
double distribution_focal_loss(std::span<const float> logits, std::span<const float> shares, float distance,
                               float weight, std::span<float> delta) {
    const float reachable = std::clamp(distance, 0.0F, static_cast<float>(logits.size()) - 1.01F);
    const auto below = static_cast<size_t>(reachable);
    const float beyond = reachable - static_cast<float>(below);
    for (size_t bin = 0; bin < shares.size(); ++bin) delta[bin] -= weight * shares[bin];
    delta[below] += weight * (1 - beyond);
    delta[below + 1] += weight * beyond;

    const auto top = std::ranges::max_element(logits) - logits.begin();  // whose share cannot have underflowed
    return weight * (logits[top] - std::log(shares[top]) - std::lerp(logits[below], logits[below + 1], beyond));
}

/// The box terms: 1 - CIoU, and the focal loss of each side, or without bins its error as a fraction of the input.
/// Boxes are measured in cells, so aspect ratios are true.
double box_loss(const AnchorFreeHead& kind, const AssignedCell& cell, float weight, std::span<const float> logits,
                std::span<float> delta) {
    const TaskAlignedLoss& keys = kind.keys;
    const int bins = kind.decoder.bins;
    const auto in_cells = [grid = cell.prior.grid](const Box& box) {
        constexpr float least = 1e-6F;  // or its aspect ratio would be 0 / 0
        const Box scaled = box.scaled(static_cast<float>(grid.width), static_cast<float>(grid.height));
        return Box{scaled.x, scaled.y, std::max(scaled.width, least), std::max(scaled.height, least)};
    };
    const auto distances = kind.decoder.distances<ScalarMath, float>([&](int channel) { return logits[channel]; });
    const Box box = in_cells(kind.decoder.box_around(cell.prior, distances));
    const Box target = in_cells(box_of(*cell.label));
    const float x = cell.prior.column + 0.5F;
    const float y = cell.prior.row + 0.5F;
    const std::array wanted{x - target.left(), y - target.top(), target.right() - x, target.bottom() - y};
    const std::array<float, 4> ascent = ciou_gradient(box, target);

    double cost = weight * keys.iou_normalizer * (1 - overlap(IouKind::ciou, box, target));
    for (int side = 0; side < box_sides; ++side) {
        const float pull = weight * keys.iou_normalizer * ascent[side];
        const float side_weight = weight * keys.dfl_normalizer / box_sides;
        if (bins == 1) {
            const auto cells = static_cast<float>(side % 2 == 0 ? cell.prior.grid.width : cell.prior.grid.height);
            const float error = wanted[side] - distances[side];
            delta[side] += pull + std::copysign(side_weight / cells, error);
            cost += side_weight / cells * std::abs(error);
            continue;
        }
        const std::span<const float> bin_logits = logits.subspan(side * bins, bins);
        const std::span<float> bin_deltas = delta.subspan(side * bins, bins);
        std::vector<float> shares(bin_logits.begin(), bin_logits.end());
        apply_softmax(shares);
        for (int bin = 0; bin < bins; ++bin)
            bin_deltas[bin] += pull * shares[bin] * (static_cast<float>(bin) - distances[side]);
        cost += distribution_focal_loss(bin_logits, shares, wanted[side], side_weight, bin_deltas);
    }
    return cost;
}

/// Where in a cell its distances start, at a scale with this grid.
float origin_in_cell(std::string_view origin, Size grid, Size input) {
    if (origin == "corner") return 0;
    const float pixel = static_cast<float>(grid.width) / static_cast<float>(input.width);
    return origin == "pixel_centre" ? (1 - pixel) / 2 : 0.5F;
}

/// Empty if the cells are to be spread evenly over the input.
std::vector<int> read_strides(LayerContext& layer, std::span<const Extras> scales) {
    std::vector<int> strides = layer.keys().integers("strides", limits::extent);
    if (!strides.empty() && (strides.size() != scales.size() || scales.front().any()))
        layer.fail("strides", "needs one stride for each scale, and has them only for boxes", "correct or remove them");
    return strides;
}

/// Gives `kind` branches of its own on `source`.
void add_branches(LayerContext& layer, layers::Block& block, ValueId source, int classes, AnchorFreeHead& kind) {
    const auto branch = [&](int filters, int outputs) {
        return layers::project(layer, block.convolve(block.convolve(source, {filters, 3}), {filters, 3}), outputs);
    };
    const auto next_array = [&] { return static_cast<ParameterId>(layer.graph().parameters.size()); };
    const int box_channels = kind.decoder.first_class();
    kind.box_branch = branch(std::max(box_channels, kind.least_class_filters / 4), box_channels);
    kind.class_arrays.begin = next_array();
    kind.class_branch = branch(class_filters(kind, classes), classes);
    kind.class_arrays.end = next_array();
}

}  // namespace

ValueId AnchorFreeHead::read(LayerContext& layer) {
    Keys& section = layer.keys();
    const bool lists_branches = section.has("boxes") || section.has("scores");
    if (lists_branches && section.has("layers"))
        layer.fail("layers", "has layers as well as boxes or scores", "give either layers, or boxes and scores");
    std::optional<layers::Block> block;
    if (!lists_branches) block.emplace(layer);
    section.require("classes");
    const int classes = section.integer("classes", 1, limits::channels);
    const int bins = section.integer("bins", 16, {1, 256});
    const std::string_view origin = section.choice("origin", {"centre", "pixel_centre", "corner"});
    AnchorFreeHead kind{.decoder = {.bins = bins},
                        .keys = read_aligned_loss(layer.training_keys(), layer.graph().selection)};
    const std::vector<ValueId> sources = read_scales(layer, lists_branches ? "boxes" : "layers");
    kind.grids = grids_of(layer, sources);
    kind.least_class_filters = layer.shape(sources.front()).channels;
    std::vector<ValueId> scores;
    if (lists_branches) {
        read_branch(layer, "boxes", kind.grids, kind.decoder.first_class(), fmt::format("4 sides × bins={}", bins));
        scores = read_scores(layer, kind.grids, classes);
    }
    const std::vector<Extras> extras = read_extras(layer, kind.grids, 1, kind.decoder.origin);
    const std::vector<int> strides = read_strides(layer, extras);
    const Size input = layer.shape(Graph::input).size();

    std::vector<ValueId> raw;
    for (int scale = 0; scale < std::ssize(sources); ++scale) {
        Head head{.classes = classes, .grid = kind.grids[scale], .scale = scale, .extras = extras[scale]};
        kind.decoder.origin = origin_in_cell(origin, head.grid, input);
        if (!strides.empty()) {
            kind.decoder.grid_width = static_cast<float>(1.0 * head.grid.width * strides[scale] / input.width);
            kind.decoder.grid_height = static_cast<float>(1.0 * head.grid.height * strides[scale] / input.height);
        }
        if (head.extras.angles) head.extras.angles->origin = kind.decoder.origin;
        if (block) {
            add_branches(layer, *block, sources[scale], classes, kind);
        } else {
            kind.box_branch = sources[scale];
            kind.class_branch = scores[scale];
            head.scores_layer = layer_of(layer.graph(), scores[scale]);
        }
        head.kind = kind;
        raw.push_back(layer.add_head(std::move(head), layer.emit(Concat{}, {kind.box_branch, kind.class_branch})));
    }
    return raw.front();
}

std::string AnchorFreeHead::fingerprint() const {
    // An exact origin would tie the file to a size, if the input is no multiple of the stride.
    if (decoder.origin != Decoder{}.origin) return decoder.origin == 0 ? "corner" : "pixel_centre";
    return AnchorDecoder{}.fingerprint();  // as version 1 of the int8 file has it
}

void AnchorFreeHead::check_trainable(Keys& section, const Section* /*previous*/) const {
    if (decoder.origin != Decoder{}.origin)
        section.reject("origin", "has another origin than centre, and so can run but not train",
                       "remove the origin, or start from another network");
    if (section.has("strides")) section.reject("strides", "has strides, and so can run but not train", "remove them");
}

void AnchorFreeHead::resize_for_classes(const Head& head, int classes, std::span<ParameterSpec> arrays) const {
    if (head.scores_layer) return;
    const std::span<ParameterSpec> branch = arrays.subspan(class_arrays.begin, class_arrays.size());
    const int filters = class_filters(*this, classes);
    bool reads_source = true;
    for (ParameterSpec& spec : branch) {
        spec.rows = filters;
        if (spec.role != ParameterRole::weights || std::exchange(reads_source, false)) continue;
        spec.columns = spec.columns / class_filters(*this, head.classes) * filters;
    }
    for (ParameterSpec& spec : branch.last(2)) spec.rows = classes;
}

std::vector<InitialBiases> AnchorFreeHead::initial_biases(const Head& head) const {
    // Boxes about three cells wide. Even bins would make them 15, and since a label weighs as much as its best IoU,
    // small objects would be slow to start.
    std::vector<float> distances(decoder.first_class());
    for (int channel = 0; channel < std::ssize(distances); ++channel)
        distances[channel] = decoder.bins == 1 ? 1.5F : -0.5F * static_cast<float>(channel % decoder.bins);
    // A few objects at each scale, of any class.
    const float score = std::min(5 / static_cast<float>(head.boxes() * head.classes), 0.01F);
    return {{box_branch, distances}, {class_branch, std::vector<float>(head.classes, logit(score))}};
}

std::vector<AssignedCell> AnchorFreeHead::assign(const Head& head, std::span<const float> raw,
                                                 std::span<const Label> labels) const {
    TaskAlignedAssigner assigner(*this, head.classes, raw);
    std::vector<AssignedCell> cells;
    for (const Label& label : labels) {
        if (has_area(label)) std::ranges::copy(assigner.best_cells(label), std::back_inserter(cells));
    }
    std::ranges::sort(cells, {}, [](const AssignedCell& c) { return std::tuple(c.offset, -c.iou, c.label); });
    const auto same_cell = [](const AssignedCell& a, const AssignedCell& b) { return a.offset == b.offset; };
    cells.erase(std::unique(cells.begin(), cells.end(), same_cell), cells.end());
    set_target_scores(cells, labels);
    return cells;
}

double AnchorFreeHead::loss(const Head& head, const LossInput& input, View delta) const {
    const std::span<const float> raw(input.raw.data, input.raw.shape.count());
    const std::span<float> deltas(delta.data, raw.size());
    const std::vector<AssignedCell> cells = assign(head, raw, input.labels);
    const auto target_of = [&](const AssignedCell& cell) { return keys.one_to_one && !cell.is_best ? 0 : cell.score; };
    float scores = 0;
    float targets = 0;
    for (const AssignedCell& cell : cells) {
        scores += cell.score;
        targets += target_of(cell);
    }
    const float box_unit = 1 / std::max(scores, 1.0F);
    const float class_unit = keys.cls_normalizer / std::max(targets, 1.0F);

    double cost = 0;
    const int first_class = decoder.first_class();
    for (size_t first = first_class; first < raw.size(); first += first_class + head.classes) {
        cost += background_loss(raw.subspan(first, head.classes), class_unit, deltas.subspan(first, head.classes));
    }
    for (const AssignedCell& cell : cells) {
        const float weight = box_unit * cell.score;
        const int64_t offset = cell.offset;
        cost += box_loss(*this, cell, weight, raw.subspan(offset, first_class), deltas.subspan(offset, first_class));
        // A cross-entropy is linear in its target, so this raises the target of the label's class from 0 to the score.
        const int64_t truth = offset + first_class + cell.label->class_id;
        deltas[truth] += class_unit * target_of(cell);
        cost -= class_unit * target_of(cell) * raw[truth];
    }
    return cost;
}

}  // namespace dusknet::heads
