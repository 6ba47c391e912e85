#include "import/onnx/foreign.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "formats/text.h"

namespace dusknet::importer {
namespace {

struct ForeignFormat {
    std::string_view name;
    std::string_view extensions;
    std::string_view remedy;  // {0} is the file
    std::string_view signature;
    size_t signature_offset = 0;
};

constexpr std::string_view torch_remedy =
    "make an ONNX file of it with `yolo export model={0} format=onnx` if it is Ultralytics', or else with "
    "`torch.onnx.export`";
constexpr std::string_view from_source =
    "export the model that it was made from, as with `yolo export model=MODEL.pt format=onnx`";

constexpr ForeignFormat foreign_formats[] = {
    {"a PyTorch file", ".pt .pth .ckpt .torchscript .pt2", torch_remedy, "PK\x03\x04"},
    {"a PyTorch file", ".pkl", torch_remedy, "\x80\x02\x8a\x0a"},
    {"a safetensors file", ".safetensors", "load it into its model, and make an ONNX file with `torch.onnx.export`"},
    {"a TensorFlow Lite file", ".tflite",
     "make an ONNX file of it with `python -m tf2onnx.convert --tflite {0} --output model.onnx`", "TFL3", 4},
    {"a Keras file", ".h5 .hdf5 .keras",
     "make an ONNX file of it with `python -m tf2onnx.convert --keras {0} --output model.onnx`", "\x89HDF"},
    {"a TensorFlow file", ".pb",
     "make an ONNX file with `python -m tf2onnx.convert --saved-model FOLDER --output model.onnx`"},
    {"an OpenVINO file", ".xml", from_source, "<net "},
    {"an OpenVINO or ncnn file", ".bin", from_source},
    {"an ncnn file", ".param", from_source, "7767517"},
    {"a Paddle file", ".pdmodel .pdiparams .pdparams",
     "make an ONNX file with `paddle2onnx --model_dir FOLDER --model_filename NAME.pdmodel --params_filename "
     "NAME.pdiparams --save_file model.onnx`"},
    {"a TensorRT engine", ".engine .trt .plan", from_source, "ftrt"},
    {"a Core ML file", ".mlmodel .mlpackage", from_source},
    {"a file in ONNX Runtime's own format", ".ort", from_source, "ORTM", 4},
    {"a file for another runtime", ".mnn .rknn .hef .pte .caffemodel", from_source},
};

const ForeignFormat* format_named_by(const std::filesystem::path& path) {
    for (const ForeignFormat& format : foreign_formats) {
        for (const std::string_view extension : words_of(format.extensions)) {
            if (has_extension(path, extension)) return &format;
        }
    }
    return nullptr;
}

const ForeignFormat* format_started_by(std::string_view start) {
    if (start.starts_with("<?xml")) start = trim(start.substr(start.find('>') + 1));
    for (const ForeignFormat& format : foreign_formats) {
        const std::string_view rest = start.substr(std::min(format.signature_offset, start.size()));
        if (!format.signature.empty() && rest.starts_with(format.signature)) return &format;
    }
    return nullptr;
}

}  // namespace

bool is_foreign_model(const std::filesystem::path& path) { return format_named_by(path) != nullptr; }

void refuse_foreign_model(const std::filesystem::path& path, std::string_view start) {
    const ForeignFormat* format = format_named_by(path);
    if (format == nullptr) format = format_started_by(start);
    if (format == nullptr) return;
    throw Error({path.string()}, fmt::format("is {}, which cannot be read", format->name),
                fmt::format(fmt::runtime(format->remedy), path.string()));
}

}  // namespace dusknet::importer
