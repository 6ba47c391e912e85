"""Detection in tiles. tests/runtime/stitching_test.cpp has the joining of objects."""

import json
import subprocess

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco

TILED = "net.cfg net.weights -tile_size 64"


def objects(run, *parts):
    return [json.loads(line)["objects"] for line in run("test", *parts, "-out -").stdout.splitlines()]


@pytest.fixture
def specks(work):
    """Two tiles of 64, which start at 0 and at 48. Each has a speck in one of its cells."""
    image = Image.new("RGB", (112, 64))
    image.paste((255, 0, 0), (12, 12, 20, 20))
    image.paste((0, 0, 255), (92, 44, 100, 52))
    (work / "set").mkdir()
    image.save(work / "set/a.png")
    (work / "set/a.txt").write_text(f"0 {16 / 112} .25 {16 / 112} .25\n1 {96 / 112} .75 {16 / 112} .25\n")
    (work / "set/classes.txt").write_text("red\nblue\n")


@pytest.mark.usefixtures("specks")
def test_tiles_give_boxes_in_the_image(run, work):
    (found,) = objects(run, TILED, "set/a.png")
    boxes = {(each["name"], *np.round(each["box"])) for each in found}
    assert {("red", 8, 8, 24, 24), ("blue", 88, 40, 104, 56)} <= boxes
    assert objects(run, TILED, "set/a.png set/a.png set/a.png -threads 2") == [found] * 3

    assert json.loads(run("map", TILED, "set -json").stdout)["tally"]["recall"] == 1
    assert json.loads(run("map net.cfg net.weights set -json -iou_thresh 0.6").stdout)["tally"]["recall"] == 0

    subprocess.run("ffmpeg -v error -i set/a.png -c:v png in.mkv".split(), cwd=work, check=True)
    assert json.loads(run("demo", TILED, "in.mkv -out -").stdout)["objects"] == found


@pytest.mark.usefixtures("specks")
def test_a_cfg_asks_for_tiles(run, work):
    tiled, plain = objects(run, TILED, "set/a.png"), objects(run, "net.cfg net.weights set/a.png")
    assert tiled != plain
    (work / "net.cfg").write_text((work / "net.cfg").read_text().replace("[net]", "[net]\ntile_size=64"))
    assert objects(run, "net.cfg net.weights set/a.png") == tiled
    assert objects(run, "net.cfg net.weights set/a.png -tile_size 0") == plain
    assert objects(run, "net.cfg net.weights set/a.png -tile_size 112") == plain  # it fits in one


def test_refusals(run, refused, work):
    assert "from 32 to" in refused("test net.cfg net.weights two.png -tile_size 5")
    assert "classifier" in refused("test colour.cfg colour.weights two.png -tile")
    (work / "bad.png").write_text("no image")
    done = run("test", TILED, "two.png bad.png two.png -out -", status=1)
    assert "bad.png" in done.stderr
    assert len(done.stdout.splitlines()) == 2


def test_a_note_says_once_that_tiles_would_help(run, work):
    Image.new("RGB", (2000, 64)).save(work / "wide.png")
    assert run("test net.cfg net.weights wide.png wide.png").stderr.count("-tile finds them") == 1
    for quiet in ["net.cfg net.weights two.png", f"{TILED} wide.png", "colour.cfg colour.weights wide.png"]:
        assert "-tile" not in run("test", quiet).stderr


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")  # within pycocotools
@pytest.mark.parametrize("model", ["yolo26n-seg", "yolov8n-pose"])
def test_masks_and_keypoints_move_with_their_tile(run, work, shared, model):
    with Image.open(shared / "data/coco-val2017/images/000000000139.jpg") as photo:
        part = photo.crop((320, 120, 512, 312))
    canvas = Image.new("RGB", (344, 192))
    canvas.paste(part, (152, 0))
    part.save(work / "part.png")
    canvas.save(work / "canvas.png")
    alone, tiled = objects(run, shared / f"onnx/models/{model}.onnx", "part.png canvas.png -size 192 -tile")
    person = next(each for each in alone if each["name"] == "person")
    (moved,) = [each for each in tiled if np.allclose(each["box"], np.add(person["box"], [152, 0] * 2), atol=3)]
    if "keypoints" in person:
        expected = np.array(person["keypoints"])[:, :2] * 192 + [152, 0]
        assert np.array(moved["keypoints"])[:, :2] * [344, 192] == pytest.approx(expected, abs=5)
    else:
        expected = np.pad(coco.decode(person["segmentation"]), [(0, 0), (152, 0)])
        assert (coco.decode(moved["segmentation"]) != expected).sum() < 0.15 * expected.sum()
