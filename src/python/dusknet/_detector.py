"""A loaded model, and what it finds."""

import functools
import logging
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._arguments import (
    Size,
    StrPath,
    optional_path,
    path_text,
    raise_for_model,
    raise_plainly,
    real,
    thread_count,
    tile_side,
    trained_model_source,
    warn,
    whole,
    width_and_height,
)
from ._images import Image, Source, source_of
from ._masks import Masks

if TYPE_CHECKING:
    from ._engine import _Found

NOT_LISTS = (np.ndarray, str, bytes, bytearray, memoryview)


class LayerTime(NamedTuple):
    """A layer of the cfg, or several that run as one."""

    indices: list[int]
    kind: str
    shape: tuple[int, int, int]  # of the output: channels, height, width
    ms: float


class Timings(NamedTuple):
    read_ms: float  # decoding the file
    resize_ms: float
    forward_ms: float
    boxes_ms: float  # from the network's outputs to boxes
    nms_ms: float
    layers: list[LayerTime]  # the parts of forward_ms, if asked for


@dataclass(slots=True, eq=False)
class Detections:
    """The N objects in one image, best first."""

    xyxy: NDArray[np.float32]  # N × 4: left, top, right and bottom in pixels, inside the image
    confidence: NDArray[np.float32]
    class_id: NDArray[np.int64]
    class_name: list[str]
    image_size: tuple[int, int]  # width and height, upright
    timings: Timings

    # Each is None unless the model gives it. Points are in pixels, and may lie outside the image.
    keypoints: NDArray[np.float32] | None = None  # N × K × 3: x, y and score
    corners: NDArray[np.float32] | None = None  # N × 4 × 2, clockwise, of oriented boxes; xyxy is then round them
    masks: Masks | None = None

    def __len__(self) -> int:
        return len(self.class_id)


