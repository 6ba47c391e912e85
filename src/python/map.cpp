#include "api/dusknet/evaluate.h"
#include "python/bindings.h"

namespace dusknet::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;

/// Returns the report as JSON.
std::string run_map(const fs::path& data, const fs::path& cfg, const fs::path& weights, float iou_threshold,
                    float threshold, int points, std::optional<float> max_overlap, bool agnostic, bool letterbox,
                    const OptionalSize& size, int threads, const std::string& backend, bool int16, bool tile,
                    std::optional<int> tile_size, const std::optional<fs::path>& html) {
    EvaluateOptions options{.model = {cfg, weights},
                            .data = data,
                            .options = options_of(size, letterbox, threads, backend),
                            .precision = {iou_threshold, threshold, points},
                            .max_overlap = max_overlap,
                            .agnostic = agnostic,
                            .report = html};
    options.options.int16 = int16;
    options.options.tile = tile;
    options.options.tile_size = tile_size;
    PythonListener listener;
    return listener.run([&] { return report_json(evaluate(options, listener), options.precision); });
}

}  // namespace

void bind_map(nb::module_& module) {
    module.def("map", run_map, "data"_a, "cfg"_a, "weights"_a, "iou_threshold"_a, "threshold"_a, "points"_a,
               "max_overlap"_a.none(), "agnostic"_a, "letterbox"_a, "size"_a.none(), "threads"_a, "backend"_a,
               "int16"_a, "tile"_a, "tile_size"_a.none(), "html"_a.none());
}

}  // namespace dusknet::python
