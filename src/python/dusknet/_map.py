"""Measures mean average precision, and finds the mistakes."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from . import _engine
from ._arguments import (
    Size,
    StrPath,
    data_and_model,
    optional_path,
    raise_for_model,
    real,
    thread_count,
    tile_side,
    trained_model_source,
    whole,
    width_and_height,
)


@dataclass(frozen=True)
class Tally:
    """How the boxes above the threshold fared. A ratio with nothing to divide by is 0."""

    labels: int
    true_positives: int
    false_positives: int
    false_negatives: int
    precision: float
    recall: float
    f1: float
    average_iou: float  # a false positive counts as 0


@dataclass(frozen=True)
class Curves:
    """Each has a point for 0, 0.01 and so on up to 1: the first by recall, and the others by the threshold."""

    precision_by_recall: list[float]
    precision: list[float]
    recall: list[float]
    f1: list[float]
    best_threshold: float  # at which F1 is highest


@dataclass(frozen=True)
class ClassPrecision:
    name: str
    average_precision: float
    tally: Tally
    coco_ap: float
    curves: Curves | None  # None without labels


@dataclass(frozen=True)
class SizePrecision:
    name: str  # "small" is a box of up to 32×32 pixels, "medium" up to 96×96, and "large" the rest
    labels: int
    coco_ap: float | None  # None without labels


@dataclass(frozen=True)
class Confusion:
    """A cell of the confusion matrix. The classes are places in `MapReport.classes`."""

    labelled: int | None  # None for a box where there is no label to be found
    detected: int | None  # None for a label that got no box
    count: int


@dataclass(frozen=True)
class ReportedBox:
    class_id: int
    box: list[float]  # left, top, right and bottom in pixels
    score: float | None  # None for a label


@dataclass(frozen=True)
class ImageMistakes:
    """Each list has at most 100 boxes, even if the tally counts more."""

    file: str
    width: int
    height: int
    tally: Tally
    missed: list[ReportedBox]
    false_boxes: list[ReportedBox]
    true_boxes: list[ReportedBox]


@dataclass(frozen=True)
class SuspectLabel:
    """A place where the model is sure of something that the labels do not say."""

    kind: Literal["missing", "wrong_class", "misplaced", "spurious"]
    file: str
    label: ReportedBox | None
    detection: ReportedBox | None


@dataclass(frozen=True)
class MapReport:
    """The fields of `detector map -json`."""

    map: float  # Darknet's: a class without labels counts as 0
    labelled_map: float  # over the classes that have labels
    coco_ap: float  # AP[.50:.95], also over those
    tally: Tally
    classes: list[ClassPrecision]  # one for each class of the labels
    images: int
    iou_threshold: float
    threshold: float  # of the tallies, and of the last three fields
    curves: Curves
    sizes: list[SizePrecision]
    confusion: list[Confusion]  # the cells that are not 0
    worst_images: list[ImageMistakes]  # up to 24, those with the most mistakes first
    suspect_labels: list[SuspectLabel]  # up to 48, the surest first


RECORDS = {
    frozenset(kind.__dataclass_fields__): kind
    for kind in (
        Tally,
        Curves,
        ClassPrecision,
        SizePrecision,
        Confusion,
        ReportedBox,
        ImageMistakes,
        SuspectLabel,
        MapReport,
    )
}


def record_of(fields: dict[str, Any]) -> object:
    """An object of the engine's JSON is known by its keys."""
    fields.pop("version", None)
    return RECORDS[frozenset(fields)](**fields)


def map(
    data: StrPath,
    cfg: StrPath | None = None,
    weights: StrPath | None = None,
    *,
    iou_threshold: float = 0.5,
    threshold: float = 0.25,
    points: int = 0,
    max_overlap: float | None = None,
    agnostic: bool = False,
    letterbox: bool = False,
    size: Size | None = None,
    threads: int | None = None,
    backend: str = "cpu",
    int16: bool = False,
    tile: bool = False,
    tile_size: int | None = None,
    html: StrPath | None = None,
) -> MapReport:
    """Runs the valid images of `data`, as `detector map` does, but raises if one cannot be read.

    Args:
        data: A .data file, a project, a labelled folder or a data.yaml. A project needs no other model.
        iou_threshold: The IoU with a label that a match must exceed.
        threshold: The score above which the tallies count a box. Average precision takes them all.
        points: 0 for the area under the curve, 11 for VOC 2007, 101 for COCO.
        html: A page to write, with the figures and the mistakes drawn.

    The other arguments are those of `Detector` and its calls.
    """
    data, cfg = data_and_model(data, cfg)
    cfg, weights = trained_model_source(cfg, weights)
    try:
        text = _engine.map(
            data,
            cfg,
            weights,
            iou_threshold=real("iou_threshold", iou_threshold, 0, 1),
            threshold=real("threshold", threshold, 0, 1),
            points=0 if points == 0 else whole("points", points, 2, 10_001),
            max_overlap=None if max_overlap is None else real("max_overlap", max_overlap, 0, 1),
            agnostic=bool(agnostic),
            letterbox=bool(letterbox),
            size=width_and_height(size),
            threads=thread_count(threads),
            backend=str(backend),
            int16=bool(int16),
            tile=bool(tile),
            tile_size=tile_side(tile_size),
            html=optional_path(html),
        )
    except _engine.Error as error:
        raise_for_model(error, cfg, weights, data)
    report: MapReport = json.loads(text, object_hook=record_of)
    return report
