"""The masks of an image's objects."""

from collections.abc import Sequence
from typing import Any, TypedDict, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _engine


class CocoMask(TypedDict):
    """COCO's compressed run-length form, as pycocotools takes it."""

    size: list[int]  # height and width
    counts: str


class Masks(Sequence[NDArray[np.bool_]]):
    """One mask for each object. They are held as run lengths, and become pixels only when asked for.

    `masks[i]` is a bool array of height × width, and `np.asarray(masks)` is all N of them. A slice, a list of indices
    or an array of N bools picks some.
    """

    def __init__(self, runs: list[NDArray[np.uint32]], image_size: tuple[int, int]) -> None:
        self._runs = runs
        self._width, self._height = image_size

    def __len__(self) -> int:
        return len(self._runs)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> NDArray[np.bool_]: ...

    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> "Masks": ...

    def __getitem__(self, index: Any) -> "NDArray[np.bool_] | Masks":
        picked = np.arange(len(self))[index]
        if picked.ndim == 0:
            pixels = _engine.mask_pixels(self._runs[picked], self._width, self._height)
            return pixels.view(np.bool_).reshape(self._height, self._width)
        return Masks([self._runs[each] for each in picked], (self._width, self._height))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("masks are held as run lengths, so an array of them is always a copy")
        pixels = np.empty((len(self), self._height, self._width), np.bool_ if dtype is None else dtype)
        for index, mask in enumerate(self):
            pixels[index] = mask
        return pixels

    def __repr__(self) -> str:
        return f"Masks({len(self)} of {self._width}x{self._height})"

    @property
    def area(self) -> NDArray[np.int64]:
        """How many pixels each has."""
        return np.array([runs[1::2].sum() for runs in self._runs], np.int64)

    def coco(self) -> list[CocoMask]:
        return [{"size": [self._height, self._width], "counts": _engine.mask_counts(runs)} for runs in self._runs]
