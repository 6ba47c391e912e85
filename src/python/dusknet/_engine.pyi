from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Port: TypeAlias = tuple[str, str, list[int | str | None]]
_Source: TypeAlias = tuple[NDArray[np.uint8], bool] | str
_Timings: TypeAlias = tuple[float, float, float, float, float, list[tuple[list[int], str, tuple[int, int, int], float]]]
_Shapes: TypeAlias = tuple[NDArray[np.float32] | None, NDArray[np.float32] | None, list[NDArray[np.uint32]]]
_Found: TypeAlias = tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.int64], int, int, _Timings, _Shapes]

version: str
max_threads: int
max_image_pixels: int

class Error(ValueError): ...

@final
class Request:
    def __init__(
        self, threshold: float, max_overlap: float | None, agnostic: bool, top: int, layer_times: bool
    ) -> None: ...

@final
class Detector:
    def __init__(
        self,
        cfg: str,
        weights: str,
        names: str | None,
        size: tuple[int, int] | None,
        letterbox: bool,
        threads: int,
        batch: int,
        backend: str,
        gpu: int,
        fp16: bool,
        int16: bool,
        tile: bool,
        tile_size: int | None,
    ) -> None: ...
    def tile_note(self, width: int, height: int, /) -> str | None: ...
    def detect(self, source: _Source, request: Request, /) -> _Found: ...
    def detect_all(self, sources: Sequence[_Source], request: Request, /) -> list[_Found]: ...
    def size(self) -> tuple[int, int]: ...
    def class_names(self) -> list[str]: ...
    def keypoint_count(self) -> int: ...
    def has_corners(self) -> bool: ...
    def has_masks(self) -> bool: ...
    def warnings(self) -> list[str]: ...

def mask_pixels(runs: NDArray[np.uint32], width: int, height: int, /) -> NDArray[np.uint8]: ...
def mask_counts(runs: NDArray[np.uint32], /) -> str: ...

@final
class RawNetwork:
    def __init__(
        self, file: str, size: tuple[int, int] | None, threads: int, backend: str, gpu: int, fp16: bool, int16: bool
    ) -> None: ...
    def describe(self) -> tuple[_Port, list[_Port], tuple[str, str, str, int, dict[str, str]]]: ...
    def run(self, image: NDArray[np.float32], /) -> list[tuple[NDArray[Any], list[int]]]: ...

def usable_cores() -> int: ...
def files_of_model(model: str, weights: str, /) -> tuple[Path, Path | None]: ...
def is_whole_model(model: str, /) -> bool: ...
def is_model_name(name: str, /) -> bool: ...
def grey_to_8_bits(grey: NDArray[np.uint16], stated_white: int, /) -> bytes: ...
def profile(
    cfg: str,
    weights: str | None,
    size: tuple[int, int] | None,
    runs: int | None,
    warmup: int | None,
    fps: float | None,
    unfused: bool,
    raw: bool,
    budget: int | None,
    html: str | None,
    threads: int,
    backend: str,
    image: str | None,
    int16: bool,
) -> dict[str, Any]: ...
def sweep(
    folder: str,
    models: Sequence[tuple[str, str | None]],
    depths: Sequence[float],
    widths: Sequence[float],
    sizes: Sequence[tuple[int, int]],
    max_ms: float | None,
    data: str | None,
    minutes: float | None,
    steps: int | None,
    seed: int,
    fronts: int | None,
    runs: int | None,
    nwot_images: int | None,
    retime: bool,
    shard: tuple[int, int],
    threads: int,
    backend: str,
) -> dict[str, Any]: ...
def map(
    data: str,
    cfg: str,
    weights: str,
    iou_threshold: float,
    threshold: float,
    points: int,
    max_overlap: float | None,
    agnostic: bool,
    letterbox: bool,
    size: tuple[int, int] | None,
    threads: int,
    backend: str,
    int16: bool,
    tile: bool,
    tile_size: int | None,
    html: str | None,
) -> str: ...
def quantize(
    data: str,
    cfg: str,
    weights: str,
    out: str,
    images: int | None,
    tolerance: float | None,
    float_layers: list[int] | None,
    letterbox: bool,
    size: tuple[int, int] | None,
    threads: int,
    backend: str,
) -> dict[str, Any]: ...
def export(
    cfg: str,
    weights: str,
    out: str,
    data: str | None,
    names: str | None,
    raw: bool,
    every_op: bool,
    unsigned: bool,
    signed_weights: bool,
    letterbox: bool,
    size: tuple[int, int] | None,
) -> dict[str, Any]: ...
def import_onnx(model: str, out: str, names: str | None, size: tuple[int, int] | None, raw: bool) -> dict[str, Any]: ...
def published_models() -> list[dict[str, Any]]: ...
def pull(name: str, mirror: str | None, /) -> dict[str, Any]: ...
def new(
    folder: str,
    out: str,
    base: str | None,
    classes: list[tuple[str, str]],
    size: tuple[int, int] | None,
    seed: int,
    threads: int,
    backgrounds: str | None,
    tile: bool,
    tile_size: int | None,
) -> dict[str, Any]: ...
def check(
    data: str | None,
    cfg: str,
    weights: str | None,
    contact_sheet: str | None,
    names: str | None,
    size: tuple[int, int] | None,
    threads: int,
) -> dict[str, Any]: ...
def train(
    data: str,
    cfg: str,
    weights: str | None,
    steps: int | None,
    minutes: float | None,
    measures_map: bool,
    map_epochs: int | None,
    iou_threshold: float,
    seed: int | None,
    clear: bool,
    backup: str | None,
    size: tuple[int, int] | None,
    threads: int,
    backend: str,
    on_step: Callable[[dict[str, Any]], object],
    on_stop: Callable[[int, Path], None],
) -> dict[str, Any]: ...
