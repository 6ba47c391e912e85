"""The cross-build in build-arm, under QEMU as two Raspberry Pis. `make test-arm` runs this file.

QEMU stops a program at an instruction that its processor lacks. Results are held against the x86-64 build's.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest


@dataclass
class Board:
    processor: str
    page_bytes: int
    level2_sharers: str  # a mask of cores
    integer_isa: str


BOARDS = {"pi3": Board("cortex-a53", 4096, "f", "neon"), "pi5": Board("cortex-a76", 16384, "1", "neondot")}


def output_of(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def build(root):
    return root / "build-arm"


@pytest.fixture(scope="module", params=BOARDS)
def board(request):
    return BOARDS[request.param]


@pytest.fixture(scope="module")
def qemu(board, build, tmp_path_factory):
    """The words that run a program. QEMU looks for each file in a folder first, where the board's cache is too."""
    folder = tmp_path_factory.mktemp("board")
    for name in ("lib", "usr"):
        (folder / name).symlink_to(build / "sysroot" / name)
    cache = folder / "sys/devices/system/cpu/cpu0/cache/index2"
    cache.mkdir(parents=True)
    (cache / "size").write_text("512K\n")
    (cache / "shared_cpu_map").write_text(f"{board.level2_sharers}\n")
    return ["qemu-aarch64", "-cpu", board.processor, "-p", str(board.page_bytes), "-L", str(folder)]


@pytest.fixture
def arm(qemu, build, root, tmp_path, monkeypatch):
    """A script that stands in for the program, in a working folder that has the shipped models."""
    monkeypatch.delenv("DUSKNET_ISA", raising=False)
    monkeypatch.chdir(tmp_path)
    for name in ("cfg", "weights", "data/stop.jpg"):
        (tmp_path / name.split("/")[-1]).symlink_to(root / name)
    script = tmp_path / "detector"
    script.write_text(f'#!/bin/sh\nexec {shlex.join([*qemu, str(build / "detector")])} "$@"\n')
    script.chmod(0o755)
    return script


def objects_in_photo(program, *model):
    """Names, and rows of score and box."""
    output_of(program, "test", *model, "stop.jpg", "-dont_show", "-out", "objects.json")
    found = json.loads(Path("objects.json").read_bytes())[0]["objects"]
    return [each["name"] for each in found], [
        [each["confidence"], *each["relative_coordinates"].values()] for each in found
    ]


@pytest.mark.parametrize(
    "suite", ["CpuKernels.*/neon", "IntegerKernels.*/{}", "CpuGradients.*/neon", "ThreadPool.*", "Machine.*"]
)
def test_ops(qemu, board, build, suite):
    environment = {"DUSKNET_CASE_DIVISOR": "2"} | os.environ
    choice = f"--gtest_filter=*{suite.format(board.integer_isa)}"
    assert "[       OK ]" in output_of(*qemu, build / "tests/op_tests", choice, env=environment)


def test_darknets_results(arm, shared):
    output_of(sys.executable, "-B", shared / "tools/conform.py", arm, "odd-*", "real-yoloface-500k-v2")


def test_cpunet_finds_the_stop_sign(arm, detector):
    names, boxes = objects_in_photo(arm, "cpuNet")
    assert names == ["stopsign"]
    np.testing.assert_allclose(boxes, objects_in_photo(detector, "cpuNet")[1], atol=1e-4)


def test_an_int8_file_from_x86_gives_the_same_boxes(arm, board, detector, tmp_path):
    cfg = "cfg/squeezed-edge-yolo.cfg"
    (tmp_path / "list.txt").write_text("stop.jpg\n")
    (tmp_path / "set.data").write_text("train=list.txt\n")
    output_of(detector, "quantize", "set.data", cfg, "weights", "-float", "none", "-out", "net.int8")

    names, boxes = objects_in_photo(arm, cfg, "net.int8")
    assert names == ["stop"]
    # A value halfway between two bytes may go either way, and later layers pass the step on. That moves this box by
    # up to 0.003, as does calibrating on another x86-64 instruction set.
    np.testing.assert_allclose(boxes, objects_in_photo(detector, cfg, "net.int8")[1], atol=0.01)

    profile = [arm, "profile", cfg, "-runs", "1", "-warmup", "0", "-json"]
    assert json.loads(output_of(*profile, "-weights", "net.int8"))[0]["isa"] == board.integer_isa
    assert json.loads(output_of(*profile, "-size", "64"))[0]["isa"] == "neon"


def test_decoding_and_resizing_give_the_same_bits(arm, detector, tmp_path):
    (tmp_path / "copy.cfg").write_text("[net]\nwidth=211\nheight=157\nchannels=3\n[maxpool]\nsize=1\nstride=1\n")
    (tmp_path / "copy.weights").write_bytes(np.int32([0, 2, 5, 0, 0]).tobytes())
    dump = ["dump", "copy.cfg", "copy.weights", "stop.jpg", "-out"]
    output_of(arm, *dump, "arm")
    output_of("qemu-x86_64", "-cpu", "Nehalem", detector, *dump, "x86")  # with AVX-512, it fuses multiply-adds
    np.testing.assert_array_equal(np.load("arm/0.npy"), np.load("x86/0.npy"))


@pytest.mark.usefixtures("arm")
def test_the_manuals_example_runs_on_the_shared_library(qemu, build, root, tmp_path):
    example = re.search(r"```cpp\n(.*?)```", (root / "docs/library.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    (tmp_path / "example.cpp").write_text(example)
    flags = [f"--sysroot={build}/sysroot", f"-I{root}/src/api", f"-L{build}", f"-Wl,-rpath,{build}"]
    output_of("aarch64-linux-gnu-g++", *flags, "example.cpp", "-ldusknet")
    assert output_of(*qemu, "./a.out").startswith("stopsign at ")
