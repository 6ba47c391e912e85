"""The networks to time. It needs no package, so that the GPU checks can use it too."""

from dataclasses import dataclass
from pathlib import Path

from folders import ROOT

SHARED = ROOT.parent / "shared"


class EngineError(Exception):
    """An engine, or its converter, cannot run a network."""


@dataclass(frozen=True)
class Network:
    cfg: Path  # or an ONNX file
    size: str | None = None  # as for -size; the cfg's own by default

    @property
    def is_onnx(self) -> bool:
        return self.cfg.suffix.lower() == ".onnx"

    def size_flags(self) -> list[str]:
        return ["-size", self.size] if self.size else []


SUITE = [
    Network(ROOT / "cfg/cpuNet.cfg"),
    *(Network(ROOT / "cfg/squeezed-edge-yolo.cfg", size) for size in ("128", "416")),
    Network(SHARED / "models/yolo-fastest-1.1/yolo-fastest-1.1.cfg", "320"),
    Network(ROOT / "cfg/yolov2-tiny.cfg", "416"),
    *(Network(SHARED / f"conformance/cfg/yolov{version}-tiny.cfg", "416") for version in (3, 4, 7)),
    *(Network(ROOT / "cfg/yolov2.cfg", size) for size in ("288", "416", "544")),
    Network(SHARED / "conformance/cfg/yolov4.cfg", "416"),
    Network(ROOT / "cfg/families/yolov8.cfg", "640"),
]

ONNX_SUITE = [
    Network(SHARED / f"onnx/models/{name}.onnx")
    for name in (
        *("yolo26n", "yolo26n-end2end", "yolo26n-seg", "yolo11n", "yolov8n", "yolov8n-pose", "yolov5n-fp16"),
        *("yolox-nano", "nanodet-m", "yunet"),
    )
]
