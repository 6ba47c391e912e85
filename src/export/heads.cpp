#include "export/heads.h"

#include <numeric>

#include "export/symbols.h"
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
    return {reshape(transpose(input, {0, 2, 3, 1}), {1, boxes, entries}), boxes};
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

}  // namespace

DecodedHead write_head(const Head& head, const Symbol& input) {
    return heads::visit(head, [&](const auto& kind) {
        const EntryTable raw = as_table(head, kind.decoder, input);
        const BasicBox<Symbol> box = kind.decoder.template box<SymbolMath>(raw, priors(*input.builder, head));
        return DecodedHead{.boxes = concat({box.x, box.y, box.width, box.height}, entry_axis),
                           .scores = write_scores(kind.decoder, head.classes, raw)};
    });
}

}  // namespace dusknet
