#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "detector.h"
#include "listener.h"
#include "model.h"

namespace dusknet {
inline namespace api {

/// Of a network's input.
struct Resolution {
    int width = 0;
    int height = 0;
};

struct ProfileOptions {
    std::vector<ModelSource> models;     // a cfg without weights gets seeded random ones
    std::vector<Resolution> sizes = {};  // in place of that of `options`; a network that fits only one keeps it
    Options options = {};

    std::optional<int> runs = {};    // by default as many as fit in about a second
    std::optional<int> warmup = {};  // by default as many as fit in a fifth of that
    std::optional<double> fps = {};  // starts the passes at this rate, as a camera would, rather than back to back
    bool unfused = false;            // gives each layer its own kernel and row
    bool raw = false;                // takes ONNX files as they are, with no head, and each size as it is

    bool measures_limits = true;              // some tens of milliseconds for each network; a report needs them
    std::optional<std::int64_t> budget = {};  // in bytes; fills `Footprint::over_budget`
    std::optional<std::filesystem::path> report = {};  // an HTML page: the networks, their layers and a roofline
    std::optional<std::filesystem::path> image = {};   // fills `NetworkProfile::detect_ms` and `stages`
};

/// The best that the threads can do on this machine, per millisecond.
struct MachineLimits {
    double flops = 0;
    double activation_bytes = 0;  // read from the cores' own caches
    double weight_bytes = 0;      // read from the nearest level that holds a whole network
};

/// A layer of the cfg, or the layers that share a kernel, with all the steps that work for them.
struct LayerProfile : LayerTime {
    std::string kernel;            // joined as the kinds are; empty for a layer that costs nothing
    double flops = 0;              // those of a direct convolution, whatever the kernel really does
    double executed_flops = 0;     // those of the matrix products that it really does
    std::size_t bytes = 0;         // read and written
    std::size_t weight_bytes = 0;  // of those
    std::string limit;             // "compute" or "memory", whichever binds it more tightly; empty if not measured
    double share_of_limit = 0;
};

/// What must be in memory while some fused layers run.
struct WorkingSet {
    std::vector<int> layers;
    std::int64_t activation_bytes = 0;  // its inputs and output, and the tensors that later layers wait for
    std::int64_t weight_bytes = 0;      // its own

    std::int64_t bytes() const { return activation_bytes + weight_bytes; }
};

/// The memory that a network needs at one precision on any device: no padding, packing or scratch is counted.
struct Footprint {
    std::string precision;
    std::int64_t weight_bytes = 0;
    std::int64_t peak_activation_bytes = 0;
    std::vector<WorkingSet> steps;  // the same layers at every precision
    std::vector<int> over_budget;   // the layers whose working set exceeds it, ascending
};

/// One network at one size.
struct NetworkProfile {
    std::filesystem::path cfg;
    Resolution size;
    bool has_fixed_size = false;  // as a network with connected or local layers does
    bool kept_own_size = false;   // although other sizes were asked for
    std::string isa;
    std::string precision;  // "fp32", "fp16", "int16" or "int8"
    int threads = 0;

    int runs = 0;
    double forward_ms = 0;  // the median
    double p95_ms = 0;
    /// Of a raw ONNX file: its nodes after the last layers, which `forward_ms` leaves out.
    std::optional<double> tail_ms;
    /// The median from the pixels of `ProfileOptions::image` to its objects, as a `Detector` finds them.
    std::optional<double> detect_ms;
    std::optional<Timings> stages;  // of that run; `read_ms` comes before `detect_ms`, and the others are its parts
    std::optional<double> joules;   // for each image, where a GPU tells

    /// Other programs disturbed every attempt. Each layer then has its own shortest time, and `forward_ms` is their
    /// sum.
    bool is_busy = false;

    std::vector<LayerProfile> layers;  // means over the passes that took about the median, so that they add up to it
    LayerProfile total;                // their sum
    MachineLimits limits;

    double flops = 0;
    std::int64_t parameters = 0;
    std::size_t weight_bytes = 0;  // as this backend holds them
    std::size_t activation_bytes = 0;
    std::size_t scratch_bytes = 0;

    /// For fp32, fp16 and int8. The last is as the model's int8 file has it, or else with every convolution in 8 bits.
    std::vector<Footprint> footprints;

    std::size_t peak_bytes() const { return weight_bytes + activation_bytes + scratch_bytes; }
};

struct ProfileResult {
    std::vector<NetworkProfile> networks;  // each model at each size
};

/// Times forward passes of one image, without decoding or NMS. A bad cfg or size is found before any is timed. If the
/// listener asks to stop, it throws.
DUSKNET_API ProfileResult profile(const ProfileOptions& options, Listener& listener = no_listener());

}  // namespace api
}  // namespace dusknet
