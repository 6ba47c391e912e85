"""`map` on an imported set agrees with the measures of COCO and PASCAL VOC."""

import json
import re

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from test_new import cache, put  # noqa: F401

NEW = "new photos -out made -from net.cfg -threads 1"
MAP = "map made/model.data net.cfg net.weights -threads 1"


def figure(text, title):
    return float(re.search(re.escape(title) + r" = ([\d.]+)", text)[1])


def cell_box(cell):
    """Left, top, width and height of what the network sees in a cell."""
    return np.array([25 + cell % 2 * 100, 12.5 + cell // 2 * 50, 50, 25])


@pytest.mark.parametrize("seed", range(3))
def test_crowds_count_as_in_pycocotools(run, work, paint, seed):
    random = np.random.default_rng(seed)
    shades = list(random.permutation(range(170, 256)))  # so that no two scores tie once they are rounded
    (work / "photos/val").mkdir(parents=True)
    images, annotations = [], []
    for n in range(1, 21):
        image = Image.new("RGB", (200, 100))
        for cell in np.flatnonzero(random.random(4) < 0.8):
            left, top, _, _ = map(int, cell_box(cell))
            image.paste((int(shades.pop()), 0, 0), (left, top, left + 50, top + 25))
        image.save(work / f"photos/val/{n}.png")
        images.append({"id": n, "file_name": f"{n}.png", "width": 200, "height": 100})
        objects = [(cell_box(cell) + random.uniform(-5, 5, 4), 0) for cell in range(4) if random.random() < 0.6]
        crowds = [(random.uniform([0, 0, 60, 30], [60, 30, 140, 70]), 1) for _ in range(random.integers(3))]
        for box, crowd in objects + crowds:
            shape = {"bbox": list(box), "area": box[2] * box[3], "iscrowd": crowd}
            category = int(random.integers(1, 3)) if crowd else 1
            annotations.append({"id": len(annotations) + 1, "image_id": n, "category_id": category} | shape)
    categories = [{"id": 1, "name": "red"}, {"id": 2, "name": "blue"}]
    truth = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    put(work / "photos/val.json", json.dumps(truth))
    paint("photos/train/0.png", "r...")
    train = {
        "images": [{"id": 1, "file_name": "0.png"}],
        "annotations": [annotations[0] | {"image_id": 1, "iscrowd": 0}],
    }
    put(work / "photos/train.json", json.dumps(truth | train))
    run(NEW)

    with (work / "made/model.data").open("a") as data:
        data.write("eval = coco\n")
    run("valid made/model.data net.cfg net.weights -threads 1")
    coco = COCO(work / "photos/val.json")
    official = COCOeval(coco, coco.loadRes(str(next(work.rglob("coco_results.json")))), "bbox")
    official.evaluate()
    official.accumulate()
    official.summarize()
    text = run(MAP, "-points 101").stdout
    assert figure(text, "COCO AP[.50:.95]") == pytest.approx(official.stats[0], abs=1e-6)
    assert figure(text, "with labels") == pytest.approx(official.stats[1], abs=1e-6)

    for file in (work / "made").rglob("*.crowd"):
        file.unlink()
    assert figure(run(MAP).stdout, "COCO AP[.50:.95]") < official.stats[0] - 0.001  # so the crowds did matter


def test_difficult_objects_are_trained_on_and_not_counted(run, work, paint):
    def xml(*objects):
        text = ""
        for cell, difficult in objects:
            left, top, _, _ = map(int, cell_box(cell))
            edges = f"<xmin>{left + 1}</xmin><ymin>{top + 1}</ymin><xmax>{left + 50}</xmax><ymax>{top + 25}</ymax>"
            text += f"<object><name>red</name><difficult>{difficult}</difficult><bndbox>{edges}</bndbox></object>"
        return f"<annotation>{text}</annotation>"

    for subset in ("train", "val"):
        paint(f"photos/{subset}/a.png", "rr..")  # one difficult object is found, and one is missed
        put(work / f"photos/{subset}/a.xml", xml((0, 1), (1, 0), (2, 1)))
    run(NEW)
    assert len((work / "made/labels/train/a.txt").read_text().splitlines()) == 3
    (work / "made/model.names").write_text("red\nblue\n")
    put(work / "made/model.data", "valid = ./valid.txt\nnames = ./model.names\n")
    text = run(MAP).stdout
    assert "TP = 1, FP = 0, FN = 0" in text
    assert "Mean AP over the 1 class with labels = 1.000000" in text
    assert figure(text, "COCO AP[.50:.95]") == 1
