// Takes the place of the ONNX reader in a build with DUSKNET_ONNX=OFF.

#include "core/error.h"
#include "import/onnx/file.h"
#include "import/onnx/foreign.h"

namespace dusknet::importer {

OnnxFile read_onnx_file(const std::filesystem::path& path) {
    refuse_foreign_model(path);
    throw Error({path.string()}, "this build cannot read ONNX files", "build it with -DDUSKNET_ONNX=ON");
}

}  // namespace dusknet::importer
