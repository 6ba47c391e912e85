#include "cli/reports/profile_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/table.h"
#include "cli/wording.h"
#include "core/shape.h"
#include "formats/text.h"

namespace dusknet::cli {
namespace {

/// A block can have a dozen kernels, which are then named by their algorithms alone.
std::string brief(const std::string& kernels) {
    constexpr size_t room = 72;
    if (kernels.size() <= room) return kernels;
    std::vector<std::string_view> algorithms;
    for (const std::string_view kernel : split(kernels, '+')) {
        for (const std::string_view link : split(kernel, '>')) {
            const std::string_view name = words_of(link).front();
            if (std::ranges::count(algorithms, name) == 0) algorithms.push_back(name);
        }
    }
    return fmt::to_string(fmt::join(algorithms, "+"));
}

std::vector<Table::Column> time_columns() {
    return {{"layer", Table::Align::right}, {"kind"}, {"output", Table::Align::right}, {"ms", Table::Align::right},
            {"share", Table::Align::right}, {}};
}

/// A layer that costs nothing, such as a head, gets no figures. The total has no layers, and so no shape or bar.
std::vector<std::string> layer_cells(const LayerTime& row, double total_ms, double longest_ms) {
    constexpr int bar_width = 10;
    const bool is_total = row.layers.empty();
    const std::string output = is_total ? "" : to_string(Shape{row.channels, row.height, row.width});
    if (row.ms <= 0) return {index_ranges(row.layers), row.kind, output};
    return {index_ranges(row.layers),
            row.kind,
            output,
            fmt::format("{:.3f}", row.ms),
            fmt::format("{:.1f}%", 100 * row.ms / total_ms),
            is_total ? "" : bar(row.ms / longest_ms, bar_width)};
}

/// With GFLOP/s, the bytes moved, how close the row comes to a limit, and the kernel.
std::vector<std::string> layer_cells(const LayerProfile& row, double total_ms, double longest_ms) {
    std::vector<std::string> cells = layer_cells(static_cast<const LayerTime&>(row), total_ms, longest_ms);
    if (row.ms <= 0) return cells;
    const std::string rate = row.flops > 0 ? fmt::format("{:.1f}", row.flops / row.ms / 1e6) : "";
    cells.insert(cells.end(), {rate, with_prefix(row.bytes, "B"),
                               fmt::format("{:3.0f}% {}", 100 * row.share_of_limit, row.limit), brief(row.kernel)});
    return cells;
}

template <class Row>
std::string table_of_layers(const std::vector<Table::Column>& columns, const std::vector<Row>& rows, const Row& total) {
    double longest_ms = 0;
    for (const Row& row : rows) longest_ms = std::max(longest_ms, row.ms);
    Table table(columns);
    for (const Row& row : rows) table.add(layer_cells(row, total.ms, longest_ms));
    table.add_rule();
    table.add(layer_cells(total, total.ms, longest_ms));
    return table.text();
}

/// By the layers that run together. A layer of several steps has the largest of theirs.
using WorkingSets = std::map<std::vector<int>, int64_t>;

WorkingSets working_sets(const Footprint& footprint) {
    WorkingSets sets;
    for (const WorkingSet& step : footprint.steps) sets[step.layers] = std::max(sets[step.layers], step.bytes());
    return sets;
}

std::string in_bytes(int64_t count) { return with_prefix(static_cast<double>(count), "B"); }

std::string footprint_table(const std::vector<Footprint>& footprints) {
    Table table({{"on a device"}, {"weights", Table::Align::right}, {"peak activations", Table::Align::right}});
    for (const Footprint& footprint : footprints) {
        table.add({footprint.precision, in_bytes(footprint.weight_bytes), in_bytes(footprint.peak_activation_bytes)});
    }
    return table.text();
}

/// A line for each layer whose working set exceeds `budget` at some precision.
std::string budget_text(const std::vector<Footprint>& footprints, int64_t budget) {
    std::string text = fmt::format("Layers whose working set exceeds the budget of {} bytes\n", budget);
    std::vector<Table::Column> columns{{"layers"}};
    std::vector<WorkingSets> sets;
    for (const Footprint& footprint : footprints) {
        const std::vector<int>& over = footprint.over_budget;
        text += fmt::format("  in {}: {}\n", footprint.precision, over.empty() ? "none" : index_ranges(over));
        columns.push_back({footprint.precision, Table::Align::right});
        sets.push_back(working_sets(footprint));
    }
    Table table(columns);
    bool is_any_over = false;
    for (const auto& [layers, widest] : sets.front()) {
        if (widest <= budget) continue;
        is_any_over = true;
        std::vector<std::string> cells{index_ranges(layers)};
        for (const WorkingSets& set : sets)
            cells.push_back(set.at(layers) > budget ? in_bytes(set.at(layers)) : "fits");
        table.add(std::move(cells));
    }
    return is_any_over ? text + "\n" + table.text() : text;
}

std::string footprint_json(const std::vector<Footprint>& footprints, bool has_budget) {
    const auto member = [&](const Footprint& footprint) {
        const std::string over =
            has_budget ? fmt::format(R"(, "over_budget": [{}])", fmt::join(footprint.over_budget, ", ")) : "";
        return fmt::format(R"("{}": {{"weight_bytes": {}, "peak_activation_bytes": {}{}}})", footprint.precision,
                           footprint.weight_bytes, footprint.peak_activation_bytes, over);
    };
    return "{" + joined(footprints, ",\n  ", member) + "}";
}

std::string size_text(const NetworkProfile& network) {
    return to_string(Size{network.size.width, network.size.height});
}

std::string marked_size(const NetworkProfile& network) {
    return size_text(network) + (network.kept_own_size ? "*" : "");
}

std::string row_json(const LayerProfile& row) {
    return fmt::format(R"(  {{"indices": [{}], "kind": {}, "kernel": {}, "ms": {:.6f}, "flops": {:.0f},
   "executed_flops": {:.0f}, "bytes": {}, "limit": "{}", "share_of_limit": {:.3f}}})",
                       fmt::join(row.layers, ", "), json_string(row.kind), json_string(row.kernel), row.ms, row.flops,
                       row.executed_flops, row.bytes, row.limit, row.share_of_limit);
}

