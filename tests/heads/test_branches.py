"""Heads with listed branches, masks, keypoints and angles, against their formulas written again in NumPy."""

import json

import numpy as np
import onnxruntime
import pytest
from PIL import Image
from pycocotools import mask as coco

from cli.conftest import paint, refused, run, work, write_weights  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")  # within pycocotools

INPUT = np.array([64, 32])
PHOTO = np.array([150, 100])
MARGIN, ZOOM = np.array([8, 0]), 100 / 32  # of the letterbox
STRIDES = (8, 16)
CLASSES, PROTOTYPES, KEYPOINTS = 3, 5, 4
MODEL = "net.cfg net.weights"
THRESHOLD = 0.51  # above the score that all cells in the padding share

# The section, its keys, and the channels of each branch.
HEADS = {
    "bins": ("anchor_free", "bins=4", {"boxes": 16}),
    "distances": ("anchor_free", "bins=1 origin=corner", {"boxes": 4}),
    "pixel_centre": ("anchor_free", "bins=3 origin=pixel_centre", {"boxes": 12}),
    "yolox": ("yolox", "", {"boxes": 4, "objectness": 1}),
    "landmarks": (
        "yolox",
        "score=geometric_mean keypoint_values=2 keypoint_scale=1",
        {"boxes": 4, "objectness": 1, "keypoints": 2 * KEYPOINTS},
    ),
    "pose": ("anchor_free", "bins=4 keypoint_offset=0.5", {"boxes": 16, "keypoints": 3 * KEYPOINTS}),
    "masks": ("anchor_free", "bins=4", {"boxes": 16, "masks": PROTOTYPES}),
    "angles": ("anchor_free", "bins=4", {"boxes": 16, "angles": 1}),
    "radians": ("anchor_free", "bins=1 angle=radians", {"boxes": 4, "angles": 1}),
}


def logistic(x):
    return 1 / (1 + np.exp(-x))


