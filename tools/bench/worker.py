"""One peer in a process of its own: worker.py PEER MODEL INPUT.npy OUTPUTS.npz THREADS

It loads the model, runs it once, saves the outputs, and prints the milliseconds and megabytes that this took. Then,
for each line "WARMUP RUNS" on stdin, it prints the median time of that many passes.
"""

import importlib
import re
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]
Forward = Callable[[], Sequence[Any]]


def load_onnxruntime(ort: Any, model: Path, image: Image, threads: int) -> Forward:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    (port,) = session.get_inputs()
    batch = image[None].astype(np.float16 if port.type == "tensor(float16)" else np.float32, copy=False)
    return partial(session.run, None, {port.name: batch})


def openvino_settings(threads: int) -> dict[str, str | int]:
    return {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # or it may start fewer threads than it is asked for
        "CPU_DENORMALS_OPTIMIZATION": True,
    }


def load_openvino(ov: Any, model: Path, image: Image, threads: int, precision: str) -> Forward:
    settings = openvino_settings(threads) | {"INFERENCE_PRECISION_HINT": precision}
    core = ov.Core()
    network = core.read_model(model)
    if network.is_dynamic():  # it is faster at a fixed shape
        network.reshape([1, *image.shape])
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    request.set_input_tensor(ov.Tensor(image[None].astype(network.input().element_type.to_dtype(), copy=False)))
    return lambda: request.infer(share_outputs=True).to_tuple()


def load_ncnn(ncnn: Any, model: Path, image: Image, threads: int) -> Forward:
    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_storage = False
    if net.load_param(str(model.with_suffix(".param"))) != 0 or net.load_model(str(model)) != 0:
        sys.exit("it cannot load what pnnx wrote")
    matrix = ncnn.Mat(image).clone()
    names = sorted(net.output_names(), key=lambda name: (len(name), name))  # out0, out1, ... out10

    def forward() -> list[Any]:
        with net.create_extractor() as extractor:
            extractor.input("in0", matrix)
            return [extractor.extract(name)[1] for name in names]

    return forward


@dataclass(frozen=True)
class Peer:
    title: str
    package: str
    load: Callable[[Any, Path, Image, int], Forward]
    form: str = "onnx"  # of the model, as `Workspace.model` takes it
    precision: str = "fp32"
    needs_bf16: bool = False

    @property
    def obeys_isa_cap(self) -> bool:
        return self.package == "openvino"


openvino_f32 = partial(load_openvino, precision="f32")
openvino_bf16 = partial(load_openvino, precision="bf16")

PEERS = {
    "ort": Peer("ONNX Runtime", "onnxruntime", load_onnxruntime),
    "ncnn": Peer("ncnn", "ncnn", load_ncnn, "ncnn"),
    "openvino": Peer("OpenVINO", "openvino", openvino_f32),
    "bf16": Peer("OpenVINO bf16", "openvino", openvino_bf16, precision="bf16", needs_bf16=True),
    # Which model suits an engine best differs from network to network.
    "ort-qdq": Peer("ORT, QDQ", "onnxruntime", load_onnxruntime, "qdq", "int8"),
    "ort-qoperator": Peer("ORT, QOperator", "onnxruntime", load_onnxruntime, "qoperator", "int8"),
    "ort-export": Peer("ORT, our export", "onnxruntime", load_onnxruntime, "every_op", "int8"),
    "openvino-nncf": Peer("OpenVINO, NNCF", "openvino", openvino_f32, "nncf", "int8"),
    "bf16-nncf": Peer("OpenVINO, NNCF + bf16", "openvino", openvino_bf16, "nncf", "int8", needs_bf16=True),
    "openvino-export": Peer("OpenVINO, our export", "openvino", openvino_f32, "fused", "int8"),
}


def megabytes(field: str) -> float:
    (kilobytes,) = re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) / 1024


def time_ms(forward: Forward) -> float:
    start = time.perf_counter()
    forward()
    return (time.perf_counter() - start) * 1000


def serve(load: Callable[[], Forward], outputs_file: str) -> None:
    idle_mb = megabytes("VmRSS")
    start = time.perf_counter()
    with redirect_stdout(sys.stderr):  # which is for the answers alone
        forward = load()
        outputs = forward()
    start_up = ((time.perf_counter() - start) * 1000, megabytes("VmHWM") - idle_mb)
    np.savez(outputs_file, *(np.array(output) for output in outputs))
    del outputs
    print(*start_up, flush=True)

    for line in sys.stdin:
        warmup, runs = map(int, line.split())
        times = [time_ms(forward) for _ in range(warmup + runs)]
        print(statistics.median(times[warmup:]), flush=True)


def main(name: str, model: str, image_file: str, outputs_file: str, threads: str) -> None:
    package = importlib.import_module(PEERS[name].package)
    serve(partial(PEERS[name].load, package, Path(model), np.load(image_file), int(threads)), outputs_file)


if __name__ == "__main__":
    main(*sys.argv[1:])
