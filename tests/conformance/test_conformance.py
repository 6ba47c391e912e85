"""Tensors and boxes agree with those that Darknet computed."""

import os
import subprocess
import sys

import pytest

# One or two of each family. Making the weights of larger networks would take most of the time.
SMALL_CASES = ["cpuNet*", "yolov2-tiny-voc", "yolov3-tiny", "yolov4-tiny", "real-*", "odd-*"]

# DUSKNET_ISA is a cap, so a machine that lacks an instruction set runs the next one down.
every_path = pytest.mark.parametrize(
    ("backend", "isa"), [("blas", "generic"), ("cpu", "avx512"), ("cpu", "avx2"), ("cpu", "generic")]
)
fused_and_not = pytest.mark.parametrize("options", [[], ["--every-layer"]], ids=["outputs", "every-layer"])


@pytest.fixture
def conform(detector, shared):
    def run(cases, backend, isa="", options=()):
        program = detector.with_name("detector_emulated") if backend == "cuda" else detector
        command = [sys.executable, "-B", shared / "tools/conform.py", program, *cases, *options]
        environment = os.environ | {"DUSKNET_ISA": isa}
        result = subprocess.run(
            [*command, f"--flags=-backend {backend}"], env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr

    return run


@every_path
@fused_and_not
def test_small_networks(conform, backend, isa, options):
    conform(SMALL_CASES, backend, isa, options)


@fused_and_not
@pytest.mark.slow
def test_the_emulated_gpu(conform, options):
    conform(
        ["odd-*"] if options else ["cpuNet10*", "yolov4-tiny", "real-yolo-fastest-1.1", "odd-*"], "cuda", "", options
    )


@pytest.mark.slow
@every_path
@fused_and_not
def test_full_size_yolov2(conform, backend, isa, options):
    conform(["yolov2", "yolov2-voc", "yolov2-tiny"], backend, isa, options)


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["cpu", "blas"])
def test_every_network(conform, backend):
    conform(["*"], backend)
