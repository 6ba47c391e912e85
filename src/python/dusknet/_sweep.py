"""Finds the most accurate detector that fits a time budget."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from . import _engine
from ._arguments import (
    Size,
    StrPath,
    model_source,
    optional_path,
    path_text,
    raise_plainly,
    real,
    thread_count,
    whole,
    width_and_height,
)


@dataclass(frozen=True)
class SweepCandidate:
    """A model at one depth, width and size. What has not been measured is None."""

    name: str
    family: str
    depth: float | None
    width: float | None
    size: tuple[int, int]
    pretrained: bool
    status: str  # "winner", "tied", "trained", "shortlisted", "too slow", "in doubt", "failed" or "scored"
    error: str | None = None
    latency_ms: float | None = None  # the median forward pass
    p95_ms: float | None = None  # from pixels to boxes
    busy: bool = False  # other programs were in the way, so the true times may be far shorter
    macs: float | None = None
    parameters: int | None = None
    nwot: float | None = None
    nwot_front: int | None = None  # the Pareto front against latency, from 1
    map: float | None = None  # over the IoUs from 0.50 to 0.95
    map_interval: tuple[float, float] | None = None  # the middle 95% of a bootstrap
    map50: float | None = None
    map_front: int | None = None
    steps: int | None = None


@dataclass(frozen=True)
class SweepResult:
    candidates: list[SweepCandidate]
    winner: SweepCandidate | None  # None while other shards have work left, and if nothing is fast enough
    cfg: Path | None  # the winner's
    weights: Path | None  # likewise, if it was trained or came with weights
    csv: Path
    report: Path
    bench: str  # the processor, the backend, its kernels and the threads


def sweep(
    folder: StrPath,
    models: Iterable[StrPath | tuple[StrPath, StrPath]] = (),
    *,
    depths: Iterable[float] = (),
    widths: Iterable[float] = (),
    sizes: Iterable[Size] = (),
    max_ms: float | None = None,
    data: StrPath | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    fronts: int | None = None,
    runs: int | None = None,
    nwot_images: int | None = None,
    retime: bool = False,
    shard: tuple[int, int] = (1, 1),
    threads: int | None = None,
    backend: str = "cpu",
) -> SweepResult:
    """Times, scores and trains candidates, as `detector sweep` does. Ctrl-C comes through once the work is saved.

    A candidate that fails gets a warning, and the others go on.

    Args:
        folder: Keeps the results. What it already holds is not done again.
        models: Each is a cfg or, to be fine-tuned, a model's name or (cfg, weights). With none, the folder's own
            sweep goes on.
        depths: Values of depth_multiple. By default each cfg keeps its own, as for `widths` and `sizes`.
        max_ms: Drops those whose 95th percentile from pixels to boxes is slower.
        data: Trains the most promising on this .data file, and compares their mAP.
        minutes: How long each one trains. By default 5.
        steps: Trains each one for so many steps instead.
        fronts: Trains those on so many fronts of NWOT against latency. By default 2.
        runs: Timed passes. By default 200, or down to 5 for slow networks.
        nwot_images: In NWOT's batch. By default 8.
        retime: Times them again, even if this kind of machine has done so.
        shard: (i, n) does share i of n, beside other processes that use the same folder.

    The other arguments are those of `Detector` and `train`.
    """
    if isinstance(models, str | os.PathLike):
        raise TypeError(f"models cannot be {models!r}; give a list")
    if steps is not None and minutes is not None:
        raise ValueError("steps and minutes both say how long to train; give one of them")
    files = [model_source(*each) if isinstance(each, tuple | list) else model_source(each, None) for each in models]
    data = optional_path(data)
    number, count = shard
    try:
        fields = _engine.sweep(
            path_text(folder),
            files,
            depths=[real("depth", depth, 0.01, 100) for depth in depths],
            widths=[real("width", width, 0.01, 100) for width in widths],
            sizes=[sides for sides in map(width_and_height, sizes) if sides is not None],
            max_ms=None if max_ms is None else real("max_ms", max_ms, 1e-6, 1e9),
            data=data,
            minutes=None if minutes is None else real("minutes", minutes, 0.001, 1_000_000),
            steps=None if steps is None else whole("steps", steps, 1),
            seed=whole("seed", seed, 0),
            fronts=None if fronts is None else whole("fronts", fronts, 1),
            runs=None if runs is None else whole("runs", runs, 1),
            nwot_images=None if nwot_images is None else whole("nwot_images", nwot_images, 2),
            retime=bool(retime),
            shard=(whole("shard", number, 0), whole("shard", count, 1)),
            threads=thread_count(threads),
            backend=str(backend),
        )
    except _engine.Error as error:
        raise_plainly(error, [None if data is None or Path(data).is_dir() else data])
    candidates = [SweepCandidate(**each) for each in fields.pop("candidates")]
    winner = next((each for each in candidates if each.status == "winner"), None)
    return SweepResult(candidates=candidates, winner=winner, **fields)
