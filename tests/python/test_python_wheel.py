"""A wheel works in new environments outside the checkout: with the oldest NumPy, and beside other libraries."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile

import pytest

pytestmark = pytest.mark.slow

SUPERVISION = """
import cv2, supervision as sv, dusknet
frame = cv2.imread("stop.jpg")
for threshold in (0.25, 1):
    found = dusknet.Detector("cpuNet")(frame, bgr=True, threshold=threshold)
    {}
    drawn = sv.LabelAnnotator().annotate(sv.BoxAnnotator().annotate(frame.copy(), detections), detections)
    print(list(map(str, detections.with_nms()["class_name"])), (drawn != frame).any())
"""

# A cluster that ray.init starts reports no usage when told not to. It asks no cloud's metadata service if it finds
# ray_bootstrap_config.yaml, and with the switch for other systems turned off it keeps to the loopback address.
RAY_SETTINGS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
RAY_CLUSTER = """
import os, subprocess, sys, ray
cluster = ray.init("local", num_cpus=3, include_dashboard=False, object_store_memory=10**8, _temp_dir=sys.argv[1])
address = cluster.address_info["address"]
assert address.startswith("127.0.0.1:"), address
subprocess.run([sys.executable, *sys.argv[2:]], env=os.environ | {"RAY_ADDRESS": address}, check=True)
"""


def output_of(*words, env=None, **options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | (env or {})
    done = subprocess.run(words, capture_output=True, text=True, env=environment, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def environment_with(folder, *requirements):
    output_of(sys.executable, "-m", "venv", folder)
    output_of(folder / "bin/pip", "install", "--no-compile", *requirements)
    return folder


@pytest.fixture(scope="module")
def wheel(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    output_of(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, root)
    (file,) = folder.iterdir()
    return file


@pytest.fixture(scope="module")
def crowded(wheel, tmp_path_factory):
    # Ray is pinned, because the settings that keep it off the network were checked against this version.
    others = ["ray[data]==2.61.0", "supervision", "opencv-python-headless"]
    return environment_with(tmp_path_factory.mktemp("crowded"), wheel, *others)


@pytest.fixture
def photo(root, here):
    return shutil.copy(root / "data/stop.jpg", here)


def test_the_package_and_the_command_find_the_installed_models(wheel, here, photo):
    prefix = environment_with(here / "venv", wheel)
    # A name that the checkout does not have shows whose model was loaded.
    names = prefix / "share/dusknet/cfg/cpuNet.names"
    names.write_text(names.read_text().replace("stopsign", "installed stopsign"))
    code = "import dusknet; print(*dusknet.Detector('cpuNet')('stop.jpg').class_name, dusknet.__version__)"
    assert output_of(prefix / "bin/python", "-c", code) == f"installed stopsign {wheel.name.split('-')[1]}\n"
    assert "\ninstalled stopsign: " in output_of(prefix / "bin/detector", "test", "cpuNet", photo)
    assert (prefix / "bin/detector").read_bytes().startswith(b"\x7fELF")
    assert {file.name for file in prefix.glob("lib/*/site-packages/dusknet/*")} >= {"py.typed", "_engine.pyi"}


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="NumPy 1.24 needs Python 3.11 or older")
def test_the_quick_tests_pass_with_numpy_1_24(wheel, root, here):
    others = ["pillow==10.*", "pytest", "mypy", "onnx", "onnxruntime", "pycocotools"]
    prefix = environment_with(here / "venv", wheel, "numpy==1.24.*", *others)
    tests = ["-m", "pytest", "-m", "not slow", root / "tests/python"]
    assert " passed" in output_of(prefix / "bin/python", *tests, env={"DUSKNET_DETECTOR": f"{prefix}/bin/detector"})


def test_supervision_draws_what_the_manual_gives_it(crowded, root, photo):
    lines = re.findall(r"^detections\b.*", (root / "docs/python.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert (
        output_of(crowded / "bin/python", "-c", SUPERVISION.format("; ".join(lines))) == "['stopsign'] True\n[] False\n"
    )


def test_the_ray_example(crowded, root, here, photo, paint):
    blanks = {str(paint(f"photos/more/{number}.png", "....")): [] for number in range(5)}
    signs = {shutil.copy(photo, f"{here}/photos/{number}.JPG"): ["stopsign"] for number in range(20)}
    (here / "photos/notes.txt").touch()
    (here / "photos/._0.JPG").touch()
    (here / "ray_bootstrap_config.yaml").write_text("{}")
    with tempfile.TemporaryDirectory() as sockets:  # their paths must be short
        example = [root / "examples/ray_folder.py", "cpuNet", "photos", "boxes"]
        settings = RAY_SETTINGS | {"HOME": str(here), "RAY_worker_niceness": "0"}  # or other tests would starve it
        output_of(crowded / "bin/python", "-c", RAY_CLUSTER, sockets, *example, env=settings, timeout=900)
    rows = [json.loads(line) for file in here.glob("boxes/*") for line in file.read_text().splitlines()]
    assert sorted((row["path"], [each["name"] for each in row["objects"]]) for row in rows) == sorted(
        (blanks | signs).items()
    )


def test_a_failed_build_names_the_missing_packages(root, here):
    """dpkg-query knows nothing of fmt, and CMake does not find it."""
    (here / "dpkg-query").write_text('#!/bin/sh\n[ "$4" = libfmt-dev ] || echo installed\n')
    (here / "dpkg-query").chmod(0o755)
    settings = {"PATH": f"{here}:{os.environ['PATH']}", "CMAKE_ARGS": "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON"}
    words = [sys.executable, "-m", "pip", "wheel", "--no-deps", root]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | settings | {"SKBUILD_BUILD_DIR": ""})
    assert done.returncode != 0
    assert "sudo apt-get install libfmt-dev\n" in done.stderr
