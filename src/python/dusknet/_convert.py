"""Converts a trained model to int8, to ONNX, or from ONNX."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from . import _engine
from ._arguments import (
    Size,
    StrPath,
    data_and_model,
    model_source,
    optional_path,
    path_text,
    raise_for_model,
    real,
    thread_count,
    trained_model_source,
    whole,
    width_and_height,
)


@dataclass(frozen=True)
class QuantizeResult:
    file: Path
    bytes: int
    calibration_images: int
    held_out_images: int  # on which the drift is measured; 0 if there were too few to spare any
    drift: float  # how far the best scores and boxes lie from those of fp32, as a share of the scores
    drift_all_int8: float  # the same with no layer in floats
    float_layers: list[int]
    fp32_map: float | None  # mAP@0.50 on the valid images, if they have labels
    int8_map: float | None
    calibrated_on_valid: bool  # for want of other images, so int8_map is not independent of the calibration


@dataclass(frozen=True)
class ExportResult:
    file: Path
    bytes: int


@dataclass(frozen=True)
class ImportResult:
    cfg: Path
    weights: Path
    names: Path | None  # None without a family
    family: str | None  # whose head and preprocessing it has; None if it is raw, or its head is not known
    size: tuple[int, int]
    classes: int
    layers: int
    parameters: int
    licence: str | None  # as the file states it
    assumptions: list[str]  # a sentence for each thing that the file does not say


def import_onnx(
    model: StrPath, *, out: StrPath, names: StrPath | None = None, size: Size | None = None, raw: bool = False
) -> ImportResult:
    """Writes an ONNX file as a cfg, weights and names, as `detector import` does. It replaces no file.

    Args:
        out: A folder, which then serves as a model in the other functions.
        names: A file of class names, in place of those that the model has.
        size: The input that every image then gets.
        raw: Takes the file as it is, with no head and no preprocessing.
    """
    model, names = model_source(model, None)[0], optional_path(names)
    try:
        fields = _engine.import_onnx(model, path_text(out), names=names, size=width_and_height(size), raw=bool(raw))
    except _engine.Error as error:
        raise_for_model(error, model, names=names)
    return ImportResult(**fields)


def quantize(
    data: StrPath,
    cfg: StrPath | None = None,
    weights: StrPath | None = None,
    *,
    out: StrPath,
    images: int | None = None,
    tolerance: float | None = None,
    float_layers: Iterable[int] | None = None,
    letterbox: bool = False,
    size: Size | None = None,
    threads: int | None = None,
    backend: str = "cpu",
) -> QuantizeResult:
    """Writes an int8 model, as `detector quantize` does, but raises if an image cannot be read.

    Args:
        data: As for `map`. A folder needs no labels.
        out: The int8 file, which then serves as `weights` in the other functions.
        images: The most to calibrate on. By default 256, or fewer for a large network.
        tolerance: The drift beyond which layers stay in floats. By default 0.1.
        float_layers: Keeps these layers in floats and no others, whatever the drift.

    The other arguments are those of `Detector`.
    """
    if tolerance is not None and float_layers is not None:
        raise ValueError("float_layers names the layers, so tolerance has none to choose; give one of them")
    data, cfg = data_and_model(data, cfg)
    cfg, weights = trained_model_source(cfg, weights)
    try:
        fields = _engine.quantize(
            data,
            cfg,
            weights,
            path_text(out),
            images=None if images is None else whole("images", images, 1),
            tolerance=None if tolerance is None else real("tolerance", tolerance, 0, 1),
            float_layers=None if float_layers is None else [whole("a layer", layer, 0) for layer in float_layers],
            letterbox=bool(letterbox),
            size=width_and_height(size),
            threads=thread_count(threads),
            backend=str(backend),
        )
    except _engine.Error as error:
        raise_for_model(error, cfg, weights, data)
    return QuantizeResult(**fields)


def export(
    cfg: StrPath,
    weights: StrPath | None = None,
    *,
    out: StrPath,
    data: StrPath | None = None,
    names: StrPath | None = None,
    raw: bool = False,
    every_op: bool = False,
    unsigned: bool = False,
    signed_weights: bool = False,
    letterbox: bool = False,
    size: Size | None = None,
) -> ExportResult:
    """Writes an ONNX file, as `detector export` does. An int8 model gives the QDQ form.

    Args:
        data: A .data file that names the classes, in place of `names`.
        raw: Stops at the tensors that feed the heads.
        every_op: For an int8 model: rounds after every operator, for devices that have only integers.
        unsigned: With `signed_weights`: keeps the activations unsigned, for runtimes on x86.
        signed_weights: For an int8 model: as integer-only devices want them. They saturate on x86 without VNNI.

    The other arguments are those of `Detector`.
    """
    cfg, weights = trained_model_source(cfg, weights)
    data, names = optional_path(data), optional_path(names)
    try:
        fields = _engine.export(
            cfg,
            weights,
            path_text(out),
            data=data,
            names=names,
            raw=bool(raw),
            every_op=bool(every_op),
            unsigned=bool(unsigned),
            signed_weights=bool(signed_weights),
            letterbox=bool(letterbox),
            size=width_and_height(size),
        )
    except _engine.Error as error:
        raise_for_model(error, cfg, weights, data, names)
    return ExportResult(**fields)
