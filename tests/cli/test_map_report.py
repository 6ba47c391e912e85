"""`map -json`, and what `map -html` holds. test_reports.py opens the page."""

import json
import re

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from test_new import put

MAP = "map set.data net.cfg net.weights"


def report(run, *parts):
    return json.loads(run(*parts, "-json").stdout)


def test_the_figures(run, labelled):
    figures = report(run, MAP)
    assert (figures["images"], figures["map"]) == (4, 0.75)
    cells = {(cell["labelled"], cell["detected"]): cell["count"] for cell in figures["confusion"]}
    assert cells == {(0, 0): 2, (1, 1): 1, (1, None): 1, (None, 1): 1}
    missed, false = figures["worst_images"]
    assert (missed["file"], missed["missed"][0]["box"]) == ("set/3.png", [0, 18.75, 100, 31.25])
    assert (false["file"], false["false_boxes"][0]["box"]) == ("set/4.png", [25, 62.5, 75, 87.5])

    best = figures["curves"]["best_threshold"]
    assert false["false_boxes"][0]["score"] < best < 0.88
    assert f"with -thresh {best:.2f}" in run(MAP).stderr
    for threshold in (0.05, 0.25, best, 0.9):
        again = report(run, MAP, f"-thresh {threshold}")
        for was, now in zip([figures, *figures["classes"]], [again, *again["classes"]], strict=True):
            for key in ("precision", "recall", "f1"):
                assert was["curves"][key][round(100 * threshold)] == pytest.approx(now["tally"][key], abs=1e-6)
    for each in report(run, MAP, "-points 101")["classes"]:
        assert np.mean(each["curves"]["precision_by_recall"]) == pytest.approx(each["average_precision"], abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_ap_by_size_is_that_of_pycocotools(run, work, seed):
    random = np.random.default_rng(seed)
    shades = list(random.permutation(range(160, 256)))  # so that no two scores tie
    images, labels = [], []
    (work / "photos").mkdir()
    for n in range(1, 25):
        side = int(random.choice([112, 128, 136, 240, 376, 392]))  # boxes of a quarter of that, near both borders
        image = Image.new("RGB", (side, side))
        for cell in range(4):
            box = (np.array([1 + cell % 2 * 4, 1 + cell // 2 * 4, 2, 2]) * side // 8).tolist()
            if random.random() < 0.8:
                image.paste((int(shades.pop()), 0, 0), (box[0], box[1], box[0] + box[2], box[1] + box[3]))
            for _ in range(random.choice([0, 1, 1, 2])):
                near = (box + random.uniform(-0.04, 0.04, 4) * side).tolist()
                shape = {"bbox": near, "area": near[2] * near[3], "iscrowd": int(random.random() < 0.1)}
                labels.append({"id": len(labels) + 1, "image_id": n, "category_id": 1} | shape)
        image.save(work / f"photos/{n:02}.png")
        images.append({"id": n, "file_name": f"{n:02}.png", "width": side, "height": side})
    categories = [{"id": 1, "name": "red"}, {"id": 2, "name": "blue"}]
    put(
        work / "photos/a.json",
        json.dumps({"info": {}, "images": images, "annotations": labels, "categories": categories}),
    )

    found = []
    for line in run("test net.cfg net.weights photos -thresh 0.005 -out -").stdout.splitlines():
        image = json.loads(line)
        for each in image["objects"]:
            left, top, right, bottom = each["box"]
            place = {"image_id": image["frame_id"], "bbox": [left, top, right - left, bottom - top]}
            found.append(place | {"category_id": each["class_id"] + 1, "score": each["confidence"]})
    coco = COCO(work / "photos/a.json")
    official = COCOeval(coco, coco.loadRes(found), "bbox")
    official.evaluate()
    official.accumulate()
    official.summarize()
    figures = report(run, "map net.cfg net.weights photos")
    assert [size["coco_ap"] for size in figures["sizes"]] == pytest.approx(official.stats[3:6], abs=1e-6)
    assert min(official.stats[3:6]) > 0


def test_wrong_labels_are_found(run, work, paint):
    right = "0 .25 .25 .25 .25\n"
    wrong = {"missing": "", "wrong_class": "1 .25 .25 .25 .25\n", "misplaced": "0 .35 .3 .25 .25\n"}
    wrong["spurious"] = right + "0 .75 .75 .3 .3\n"
    for name, labels in (wrong | dict.fromkeys(range(30), right)).items():
        paint(f"photos/{name}.png", "r...")
        put(work / f"photos/{name}.txt", labels)
    figures = report(run, "map net.cfg net.weights photos")
    assert {each["kind"]: each["file"] for each in figures["suspect_labels"]} == {
        kind: f"photos/{kind}.png" for kind in wrong
    }
    assert {"labelled": 1, "detected": 0, "count": 1} in figures["confusion"]

    for name in range(30):  # a model that is mostly wrong casts no doubt
        put(work / f"photos/{name}.txt", "0 .75 .75 .25 .25\n")
    assert report(run, "map net.cfg net.weights photos")["suspect_labels"] == []


def test_the_page_is_bounded(run, work, paint):
    classes = 2000
    put(work / "photos/classes.txt", "red\nblue\n" + "".join(f"kind{n}\n" for n in range(2, classes)))
    for n in range(40):
        paint(f"photos/{n}.png", "r...")
        put(work / f"photos/{n}.txt", "".join(f"{(n * 150 + i) % classes} .75 .75 .25 .25\n" for i in range(150)))
    figures = report(run, "map net.cfg net.weights photos -html r.html")
    assert len(figures["classes"]) == classes
    page = (work / "r.html").read_text()
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    assert (len(data["classes"]), len(data["matrix"]["classes"]), len(data["worst_images"])) == (300, 20, 24)
    assert len(data["worst_images"][0]["missed"]) == 100
    assert len(page) < 2e6


@pytest.mark.parametrize(
    ("images", "labels"),
    [("set/images/{}", "set/labels/{}"), ("set/{}/images", "set/{}/labels")],
    ids=["inner", "outer"],
)
def test_a_folder_of_images_alone_finds_its_labels(run, work, paint, images, labels):
    put(work / "set/data.yaml", "names: [blue, red]\n")
    for side, count in [("train", 3), ("val", 2), ("test", 1)]:
        for n in range(count):
            paint(f"{images.format(side)}/{n}.png", "r...")
            put(work / f"{labels.format(side)}/{n}.txt", "1 .25 .25 .25 .25\n")
    for folder, count in [
        (images.format("val"), 2),
        (images.format("train") + "/", 3),
        (work / images.format("test"), 1),
    ]:
        figures = report(run, "map net.cfg net.weights", folder)
        assert (figures["images"], figures["labelled_map"], figures["classes"][1]["name"]) == (count, 1, "red")


def test_training_ends_with_the_page(run, labelled):
    done = run("train set.data net.cfg net.weights -steps 1 -map")
    assert "backup/net_report.html" in done.stderr
    assert "net_best.weights" in (labelled / "backup/net_report.html").read_text()
