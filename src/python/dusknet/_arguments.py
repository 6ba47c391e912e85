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


def tile_side(tile_size: int | None) -> int | None:
    return None if tile_size is None else whole("tile_size", tile_size, 0)


def path_text(path: StrPath) -> str:
    text = os.fsdecode(path)
    if b"\0" in os.fsencode(text):
        raise ValueError(f"{text[:40]!r} is not a path: it has a null character")
    return text


def optional_path(path: StrPath | None) -> str | None:
    return None if path is None else path_text(path)


def model_source(cfg: StrPath, weights: StrPath | None) -> tuple[str, str]:
    """The two as the engine takes them. It finds the files of a name or a project, and takes "" for no weights."""
    cfg = path_text(cfg)
    if weights is None and not os.path.lexists(cfg) and not _engine.is_model_name(cfg):
        problem = "No such file, shipped model (such as cpuNet) or model that `detector pull` has fetched"
        raise FileNotFoundError(errno.ENOENT, problem, cfg)
    return cfg, optional_path(weights) or ""


def trained_model_source(cfg: StrPath, weights: StrPath | None) -> tuple[str, str]:
    cfg, weights = model_source(cfg, weights)
    if not weights and os.path.isfile(cfg) and not _engine.is_whole_model(cfg):  # noqa: PTH113 (Path.is_file can raise)
        raise TypeError(f"weights are missing; give a cfg and then its weights, not only {cfg!r}")
    return cfg, weights


def data_and_model(data: StrPath, cfg: StrPath | None) -> tuple[str, StrPath]:
    """A project alone stands for both."""
    data = path_text(data)
    if cfg is not None:
        return data, cfg
    if not (Path(data) / "model.data").is_file():
        raise TypeError(f"{data!r} is not a project; give the data and then the model")
    return "", data


def raise_for_model(
    error: _engine.Error,
    cfg: str,
    weights: str = "",
    data: str | None = None,
    names: str | None = None,
    image: str | None = None,
) -> NoReturn:
    """`raise_plainly` for the paths that must be files."""

    def unless_folder(path: str | None) -> str | None:
        return path if path and not os.path.isdir(path) else None  # noqa: PTH112

    is_file = not _engine.is_model_name(cfg) and (unless_folder(cfg) or not _engine.is_whole_model(cfg))
    weights_file = None if _engine.is_model_name(weights) else unless_folder(weights)
    raise_plainly(error, [unless_folder(data), cfg if is_file else None, names, weights_file, image])


def raise_plainly(error: _engine.Error, files: Iterable[object]) -> NoReturn:
    """Raises what `open` would for the first of the paths that it fails on, and otherwise `error`."""
    for file in files:
        if not isinstance(file, str):
            continue
        try:
            # Without O_NONBLOCK, a pipe would wait for a writer.
            open(file, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)).close()
        except OSError as plain:
            raise plain from None
    raise error
