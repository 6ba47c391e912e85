#!/usr/bin/env python3
"""Builds the cuda backend and runs every check that needs a GPU, within ten minutes.

It uses no network and no ONNX. It needs the packages that `tools/packages.sh list build test` names, apart from those
of ONNX and protobuf, and NumPy, Pillow and pytest. PyTorch is timed if it is there.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.gpu import compare
from bench.suite import SHARED, SUITE
from folders import ROOT

Command = Sequence[str | Path]

START = time.monotonic()
# Seconds from the start. A step that is still running then has failed.
CHECKS_END = 390
TIMING_END = 550


def passes(name: str, command: Command) -> bool:
    start = time.monotonic()
    try:
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=START + CHECKS_END - start)
        failure = f"\n{done.stdout[-3000:]}{done.stderr[-1000:]}" if done.returncode != 0 else ""
    except (subprocess.TimeoutExpired, OSError) as error:
        failure = f": {error}"
    print(f"{'FAIL' if failure else 'ok  '}  {name} ({time.monotonic() - start:.0f} s){failure}", flush=True)
    return not failure


def program(emulate: bool) -> str:
    return "detector_emulated" if emulate else "detector"


def build(options: argparse.Namespace) -> bool:
    settings = {"TESTS": "ON", "ONNX": "OFF", "CUDA": "ON", "CUDNN": "OFF" if options.no_cudnn else "ON"}
    settings["CUDA_ARCH"] = "sm_75" if options.emulate else "native"
    flags = [f"-DDUSKNET_{name}={value}" for name, value in settings.items()]
    return passes("configure", ["cmake", "-B", options.build, "-G", "Ninja", *flags]) and passes(
        "build", ["cmake", "--build", options.build, "--target", program(options.emulate), "unit_tests", "detector"]
    )


def checks(folder: Path, emulate: bool) -> dict[str, Command]:
    """The longest first."""
    unit_tests = [str(folder / "tests/unit_tests"), "--gtest_brief=1"]
    found: dict[str, Command] = {}
    if not emulate:
        # One test asks for more memory than there is.
        sanitizer = ["compute-sanitizer", "--error-exitcode=1", "--report-api-errors=no", *unit_tests]
        for tests in ("CudaOps.Convolutions*fp32", "CudaOps.Convolutions*fp16", "*Cuda*:-CudaOps.Convolutions*"):
            found[f"compute-sanitizer {tests}"] = [*sanitizer, f"--gtest_filter={tests}"]
    found["op tests"] = [*unit_tests, "--gtest_filter=*Cuda*"]
    found["command line"] = [sys.executable, "-m", "pytest", "-q", "tests/cli/test_cuda.py"]
    conform = [sys.executable, "-B", str(SHARED / "tools/conform.py"), str(folder / program(emulate))]
    cases = sorted(case.stem for case in (SHARED / "conformance").glob("odd-*.json" if emulate else "*.json"))
    for case in cases or ["*"]:
        found[f"conformance {case}"] = [*conform, case, "--flags=-backend cuda"]
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=ROOT / "build-gpu", metavar="DIR")
    parser.add_argument("--prebuilt", action="store_true", help="use the programs in DIR as they are")
    parser.add_argument("--no-cudnn", action="store_true")
    parser.add_argument("--emulate", action="store_true", help="try this script without a GPU, on a few small cases")
    options = parser.parse_args()

    if not options.emulate and shutil.which("nvidia-smi") is None:
        sys.exit("There is no NVIDIA driver here. --emulate runs what can be run without one.")
    if not options.prebuilt and not build(options):
        return 1
    detector = options.build / program(options.emulate)
    os.environ["DUSKNET_DETECTOR"] = str(options.build / "detector")
    if not options.emulate:
        os.environ["DUSKNET_TEST_GPU"] = "cublas" if options.no_cudnn else "cudnn"

    commands = checks(options.build, options.emulate)
    with ThreadPoolExecutor(min(12, len(os.sched_getaffinity(0)))) as pool:
        results = list(pool.map(passes, commands.keys(), commands.values()))
    print(f"{sum(results)} passed, {len(results) - sum(results)} failed", flush=True)

    networks, device, runs = (SUITE[1:2], "cpu", 3) if options.emulate else (SUITE, "cuda", 100)
    timed_all = compare(detector, networks, device, runs, START + TIMING_END)
    return 0 if all(results) and timed_all else 1


if __name__ == "__main__":
    sys.exit(main())