class Detector:
    """A loaded model. Threads may share it, it works in a forked child, and it pickles as the paths of its files.

    Args:
        cfg: An ONNX file, the name of a shipped or pulled model such as "cpuNet", a folder from `new` or `import_onnx`,
            or a .cfg file.
        weights: A .weights or int8 file, or a folder that holds <cfg name>.weights. Only a .cfg file needs them.
        names: A .names file. By default <cfg name>.names beside the cfg or the weights, or an ONNX file's own.
        size: The network's input, as one number or (width, height). By default the model's.
        letterbox: Keeps the image's proportions. Also on if the model says so.
        threads: Of each call. By default every core.
        batch: Tunes it for lists of so many images, at the cost of calls with fewer.
        backend: "cpu", "blas" or "cuda".
        gpu: Which one, for cuda.
        fp16: Likewise for cuda.
        int16: For cpu: multiplies in 16-bit integers where that is faster.
        tile: Also detects in overlapping tiles, to find small objects in large images. Also on if the model says so.
        tile_size: Their side in pixels, which implies `tile`. By default the network's input. 0 for no tiles.
    """

    class_names: tuple[str, ...]  # one for each class_id
    size: tuple[int, int]  # to which images are scaled: width and height
    _largest_side = 0  # of the images so far

    def __init__(
        self,
        cfg: StrPath,
        weights: StrPath | None = None,
        *,
        names: StrPath | None = None,
        size: Size | None = None,
        letterbox: bool = False,
        threads: int | None = None,
        batch: int = 1,
        backend: str = "cpu",
        gpu: int = 0,
        fp16: bool = False,
        int16: bool = False,
        tile: bool = False,
        tile_size: int | None = None,
    ) -> None:
        self._options: dict[str, Any] = {
            "size": width_and_height(size),
            "letterbox": bool(letterbox),
            "batch": whole("batch", batch, 1),
            "backend": str(backend),
            "gpu": whole("gpu", gpu, 0),
            "fp16": bool(fp16),
            "int16": bool(int16),
            "tile": bool(tile),
            "tile_size": tile_side(tile_size),
        }
        self._wanted_threads = threads  # "every core" is counted again where a pickle is loaded
        self._fingerprint = self._load(cfg, weights, names)
        self._files = [None if file is None else lasting_path(path_text(file)) for file in (cfg, weights, names)]
        for text in self._engine.warnings():
            warn(text)

    def _load(self, cfg: StrPath, weights: StrPath | None, names: StrPath | None) -> int:
        """Returns the fingerprint of the files."""
        cfg, weights = trained_model_source(cfg, weights)
        names = optional_path(names)
        self._threads = thread_count(self._wanted_threads)
        try:
            self._engine = _engine.Detector(cfg, weights, names, threads=self._threads, **self._options)
        except _engine.Error as error:
            raise_for_model(error, cfg, weights, names=names)
        self.class_names = tuple(self._engine.class_names())
        self.size = self._engine.size()
        self._shapes = self._engine.keypoint_count(), self._engine.has_corners(), self._engine.has_masks()
        return fingerprint(*_engine.files_of_model(cfg, weights))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_engine"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._options = {"tile": False, "tile_size": None} | self._options  # release 0.1.0 had neither
        if self._load(*state["_files"]) != self._fingerprint:
            files = " or ".join(file for file in self._files[:2] if file is not None)
            raise _engine.Error(f"{files} has changed since the pickled detector read it; make a new one")

    def __repr__(self) -> str:
        return f"Detector({', '.join(repr(file) for file in self._files[:2] if file is not None)}, size={self.size})"

    @overload
    def __call__(  # type: ignore[overload-overlap]  # a str is also a sequence of them
        self,
        images: Image,
        /,
        *,
        bgr: bool = ...,
        threshold: float = ...,
        max_overlap: float | None = ...,
        agnostic: bool = ...,
        top: int = ...,
        layer_times: bool = ...,
    ) -> Detections: ...

    @overload
    def __call__(
        self,
        images: Sequence[Image],
        /,
        *,
        bgr: bool = ...,
        threshold: float = ...,
        max_overlap: float | None = ...,
        agnostic: bool = ...,
        top: int = ...,
        layer_times: bool = ...,
    ) -> list[Detections]: ...

    def __call__(
        self,
        images: object,
        /,
        *,
        bgr: bool = False,
        threshold: float = 0.25,
        max_overlap: float | None = None,
        agnostic: bool = False,
        top: int = 5,
        layer_times: bool = False,
    ) -> Detections | list[Detections]:
        """Finds the objects in an image, or in each of a list, which run side by side.

        Args:
            images: A uint8 array of height × width, or with 1, 3 or 4 channels last; a PIL image; or a path.
            bgr: Whether arrays have blue first, as OpenCV's do.
            threshold: What a score must exceed.
            max_overlap: Of two boxes that overlap by more, the worse is dropped. By default the model's, or 0.45.
            agnostic: Even if their classes differ.
            top: How many classes a classifier reports, each with a box over the whole image.
            layer_times: Fills `timings.layers`.
        """
        request = request_for(threshold, max_overlap, agnostic, top, layer_times)
        if not isinstance(images, NOT_LISTS) and isinstance(images, Sequence):
            return self._detect_all(images, bool(bgr), request)
        source = source_of(images, bool(bgr))
        try:
            return self._detections(self._engine.detect(source, request))
        except _engine.Error as error:
            raise_plainly(error, [source])

    def _detect_all(self, images: Sequence[object], bgr: bool, request: _engine.Request) -> list[Detections]:
        """Goes in rounds that grow to about half a second, so that Ctrl-C is heard and few copies are held."""
        results: list[Detections] = []
        count = max(self._threads, self._options["batch"])
        while (first := len(results)) < len(images):
            started = time.perf_counter()
            sources = [source_at(images, index, bgr) for index in range(first, min(first + count, len(images)))]
            try:
                results += map(self._detections, self._engine.detect_all(sources, request))
            except _engine.Error as error:
                raise_plainly(error, sources)
            if time.perf_counter() - started < 0.25:
                count *= 2
        return results

    def _detections(self, found: "_Found") -> Detections:
        xyxy, confidence, class_id, width, height, times, (keypoints, corners, masks) = found
        keypoint_count, has_corners, has_masks = self._shapes
        if max(width, height) > self._largest_side:
            self._largest_side = max(width, height)
            if note := self._engine.tile_note(width, height):
                logging.getLogger("dusknet").info("%s", note)
        names = self.class_names
        timings = Timings(*times[:5], [LayerTime(*row) for row in times[5]])
        return Detections(
            xyxy,
            confidence,
            class_id,
            [names[i] for i in class_id.tolist()],
            (width, height),
            timings,
            points(keypoints, keypoint_count, 3) if keypoint_count else None,
            points(corners, 4, 2) if has_corners else None,
            Masks(masks, (width, height)) if has_masks else None,
        )


def points(flat: NDArray[np.float32] | None, count: int, values: int) -> NDArray[np.float32]:
    """N × count × values. The engine makes no array if there are no objects."""
    return np.empty((0, count, values), np.float32) if flat is None else flat.reshape(-1, count, values)


@functools.lru_cache(maxsize=16)
def request_for(
    threshold: float, max_overlap: float | None, agnostic: bool, top: int, layer_times: bool
) -> _engine.Request:
    return _engine.Request(
        real("threshold", threshold, 0, 1),
        None if max_overlap is None else real("max_overlap", max_overlap, 0, 1),
        bool(agnostic),
        whole("top", top, 1),
        bool(layer_times),
    )


def source_at(images: Sequence[object], index: int, bgr: bool) -> Source:
    try:
        return source_of(images[index], bgr)
    except (TypeError, ValueError) as error:
        error.args = (f"images[{index}]: {error}",)
        raise


def lasting_path(file: str) -> str:
    """A model's name is kept as it is, since it may be found elsewhere on another machine."""
    return file if _engine.is_model_name(file) and not Path(file).exists() else str(Path(file).absolute())


def fingerprint(cfg: Path, weights: Path | None) -> int:
    """A checksum of the files' ends. That is where the last layer lies, which any training changes."""
    if weights is None:  # an ONNX file may keep its weights anywhere
        return zlib.crc32(cfg.read_bytes()) if cfg.is_file() else 0
    checksum = 0
    for file in filter(Path.is_file, (cfg, weights)):
        with file.open("rb") as stream:
            stream.seek(max(0, file.stat().st_size - 2**16))
            checksum = zlib.crc32(stream.read(), checksum)
    return checksum
