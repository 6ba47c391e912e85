"""Published ONNX files give the objects of their publishers' pipelines, and the tensors of ONNX Runtime."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def conform(detector, shared):
    def run(*words, backend="cpu", isa=""):
        program = detector.with_name("detector_emulated") if backend == "cuda" else detector
        command = [sys.executable, "-B", shared / "tools/conform_onnx.py", program, f"--flags=-backend {backend}"]
        environment = os.environ | {"DUSKNET_ISA": isa}
        result = subprocess.run([*command, *words], env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    return run


@pytest.fixture
def models(shared):
    """Those in float32 that choose no objects themselves.

    On noise, YuNet's objectness is about 1e-7, which is also the error of ONNX Runtime's logistic. A relative error
    then means nothing, so tests/cli/test_raw.py compares that model.
    """
    others = ("fp16", "end2end", "yunet")
    found = [path for path in (shared / "onnx/models").glob("*.onnx") if not path.stem.endswith(others)]
    assert found
    return found


def test_objects(conform):
    conform()


def test_tensors(conform, models):
    conform("--raw", *models)


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "isa"), [("blas", ""), ("cpu", "avx2"), ("cpu", "generic")])
def test_the_other_backends(conform, models, backend, isa):
    conform(backend=backend, isa=isa)
    conform("--raw", *models, backend=backend, isa=isa)


@pytest.mark.slow
def test_the_emulated_gpu(conform, shared):
    conform("--raw", shared / "onnx/models/nanodet-m.onnx", shared / "onnx/models/yolox-nano.onnx", backend="cuda")
