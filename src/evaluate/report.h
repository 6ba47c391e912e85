#pragma once

#include <string>

#include "api/dusknet/evaluate.h"

namespace dusknet {

/// The report as an HTML page, with its images. Its size has a bound, however many images and classes there are.
std::string report_page(const PrecisionReport& report, const EvaluateOptions& options);

}  // namespace dusknet
