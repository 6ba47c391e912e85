"""Trained models on real photos."""

import json
import re
import sys
from importlib import import_module

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


@pytest.fixture
def coco(shared, work):
    folder = shared / "data/coco-val2017"
    (work / "coco.data").write_text(f"valid={folder}/valid.txt\nnames={folder}/names.txt\neval=coco\n")
    return folder


@pytest.fixture
def model(shared):
    return lambda name: [shared / f"models/{name}/{name}.{extension}" for extension in ("cfg", "weights")]


def figure(label, text):
    (value,) = re.findall(rf"{re.escape(label)} = ([\d.]+)", text)
    return float(value)


def pycocotools_ap(truth, boxes):
    evaluation = COCOeval(truth, truth.loadRes(boxes), "bbox")
    evaluation.params.areaRng = evaluation.params.areaRng[:1]
    evaluation.evaluate()
    evaluation.accumulate()
    precision = evaluation.eval["precision"][..., 0, -1]
    return precision[precision >= 0].mean()


@pytest.fixture
def as_darknet_decodes(shared, coco, work, monkeypatch):
    """A data file for copies of the photos that hold stb_image's pixels."""
    (work / "labels").symlink_to(coco / "labels")
    (work / "images").mkdir()
    photos = [coco / line for line in (coco / "valid.txt").read_text().splitlines()]
    (work / "valid.txt").write_text("".join(f"images/{photo.stem}.ppm\n" for photo in photos))
    (work / "stb.data").write_text(f"valid=valid.txt\nnames={coco}/names.txt\n")
    monkeypatch.syspath_prepend(shared / "tools")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for photo in photos:
        import_module("conform").as_darknet_decodes(photo, work / f"images/{photo.stem}.ppm")
    return "stb.data"


@pytest.mark.parametrize(("name", "darknets"), [("yolo-fastest-1.1", 0.2602), ("yolo-fastest-1.1-xl", 0.3656)])
def test_map_agrees_with_darknet(run, as_darknet_decodes, model, name, darknets):
    text = run("map", as_darknet_decodes, *model(name)).stdout
    assert figure("(mAP@0.50)", text) == pytest.approx(darknets, abs=0.001)


@pytest.mark.parametrize(("name", "expected"), [("yolo-fastest-1.1", 0.2604), ("yolo-fastest-1.1-xl", 0.3691)])
def test_map_on_libjpeg_turbos_pixels(run, coco, model, name, expected):
    text = run("map coco.data", *model(name)).stdout
    assert figure("(mAP@0.50)", text) == pytest.approx(expected, abs=0.001)


def test_int16_keeps_the_coco_ap(run, coco, model):
    """Not mAP@0.50, which one near tie in a class of four objects moves by 0.003."""
    fp32, int16 = (run("map coco.data", *model("yolo-fastest-1.1-xl"), *flags) for flags in ([], ["-precision int16"]))
    label = "COCO AP[.50:.95]"
    assert figure(label, int16.stdout) == pytest.approx(figure(label, fp32.stdout), abs=0.003)


def test_coco_ap_agrees_with_pycocotools(run, work, coco, model):
    def record(image, category, x, y, width, height):
        bbox = [x - width / 2, y - height / 2, width, height]
        return {"image_id": image, "category_id": int(category), "bbox": bbox, "area": width * height, "iscrowd": 0}

    run("test", *model("yolo-fastest-1.1"), coco / "valid.txt", "-thresh 0.005 -out r.json")
    labels, boxes = [], []
    frames = json.loads((work / "r.json").read_text())
    for image, frame in enumerate(frames):
        rows = (coco / "labels" / (work / frame["filename"]).with_suffix(".txt").name).read_text().splitlines()
        labels += [record(image, *map(float, row.split())) for row in rows]
        for each in frame["objects"]:
            box = record(image, each["class_id"], *each["relative_coordinates"].values())
            boxes.append({**box, "score": each["confidence"]})
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(len(frames))],
        "categories": [{"id": category} for category in range(80)],
        "annotations": [{**label, "id": number} for number, label in enumerate(labels, 1)],
    }
    truth.createIndex()
    ours = figure("COCO AP[.50:.95]", run("map coco.data", *model("yolo-fastest-1.1")).stdout)
    # The JSON's six decimals can swap two near scores.
    assert ours == pytest.approx(pycocotools_ap(truth, boxes), abs=1e-5)


def test_valid_uses_the_ids_of_cocos_annotations(run, work, coco, model):
    run("valid coco.data", *model("yolo-fastest-1.1"))
    truth = COCO(coco / "instances_valid.json")
    boxes = json.loads((work / "results/coco_results.json").read_text())
    assert {box["image_id"] for box in boxes} == set(truth.getImgIds())
    assert {box["category_id"] for box in boxes} == set(truth.getCatIds())
    assert pycocotools_ap(truth, boxes) > 0.1


def test_a_classifier_knows_a_zebra(run, coco, model):
    lines = run("classify", *model("tiny-darknet"), coco / "images/000000104455.jpg").stdout.splitlines()
    assert lines[0] == "224 224"
    assert len(lines) == 7
    assert lines[2].startswith("zebra: 0.9")


def test_a_one_channel_model_takes_colour_and_grey_alike(run, work, coco, model):
    photo = coco / "images/000000151938.jpg"
    Image.open(photo).convert("L").save(work / "grey.png")
    run("test", *model("himax-person-160"), photo, "grey.png -out r.json -draw drawn")
    colour, grey = (frame["objects"][0] for frame in json.loads((work / "r.json").read_text()))
    assert colour["name"] == grey["name"] == "person"
    np.testing.assert_allclose(*[list(each["relative_coordinates"].values()) for each in (colour, grey)], atol=0.01)
    assert Image.open(work / "drawn/grey.jpg").mode == "RGB"
