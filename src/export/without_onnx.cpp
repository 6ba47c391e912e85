// Takes the place of the ONNX writer in a build with DUSKNET_ONNX=OFF.

#include "core/error.h"
#include "export/onnx.h"

namespace dusknet {

std::string onnx_bytes(const Graph& /*graph*/, const Parameters& /*parameters*/, const OnnxOptions& /*options*/) {
    throw Error("this build has no ONNX export", "build it with -DDUSKNET_ONNX=ON");
}

}  // namespace dusknet
