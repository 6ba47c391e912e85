#!/usr/bin/env python3
"""Times Dusknet beside ONNX Runtime, OpenVINO and ncnn, on the same networks, and prints the comparison."""

import os
import subprocess
import sys
import venv
from pathlib import Path

from folders import ROOT, cache_folder

PACKAGES = ["numpy", "onnx", "onnxruntime"]
# What these ask for besides (PyTorch, OpenCV, usage reporting) is large, and not needed here.
BARE_PACKAGES = ["openvino", "ncnn", "pnnx"]


def python_with_peers() -> Path:
    folder = cache_folder("benchmark-venv")
    python = folder / "bin/python"
    stamp = folder / "installed"
    wanted = ", ".join(PACKAGES + BARE_PACKAGES)
    if not (python.exists() and stamp.exists() and stamp.read_text() == wanted):
        print(f"Installing {wanted} into {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True, symlinks=True)
        pip = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, *PACKAGES], check=True)
        subprocess.run([*pip, "--no-deps", *BARE_PACKAGES], check=True)
        stamp.write_text(wanted)
    return python


if __name__ == "__main__":
    interpreter = python_with_peers()
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tools")}
    os.execve(interpreter, [str(interpreter), "-m", "bench.main", *sys.argv[1:]], environment)