std::string network_json(const NetworkProfile& network, const ProfileOptions& options) {
    std::string optional_fields;
    for (const auto& [key, value] :
         {std::pair("tail_ms", network.tail_ms), {"detect_ms", network.detect_ms}, {"joules", network.joules}}) {
        if (value) optional_fields += fmt::format(R"( "{}": {:.6f},)", key, *value);
    }
    if (const std::optional<Timings>& stages = network.stages) {
        optional_fields +=
            fmt::format(R"( "stages": {{"read_ms": {:.6f}, "resize_ms": {:.6f}, "forward_ms": {:.6f}, )"
                        R"("boxes_ms": {:.6f}, "nms_ms": {:.6f}}},)",
                        stages->read_ms, stages->resize_ms, stages->forward_ms, stages->boxes_ms, stages->nms_ms);
    }
    return fmt::format(
        R"({{"cfg": {}, "width": {}, "height": {}, "fixed_size": {},
 "backend": {}, "isa": {}, "precision": "{}", "threads": {},
 "runs": {}, "busy": {}, "forward_ms": {:.6f}, "p95_ms": {:.6f},{} "flops": {:.0f}, "parameters": {},
 "peak_activation_bytes": {}, "weight_bytes": {}, "scratch_bytes": {},
 "footprints": {},
 "layers": [
{}]}})",
        json_string(network.cfg.string()), network.size.width, network.size.height, network.has_fixed_size,
        json_string(options.options.backend), json_string(network.isa), network.precision, network.threads,
        network.runs, network.is_busy, network.forward_ms, network.p95_ms, optional_fields, network.flops,
        network.parameters, network.activation_bytes, network.weight_bytes, network.scratch_bytes,
        footprint_json(network.footprints, options.budget.has_value()), joined(network.layers, ",\n", row_json));
}

std::string layers_text(const NetworkProfile& network, bool paced) {
    Table totals({{}, {}});
    totals.add({"forward pass",
                fmt::format("{:.3f} ms, {:.1f} frames a second ({} {})", network.forward_ms, 1000 / network.forward_ms,
                            network.is_busy ? "on a busy machine, estimated from" : "the median of",
                            counted(network.runs, "run"))});
    if (paced) totals.add({"95th percentile", fmt::format("{:.3f} ms", network.p95_ms)});
    if (network.tail_ms) totals.add({"then", fmt::format("{:.3f} ms for the file's other nodes", *network.tail_ms)});
    if (network.detect_ms && network.stages) {
        const Timings& stages = *network.stages;
        totals.add({"file to pixels", fmt::format("{:.3f} ms", stages.read_ms)});
        totals.add(
            {"pixels to objects",
             fmt::format("{:.3f} ms (resizing {:.3f}, its pass {:.3f}, boxes {:.3f}, NMS {:.3f})", *network.detect_ms,
                         stages.resize_ms, stages.forward_ms, stages.boxes_ms, stages.nms_ms)});
    }
    if (network.joules) totals.add({"energy", fmt::format("{:.3g} J for each image", *network.joules)});
    totals.add({"work", with_prefix(network.flops, "FLOP")});
    totals.add({"parameters", with_prefix(network.parameters, "")});
    totals.add({"peak memory",
                fmt::format("{} (weights {}, activations {}, scratch {})", with_prefix(network.peak_bytes(), "B"),
                            with_prefix(network.weight_bytes, "B"), with_prefix(network.activation_bytes, "B"),
                            with_prefix(network.scratch_bytes, "B"))});
    const MachineLimits& limits = network.limits;
    totals.add(
        {"limits here", fmt::format("{:.0f} GFLOP/s; reading activations {:.0f} GB/s, and these weights {:.0f} GB/s",
                                    limits.flops / 1e6, limits.activation_bytes / 1e6, limits.weight_bytes / 1e6)});
    std::vector<Table::Column> columns = time_columns();
    columns.insert(columns.end(),
                   {{"GFLOP/s", Table::Align::right}, {"moved", Table::Align::right}, {"of limit"}, {"kernel"}});
    return table_of_layers(columns, network.layers, network.total) + "\n" + totals.text() + "\n" +
           footprint_table(network.footprints);
}

