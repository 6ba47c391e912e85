#include "lab/profile_page.h"

#include "lab/json.h"
#include "lab/page.h"

namespace dusknet {
namespace {

using nlohmann::json;

json layer_json(const LayerRow& row, const MachineLimits& limits) {
    const auto [limit, share] = bound_of(row, limits);
    return {{"indices", row.layers}, {"kind", row.kind},
            {"kernel", row.kernel},  {"output", to_string(row.output)},
            {"ms", row.ms},          {"flops", row.flops},
            {"bytes", row.bytes},    {"executed_flops", row.executed_flops},
            {"limit", limit},        {"share_of_limit", share}};
}

json network_json(const ProfiledNetwork& network) {
    json layers = json::array();
    for (const LayerRow& row : network.profile.rows) layers.push_back(layer_json(row, network.limits));
    return {{"cfg", network.cfg},
            {"size", to_string(network.size)},
            {"ms", network.profile.forward_ms},
            {"p95_ms", network.profile.p95_ms},
            {"runs", network.profile.runs},
            {"busy", network.profile.is_busy},
            {"flops", network.flops},
            {"parameters", network.parameters},
            {"peak_bytes", network.peak_bytes},
            {"flops_per_ms", network.limits.flops},
            {"activation_bytes_per_ms", network.limits.activation_bytes},
            {"weight_bytes_per_ms", network.limits.weight_bytes},
            {"layers", layers}};
}

}  // namespace

std::string profile_page(std::span<const ProfiledNetwork> networks, const std::string& bench) {
    json content{{"bench", bench}, {"networks", json::array()}};
    for (const ProfiledNetwork& network : networks) content["networks"].push_back(network_json(network));
    return html_page(PageKind::profile, json_text(content));
}

}  // namespace dusknet
