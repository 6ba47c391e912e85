"""The data sets of the fine-tuning benchmark, and the one way in which every engine's objects are scored."""

import contextlib
import importlib
import io
import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from bench.networks import run
from bench.suite import SHARED
from folders import ROOT

SETS = ["road-signs", "bccd", "rendered-signs", "speed-limits"]
UNRELATED_PHOTOS = SHARED / "data/coco-val2017/images"
CHOOSING_SHARE = 0.15
ALARM_SCORE = 0.25


class Found(NamedTuple):
    """An object, in pixels."""

    photo: str  # its file's name
    class_id: int
    score: float
    left: float
    top: float
    right: float
    bottom: float


@dataclass
class DataSet:
    folder: Path

    @property
    def for_training(self) -> Path:
        """It has a data.yaml, train/ and val/, and is all that an engine is shown before it has chosen its weights."""
        return self.folder / "seen"

    @property
    def test_photos(self) -> Path:
        return self.folder / "test/images"


def labels_of(photo: Path) -> list[list[str]]:
    """The words of each line of its label file."""
    file = photo.parent.parent / "labels" / f"{photo.stem}.txt"
    return [line.split() for line in file.read_text().splitlines()]


def copy_set(source: Path, folder: Path, only_class: str | None = None) -> None:
    """The source's valid list becomes the test set. The end of its train list, whose neighbours may be near copies of
    each other, is what the engines choose their weights on. With `only_class`, every photo shows that class."""
    names = (source / "names.txt").read_text().splitlines()
    train, test = (
        [source / line for line in (source / f"{key}.txt").read_text().split()] for key in ("train", "valid")
    )
    cut = round(len(train) * (1 - CHOOSING_SHARE))
    for subset, photos in {"seen/train": train[:cut], "seen/val": train[cut:], "test": test}.items():
        for kind in ("images", "labels"):
            (folder / subset / kind).mkdir(parents=True)
        for photo in photos:
            labels = labels_of(photo)
            if only_class:
                labels = [["0", *box] for class_id, *box in labels if names[int(class_id)] == only_class]
                if not labels:
                    continue
            (folder / subset / "images" / photo.name).write_bytes(photo.read_bytes())
            (folder / f"{subset}/labels/{photo.stem}.txt").write_text("".join(f"{' '.join(box)}\n" for box in labels))
    listed = json.dumps([only_class] if only_class else names)
    (folder / "seen/data.yaml").write_text(f"train: train/images\nval: val/images\nnames: {listed}\n")


def data_set(name: str, cache: Path) -> DataSet:
    """Makes it in `cache`, unless it is there."""
    if not (cache / name).exists():
        with tempfile.TemporaryDirectory(dir=cache) as temporary:
            stage = Path(temporary)
            if name == "rendered-signs":
                run([ROOT / "build/scenes", "signs", "scenes", "-count", "1000"], stage)
                copy_set(stage / "scenes", stage / name)
            elif name == "speed-limits":
                copy_set(SHARED / "data/road-signs", stage / name, "speedlimit")
            else:
                copy_set(SHARED / "data" / name, stage / name)
            (stage / name).rename(cache / name)
    return DataSet(cache / name)


def coco_ap(data: DataSet, objects: Sequence[Found]) -> float:
    """By pycocotools, on the test photos."""
    if not objects:
        return 0.0
    numbers = {photo.name: number for number, photo in enumerate(sorted(data.test_photos.iterdir()))}
    boxes: list[dict[str, object]] = []
    classes = set()
    for name, number in numbers.items():
        columns, rows = Image.open(data.test_photos / name).size
        for words in labels_of(data.test_photos / name):
            class_id, x, y, width, height = map(float, words)
            box = [(x - width / 2) * columns, (y - height / 2) * rows, width * columns, height * rows]
            known = {"image_id": number, "category_id": int(class_id), "bbox": box}
            boxes.append(known | {"id": len(boxes) + 1, "area": box[2] * box[3], "iscrowd": 0})
            classes.add(int(class_id))
    results = [
        {"image_id": numbers[photo], "category_id": class_id, "score": score, "bbox": [x, y, right - x, bottom - y]}
        for photo, class_id, score, x, y, right, bottom in objects
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        truth = importlib.import_module("pycocotools.coco").COCO()
        truth.dataset = {
            "info": {},
            "images": [{"id": number} for number in numbers.values()],
            "categories": [{"id": class_id} for class_id in classes],
            "annotations": boxes,
        }
        truth.createIndex()
        evaluation = importlib.import_module("pycocotools.cocoeval").COCOeval(truth, truth.loadRes(results), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return float(evaluation.stats[0])


def false_alarms(objects: Sequence[Found]) -> float:
    """The share of the unrelated photos that get a box."""
    alarmed = {found.photo for found in objects if found.score > ALARM_SCORE}
    return len(alarmed) / len(list(UNRELATED_PHOTOS.iterdir()))
