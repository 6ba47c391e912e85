"""The networks to time, and the files that give each engine the same one."""

import hashlib
import importlib.metadata
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from folders import ROOT, cache_folder

DETECTOR = ROOT / "build/detector"
SEED_WEIGHTS = ROOT / "build/seed_weights"
SHARED = ROOT.parent / "shared"


class EngineError(Exception):
    """An engine, or its converter, cannot run a network."""


@dataclass(frozen=True)
class Network:
    cfg: Path
    size: str | None = None  # as for -size; the cfg's own by default

    def size_flags(self) -> list[str]:
        return ["-size", self.size] if self.size else []


SUITE = [
    Network(ROOT / "cfg/cpuNet.cfg"),
    *(Network(ROOT / "cfg/squeezed-edge-yolo.cfg", size) for size in ("128", "416")),
    Network(SHARED / "models/yolo-fastest-1.1/yolo-fastest-1.1.cfg", "320"),
    Network(ROOT / "cfg/yolov2-tiny.cfg", "416"),
    *(Network(SHARED / f"conformance/cfg/yolov{version}-tiny.cfg", "416") for version in (3, 4, 7)),
    *(Network(ROOT / "cfg/yolov2.cfg", size) for size in ("288", "416", "544")),
    Network(SHARED / "conformance/cfg/yolov4.cfg", "416"),
]


def run(command: Sequence[str | Path], folder: Path) -> str:
    result = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode != 0:
        last_line = result.stderr.strip().rpartition("\n")[2]
        raise EngineError(f"{Path(command[0]).name} exited with {result.returncode}: {last_line}")
    return result.stdout


class Workspace:
    """A folder with one network's seeded weights, its export, and an input."""

    def __init__(self, network: Network, folder: Path) -> None:
        self.network = network
        self.folder = folder
        self.weights = folder / "net.weights"
        self.onnx = folder / "net.onnx"
        self.input = folder / "input.npy"
        run([SEED_WEIGHTS, network.cfg, self.weights], folder)
        run([DETECTOR, "export", network.cfg, self.weights, "-raw", "-out", self.onnx, *network.size_flags()], folder)

        graph = onnx.load(self.onnx).graph
        self.layers = [output.name.removeprefix("layer_") for output in graph.output]
        _, channels, height, width = (axis.dim_value for axis in graph.input[0].type.tensor_type.shape.dim)
        self.title = f"{network.cfg.stem} {width}" + (f"x{height}" if height != width else "")
        np.save(self.input, np.random.default_rng(0).random((channels, height, width), np.float32))

    def ncnn(self) -> Path:
        """The .bin file of pnnx's conversion, beside its .param. It is kept for as long as the export is the same."""
        key = hashlib.sha256(self.onnx.read_bytes())
        pnnx = importlib.metadata.distribution("pnnx")
        key.update(pnnx.version.encode())
        cache = cache_folder(f"ncnn/{self.title}")
        result = cache / key.hexdigest() / "net.ncnn.bin"
        if not result.exists():
            for stale in cache.iterdir():
                shutil.rmtree(stale)
            staging = Path(tempfile.mkdtemp(dir=cache))
            outputs = [f"ncnnparam={staging}/net.ncnn.param", f"ncnnbin={staging}/net.ncnn.bin"]
            run([str(pnnx.locate_file("pnnx/pnnx")), self.onnx.name, "fp16=0", *outputs], self.folder)
            staging.rename(result.parent)
        return result
