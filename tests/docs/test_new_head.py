"""The manual's [centre], which centre.cmake builds into a second program, needs nothing else to work."""

import json
import re
import subprocess

import numpy as np
import onnxruntime
import pytest
from PIL import Image

CFG = """[net] width=32 height=32 channels=3 batch=8 subdivisions=1 max_batches=300 adam=1 learning_rate=0.01
[convolutional] filters=16 size=8 stride=8 activation=leaky
[convolutional] filters=5 size=1 activation=linear
[centre] classes=1 jitter=0"""


@pytest.fixture
def run(detector, tmp_path):
    """In a folder of pictures that each have a white square in one cell."""
    (tmp_path / "squares").mkdir()
    for cell in range(16):
        top, left = cell // 4 * 8, cell % 4 * 8
        pixels = np.zeros((32, 32, 3), np.uint8)
        pixels[top : top + 8, left : left + 8] = 255
        Image.fromarray(pixels).save(tmp_path / f"squares/{cell}.png")
        (tmp_path / f"squares/{cell}.txt").write_text(f"0 {(left + 4) / 32} {(top + 4) / 32} 0.25 0.25\n")
    (tmp_path / "train.txt").write_text("".join(f"squares/{cell}.png\n" for cell in range(16)))
    (tmp_path / "net.data").write_text("classes=1\ntrain=train.txt\nbackup=.\n")
    (tmp_path / "net.cfg").write_text(re.sub(r"\s+", "\n", CFG))

    def run(line):
        program = detector.parent / "tests/detector_with_centre"
        result = subprocess.run([program, *line.split()], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    return run


def test_it_learns_detects_and_exports(run, tmp_path):
    run("train net.data net.cfg -threads 1")
    run("test net.cfg net_final.weights squares/6.png -threads 1 -dont_show -out found.json")
    ((found,),) = [image["objects"] for image in json.loads((tmp_path / "found.json").read_text())]
    box = [found["relative_coordinates"][key] for key in ("center_x", "center_y", "width", "height")]
    assert box == pytest.approx([0.625, 0.375, 0.25, 0.25], abs=0.02)

    run("export net.cfg net_final.weights -out net.onnx")
    image = np.asarray(Image.open(tmp_path / "squares/6.png"), np.float32).transpose(2, 0, 1)[None] / 255
    (boxes,), (scores,) = onnxruntime.InferenceSession(tmp_path / "net.onnx").run(None, {"image": image})
    assert [*boxes[6], *scores[6]] == pytest.approx([*box, found["confidence"]], abs=1e-4)


def test_new_gives_it_other_classes(run, tmp_path):
    (tmp_path / "squares/0.txt").write_text("2 0.125 0.125 0.25 0.25\n")
    (tmp_path / "squares/classes.txt").write_text("square\ncircle\ncorner\n")
    run("new squares -from net.cfg -size 32 -out project")
    (cfg,) = (tmp_path / "project").glob("*.cfg")
    assert {"filters=7", "classes=3"} <= set(cfg.read_text().split())