/// "12 (31%), 0-1 (9%), 4 (7%)"
std::string costliest_layers(const NetworkProfile& network) {
    constexpr size_t shown = 3;
    std::vector<LayerProfile> rows = network.layers;
    std::stable_sort(rows.begin(), rows.end(),
                     [](const LayerProfile& a, const LayerProfile& b) { return a.ms > b.ms; });
    rows.resize(std::min(rows.size(), shown));
    return joined(rows, ", ", [&](const LayerProfile& row) {
        return fmt::format("{} ({:.0f}%)", index_ranges(row.layers), 100 * row.ms / network.forward_ms);
    });
}

std::string comparison_text(const std::vector<NetworkProfile>& networks, bool paced) {
    constexpr int after_ms = 3;
    std::vector<Table::Column> columns{{"network"},
                                       {"size"},
                                       {"ms", Table::Align::right},
                                       {"frames/s", Table::Align::right},
                                       {"GFLOP", Table::Align::right},
                                       {"parameters", Table::Align::right},
                                       {"peak memory", Table::Align::right},
                                       {"costliest layers"}};
    if (paced) columns.insert(columns.begin() + after_ms, {"95% ms", Table::Align::right});
    if (networks.front().detect_ms) columns.insert(columns.begin() + after_ms, {"detect ms", Table::Align::right});
    Table table(columns);
    for (const NetworkProfile& network : networks) {
        std::vector<std::string> cells{network.cfg.string(),
                                       marked_size(network),
                                       fmt::format("{}{:.2f}", network.is_busy ? "~" : "", network.forward_ms),
                                       fmt::format("{:.1f}", 1000 / network.forward_ms),
                                       fmt::format("{:.2f}", network.flops / 1e9),
                                       with_prefix(network.parameters, ""),
                                       with_prefix(network.peak_bytes(), "B"),
                                       costliest_layers(network)};
        if (paced) cells.insert(cells.begin() + after_ms, fmt::format("{:.2f}", network.p95_ms));
        if (network.detect_ms) cells.insert(cells.begin() + after_ms, fmt::format("{:.2f}", *network.detect_ms));
        table.add(std::move(cells));
    }
    return table.text();
}

}  // namespace

std::string layer_table(const std::vector<LayerTime>& layers) {
    LayerTime total{.kind = "total"};
    for (const LayerTime& layer : layers) total.ms += layer.ms;
    return table_of_layers(time_columns(), layers, total);
}

std::string remark_on_size(const NetworkProfile& network) {
    return fmt::format("{} has one size, {}: its connected or local layers fit no other", network.cfg.string(),
                       size_text(network));
}

std::string profile_text(const ProfileResult& result, const ProfileOptions& options) {
    const NetworkProfile& first = result.networks.front();
    const bool compares = result.networks.size() > 1;
    const bool paced = options.fps.has_value();
    const std::string setting = fmt::format("{} backend, {}, {}, {}", options.options.backend, first.isa,
                                            first.precision, counted(first.threads, "thread"));
    std::string text =
        compares ? fmt::format("One image at a time: {}\n\n{}", setting, comparison_text(result.networks, paced))
                 : fmt::format("{} at {}: {}\n\n{}", first.cfg.string(), marked_size(first), setting,
                               layers_text(first, paced));
    for (const NetworkProfile& network : result.networks) {
        const std::string which = compares ? fmt::format("{} at {}\n", network.cfg.string(), size_text(network)) : "";
        if (options.budget) text += "\n" + which + budget_text(network.footprints, *options.budget);
        if (network.kept_own_size) text += fmt::format("\n  * {}.\n", remark_on_size(network));
    }
    return text;
}

std::string profile_json(const ProfileResult& result, const ProfileOptions& options) {
    const auto to_json = [&](const NetworkProfile& network) { return network_json(network, options); };
    return fmt::format("[{}]\n", joined(result.networks, ",\n", to_json));
}

}  // namespace dusknet::cli
