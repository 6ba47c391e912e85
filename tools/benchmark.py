#!/usr/bin/env python3
"""Runs Dusknet beside other engines. It times passes, unless the first word is `detect`, `train` or `finetune`."""

import argparse
import os
import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path

from folders import ROOT, cache_folder

PACKAGES = ["numpy", "onnx", "onnxruntime"]
# What these ask for besides (PyTorch, OpenCV, usage reporting) is large, and not needed here.
BARE_PACKAGES = ["openvino", "ncnn", "pnnx"]
# NNCF goes in bare as well, so these are what it needs, without the usage reporting.
NNCF_PACKAGES = ["networkx", "psutil", "pydot", "rich", "safetensors", "scikit-learn", "scipy", "tabulate"]
TRAINING_PACKAGES = ["numpy", "onnx", "pillow"]
# Ultralytics goes in bare too: it would bring a second OpenCV, which needs a desktop's libraries.
ULTRALYTICS_PACKAGES = ["torch", "torchvision", "matplotlib", "pillow", "polars", "psutil", "pyyaml", "requests"]


def python_with(packages: Sequence[str], bare_packages: Sequence[str] = ()) -> Path:
    folder = cache_folder("benchmark-venv")
    python = folder / "bin/python"
    stamp = folder / "installed"
    installed = set(stamp.read_text().split(", ")) if python.exists() and stamp.exists() else set()
    if missing := [name for name in (*packages, *bare_packages) if name not in installed]:
        print(f"Installing {', '.join(missing)} into {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True, symlinks=True)
        pip = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-warn-conflicts"]
        subprocess.run([*pip, *packages], check=True)
        if bare_packages:
            subprocess.run([*pip, "--no-deps", *bare_packages], check=True)
        stamp.write_text(", ".join([*installed, *missing]))
    return python


if __name__ == "__main__":
    arguments = sys.argv[1:]
    needs_peer = not {"--no-peer", "--help", "-h"} & set(arguments)
    if arguments[:1] == ["train"]:
        interpreter = python_with(TRAINING_PACKAGES + (["torch"] if needs_peer else []))
        command = ["bench.training", *arguments[1:]]
    elif arguments[:1] == ["finetune"]:
        peer_packages = ["opencv-python-headless", *ULTRALYTICS_PACKAGES] if needs_peer else []
        interpreter = python_with(
            [*TRAINING_PACKAGES, "pycocotools", *peer_packages], ["ultralytics"] if needs_peer else []
        )
        command = ["bench.finetuning", *arguments[1:]]
    elif arguments[:1] == ["detect"]:
        chooser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        chooser.add_argument("--peers", default="ultralytics")
        chooser.add_argument("--help", "-h", action="store_true")
        chosen, _ = chooser.parse_known_args(arguments)
        ultralytics = "ultralytics" in chosen.peers and not chosen.help
        interpreter = python_with(
            [*PACKAGES, "opencv-python-headless", *(ULTRALYTICS_PACKAGES if ultralytics else [])],
            BARE_PACKAGES + (["ultralytics"] if ultralytics else []),
        )
        command = ["bench.detection", *arguments[1:]]
    else:
        int8 = "--int8" in arguments
        interpreter = python_with(
            PACKAGES + (NNCF_PACKAGES if int8 else []), BARE_PACKAGES + (["nncf"] if int8 else [])
        )
        command = ["bench.main", *arguments]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tools")}
    os.execve(interpreter, [str(interpreter), "-m", *command], environment)
