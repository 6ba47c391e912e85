"""What comes before training: a pretrained model, a project made of a labelled folder, and its check."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from . import _engine
from ._arguments import (
    Size,
    StrPath,
    data_and_model,
    optional_path,
    path_text,
    thread_count,
    tile_side,
    whole,
    width_and_height,
)


@dataclass(frozen=True)
class PublishedModel:
    name: str
    summary: str
    bytes: int  # of its weights
    is_pulled: bool


@dataclass(frozen=True)
class PulledModel:
    cfg: Path  # or the ONNX file of a model that is only that
    weights: Path | None
    names: Path | None
    downloads: int  # 0 if the cache had every file already


@dataclass(frozen=True)
class ClassCount:
    """How many boxes of a class each side of the split has."""

    name: str
    train: int
    valid: int


@dataclass(frozen=True)
class Project:
    """What `new` made. `train(project.data, project.cfg, project.weights)` trains it."""

    data: Path
    cfg: Path
    weights: Path | None  # those of the base, if it has any
    labels: str  # what was read, in a few words
    split: str  # how it came about
    base: str
    size: tuple[int, int]
    steps: int
    mirrored_class: str | None  # one that a mirror may change, and so the reason for flip=0
    train_images: int
    valid_images: int
    classes: list[ClassCount]
    backgrounds: int  # of the images on both sides
    tile_size: int  # 0 without tiles
    tiles: int  # that were cut from the training images


@dataclass(frozen=True)
class CheckedList:
    images: int
    labels_per_class: list[int]
    small_boxes: int  # with a side under 4 pixels of the input
    missing_label_files: int
    empty_label_files: int
    turned_images: int  # by their EXIF data


@dataclass(frozen=True)
class CheckReport:
    """What a fault has kept from being known is empty or None."""

    errors: list[str]
    warnings: list[str]
    size: tuple[int, int] | None
    class_names: list[str]
    augmentation: str  # what training would switch on, in the cfg's words
    multi_scale: str  # the sizes, if training would vary them
    lists: dict[str, CheckedList]  # "train" and "valid"
    contact_sheet: Path | None


def published_models() -> list[PublishedModel]:
    """The pretrained models that `pull` can fetch."""
    return [PublishedModel(**fields) for fields in _engine.published_models()]


def pull(name: str, *, mirror: str | None = None) -> PulledModel:
    """Downloads a published model into the cache, as `detector pull` does. Its name then serves in place of its files.

    Args:
        mirror: Another folder with the publisher's files: https://, http:// or file://.
    """
    return PulledModel(**_engine.pull(path_text(name), optional_path(mirror)))


def class_choices(classes: Iterable[str | int] | Mapping[str, str] | Mapping[int, str]) -> list[tuple[str, str]]:
    if isinstance(classes, str | bytes):
        raise TypeError(f"classes cannot be {classes!r}; give a list of names, or a dict from old names to new ones")
    if isinstance(classes, Mapping):
        choices = [(str(old), str(name)) for old, name in classes.items()]
    else:
        choices = [(str(name), "") for name in classes]
    if not choices:
        raise ValueError("classes is empty; give None to keep them all")
    return choices


def new(
    folder: StrPath,
    out: StrPath,
    *,
    base: StrPath | None = None,
    classes: Iterable[str | int] | Mapping[str, str] | Mapping[int, str] | None = None,
    size: Size | None = None,
    backgrounds: StrPath | None = None,
    tile: bool = False,
    tile_size: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Project:
    """Makes a detector that is ready to train from a folder of labelled images, as `detector new` does.

    Args:
        folder: With YOLO, PASCAL VOC, COCO or LabelMe labels. It is never changed.
        out: The folder to make.
        base: An ONNX file, a cfg, a project or a model's name. By default the most accurate model that has been
            pulled, else Squeezed Edge YOLO.
        classes: Those to keep, by name or number. A dict also renames them, and merges those that get one name.
        size: The network's input, as one number or as (width, height).
        backgrounds: A folder of photos that show none of the classes.
        tile: Cuts the training photos into tiles, and has the model detect in tiles.
        tile_size: Their side in pixels, which implies `tile`. 0 switches off the tiles of the base.
        seed: Decides the split, if the folder has none.
    """
    Path(path_text(folder)).stat()  # raises as `open` would
    fields = _engine.new(
        path_text(folder),
        path_text(out),
        base=optional_path(base),
        classes=[] if classes is None else class_choices(classes),
        size=width_and_height(size),
        seed=whole("seed", seed, 0),
        threads=thread_count(threads),
        backgrounds=optional_path(backgrounds),
        tile=bool(tile),
        tile_size=tile_side(tile_size),
    )
    return Project(classes=[ClassCount(*count) for count in fields.pop("classes")], **fields)


def check(
    data: StrPath | None,
    cfg: StrPath | None = None,
    weights: StrPath | None = None,
    *,
    draw: StrPath | None = None,
    names: StrPath | None = None,
    size: Size | None = None,
    threads: int | None = None,
) -> CheckReport:
    """Finds every problem in a model and its data set, as `detector check` does. It returns them, and raises none.

    Args:
        data: A .data file or a project, which needs no other model. None to check the model alone.
        draw: A JPEG to write, of training images with their labels, plain and augmented.

    The other arguments are those of `Detector`.
    """
    if cfg is None:
        data, cfg = None, data_and_model(data or "", None)[1]
    fields = _engine.check(
        optional_path(data),
        path_text(cfg),
        optional_path(weights),
        contact_sheet=optional_path(draw),
        names=optional_path(names),
        size=width_and_height(size),
        threads=thread_count(threads),
    )
    return CheckReport(lists={name: CheckedList(**counts) for name, counts in fields.pop("lists").items()}, **fields)
