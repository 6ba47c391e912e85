"""Measures mean average precision."""

from dataclasses import dataclass

from . import _engine
from ._arguments import (
    Size,
    StrPath,
    data_and_model,
    raise_for_model,
    real,
    thread_count,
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
class ClassPrecision:
    name: str
    average_precision: float
    tally: Tally


@dataclass(frozen=True)
class MapReport:
    map: float  # Darknet's: a class without labels counts as 0
    labelled_map: float  # over the classes that have labels
    coco_ap: float  # AP[.50:.95], also over those
    tally: Tally
    classes: list[ClassPrecision]  # one for each class of the labels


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
) -> MapReport:
    """Runs the valid images of `data`, as `detector map` does, but raises if one cannot be read.

    Args:
        data: A .data file, a project, a labelled folder or a data.yaml. A project needs no other model.
        iou_threshold: The IoU with a label that a match must exceed.
        threshold: The score above which the tallies count a box. Average precision takes them all.
        points: 0 for the area under the curve, 11 for VOC 2007, 101 for COCO.

    The other arguments are those of `Detector` and its calls.
    """
    data, cfg = data_and_model(data, cfg)
    cfg, weights = trained_model_source(cfg, weights)
    try:
        fields = _engine.map(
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
        )
    except _engine.Error as error:
        raise_for_model(error, cfg, weights, data)
    classes = [ClassPrecision(name, precision, Tally(**tally)) for name, precision, tally in fields.pop("classes")]
    return MapReport(tally=Tally(**fields.pop("tally")), classes=classes, **fields)
