#include "cli/detecting.h"

#include <utility>

#include "api/engine.h"
#include "cli/console.h"
#include "cli/dialect.h"
#include "cli/flags.h"
#include "runtime/objects.h"

namespace dusknet::cli {

api::Detector load_detector(const Network& network, const PlanOptions& engine, std::vector<std::string> names,
                            size_t batch) {
    const api::Options options{.letterbox = network.detector_options({}).letterbox,
                               .width = network.size().width,
                               .height = network.size().height,
                               .threads = engine.threads,
                               .batch = batch,
                               .backend = engine.backend,
                               .gpu = engine.gpu.index,
                               .fp16 = engine.gpu.half};
    const api::Detector detector(std::make_shared<api::Engine>(network.model(), std::move(names), options));
    if (const auto text = detector.picture_note()) note(*text);
    return detector;
}

api::Request request_for(const Arguments& arguments, std::span<const std::string> names, api::Request defaults) {
    defaults.max_overlap = arguments.real(nms_flag, fraction).value_or(defaults.max_overlap);
    defaults.threshold = arguments.real(thresh_flag, fraction).value_or(defaults.threshold);
    defaults.agnostic = arguments.has(agnostic_flag);
    defaults.hidden_classes = hidden_classes(names);
    return defaults;
}

}  // namespace dusknet::cli
