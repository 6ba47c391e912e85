#include "cli/detecting.h"

#include <utility>

#include "cli/console.h"
#include "cli/flags.h"
#include "runtime/objects.h"

namespace dusknet::cli {

Detector load_detector(const Network& network, const Options& options, std::vector<std::string> names) {
    const Detector detector = make_detector(network.model(), options, std::move(names));
    if (const auto text = detector.picture_note()) note(*text);
    return detector;
}

Request request_for(const Arguments& arguments, std::span<const std::string> names, Request defaults) {
    defaults.max_overlap = arguments.real(nms_flag, fraction).value_or(defaults.max_overlap);
    defaults.threshold = arguments.real(thresh_flag, fraction).value_or(defaults.threshold);
    defaults.agnostic = arguments.has(agnostic_flag);
    defaults.hidden_classes = hidden_classes(names);
    return defaults;
}

}  // namespace dusknet::cli
