"""Runs, measures and trains Darknet-style object detectors.

>>> import dusknet
>>> found = dusknet.Detector("cpuNet")("stop.jpg")
>>> found.xyxy, found.confidence, found.class_id, found.class_name
"""

from . import _engine
from ._arguments import InputWarning
from ._convert import ExportResult, ImportResult, QuantizeResult, export, import_onnx, quantize
from ._detector import Detections, Detector, LayerTime, Timings
from ._engine import Error
from ._map import (
    ClassPrecision,
    Confusion,
    Curves,
    ImageMistakes,
    MapReport,
    ReportedBox,
    SizePrecision,
    SuspectLabel,
    Tally,
)
from ._map import map as map
from ._masks import CocoMask, Masks
from ._profile import Footprint, LayerProfile, Profile, profile
from ._project import (
    CheckedList,
    CheckReport,
    ClassCount,
    Project,
    PublishedModel,
    PulledModel,
    check,
    new,
    published_models,
    pull,
)
from ._raw import RawMetadata, RawNetwork, RawPort
from ._sweep import SweepCandidate, SweepResult, sweep
from ._train import TrainingResult, TrainingStep, train

__version__: str = _engine.version

# Without `map`, so that `import *` does not hide the built-in.
__all__ = [
    "CheckReport",
    "CheckedList",
    "ClassCount",
    "ClassPrecision",
    "CocoMask",
    "Confusion",
    "Curves",
    "Detections",
    "Detector",
    "Error",
    "ExportResult",
    "Footprint",
    "ImageMistakes",
    "ImportResult",
    "InputWarning",
    "LayerProfile",
    "LayerTime",
    "MapReport",
    "Masks",
    "Profile",
    "Project",
    "PublishedModel",
    "PulledModel",
    "QuantizeResult",
    "RawMetadata",
    "RawNetwork",
    "RawPort",
    "ReportedBox",
    "SizePrecision",
    "SuspectLabel",
    "SweepCandidate",
    "SweepResult",
    "Tally",
    "Timings",
    "TrainingResult",
    "TrainingStep",
    "check",
    "export",
    "import_onnx",
    "new",
    "profile",
    "published_models",
    "pull",
    "quantize",
    "sweep",
    "train",
]
