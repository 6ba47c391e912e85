"""Turns each kind of image into what the engine reads: a path, or rows of bytes and whether blue comes first."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._arguments import StrPath, path_text

if TYPE_CHECKING:
    import PIL.Image

Image: TypeAlias = "NDArray[Any] | PIL.Image.Image | StrPath"
Source: TypeAlias = tuple[NDArray[np.uint8], bool] | str

CHANNELS = (1, 3, 4)


def source_of(image: object, bgr: bool) -> Source:
    if isinstance(image, np.ndarray):
        return array_source(image, bgr)
    if isinstance(image, str | os.PathLike):
        return path_text(image)
    # Pillow is optional, and whoever has one of its images has imported it.
    if "PIL.Image" in sys.modules and isinstance(image, sys.modules["PIL.Image"].Image):
        from ._pillow import pixels_of

        return array_source(pixels_of(image), bgr=False)
    raise TypeError(refusal(image))


def refusal(image: object) -> str:
    if image is None:
        return "the image is None; check that it was read, since cv2.imread and a camera's read give None on failure"
    remedy = "give a uint8 array, a PIL image, a path, or a list of those"
    if isinstance(image, bytes | bytearray | memoryview):
        remedy = "decode a file's bytes with PIL.Image.open(io.BytesIO(data)), and a path with os.fsdecode"
    elif hasattr(image, "__array__"):
        remedy = "convert it with numpy.asarray, to uint8 as height × width × channels"
    elif hasattr(image, "read"):
        remedy = "give its path, or decode it with PIL.Image.open"
    elif hasattr(image, "__next__"):
        remedy = "make a list of it"
    return f"an image cannot be of type {type(image).__name__}; {remedy}"


def array_source(array: NDArray[Any], bgr: bool) -> Source:
    if array.dtype != np.uint8:
        raise TypeError(f"the image is {array.dtype}, not uint8; {conversion(array)}")
    pixels = array[:, :, None] if array.ndim == 2 else array
    if pixels.ndim != 3 or pixels.shape[2] not in CHANNELS or pixels.size == 0:
        raise ValueError(f"the image has the shape {array.shape}; {reshaping(array)}")
    if pixels.flags.c_contiguous:
        return pixels, bgr
    height, width, channels = pixels.shape
    if height * width > _engine.max_image_pixels:  # before it is copied
        raise ValueError(f"the image has the shape {array.shape}; give at most {_engine.max_image_pixels} pixels")
    row_step, pixel_step, channel_step = pixels.strides
    if channels == 3 and channel_step == -1:
        return array_source(pixels[:, :, ::-1], not bgr)
    has_whole_rows = (
        pixel_step == channels and (channel_step == 1 or channels == 1) and abs(row_step) >= width * channels
    )
    return pixels if has_whole_rows else np.ascontiguousarray(pixels), bgr


def conversion(array: NDArray[Any]) -> str:
    if array.dtype.kind == "f":
        return "for values from 0 to 1 give (image * 255).round().astype('uint8'), or up to 255 image.astype('uint8')"
    if array.dtype.kind == "u" and array.dtype.itemsize == 2:
        return "for values up to 65535 give (image >> 8).astype('uint8'); shift by 4 for 12 bits, or 2 for 10"
    if array.dtype.kind in "OU":
        return "if it holds several images, give list(images)"
    return "scale it to the range from 0 to 255, and give image.astype('uint8')"


def reshaping(array: NDArray[Any]) -> str:
    if array.size == 0:
        return "it is empty, so check how it was cropped"
    if array.ndim == 3 and array.shape[0] in CHANNELS:
        return "channels must come last, so give image.transpose(1, 2, 0)"
    if array.ndim == 4:
        return "give a batch as list(images), each as height × width × channels"
    return "give height × width, or height × width × channels with 1, 3 or 4 channels"
