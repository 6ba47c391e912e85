#include "export/heads.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/error.h"
#include "export/symbols.h"
#include "heads/extras.h"
#include "heads/registry.h"

namespace dusknet {
namespace {

constexpr int entry_axis = 2;

/// A head's input as [1][box][entry], which is a decoder's `raw`.
struct EntryTable {
    Symbol table;
    int64_t boxes = 0;

    Symbol entries(int first, int count) const { return slice(table, entry_axis, first, count); }
    Symbol operator()(int entry) const { return entries(entry, 1); }

    /// As `heads::mean_bins`, for all runs at once.
    void mean_bins(int first, int bins, std::span<Symbol> means) const {
        const int count = static_cast<int>(means.size());
        std::vector<float> values(bins);
        std::iota(values.begin(), values.end(), 0.0F);
        const Symbol weights = softmax(reshape(entries(first, count * bins), {1, boxes * count, bins}));
        const Symbol all =
            reshape(call("MatMul", {weights, table.builder->floats(values, {bins, 1})}), {1, boxes, count});
        for (int run = 0; run < count; ++run) means[run] = slice(all, entry_axis, run, 1);
    }
};

/// For a tensor in which each cell's channels are its boxes, one after the other.
EntryTable by_box(const Symbol& tensor, int64_t boxes, int entries) {
    return {reshape(transpose(tensor, {0, 2, 3, 1}), {1, boxes, entries}), boxes};
}

template <class Decoder>
EntryTable as_table(const Head& head, const Decoder& decoder, const Symbol& input) {
    const int64_t boxes = head.boxes();
    const int entries = decoder.first_class() + head.classes;
    if constexpr (heads::has_flat_input<Decoder>) {
        Integers sources;
        for (int box = 0; box < boxes; ++box) {
            for (int entry = 0; entry < entries; ++entry) {
                sources.push_back(decoder.flat_index(box / head.boxes_per_cell, box % head.boxes_per_cell, entry));
            }
        }
        return {reshape(gather(call("Flatten", {input}), 1, sources), {1, boxes, entries}), boxes};
    }
    return by_box(input, boxes, entries);
}

/// Each member is a column of the table.
heads::Prior<Symbol> priors(OnnxBuilder& builder, const Head& head) {
    const Size grid = head.grid;
    const int64_t boxes = head.boxes();
    const auto for_each_box = [&](const auto& value_of) {
        std::vector<float> values(boxes);
        for (int box = 0; box < boxes; ++box) {
            values[box] = static_cast<float>(value_of(box / head.boxes_per_cell, box % head.boxes_per_cell));
        }
        return builder.floats(values, {1, boxes, 1});
    };
    heads::Prior<Symbol> prior{.grid = grid,
                               .column = for_each_box([&](int cell, int /*slot*/) { return cell % grid.width; }),
                               .row = for_each_box([&](int cell, int /*slot*/) { return cell / grid.width; })};
    if (head.anchors.empty()) return prior;
    prior.anchor_width = for_each_box([&](int /*cell*/, int slot) { return head.anchors[slot].width; });
    prior.anchor_height = for_each_box([&](int /*cell*/, int slot) { return head.anchors[slot].height; });
    return prior;
}

template <class Decoder>
Symbol write_scores(const Decoder& decoder, int classes, const EntryTable& raw) {
    const Symbol values = raw.entries(decoder.first_class(), classes);
    if constexpr (heads::has_objectness<Decoder>) {
        const heads::ClassEncoding encoding = decoder.class_encoding();
        const Symbol objectness = decoder.template objectness<SymbolMath>(raw(Decoder::objectness_entry));
        const Symbol confidence = decoder.template confidence<SymbolMath>(objectness, raw);
        return confidence * heads::likelihood<SymbolMath>(
                                encoding, encoding == heads::ClassEncoding::softmax ? softmax(values) : values);
    }
    return SymbolMath::logistic(values);
}

/// A head's share of one of the file's outputs.
struct DecodedPart {
    std::string name;
    Symbol values;  // [1][box], and then the dimensions of a box
    Integers of_a_box;
};

/// Of tensors that are each [1][box][count], as [1][box][count][tensor].
Symbol stacked(std::vector<Symbol> tensors, int64_t boxes, int count) {
    for (Symbol& tensor : tensors) tensor = reshape(tensor, {1, boxes, count, 1});
    return concat(tensors, entry_axis + 1);
}

DecodedPart write_keypoints(const KeypointBranch& branch, const EntryTable& raw, const heads::Prior<Symbol>& prior) {
    const auto each = [&](int value) { return slice(raw.table, entry_axis, value, branch.count, branch.values); };
    const auto [x, y] = heads::keypoint_of<Symbol>(branch, {each(0), each(1)}, prior);
    std::vector<Symbol> values{x, y};
    if (branch.values > 2) values.push_back(SymbolMath::logistic(each(2)));
    return {"keypoints", stacked(values, raw.boxes, branch.count), {branch.count, branch.values}};
}

DecodedPart write_corners(const BasicOrientedBox<Symbol>& box, int64_t boxes) {
    std::vector<Symbol> values;
    for (const auto& [x, y] : box.corners()) values.insert(values.end(), {x, y});
    return {"corners", reshape(concat(values, entry_axis), {1, boxes, 4, 2}), {4, 2}};
}

std::vector<DecodedPart> write_head(const Graph& graph, const Head& head, std::span<const Symbol> symbols) {
    const heads::Prior<Symbol> prior = priors(*symbols[head.input].builder, head);
    auto [box, scores] = heads::visit(head, [&](const auto& kind) {
        const EntryTable raw = as_table(head, kind.decoder, symbols[head.input]);
        return std::pair{kind.decoder.template box<SymbolMath>(raw, prior),
                         write_scores(kind.decoder, head.classes, raw)};
    });
    const auto entries_of = [&](ValueId branch) { return graph.shape(branch).channels / head.boxes_per_cell; };
    const auto table_of = [&](ValueId branch) { return by_box(symbols[branch], head.boxes(), entries_of(branch)); };

    std::vector<DecodedPart> parts;
    const auto& [masks, keypoints, angles] = head.extras;
    if (keypoints) parts.push_back(write_keypoints(*keypoints, table_of(keypoints->input), prior));
    if (angles) {
        const auto oriented = heads::turned<SymbolMath>(box, *angles, table_of(angles->input).table, prior);
        box = oriented.bounds();
        parts.push_back(write_corners(oriented, head.boxes()));
    }
    if (masks)
        parts.push_back({"mask_coefficients", table_of(masks->coefficients).table, {entries_of(masks->coefficients)}});
    parts.insert(parts.begin(), {{"boxes", concat({box.x, box.y, box.width, box.height}, entry_axis), {4}},
                                 {"scores", scores, {head.classes}}});
    return parts;
}

/// A head's boxes as [1][box][entry], with the entries that `layout` has. Sizes are in pixels.
template <class Decoder>
Symbol rows_in(OnnxLayout layout, const Head& head, const Decoder& decoder, const Symbol& input, Size size) {
    const EntryTable raw = as_table(head, decoder, input);
    if (layout == OnnxLayout::yolox)  // whose users decode the boxes themselves
        return concat({raw.entries(0, 4), SymbolMath::logistic(raw.entries(4, 1 + head.classes))}, entry_axis);
    const auto box = decoder.template box<SymbolMath>(raw, priors(*input.builder, head));
    const auto width = static_cast<float>(size.width);
    const auto height = static_cast<float>(size.height);
    const Symbol scores =
        layout == OnnxLayout::yolov5 ? raw.entries(4, 1 + head.classes) : write_scores(decoder, head.classes, raw);
    return concat({box.x * width, box.y * height, box.width * width, box.height * height, scores}, entry_axis);
}

bool suits(OnnxLayout layout, const Head& head) {
    const auto* yolo = std::any_cast<heads::YoloHead>(&head.kind);
    if (head.extras.any()) return false;
    if (layout == OnnxLayout::yolov5) return yolo != nullptr && yolo->decoder.new_coords;
    return layout != OnnxLayout::yolox || std::any_cast<heads::YoloxHead>(&head.kind) != nullptr;
}

/// The `count` best pairs of a box and a class, each as left, top, right, bottom, score and class.
Symbol best_objects(const EntryTable& rows, int classes, int64_t count) {
    OnnxBuilder& builder = *rows.table.builder;
    const auto [scores, places] = builder.top_k(reshape(rows.entries(4, classes), {rows.boxes * classes}), count);
    const Symbol divisor = builder.integers({classes});
    const EntryTable chosen{call("Gather", {rows.entries(0, 4), call("Div", {places, divisor})}, {{"axis", 1}})};
    const Symbol centres = chosen.entries(0, 2);
    const Symbol halves = chosen.entries(2, 2) * 0.5F;
    const Symbol class_ids = builder.as_floats(call("Mod", {places, divisor}));
    return concat(
        {centres - halves, centres + halves, reshape(scores, {1, count, 1}), reshape(class_ids, {1, count, 1})},
        entry_axis);
}

}  // namespace

void write_heads_as(OnnxLayout layout, OnnxBuilder& builder, const Graph& graph, std::span<const Symbol> symbols) {
    const Size size = graph.shape(Graph::input).size();
    std::vector<Symbol> shares;
    int64_t boxes = 0;
    for (const Head& head : graph.heads) {
        if (!suits(layout, head)) throw Error("the head does not suit the cfg's export_layout", "remove that key");
        boxes += head.boxes();
        shares.push_back(heads::visit(
            head, [&](const auto& kind) { return rows_in(layout, head, kind.decoder, symbols[head.input], size); }));
    }
    const Symbol rows = concat(shares, 1);
    const int classes = graph.heads.front().classes;
    if (layout != OnnxLayout::ultralytics) {
        builder.output(layout == OnnxLayout::yolox ? "output" : "output0", rows, {1, boxes, 5 + classes});
    } else if (is_end_to_end(graph)) {
        const int64_t count = std::min<int64_t>(graph.selection.max_objects.value_or(300), boxes);
        builder.output("output0", best_objects({rows, boxes}, classes, count), {1, count, 6});
    } else {
        builder.output("output0", transpose(rows, {0, 2, 1}), {1, 4 + classes, boxes});
    }
}

void write_heads(OnnxBuilder& builder, const Graph& graph, std::span<const Symbol> symbols) {
    int64_t boxes = 0;
    std::vector<std::vector<DecodedPart>> decoded;
    for (const Head& head : graph.heads) {
        boxes += head.boxes();
        decoded.push_back(write_head(graph, head, symbols));
    }
    for (size_t output = 0; output < decoded.front().size(); ++output) {
        std::vector<Symbol> shares;
        shares.reserve(decoded.size());
        for (const std::vector<DecodedPart>& parts : decoded) shares.push_back(parts[output].values);
        const DecodedPart& first = decoded.front()[output];
        Integers dimensions = first.of_a_box;
        dimensions.insert(dimensions.begin(), {1, boxes});
        builder.output(first.name, concat(shares, 1), dimensions);
    }
    if (const std::optional<MaskBranch>& masks = graph.heads.front().extras.masks)
        builder.output("prototypes", symbols[masks->prototypes], dimensions_of(graph.shape(masks->prototypes)));
}

}  // namespace dusknet
