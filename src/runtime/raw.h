#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "import/tail.h"
#include "runtime/model.h"
#include "runtime/session.h"

namespace dusknet {

/// The ONNX file that `source` is or names. Throws for a cfg, which has no outputs of its own.
std::filesystem::path raw_file(const ModelSource& source);

/// A side of 0 is the file's own.
Model raw_model(const importer::OnnxFile& file, const std::filesystem::path& path, Size size);

/// The outputs of a model that was imported raw. `pass(image)` leaves in `session` the results for that image of the
/// batch.
std::vector<importer::Array> raw_outputs(const Model& model, Session& session,
                                         const std::function<void(int64_t image)>& pass);

/// The time from the results of the session's last pass to those outputs, for one image.
double time_tail(const Model& model, Session& session);

}  // namespace dusknet
