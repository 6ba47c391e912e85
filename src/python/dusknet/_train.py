"""Trains a detector."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import _engine
from ._arguments import (
    Size,
    StrPath,
    data_and_model,
    model_source,
    optional_path,
    raise_for_model,
    real,
    thread_count,
    whole,
    width_and_height,
)

logger = logging.getLogger("dusknet")


@dataclass(frozen=True)
class TrainingStep:
    """Where a run stood after one of its steps."""

    step: int
    steps: int  # of the whole run
    images: int  # seen so far
    seconds: float  # since step 1 began
    loss: float
    average_loss: float
    learning_rate: float
    map: float | None  # if it was measured after this step
    best_map: float | None  # that of the _best file


@dataclass(frozen=True)
class TrainingResult:
    weights: Path
    best: Path | None  # with map=True: the final weights, or earlier ones that are clearly better
    csv: Path
    chart: Path
    last: TrainingStep
    report: Path | None = None  # with map=True: the page that `map` writes, of the best weights


def say_how_to_resume(step: int, checkpoint: Path) -> None:
    logger.warning("Stopped at step %d. To go on, train from %s", step, checkpoint)


def train(
    data: StrPath,
    cfg: StrPath | None = None,
    weights: StrPath | None = None,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    map: bool = False,
    map_epochs: int | None = None,
    iou_threshold: float = 0.5,
    seed: int | None = None,
    clear: bool = False,
    backup: StrPath | None = None,
    size: Size | None = None,
    threads: int | None = None,
    backend: str = "cpu",
    on_step: Callable[[TrainingStep], object] | None = None,
) -> TrainingResult:
    """Trains as `detector train` does. Ctrl-C, or what `on_step` raises, comes through once a checkpoint is saved.

    Args:
        data: A .data file or a project. A project needs no other model, and resumes its unfinished run.
        weights: To fine-tune, or to resume if it is a _last.weights. Without any, it starts from scratch.
        steps: Fits the schedule into so many steps. By default the cfg's max_batches.
        minutes: Or into this time.
        map: Measures mAP now and then, and keeps the best weights.
        map_epochs: Between those measurements. By default they are as many as is cheap.
        iou_threshold: The IoU with a label that a match must exceed.
        seed: Decides the initial weights, the order and the augmentation. By default 0.
        clear: Starts at step 1, even if `weights` is a checkpoint.
        backup: The folder for the checkpoints, in place of the one that `data` names.
        on_step: Called after each step.

    The other arguments are those of `Detector`.
    """
    if on_step is not None and not callable(on_step):
        raise TypeError(f"on_step cannot be {on_step!r}; give a function")
    data, cfg = data_and_model(data, cfg)
    cfg, weights = model_source(cfg, weights)
    try:
        fields = _engine.train(
            data,
            cfg,
            weights,
            steps=None if steps is None else whole("steps", steps, 1),
            minutes=None if minutes is None else real("minutes", minutes, 0, math.inf),
            measures_map=bool(map),
            map_epochs=None if map_epochs is None else whole("map_epochs", map_epochs, 1),
            iou_threshold=real("iou_threshold", iou_threshold, 0, 1),
            seed=None if seed is None else whole("seed", seed, 0),
            clear=bool(clear),
            backup=optional_path(backup),
            size=width_and_height(size),
            threads=thread_count(threads),
            backend=str(backend),
            on_step=lambda step: None if on_step is None else on_step(TrainingStep(**step)),
            on_stop=say_how_to_resume,
        )
    except _engine.Error as error:
        raise_for_model(error, cfg, weights, data)
    return TrainingResult(last=TrainingStep(**fields.pop("last")), **fields)
