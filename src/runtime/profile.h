#pragma once

#include <span>
#include <vector>

#include "api/dusknet/profile.h"
#include "runtime/session.h"

namespace dusknet {

/// Every layer of `graph` in exactly one row, in cfg order. A step that works for no layer counts in the first row.
std::vector<LayerProfile> layer_rows(const Graph& graph, std::span<const Step> steps, std::span<const double> step_ms);

/// The rows of the session's last pass.
std::vector<LayerProfile> layer_rows(const Session& session);

/// As `PlanOptions::kept_layers`, this gives each layer a row of its own.
std::vector<int> all_layers(const Graph& graph);

/// What this machine could do with the session's threads, instruction set and amount of memory.
MachineLimits measure_limits(Session& session);

/// Fills in which limit binds the row more tightly, and how close it comes.
void place_on_roofline(LayerProfile& row, const MachineLimits& limits);

/// One forward pass, and each of its steps.
struct TimedPass {
    double ms = 0;
    std::vector<double> step_ms;
};

/// The time of each step, such that the steps add up to about the median of the passes.
std::vector<double> typical_step_ms(std::span<const TimedPass> passes);

/// The same for passes that other programs have interrupted, each at a step that is not to blame.
std::vector<double> shortest_step_ms(std::span<const TimedPass> passes);

/// Times passes over a seeded random input, and does so again if the machine was busy. It fills in what the session
/// knows: not the cfg, the precision, the parameters, the footprints or the limits.
NetworkProfile time_passes(Session& session, const ProfileOptions& options, Listener& listener);

}  // namespace dusknet