class Network:
    """Each branch is one convolution of the image, with random weights."""

    def __init__(self, folder, call):
        self.folder, self.run = folder, call
        self.random = np.random.default_rng(0)
        self.text = f"[net] width={INPUT[0]} height={INPUT[1]} channels=3 letter_box=1 resize=opencv [empty]"
        self.weights, self.layers, self.tensors = [], 1, {}
        (folder / "net.names").unlink()
        noise = self.random.integers(0, 256, (10, 15, 3), np.uint8)
        Image.fromarray(noise).resize(tuple(PHOTO), Image.BICUBIC).save(folder / "photo.png")

    def branch(self, filters, stride, bias=0):
        self.text += f" [route] layers=0 [convolutional] filters={filters} size={stride} stride={stride}"
        self.text += " activation=linear"
        weights = self.random.normal(0, 1.5 / stride, (filters, 3 * stride * stride))
        self.weights += [bias - weights.sum(1) / 2, weights]
        self.layers += 2
        return self.layers - 1

    def section(self, text):
        self.text += " " + text
        self.layers += 1

    def save(self):
        (self.folder / "net.cfg").write_text("\n".join(self.text.split()) + "\n")
        write_weights(self.folder / "net.weights", *self.weights)

    def with_head(self, name):
        self.kind, keys, channels = HEADS[name]
        self.keys = dict(key.split("=") for key in keys.split())
        bias = {"boxes": 2 if self.keys.get("bins") == "1" else 0, "objectness": 0 if "score" in self.keys else 2}
        self.branches = {
            key: [self.branch(filters, stride, bias.get(key, 0)) for stride in STRIDES]
            for key, filters in (channels | {"scores": CLASSES}).items()
        }
        if "masks" in channels:
            self.branches["prototypes"] = [self.branch(PROTOTYPES, 4)]
        lists = " ".join(f"{key}={','.join(map(str, layers))}" for key, layers in self.branches.items())
        self.section(f"[{self.kind}] classes={CLASSES} {keys} {lists}")
        self.save()
        return self

    def tensor(self, layer):
        if not (self.folder / "dump").exists():
            self.run("dump", MODEL, "photo.png -layers all -out dump")
        return np.load(self.folder / f"dump/{layer}.npy").astype(float)

    def table(self, key):
        """A row for each cell of each scale."""
        return np.vstack([tensor.reshape(len(tensor), -1).T for tensor in map(self.tensor, self.branches[key])])

    def objects(self, flags=f"-thresh {THRESHOLD} -nms 1"):
        return json.loads(self.run("test", MODEL, "photo.png -out -", flags).stdout)["objects"]

    def decoded(self):
        """For each cell, in pixels of the input."""
        grids = [(x, y, s) for s in STRIDES for y in range(INPUT[1] // s) for x in range(INPUT[0] // s)]
        cell, stride = np.hsplit(np.array(grids, float), [2])
        raw, found = self.table("boxes"), {"scores": logistic(self.table("scores"))}
        if self.kind == "yolox":
            origin, offset, size = cell, raw[:, :2], np.exp(raw[:, 2:])
            found["scores"] = (found["scores"] * logistic(self.table("objectness"))) ** (
                0.5 if "score" in self.keys else 1
            )
        else:
            if (bins := int(self.keys["bins"])) > 1:
                odds = np.exp(raw.reshape(-1, 4, bins))
                raw = odds @ np.arange(bins) / odds.sum(2)
            origin = cell + {"corner": 0, "pixel_centre": (stride - 1) / 2 / stride}.get(self.keys.get("origin"), 0.5)
            offset, size = (raw[:, 2:] - raw[:, :2]) / 2, raw[:, 2:] + raw[:, :2]
        corners = offset[:, None] + size[:, None] / 2 * [[-1, -1], [1, -1], [1, 1], [-1, 1]]
        if "angles" in self.branches:
            angle = self.table("angles") if "angle" in self.keys else (logistic(self.table("angles")) - 0.25) * np.pi
            turned = (corners @ [1, 1j]) * np.exp(1j * angle)
            corners = np.stack([turned.real, turned.imag], 2)
        corners = (origin[:, None] + corners) * stride[:, None]
        found["boxes"] = np.hstack([corners.mean(1), np.ptp(corners, axis=1)])
        if "angles" in self.branches:
            found["corners"] = corners
        if "keypoints" in self.branches:
            raw = self.table("keypoints").reshape(len(cell), KEYPOINTS, -1)
            cells = raw[..., :2] * float(self.keys.get("keypoint_scale", 2)) + float(
                self.keys.get("keypoint_offset", 0)
            )
            found["keypoints"] = np.dstack([(cells + cell[:, None]) * stride[:, None], logistic(raw[..., 2:])])
        if "masks" in self.branches:
            found["mask_coefficients"] = self.table("masks")
        return found


@pytest.fixture
def network(work, run):  # noqa: F811
    return Network(work, run)


def in_photo(points):
    return (points - MARGIN) * ZOOM


def ranked(scores, threshold=THRESHOLD):
    """The box and the class of each detection, best first."""
    return sorted(map(tuple, np.argwhere(scores > threshold)), key=lambda pair: -scores[pair])


def check_mask(found, coefficients, prototypes):
    """The sum is interpolated at every pixel. Where it is next to 0, either answer will do."""
    sums = np.tensordot(coefficients, prototypes, 1)
    for axis in (0, 1):
        positions = ((np.arange(PHOTO[1 - axis]) + 0.5) / ZOOM + MARGIN[1 - axis]) / 4 - 0.5
        sums = np.apply_along_axis(lambda line, at: np.interp(at, np.arange(len(line)), line), axis, sums, positions)
    left, top, right, bottom = found["box"]
    y, x = np.indices(sums.shape)
    depth = np.minimum.reduce([x - left, y - top, right - x, bottom - y])
    sure = (np.abs(sums) > 1e-3) & (np.abs(depth) > 0.01)  # the box has two decimals
    mask = coco.decode(found["segmentation"])
    assert np.array_equal(mask[sure], ((sums > 0) & (depth > 0))[sure])
    assert coco.encode(mask)["counts"].decode() == found["segmentation"]["counts"]
    return mask.sum()


@pytest.mark.parametrize("backend", ["cpu", "blas"])
@pytest.mark.parametrize("name", HEADS)
def test_objects(network, name, backend):
    wanted = network.with_head(name).decoded()
    objects = network.objects(f"-thresh {THRESHOLD} -nms 1 -backend {backend}")
    assert len(objects) > 5
    area = 0
    for found, (box, kind) in zip(objects, ranked(wanted["scores"]), strict=True):
        assert (found["class_id"], found["confidence"]) == (kind, pytest.approx(wanted["scores"][box, kind], abs=1e-5))
        centre, size = wanted["boxes"][box].reshape(2, 2)
        relative = np.ravel([in_photo(centre), size * ZOOM] / PHOTO)
        assert list(found["relative_coordinates"].values()) == pytest.approx(relative, abs=1e-4)
        for key, output in {
            "corners": "corners",
            "keypoints": "keypoints",
            "segmentation": "mask_coefficients",
        }.items():
            assert (key in found) == (output in wanted)
        if "corners" in wanted:
            assert found["corners"] == pytest.approx(in_photo(wanted["corners"][box]), abs=0.01)
        if "keypoints" in wanted:
            points, scores = np.hsplit(wanted["keypoints"][box], [2])
            expected = np.hstack([in_photo(points) / PHOTO, scores if scores.size else np.ones((KEYPOINTS, 1))])
            assert found["keypoints"] == pytest.approx(expected, abs=1e-4)
        if "segmentation" in found:
            prototypes = network.tensor(network.branches["prototypes"][0])
            area += check_mask(found, wanted["mask_coefficients"][box], prototypes)
    assert (area > 0) == (name == "masks")


@pytest.mark.parametrize(("threshold", "timed"), [(THRESHOLD, True), (1, False)])
def test_prototypes_run_only_if_there_is_an_object(network, threshold, timed):
    (layer,) = network.with_head("masks").branches["prototypes"]
    table = network.run("test", MODEL, f"photo.png -thresh {threshold}").stderr
    (row,) = (line for line in table.splitlines() if line.split()[:2] == [str(layer), "convolutional"])
    assert ("%" in row) == timed


@pytest.mark.parametrize("name", HEADS)
def test_the_export(network, work, name):  # noqa: F811
    wanted = network.with_head(name).decoded()
    network.run("export", MODEL, "-out net.onnx")
    session = onnxruntime.InferenceSession(work / "net.onnx")
    values = session.run(None, {"image": np.float32(network.tensor(0))[None]})
    outputs = {output.name: value[0] for output, value in zip(session.get_outputs(), values, strict=True)}
    outputs["boxes"] *= np.tile(INPUT, 2)
    for key in {"corners", "keypoints"} & outputs.keys():
        outputs[key][..., :2] *= INPUT
    if name == "masks":
        wanted["prototypes"] = network.tensor(network.branches["prototypes"][0])
    assert outputs.keys() == wanted.keys()
    for key, output in outputs.items():
        assert output == pytest.approx(wanted[key], rel=1e-4, abs=1e-4), key


def test_each_anchor_has_its_own_coefficients(network):
    prototypes = network.branch(PROTOTYPES, 4)
    heads = []
    for stride in STRIDES:
        masks, feeder = (
            network.branch(2 * PROTOTYPES, stride),
            network.branch(2 * 6, stride, np.tile([0, 0, 0, 0, 2, 0], 2)),
        )
        network.section(f"[yolo] classes=1 num=2 anchors=9,14,20,12 masks={masks} prototypes={prototypes}")
        heads.append((feeder, masks))
    network.save()
    raw, coefficients = (
        np.vstack([network.tensor(head[part]).transpose(1, 2, 0).reshape(-1, entries) for head in heads])
        for part, entries in enumerate((6, PROTOTYPES))
    )
    pairs = zip(network.objects(), ranked(logistic(raw[:, 4:5]) * logistic(raw[:, 5:])), strict=True)
    assert sum(check_mask(found, coefficients[box], network.tensor(prototypes)) for found, (box, _) in pairs) > 0


def test_any_better_oriented_box_suppresses_by_probabilistic_iou(network):
    wanted = network.with_head("angles").decoded()

    def overlap(a, b):
        first, second = (np.cov(wanted["corners"][box].T, bias=True) / 3 for box in (a, b))
        mean, apart = (first + second) / 2, wanted["boxes"][a, :2] - wanted["boxes"][b, :2]
        spread = np.log(np.linalg.det(mean) / np.sqrt(np.linalg.det(first) * np.linalg.det(second)))
        return 1 - np.sqrt(1 - np.exp(-apart @ np.linalg.solve(mean, apart) / 8 - spread / 2))

    pairs = ranked(wanted["scores"])
    kept = [
        wanted["scores"][box, kind]
        for rank, (box, kind) in enumerate(pairs)
        if all(other_kind != kind or overlap(box, other) <= 0.55 for other, other_kind in pairs[:rank])
    ]
    assert 3 < len(kept) < len(pairs)
    assert [found["confidence"] for found in network.objects(f"-thresh {THRESHOLD} -nms 0.55")] == pytest.approx(
        kept, abs=1e-5
    )


def test_dump_and_a_raw_export_include_the_extra_branches(network, work):  # noqa: F811
    network.with_head("masks")
    head = network.layers - 1
    names = {f"{head}_0", f"{head}_1", *map(str, network.branches["masks"] + network.branches["prototypes"])}
    network.run("dump", MODEL, "photo.png -out tensors")
    assert {file.stem for file in (work / "tensors").iterdir()} == names
    network.run("export", MODEL, "-raw -out net.onnx")
    outputs = onnxruntime.InferenceSession(work / "net.onnx").get_outputs()
    assert {output.name.removeprefix("layer_") for output in outputs} == names


@pytest.fixture
def trainable(work):  # noqa: F811
    (work / "photo.txt").write_text("1 0.5 0.5 0.4 0.5\n")
    (work / "list.txt").write_text("photo.png\n")
    (work / "set.data").write_text(f"classes={CLASSES}\ntrain=list.txt\nvalid=list.txt\nbackup=backup\n")


@pytest.mark.parametrize("name", ["masks", "pose", "angles"])
def test_an_int8_file_keeps_them(network, trainable, name):
    exact = network.with_head(name).objects()[0]
    network.run("quantize set.data", MODEL, "-out net.int8")
    rounded = json.loads(network.run("test net.cfg net.int8 photo.png -out - -nms 1").stdout)["objects"]
    twin = min(rounded, key=lambda found: np.abs(np.subtract(found["box"], exact["box"])).sum())
    if name == "masks":
        assert coco.iou([twin["segmentation"]], [exact["segmentation"]], [0]) > 0.9
    else:
        key, tolerance = ("keypoints", 0.05) if name == "pose" else ("corners", 3)
        assert twin[key] == pytest.approx(np.array(exact[key]), abs=tolerance)


def test_listed_branches_train(network, trainable, work):  # noqa: F811
    network.text = network.text.replace("[net]", "[net] batch=1 subdivisions=1 max_batches=60 learning_rate=0.001")
    network.with_head("bins")
    assert len(network.objects()) > 20
    network.run("train set.data", MODEL, "-clear")
    (work / "backup/net_final.weights").replace(work / "net.weights")
    assert {found["class_id"] for found in network.objects()} <= {1}


def test_listed_branches_take_other_classes(network, work, paint):  # noqa: F811
    network.with_head("bins")
    for index, cells in enumerate(["r...", ".r..", "..r.", "...r"]):
        label = f"0 {index % 2 / 2 + 0.25} {index // 2 / 2 + 0.25} 0.25 0.25\n"
        paint(f"set/{index}.png", cells).with_suffix(".txt").write_text(label)
    network.run("new set -from net.cfg -out project")
    assert (work / "project/model.cfg").read_text().split().count("filters=1") == len(STRIDES)
    done = network.run("train project/model.data project/model.cfg net.weights -steps 1")
    assert "the class scores are reset (layers 6, 8)" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "message"),
    {
        "pixel_centre": "has another origin than centre, and so can run but not train",
        "masks": "has masks, and so can run but not train",
        "pose": "has keypoints, and so",
        "angles": "has angles, and so",
    }.items(),
)
def test_what_cannot_train_is_named(network, trainable, name, message):
    network.with_head(name)
    assert network.run("train set.data net.cfg", status=1).stderr.count(message) == 1


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("classes=3", "classes=4", "has layer 10 in scores, with 3 channels, but needs 4 for classes=4"),
        ("bins=4", "bins=2", "needs 8 for 4 sides × bins=2"),
        ("scores=10,12", "scores=10", "has 1 layer in scores, but 2 scales"),
        ("scores=10,12", "scores=12,10", "has a layer of 4x2 in scores, but that scale is 8x4"),
        ("prototypes=14", "prototypes=2", "needs 16 for 16 prototypes"),
        ("prototypes=14", "", "prototypes"),
        ("bins=4", "bins=4 keypoints=6,8", "needs 3 for 1 keypoint × keypoint_values=3"),
        ("bins=4", "bins=4 layers=2,4", "has layers as well as boxes or scores"),
    ],
)
def test_branches_that_do_not_fit(network, refused, right, wrong, message):  # noqa: F811
    network.with_head("masks")
    network.text = network.text.replace(right, wrong)
    network.save()
    assert message in refused("test", MODEL, "photo.png")
