#include "cli/reports/profile_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/footprint_text.h"
#include "cli/layer_table.h"
#include "cli/table.h"
#include "cli/wording.h"
#include "formats/text.h"

namespace dusknet::cli {
namespace {

std::string_view precision_of(const ProfileSubject& subject, const PlanOptions& engine) {
    return engine.gpu.half ? "fp16" : subject.model->precision();
}

std::string row_json(const LayerRow& row, const MachineLimits& limits) {
    const auto [limit, share] = bound_of(row, limits);
    return fmt::format(R"(  {{"indices": [{}], "kind": {}, "kernel": {}, "ms": {:.6f}, "flops": {:.0f},
   "executed_flops": {:.0f}, "bytes": {}, "limit": "{}", "share_of_limit": {:.3f}}})",
                       fmt::join(row.layers, ", "), json_string(row.kind), json_string(row.kernel), row.ms, row.flops,
                       row.executed_flops, row.bytes, limit, share);
}

std::string subject_json(const ProfileSubject& subject, const PlanOptions& engine, std::optional<int64_t> budget) {
    const ProgramSummary& summary = subject.summary;
    const Profile& profile = subject.profile;
    const std::string energy = profile.joules ? fmt::format(R"( "joules": {:.6f},)", *profile.joules) : "";
    return fmt::format(
        R"({{"cfg": {}, "width": {}, "height": {}, "fixed_size": {},
 "backend": {}, "isa": {}, "precision": "{}", "threads": {},
 "runs": {}, "busy": {}, "forward_ms": {:.6f}, "p95_ms": {:.6f},{} "flops": {:.0f}, "parameters": {},
 "peak_activation_bytes": {}, "weight_bytes": {}, "scratch_bytes": {},
 "footprints": {},
 "layers": [
{}]}})",
        json_string(subject.cfg()), subject.size().width, subject.size().height, subject.model->has_fixed_size(),
        json_string(engine.backend), json_string(summary.isa), precision_of(subject, engine), engine.threads,
        profile.runs, profile.is_busy, profile.forward_ms, profile.p95_ms, energy, subject.graph.flops(),
        subject.parameters(), summary.activation_bytes, summary.weight_bytes, summary.scratch_bytes,
        footprint_json(footprints(*subject.model, subject.size()), budget),
        joined(profile.rows, ",\n", [&](const LayerRow& row) { return row_json(row, subject.limits); }));
}

std::string layers_text(const ProfileSubject& subject, bool paced) {
    const Profile& profile = subject.profile;
    const ProgramSummary& summary = subject.summary;
    Table totals({{}, {}});
    totals.add(
        {"forward pass", fmt::format("{:.3f} ms, {:.1f} frames a second ({} {})", profile.forward_ms, subject.fps(),
                                     profile.is_busy ? "on a busy machine, estimated from" : "the median of",
                                     counted(profile.runs, "run"))});
    if (paced) totals.add({"95th percentile", fmt::format("{:.3f} ms", profile.p95_ms)});
    if (profile.joules) totals.add({"energy", fmt::format("{:.3g} J for each image", *profile.joules)});
    totals.add({"work", with_prefix(subject.graph.flops(), "FLOP")});
    totals.add({"parameters", with_prefix(subject.parameters(), "")});
    totals.add({"peak memory",
                fmt::format("{} (weights {}, activations {}, scratch {})", with_prefix(subject.peak_bytes(), "B"),
                            with_prefix(summary.weight_bytes, "B"), with_prefix(summary.activation_bytes, "B"),
                            with_prefix(summary.scratch_bytes, "B"))});
    const MachineLimits& limits = subject.limits;
    totals.add(
        {"limits here", fmt::format("{:.0f} GFLOP/s; reading activations {:.0f} GB/s, and these weights {:.0f} GB/s",
                                    limits.flops / 1e6, limits.activation_bytes / 1e6, limits.weight_bytes / 1e6)});
    return layer_table(profile.rows, limits) + "\n" + totals.text() + "\n" +
           footprint_table(footprints(*subject.model, subject.size()));
}

/// "12 (31%), 0-1 (9%), 4 (7%)"
std::string costliest_layers(const Profile& profile) {
    constexpr size_t shown = 3;
    std::vector<LayerRow> rows = profile.rows;
    std::stable_sort(rows.begin(), rows.end(), [](const LayerRow& a, const LayerRow& b) { return a.ms > b.ms; });
    rows.resize(std::min(rows.size(), shown));
    return joined(rows, ", ", [&](const LayerRow& row) {
        return fmt::format("{} ({:.0f}%)", index_ranges(row.layers), 100 * row.ms / profile.forward_ms);
    });
}

std::string comparison_text(const std::vector<ProfileSubject>& subjects, bool paced) {
    constexpr Table::Align right = Table::Align::right;
    constexpr int after_ms = 3;
    std::vector<Table::Column> columns{{"network"},
                                       {"size"},
                                       {"ms", right},
                                       {"frames/s", right},
                                       {"GFLOP", right},
                                       {"parameters", right},
                                       {"peak memory", right},
                                       {"costliest layers"}};
    if (paced) columns.insert(columns.begin() + after_ms, {"95% ms", right});
    Table table(columns);
    for (const ProfileSubject& subject : subjects) {
        std::vector<std::string> cells{
            subject.cfg(),
            subject.marked_size(),
            fmt::format("{}{:.2f}", subject.profile.is_busy ? "~" : "", subject.profile.forward_ms),
            fmt::format("{:.1f}", subject.fps()),
            fmt::format("{:.2f}", subject.graph.flops() / 1e9),
            with_prefix(subject.parameters(), ""),
            with_prefix(subject.peak_bytes(), "B"),
            costliest_layers(subject.profile)};
        if (paced) cells.insert(cells.begin() + after_ms, fmt::format("{:.2f}", subject.profile.p95_ms));
        table.add(std::move(cells));
    }
    return table.text();
}

}  // namespace

std::string profile_text(const std::vector<ProfileSubject>& subjects, const PlanOptions& engine, bool paced) {
    const ProfileSubject& first = subjects.front();
    const std::string setting = fmt::format("{} backend, {}, {}, {}", engine.backend, first.summary.isa,
                                            precision_of(first, engine), counted(engine.threads, "thread"));
    if (subjects.size() > 1)
        return fmt::format("One image at a time: {}\n\n{}", setting, comparison_text(subjects, paced));
    return fmt::format("{} at {}: {}\n\n{}", first.cfg(), first.marked_size(), setting, layers_text(first, paced));
}

std::string profile_json(const std::vector<ProfileSubject>& subjects, const PlanOptions& engine,
                         std::optional<int64_t> budget) {
    const auto to_json = [&](const ProfileSubject& subject) { return subject_json(subject, engine, budget); };
    return fmt::format("[{}]\n", joined(subjects, ",\n", to_json));
}

}  // namespace dusknet::cli
