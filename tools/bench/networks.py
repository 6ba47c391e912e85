"""The files that give each engine the same network."""

import hashlib
import importlib.metadata
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from bench import quantizers
from bench.layers_only import write_layers
from bench.quantizers import QUANTIZERS
from bench.suite import EngineError, Network
from cfg_sections import read_cfg
from folders import ROOT, cache_folder

DETECTOR = ROOT / "build/detector"
SEED_WEIGHTS = ROOT / "build/seed_weights"
CALIBRATION_IMAGES = 4
# Each form's flags. The peers are fastest on signed weights and unsigned activations.
INT8_EXPORTS = {"fused": ["-signed_weights", "-unsigned"], "every_op": ["-signed_weights", "-unsigned", "-every_op"]}


def run(command: Sequence[str | Path], folder: Path) -> str:
    result = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode != 0:
        last_line = result.stderr.strip().rpartition("\n")[2]
        raise EngineError(f"{Path(command[0]).name} exited with {result.returncode}: {last_line}")
    return result.stdout


class Workspace:
    """A folder with an input and one network: an ONNX file as it is, or a cfg's weights and their export.

    A cfg gets seeded weights. For `int8` an ONNX file is imported, since only a model with its head can be quantized.
    """

    def __init__(self, network: Network, folder: Path, int8: bool) -> None:
        self.network = network
        self.folder = folder
        self.input = folder / "input.npy"
        self.original = network.cfg if network.is_onnx else None
        self.weights: Path | None = None
        cfg = network.cfg
        if network.is_onnx:
            run([DETECTOR, "import", network.cfg, "-out", "imported"], folder)
            cfg = folder / "imported/model.cfg"
            if int8:
                self.network, self.weights = Network(cfg, network.size), cfg.with_suffix(".weights")
        else:
            self.weights = folder / "net.weights"
            run([SEED_WEIGHTS, cfg, self.weights], folder)
        self.net = read_cfg(cfg)[0].keys
        self.onnx = self.export(self.weights, "net.onnx") if self.weights else network.cfg

        graph = onnx.load(self.onnx, load_external_data=False).graph
        self.outputs = [output.name for output in graph.output]
        self.has_halves = any(array.data_type == onnx.TensorProto.FLOAT16 for array in graph.initializer)
        self.ranks_its_outputs = any(node.op_type in ("TopK", "NonMaxSuppression") for node in graph.node)
        constants = {array.name for array in graph.initializer}
        port = next(port for port in graph.input if port.name not in constants).type.tensor_type
        _, channels, height, width = (axis.dim_value for axis in port.shape.dim)
        if self.network.is_onnx:  # which may leave its size open
            flags = ["-raw", "-warmup", "0", "-runs", "1", "-json", *network.size_flags()]
            (report,) = json.loads(run([DETECTOR, "profile", network.cfg, *flags], folder))
            channels, height, width = channels or 3, report["height"], report["width"]
        self.size = f"{width}x{height}"
        self.title = f"{network.cfg.stem} {width if height == width else self.size}"
        image = self.normalized(255 * np.random.default_rng(0).random((channels, height, width)))
        if port.elem_type == onnx.TensorProto.FLOAT16:
            image = image.astype(np.float16).astype(np.float32)
        np.save(self.input, image)

    def normalized(self, levels: NDArray[np.float64 | np.uint8]) -> NDArray[np.float32]:
        """Levels from 0 to 255 in the range that the network is made for."""
        mean, std = (
            np.array(self.net.get(key, usual).split(","), float)[:, None, None]
            for key, usual in (("mean", "0"), ("std", "255"))
        )
        return np.asarray((levels - mean) / std, np.float32)

    def raw_outputs(self, file: Path, *flags: str) -> list[NDArray[np.float32]]:
        """What Dusknet makes of the input with an ONNX file as it is."""
        with tempfile.TemporaryDirectory(dir=self.folder) as dump:
            run([DETECTOR, "dump", file, self.input, "-raw", "-out", dump, *flags], self.folder)
            return [np.load(f"{dump}/output{index}.npy") for index in range(len(list(Path(dump).glob("*.npy"))))]

    @cached_property
    def layers(self) -> Path:
        """The network without its decoding, which the peers' quantizers get."""
        if self.original is None:
            return self.onnx
        write_layers(self.original, (1, *np.load(self.input).shape), self.folder / "layers.onnx")
        return self.folder / "layers.onnx"

    @cached_property
    def layers_outputs(self) -> list[NDArray[np.float32]]:
        return self.raw_outputs(self.layers)

    def model(self, form: str) -> Path:
        """The file that a peer loads: `onnx`, `ncnn`, our int8 export, `every_op` or `fused`, or a quantizer's."""
        if form in QUANTIZERS:
            quantizer = QUANTIZERS[form]
            return self.converted(form, quantizer.package, partial(self.quantize_with, form)) / quantizer.result
        if form == "ncnn":
            return self.converted(form, "pnnx", self.convert_to_ncnn) / "net.ncnn.bin"
        if form in INT8_EXPORTS:
            return self.export(self.int8_weights, f"{form}.onnx", *INT8_EXPORTS[form])
        return self.onnx

    def export(self, weights: Path, name: str, *options: str) -> Path:
        flags = ["-raw", "-out", name, *options, *self.network.size_flags()]
        run([DETECTOR, "export", self.network.cfg, weights, *flags], self.folder)
        return self.folder / name

    @cached_property
    def calibration_images(self) -> NDArray[np.uint8]:
        """Noise, like the input."""
        return np.random.default_rng(1).integers(0, 256, (CALIBRATION_IMAGES, *np.load(self.input).shape), np.uint8)

    @cached_property
    def int8_weights(self) -> Path:
        """With every layer in 8 bits, as the peers' quantizers have them."""
        assert self.weights
        names = [f"noise{index}.pnm" for index in range(CALIBRATION_IMAGES)]
        for name, image in zip(names, self.calibration_images, strict=True):
            channels, height, width = image.shape
            header = f"P{5 if channels == 1 else 6} {width} {height} 255\n"
            (self.folder / name).write_bytes(header.encode() + image.transpose(1, 2, 0).tobytes())
        (self.folder / "train.txt").write_text("".join(f"{name}\n" for name in names))
        (self.folder / "noise.data").write_text("train = train.txt\n")
        flags = ["-out", "net.int8", "-float", "none", *self.network.size_flags()]
        run([DETECTOR, "quantize", "noise.data", self.network.cfg, self.weights, *flags], self.folder)
        return self.folder / "net.int8"

    def quantize_with(self, quantizer: str, folder: Path) -> None:
        np.save(self.folder / "calibration.npy", self.normalized(self.calibration_images))
        run([sys.executable, "-m", "bench.quantizers", quantizer, self.layers, "calibration.npy", folder], self.folder)

    def convert_to_ncnn(self, folder: Path) -> None:
        pnnx = importlib.metadata.distribution("pnnx").locate_file("pnnx/pnnx")
        outputs = [f"ncnnparam={folder}/net.ncnn.param", f"ncnnbin={folder}/net.ncnn.bin"]
        shape = ",".join(map(str, (1, *np.load(self.input).shape)))
        shutil.copyfile(self.onnx, self.folder / "pnnx.onnx")  # it leaves files beside the model
        run([str(pnnx), "pnnx.onnx", "fp16=0", f"inputshape=[{shape}]", *outputs], self.folder)

    def converted(self, form: str, package: str, convert: Callable[[Path], None]) -> Path:
        """The folder that `convert` fills. It is kept for as long as the export and the converter are the same."""
        key = hashlib.sha256((self.layers if form in QUANTIZERS else self.onnx).read_bytes())
        key.update(importlib.metadata.version(package).encode())
        if form in QUANTIZERS:
            key.update(Path(quantizers.__file__).read_bytes())
        cache = cache_folder(f"{form}/{self.title}")
        result = cache / key.hexdigest()
        if not result.exists():
            for stale in cache.iterdir():
                shutil.rmtree(stale)
            staging = Path(tempfile.mkdtemp(dir=cache))
            convert(staging)
            staging.rename(result)
        return result
