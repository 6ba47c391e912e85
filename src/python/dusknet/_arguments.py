"""Checks of what callers pass, and the exceptions and warnings that they expect."""

import errno
import numbers
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn, TypeAlias

from . import _engine

StrPath: TypeAlias = str | os.PathLike[str]
Size: TypeAlias = int | tuple[int, int]

LARGEST_INT = 2**31 - 1


class InputWarning(UserWarning):
    """Something is odd about a model or a data set, such as a misspelt key."""


def warn(text: str) -> None:
    """Points at the line that called our caller."""
    warnings.warn(text, InputWarning, stacklevel=3)


def whole(name: str, value: object, least: int, most: int = LARGEST_INT) -> int:
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} cannot be {value!r}; give a whole number")
    real(name, value, least, most)
    return int(value)


def real(name: str, value: object, least: float, most: float) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} cannot be {value!r}; give a number")
    if value < least or not value <= most:
        raise ValueError(f"{name} cannot be {value}; give from {least} to {most}")
    return float(value)


def thread_count(threads: int | None) -> int:
    return _engine.usable_cores() if threads is None else whole("threads", threads, 1, _engine.max_threads)


def width_and_height(size: Size | None) -> tuple[int, int] | None:
    if size is None:
        return None
    sides = size if isinstance(size, tuple | list) else (size, size)
    if len(sides) != 2:
        raise ValueError(f"size cannot be {size}; give one number, or (width, height)")
    return whole("size", sides[0], 1), whole("size", sides[1], 1)


def path_text(path: StrPath) -> str:
    text = os.fsdecode(path)
    if b"\0" in os.fsencode(text):
        raise ValueError(f"{text[:40]!r} is not a path: it has a null character")
    return text


def optional_path(path: StrPath | None) -> str | None:
    return None if path is None else path_text(path)


def model_files(cfg: StrPath, weights: StrPath | None) -> tuple[str, str | None]:
    """As on the command line, a model's name may stand for either file or both, unless a file has that name."""

    def named(path: str) -> tuple[Path, Path | None] | None:
        return None if os.path.isfile(path) else _engine.files_of_model(path)  # noqa: PTH113 (Path.is_file can raise)

    cfg, weights = path_text(cfg), optional_path(weights)
    if weights is not None and (files := named(weights)):
        if files[1] is None:
            raise ValueError(f"{weights} is one ONNX file, so it has no weights for another cfg; give it alone")
        weights = str(files[1])
    if files := named(cfg):
        return str(files[0]), optional_path(files[1]) if weights is None else weights
    if weights is None and not os.path.lexists(cfg):
        problem = "No such file, shipped model (such as cpuNet) or model that `detector pull` has fetched"
        raise FileNotFoundError(errno.ENOENT, problem, cfg)
    return cfg, weights


def trained_model_files(cfg: StrPath, weights: StrPath | None) -> tuple[str, str]:
    cfg, weights = model_files(cfg, weights)
    if weights is None:
        raise TypeError(f"weights are missing; give a cfg and then its weights, not only {cfg!r}")
    return cfg, weights


def raise_plainly(error: _engine.Error, files: Iterable[object], folder_or_file: str | None = None) -> NoReturn:
    """Raises what `open` would for the first of the paths that it fails on, and otherwise `error`."""
    for file in (*files, folder_or_file):
        if not isinstance(file, str) or (file is folder_or_file and os.path.isdir(file)):  # noqa: PTH112
            continue
        try:
            # Without O_NONBLOCK, a pipe would wait for a writer.
            open(file, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)).close()
        except OSError as plain:
            raise plain from None
    raise error
