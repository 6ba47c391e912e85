"""A file that decodes its own boxes gets a head that gives the same ones. A head that is not known is not guessed."""

import json
import subprocess

import numpy as np
import pytest
from graphs import Graph, reference
from PIL import Image

SIDE, STRIDES = 64, (16, 32)
NAMES = {"stride": "32", "names": str({0: "men's hat", 1: 'a "b" \\ c', 2: "\xa0猫"})}


def backbone():
    g = Graph(shape=(1, 3, SIDE, SIDE))
    return g, [g.Tanh(g.conv(g.Sub("x", 0.5), 3, 8, stride, strides=[stride] * 2)) for stride in STRIDES]


def cells(stride):
    """Columns and rows, as [2][cell]."""
    return np.stack(np.meshgrid(*[np.arange(SIDE // stride, dtype=float)] * 2)).reshape(2, -1)


def joined(g, features, channels):
    return g.Concat(*(g.Reshape(g.conv(x, 8, channels), [1, channels, -1]) for x in features), axis=2)


def anchor_free(bins, origin=0.5):
    g, features = backbone()
    sides = joined(g, features, 4 * bins)
    if bins > 1:
        shares = g.Softmax(g.Transpose(g.Reshape(sides, [1, 4, bins, -1]), perm=[0, 2, 1, 3]), axis=1)
        sides = g.Reshape(g.Conv(shares, np.arange(bins, dtype=float).reshape(1, bins, 1, 1)), [1, 4, -1])
    before, after = g.Split(sides, axis=1, outputs=2)
    points = np.concatenate([cells(stride) for stride in STRIDES], 1) + origin
    low, high = g.Sub(points, before), g.Add(points, after)
    strides = np.concatenate([np.full((SIDE // stride) ** 2, float(stride)) for stride in STRIDES])
    boxes = g.Mul(g.Concat(g.Div(g.Add(low, high), 2.0), g.Sub(high, low), axis=1), strides)
    return g, g.Transpose(g.Concat(boxes, g.Sigmoid(joined(g, features, 3)), axis=1), perm=[0, 2, 1])


def with_anchors(doubles, coefficients=0):
    g, features = backbone()
    rows = []
    for x, stride in zip(features, STRIDES, strict=True):
        side = SIDE // stride
        entries = 8 + coefficients
        values = g.Reshape(g.conv(x, 8, 2 * entries), [1, 2, entries, side, side])
        values, masks = g.Transpose(values, perm=[0, 1, 3, 4, 2]), []
        if coefficients:
            values, *masks = g.Split(values, [8, coefficients], axis=4, outputs=2)
        centre, size, objectness, classes = g.Split(g.Sigmoid(values), [2, 2, 1, 3], axis=4, outputs=4)
        centre = g.Mul(g.Add(g.Mul(centre, 2.0), cells(stride).T.reshape(side, side, 2) - 0.5), float(stride))
        anchors = np.array([0.5, 0.75, 1.25, 1]).reshape(1, 2, 1, 1, 2) * stride
        size = g.Mul(g.Pow(g.Mul(size, 2.0), 2.0), anchors) if doubles else g.Mul(g.Pow(size, 2.0), 4 * anchors)
        rows.append(g.Reshape(g.Concat(centre, size, g.Mul(objectness, classes), *masks, axis=4), [1, -1, entries - 1]))
    return g, g.Concat(*rows, axis=1)


@pytest.fixture
def detect(detector, tmp_path):
    """Runs `test` on noise, and returns the process and the pixels."""

    def run(*flags):
        pixels = np.random.default_rng(1).integers(0, 256, (SIDE, SIDE, 3), np.uint8)
        Image.fromarray(pixels).save(tmp_path / "noise.png")
        command = [detector, "test", "model.onnx", "noise.png", "-out", "result.json", *flags]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done, pixels.transpose(2, 0, 1)[None].astype(np.float32) / 255

    return run


@pytest.mark.parametrize(
    ("make", "setting"),
    [(anchor_free, 16), (anchor_free, 1), (with_anchors, True), (with_anchors, False)],
    ids=["v8", "26", "v5", "v7"],
)
def test_the_head_gives_the_file_s_own_boxes(detect, tmp_path, make, setting):
    g, output = make(setting)
    path = g.save(tmp_path / "model.onnx", output, metadata=NAMES | {"license": "MIT"})
    done, image = detect("-thresh", "0.3", "-nms", "1")
    assert done.returncode == 0, done.stderr
    assert "licence: MIT" in done.stderr
    assert "does not" not in done.stderr

    rows = reference(path, image)[0][0]
    wanted = sorted(([*row[:4] / SIDE, row[4:].max(), row[4:].argmax()] for row in rows), key=lambda row: -row[4])
    wanted = [row for row in wanted if row[4] > 0.3]
    objects = sorted(json.loads((tmp_path / "result.json").read_text())[0]["objects"], key=lambda o: -o["confidence"])
    found = [[*each["relative_coordinates"].values(), each["confidence"], each["class_id"]] for each in objects]
    assert len(wanted) > 5
    np.testing.assert_allclose(found, wanted, atol=1e-4)
    assert all(each["name"] == ["men's hat", 'a "b" \\ c', "\xa0猫"][each["class_id"]] for each in objects)


def test_yolov5_with_masks_keeps_its_boxes(detect, tmp_path):
    g, output = with_anchors(True, coefficients=4)
    prototypes = g.conv("x", 3, 4, 4, strides=[4, 4])
    path = g.save(tmp_path / "model.onnx", output, prototypes, metadata=NAMES)
    done, image = detect("-thresh", "0.3", "-nms", "1")
    assert done.returncode == 0, done.stderr
    scores = reference(path, image)[0][0, :, 4:7].max(1)
    objects = json.loads((tmp_path / "result.json").read_text())[0]["objects"]
    np.testing.assert_allclose(sorted(each["confidence"] for each in objects), sorted(scores[scores > 0.3]), atol=1e-4)
    assert all(each["segmentation"]["size"] == [SIDE, SIDE] for each in objects)


def test_a_yolox_that_decodes_gives_its_own_boxes(detect, tmp_path):
    g = Graph(shape=(1, 3, SIDE, SIDE))
    rows = []
    for stride in STRIDES:
        x = g.Tanh(g.conv(g.Sub(g.Div("x", 255.0), 0.5), 3, 8, stride, strides=[stride] * 2))
        branches = g.Concat(g.conv(x, 8, 4), g.Sigmoid(g.conv(x, 8, 1)), g.Sigmoid(g.conv(x, 8, 3)), axis=1)
        rows.append(g.Reshape(branches, [1, 8, -1]))
    centre, size, scores = g.Split(g.Transpose(g.Concat(*rows, axis=2), perm=[0, 2, 1]), [2, 2, 4], axis=2, outputs=3)
    grid = np.concatenate([cells(stride).T for stride in STRIDES])
    strides = np.concatenate([np.full(((SIDE // stride) ** 2, 1), float(stride)) for stride in STRIDES])
    output = g.Concat(g.Mul(g.Add(centre, grid), strides), g.Mul(g.Exp(size), strides), scores, axis=2)
    path = g.save(tmp_path / "model.onnx", output)
    done, image = detect("-thresh", "0.001", "-nms", "1")
    assert "that of YOLOX" in done.stderr

    rows = reference(path, np.ascontiguousarray(image[:, ::-1] * 255))[0][0]
    wanted = sorted([row[4] * row[5:].max(), *row[:4] / SIDE] for row in rows)
    objects = json.loads((tmp_path / "result.json").read_text())[0]["objects"]
    found = sorted([each["confidence"], *each["relative_coordinates"].values()] for each in objects)
    np.testing.assert_allclose(found, [row for row in wanted if row[0] > 0.001], atol=1e-4, rtol=1e-4)


def test_what_a_file_does_not_state_is_said(detect, tmp_path):
    g, output = anchor_free(16)
    g.save(tmp_path / "model.onnx", output)
    said = detect()[0].stderr
    assert "does not state its preprocessing, so it gets that of YOLOv8 or later: RGB from 0 to 1" in said
    assert "does not name its 3 classes" in said
    (tmp_path / "mine.names").write_text("a\nb\nc\n")
    assert "does not name" not in detect("-names", "mine.names")[0].stderr


def separate_outputs():
    """As FCOS has them: the same branches as YOLOX, which mean something else."""
    g, features = backbone()
    return g, *(y for x in features for y in (g.conv(x, 8, 4), g.Sigmoid(g.conv(x, 8, 1)), g.Sigmoid(g.conv(x, 8, 3))))


@pytest.mark.parametrize("make", [separate_outputs, lambda: anchor_free(16, origin=0.25)], ids=["fcos", "other grid"])
def test_a_head_that_only_looks_known_is_not_guessed(detect, tmp_path, make):
    g, *outputs = make()
    g.save(tmp_path / "model.onnx", *outputs)
    done, _ = detect()
    assert done.returncode != 0
    assert "has a head that is not known" in done.stderr
    assert "dump -raw" in done.stderr


def test_nanodet_plus_has_a_grid_that_overhangs(detector, tmp_path):
    """At 96 the last grid is 2 cells of 64. Its second cell sees a box that reaches one cell to each side."""
    g = Graph(shape=(1, 3, 96, 96))
    rows = []
    for stride in (8, 16, 32, 64):
        x = g.MaxPool("x", kernel_shape=[stride] * 2, strides=[stride] * 2, ceil_mode=1)
        bias = [4.0 if stride == 64 else -9.0, *[0, 30, 0, 0, 0, 0, 0, 0] * 4]
        scores, sides = g.Split(g.Conv(x, np.zeros((33, 3, 1, 1)), bias), [1, 32], axis=1, outputs=2)
        rows.append(g.Reshape(g.Concat(g.Sigmoid(scores), sides, axis=1), [1, 33, -1]))
    g.save(tmp_path / "model.onnx", g.Transpose(g.Concat(*rows, axis=2), perm=[0, 2, 1]))
    Image.new("RGB", (96, 96)).save(tmp_path / "black.png")
    command = [detector, "test", "model.onnx", "black.png", "-out", "-"]
    found = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)["objects"]
    boxes = sorted([*each["relative_coordinates"].values()] for each in found)
    np.testing.assert_allclose(np.array(boxes) * 96, [[x, y, 128, 128] for x in (0, 64) for y in (0, 64)], atol=0.01)
