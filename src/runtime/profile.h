#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/cpu/limits.h"
#include "core/error.h"
#include "runtime/session.h"

namespace dusknet {

/// A cfg layer, or the layers that share a kernel, with all the steps that work for them.
struct LayerRow {
    std::vector<int> layers;  // ascending
    std::string kind;         // "convolutional+maxpool"
    std::string kernel;       // joined likewise; empty for a layer that costs nothing
    Shape output;             // of the last layer
    double ms = 0;
    double flops = 0;
    size_t bytes = 0;
    double executed_flops = 0;
    size_t weight_bytes = 0;
};

/// Every layer of `graph` in exactly one row, in cfg order. A step that works for no layer counts in the first row.
std::vector<LayerRow> layer_rows(const Graph& graph, std::span<const Step> steps, std::span<const double> step_ms);

/// The rows of the session's last pass.
std::vector<LayerRow> layer_rows(const Session& session);

/// As `PlanOptions::kept_layers`, this gives each layer a row of its own.
std::vector<int> all_layers(const Graph& graph);

using cpu::MachineLimits;

/// What this machine could do with the session's threads, instruction set and amount of memory.
MachineLimits measure_limits(Session& session);

/// How close a row comes to the limit that binds it more tightly.
struct Bound {
    std::string_view limit;  // "compute" or "memory"
    double share = 0;
};

Bound bound_of(const LayerRow& row, const MachineLimits& limits);

struct ProfileOptions {
    std::optional<int> runs;    // by default as many as fit in about a second
    std::optional<int> warmup;  // by default as many as fit in a fifth of that
    std::optional<double> fps;  // starts the passes at this rate, as a camera would, rather than back to back
    std::function<void()> before_pass = [] {};  // may throw, to give up
};

struct Profile {
    int runs = 0;
    double forward_ms = 0;  // the median
    double p95_ms = 0;
    std::optional<double> joules;  // for each image, where a GPU tells
    std::vector<LayerRow> rows;    // means over the passes that took about the median, so that they add up to it

    /// Other programs disturbed every attempt. Each row then has its own shortest time, and `forward_ms` is their sum.
    bool is_busy = false;

    /// What to tell the user if so.
    static Diagnostic busy_warning();
};

/// One forward pass, and each of its steps.
struct TimedPass {
    double ms = 0;
    std::vector<double> step_ms;
};

/// The time of each step, such that the steps add up to about the median of the passes.
std::vector<double> typical_step_ms(std::span<const TimedPass> passes);

/// The same for passes that other programs have interrupted, each at a step that is not to blame.
std::vector<double> shortest_step_ms(std::span<const TimedPass> passes);

/// Times passes over a seeded random input, and does so again if the machine was busy.
Profile profile(Session& session, const ProfileOptions& options);

}  // namespace dusknet
