"""The peers' own quantizers, in a process of their own: quantizers.py NAME MODEL.onnx IMAGES.npy FOLDER

Both are told to use 7 bits of each weight. That is as fast, and without VNNI their kernels saturate on 8.
"""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from numpy.typing import NDArray

Images = NDArray[np.float32]


def with_onnxruntime(model: Path, images: Images, result: Path, form: str) -> None:
    """Unsigned activations and signed weights are what its x86 kernels take without a conversion."""
    quantization = importlib.import_module("onnxruntime.quantization")
    (port,) = onnx.load(model).graph.input
    feeds = ({port.name: image[None]} for image in images)
    quantization.quantize_static(
        model,
        result,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        quant_format=quantization.QuantFormat[form],
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )


def with_nncf(model: Path, images: Images, result: Path) -> None:
    """Its preset for speed. Bias correction would change no timing."""
    nncf, openvino = importlib.import_module("nncf"), importlib.import_module("openvino")
    quantized = nncf.quantize(
        openvino.Core().read_model(model),
        nncf.Dataset([image[None] for image in images]),
        preset=nncf.QuantizationPreset.PERFORMANCE,
        target_device=nncf.TargetDevice.CPU,
        subset_size=len(images),
        advanced_parameters=nncf.AdvancedQuantizationParameters(
            disable_bias_correction=True, overflow_fix=nncf.OverflowFix.ENABLE
        ),
    )
    openvino.save_model(quantized, result, compress_to_fp16=False)


@dataclass(frozen=True)
class Quantizer:
    package: str
    result: str  # the file that a peer loads
    run: Callable[[Path, Images, Path], None]


QUANTIZERS = {
    "qdq": Quantizer("onnxruntime", "net.onnx", partial(with_onnxruntime, form="QDQ")),
    "qoperator": Quantizer("onnxruntime", "net.onnx", partial(with_onnxruntime, form="QOperator")),
    "nncf": Quantizer("nncf", "net.xml", with_nncf),
}

if __name__ == "__main__":
    name, model_file, images_file, folder = sys.argv[1:]
    QUANTIZERS[name].run(Path(model_file), np.load(images_file), Path(folder) / QUANTIZERS[name].result)
