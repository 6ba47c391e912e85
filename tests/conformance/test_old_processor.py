"""One binary serves every x86-64 processor."""

import json
import platform
import subprocess

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 build")
@pytest.mark.parametrize(("processor", "isa"), [("Nehalem", "generic"), ("Haswell", "avx2")])
def test_a_network_runs_with_the_instructions_that_the_processor_has(detector, root, monkeypatch, processor, isa):
    monkeypatch.delenv("DUSKNET_ISA", raising=False)
    profile = [detector, "profile", root / "cfg/squeezed-edge-yolo.cfg", "-size", "64", "-runs", "1", "-warmup", "0"]
    (report,) = json.loads(subprocess.check_output(["qemu-x86_64", "-cpu", processor, *profile, "-json"]))
    assert (report["backend"], report["isa"]) == ("cpu", isa)
