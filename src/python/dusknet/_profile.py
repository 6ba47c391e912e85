"""Times a network and each of its layers."""

from dataclasses import dataclass, field

from . import _engine
from ._arguments import (
    Size,
    StrPath,
    model_source,
    optional_path,
    raise_for_model,
    real,
    thread_count,
    whole,
    width_and_height,
)
from ._detector import Timings


@dataclass(frozen=True)
class LayerProfile:
    """A layer of the cfg, or several that share a kernel."""

    indices: list[int]
    kind: str
    kernel: str
    shape: tuple[int, int, int]  # of the output: channels, height, width
    ms: float
    flops: float
    bytes: int  # read and written


@dataclass(frozen=True)
class Footprint:
    """The memory that a network needs at one precision on any device, without padding, packing or scratch."""

    weight_bytes: int
    peak_activation_bytes: int
    over_budget: list[int]  # the layers whose working set exceeds the budget, if one was given


@dataclass(frozen=True)
class Profile:
    size: tuple[int, int]
    isa: str
    precision: str
    threads: int
    runs: int
    forward_ms: float  # the median
    p95_ms: float
    flops: float
    parameters: int
    weight_bytes: int
    peak_activation_bytes: int
    scratch_bytes: int
    layers: list[LayerProfile]
    busy: bool = False  # other programs were in the way: each layer has its shortest time, and forward_ms is their sum
    footprints: dict[str, Footprint] = field(default_factory=dict)  # for "fp32", "fp16" and "int8"
    tail_ms: float | None = None  # of a raw ONNX file: its nodes after the last layers, which forward_ms leaves out
    detect_ms: float | None = None  # the median from the pixels of `image` to its objects
    stages: Timings | None = None  # of that run; read_ms comes before detect_ms, and the others are its parts


def profile(
    cfg: StrPath,
    weights: StrPath | None = None,
    *,
    size: Size | None = None,
    runs: int | None = None,
    warmup: int | None = None,
    fps: float | None = None,
    unfused: bool = False,
    raw: bool = False,
    image: StrPath | None = None,
    budget: int | None = None,
    html: StrPath | None = None,
    threads: int | None = None,
    backend: str = "cpu",
    int16: bool = False,
) -> Profile:
    """Times forward passes of one image, as `detector profile` does.

    Args:
        cfg: Any model, as for `Detector`. A .cfg file needs no weights.
        weights: Needed only to time an int8 file.
        runs: Timed passes. By default about a second's worth.
        warmup: Passes before those. By default about a fifth of a second's worth.
        fps: Paces the passes as a camera would.
        unfused: Gives each layer its own kernel and row.
        raw: Takes an ONNX file as it is, with no head.
        image: A file. The way from its pixels to its objects is timed too.
        budget: In bytes. Each footprint then names the layers that exceed it.
        html: Where to write a report, with the layers and a roofline.

    The other arguments are those of `Detector`.
    """
    cfg, weights = model_source(cfg, weights)
    try:
        fields = _engine.profile(
            cfg,
            weights,
            size=width_and_height(size),
            runs=None if runs is None else whole("runs", runs, 1, 100_000),
            warmup=None if warmup is None else whole("warmup", warmup, 0, 100_000),
            fps=None if fps is None else real("fps", fps, 0.1, 10_000),
            unfused=bool(unfused),
            raw=bool(raw),
            budget=None if budget is None else whole("budget", budget, 1, 10**15),
            html=optional_path(html),
            threads=thread_count(threads),
            backend=str(backend),
            image=optional_path(image),
            int16=bool(int16),
        )
    except _engine.Error as error:
        raise_for_model(error, cfg, weights, image=optional_path(image))
    layers = [LayerProfile(**row) for row in fields.pop("layers")]
    footprints = {precision: Footprint(*values) for precision, values in fields.pop("footprints").items()}
    stages = fields.pop("stages")
    return Profile(layers=layers, footprints=footprints, stages=stages and Timings(*stages), **fields)
