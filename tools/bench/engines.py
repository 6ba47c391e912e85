"""Dusknet and the peers behind one interface."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from bench.networks import DETECTOR, Workspace, run
from bench.report import Measurement
from bench.suite import EngineError
from bench.worker import PEERS

ONEDNN_ISA = {"avx512": "AVX512_CORE_BF16", "avx2": "AVX2", "generic": "SSE41"}
TURN_MS = 200  # what one engine runs for in one round
MIN_RUNS = 3


@dataclass(frozen=True)
class StartUp:
    """The cost of going from files on disk to the first result."""

    ms: float
    peak_mb: float


class Engine(Protocol):
    start_up: StartUp
    outputs: list[NDArray[np.float32]]

    def median_ms(self, warmup: int, runs: int) -> float: ...


def time_in_turns(engines: dict[str, Engine], rounds: int) -> dict[str, Measurement]:
    measurements = {name: Measurement(e.start_up.ms, e.start_up.peak_mb) for name, e in engines.items()}
    runs = {name: max(MIN_RUNS, int(TURN_MS / engine.median_ms(1, 1))) for name, engine in engines.items()}
    for _ in range(rounds):
        for name, engine in engines.items():
            measurements[name].rounds_ms.append(engine.median_ms(1 + runs[name] // 10, runs[name]))
    return measurements


def set_environment(isa: str | None) -> None:
    """For this process and all that it starts."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["DUSKNET_ISA"] = isa or ""
    os.environ["ONEDNN_MAX_CPU_ISA"] = ONEDNN_ISA[isa] if isa else "ALL"


def has_bf16(isa: str | None) -> bool:
    if isa not in (None, "avx512"):  # OpenVINO would report what the processor has, whatever the cap
        return False
    probe = "import openvino; print(openvino.Core().get_property('CPU', 'OPTIMIZATION_CAPABILITIES'))"
    return "BF16" in subprocess.check_output([sys.executable, "-c", probe], text=True)


class Dusknet:
    def __init__(self, workspace: Workspace, weights: Path | None, threads: int, int16: bool = False) -> None:
        self.workspace = workspace
        self.weights = weights
        self.flags = ["-threads", str(threads), "-size", workspace.size, *(["-precision", "int16"] if int16 else [])]
        self.outputs = self.dump()
        self.start_up = self.time_test()
        report = self.profile(warmup=0, runs=1)
        self.isa = str(report["isa"])
        self.flops = float(report["flops"])

    def command(self, name: str, *arguments: str | Path) -> list[str | Path]:
        return [DETECTOR, name, self.workspace.network.cfg, *arguments, *self.flags]

    def dump(self) -> list[NDArray[np.float32]]:
        files = self.workspace
        if self.weights is None:
            return files.raw_outputs(files.onnx, *self.flags)
        names = [name.removeprefix("layer_") for name in files.outputs]
        layers = ",".join(name.partition("_")[0] for name in names)  # a head's scales are 22_0, 22_1 and so on
        run(self.command("dump", self.weights, files.input, "-out", "dump", "-layers", layers), files.folder)
        return [np.load(files.folder / f"dump/{name}.npy") for name in names]

    def time_test(self) -> StartUp:
        """A whole process, on a 640×480 picture. Seeded weights would find objects everywhere at a usual threshold."""
        folder = self.workspace.folder
        (folder / "photo.ppm").write_bytes(b"P6 640 480 255\n" + bytes(range(240)) * (640 * 480 * 3 // 240))
        weights = [self.weights] if self.weights else []
        try:
            return self.time_process(self.command("test", *weights, "photo.ppm", "-thresh", "0.999"))
        except EngineError:
            if weights:
                raise
            # Its head is not known.
            return self.time_process(self.command("dump", self.workspace.input, "-raw", "-out", "dump"))

    def time_process(self, command: list[str | Path]) -> StartUp:
        folder = self.workspace.folder
        start = time.perf_counter()
        # A direct child would report the peak of this process, if that is higher.
        run(["time", "--format=%M", "--output=peak", *command], folder)
        return StartUp((time.perf_counter() - start) * 1000, int((folder / "peak").read_text()) / 1024)

    def profile(self, warmup: int, runs: int) -> dict[str, str | float]:
        model = ["-weights", str(self.weights)] if self.weights else ["-raw"]  # all of the file, as the peers run it
        flags = [*model, "-warmup", str(warmup), "-runs", str(runs), "-json"]
        return dict(json.loads(run(self.command("profile", *flags), self.workspace.folder))[0])

    def median_ms(self, warmup: int, runs: int) -> float:
        report = self.profile(warmup, runs)
        return float(report["forward_ms"]) + float(report.get("tail_ms", 0))


class Worker:
    """A peer's process. It is stopped between its turns, so that no idle thread of it spins beside another engine."""

    def __init__(self, process: subprocess.Popen[str], outputs: Path, log: Path) -> None:
        self.process = process
        self.log = log
        self.start_up = StartUp(*self.answer())
        with np.load(outputs) as arrays:
            self.outputs: list[NDArray[np.float32]] = list(arrays.values())

    def answer(self) -> list[float]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            last_line = self.log.read_text().strip().rpartition("\n")[2]
            raise EngineError(f"it exited with {self.process.wait()}: {last_line}")
        self.process.send_signal(signal.SIGSTOP)
        return [float(word) for word in line.split()]

    def median_ms(self, warmup: int, runs: int) -> float:
        self.process.send_signal(signal.SIGCONT)
        print(warmup, runs, file=self.process.stdin, flush=True)
        return self.answer()[0]


def read_into_page_cache(file: Path) -> None:
    with file.open("rb") as source, Path(os.devnull).open("wb") as nowhere:
        shutil.copyfileobj(source, nowhere)


def start_peer(name: str, workspace: Workspace, threads: int) -> AbstractContextManager[Worker]:
    return start_worker("bench.worker", name, workspace.model(PEERS[name].form), workspace.input, threads)


@contextmanager
def start_worker(module: str, name: str, model: Path, inputs: Path, threads: int) -> Iterator[Worker]:
    for file in model.parent.glob(f"{model.stem}.*"):  # some keep the weights in a second file
        read_into_page_cache(file)
    outputs = inputs.with_name(f"{name}.npz")
    log = outputs.with_suffix(".log")
    command = [sys.executable, "-m", module, name, str(model), str(inputs), str(outputs), str(threads)]
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            yield Worker(process, outputs, log)
        finally:
            process.kill()
