#!/usr/bin/env python3
"""Prints the mAP@0.50 that ONNX Runtime reaches with an export, measured as `detector map` measures it.

tools/onnx_map.py model.onnx valid.txt
"""

import argparse
import importlib
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

Floats = NDArray[Any]

LEAST_SCORE = 0.005
MAX_OVERLAP = 0.45
MATCHING_IOU = 0.5


def open_session(model: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    onnxruntime = importlib.import_module("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def network_input(file: Path, channels: int, height: int, width: int) -> Floats:
    """Darknet's stretch: bilinear, with aligned corners."""
    photo = (ImageOps.exif_transpose(image := Image.open(file)) or image).convert("L" if channels == 1 else "RGB")
    pixels: Floats = np.atleast_3d(np.asarray(photo, np.float32)).transpose(2, 0, 1) / 255
    for axis, extent in ((1, height), (2, width)):
        below, share = np.divmod(np.linspace(0, pixels.shape[axis] - 1, extent), 1)
        first, second = (pixels.take(below.astype(int) + step, axis, mode="clip") for step in (0, 1))
        pixels = first + (second - first) * share.astype(np.float32).reshape((-1, 1) if axis == 1 else -1)
    return pixels[None]


def overlaps(box: Floats, others: Floats, beta: float | None = None) -> Floats:
    """IoU, less a penalty for the distance between the centres if there is a `beta`."""
    low, high = box[:2] - box[2:] / 2, box[:2] + box[2:] / 2
    lows, highs = others[:, :2] - others[:, 2:] / 2, others[:, :2] + others[:, 2:] / 2
    common = (np.minimum(high, highs) - np.maximum(low, lows)).clip(0).prod(1)
    result: Floats = common / (box[2:].prod() + others[:, 2:].prod(1) - common)
    if beta is not None:
        diagonal = np.square(np.maximum(high, highs) - np.minimum(low, lows)).sum(1)
        result -= (np.square(box[:2] - others[:, :2]).sum(1) / diagonal) ** beta
    return result


def mark(boxes: Floats, scores: Floats, truths: Floats, beta: float | None) -> list[tuple[float, bool]]:
    """For one class in one image: each score that survives NMS, and whether it is a true positive."""
    waiting = np.flatnonzero(scores > LEAST_SCORE)
    waiting = waiting[np.argsort(-scores[waiting], kind="stable")]
    marks, found = [], set()
    while waiting.size:
        best, waiting = waiting[0], waiting[1:]
        waiting = waiting[overlaps(boxes[best], boxes[waiting], beta) <= MAX_OVERLAP]
        ious = overlaps(boxes[best], truths)
        is_hit = bool(ious.size and ious.max() > MATCHING_IOU and ious.argmax() not in found)
        if is_hit:
            found.add(ious.argmax())
        marks.append((float(scores[best]), is_hit))
    return marks


def average_precision(marks: list[tuple[float, bool]], labels: int) -> float:
    hits = np.array([is_hit for _, is_hit in sorted(marks, key=lambda entry: -entry[0])], bool)
    precision = hits.cumsum() / np.arange(1, hits.size + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / max(labels, 1))


def labels_of(image: Path) -> Floats:
    places = [image.with_suffix(".txt"), image.parent.parent / "labels" / f"{image.stem}.txt"]
    text = next((place.read_text() for place in places if place.exists()), "")
    return np.array(text.split(), float).reshape(-1, 5)


def mean_average_precision(model: Path, image_list: Path) -> float:
    session = open_session(model)
    metadata = session.get_modelmeta().custom_metadata_map
    if "nms" not in metadata or metadata["resize"] != "stretch" or session.get_outputs()[0].name != "boxes":
        raise SystemExit(f"{model} must be a detector that stretches its images, exported without -raw")
    beta = float(metadata["nms"].partition("=")[2]) if "=" in metadata["nms"] else None
    classes = session.get_outputs()[1].shape[2]
    marks: list[list[tuple[float, bool]]] = [[] for _ in range(classes)]
    counts = [0] * classes
    for line in filter(None, image_list.read_text().splitlines()):
        image = image_list.parent / line
        (boxes,), (scores,) = session.run(None, {"image": network_input(image, *session.get_inputs()[0].shape[1:])})
        labels = labels_of(image)
        for kind in range(classes):
            truths = labels[labels[:, 0] == kind, 1:]
            counts[kind] += len(truths)
            marks[kind] += mark(boxes, scores[:, kind], truths, beta)
    return float(np.mean([average_precision(*pair) for pair in zip(marks, counts, strict=True)]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("images", type=Path, help="a list of labelled images, with paths from its own folder")
    arguments = parser.parse_args()
    print(f"mAP@0.50 = {mean_average_precision(arguments.model, arguments.images):.6f}")
