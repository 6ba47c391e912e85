"""Times the whole way from a photo's pixels to its objects, from Python, and checks that all find the same objects.

tools/benchmark.py detect                           YOLOv8n, YOLO11n and YOLO26n, on photos of 640x480
tools/benchmark.py detect my.onnx --size 1920x1080,4000x3000 --photos a.jpg b.jpg --peers openvino
"""

import argparse
import importlib
import importlib.metadata
import json
import math
import os
import re
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from bench.detectors import DETECTORS, THRESHOLD, Objects
from bench.engines import ONEDNN_ISA, Engine, set_environment, start_worker, time_in_turns
from bench.networks import DETECTOR, run
from bench.options import add_threads, positive
from bench.report import OUR_INT16, OURS, Row, error_table, processor_name, table
from bench.suite import SHARED, EngineError
from folders import ROOT, cache_folder

MODELS = [SHARED / f"onnx/models/{name}.onnx" for name in ("yolov8n", "yolo11n", "yolo26n")]
PHOTOS = SHARED / "data/coco-val2017/images"
PHOTO_COUNT = 8
PEERS = [name for name, detector in DETECTORS.items() if detector.package != "dusknet"]
STRIDE = 32
# An object that scores this well must be among the other's, which may score as little as the threshold.
SURE_SCORE = THRESHOLD + 0.1
SAME_OVERLAP = 0.7
MOST_MISSED = 0.1


def missed_share(ours: list[Objects], theirs: list[Objects]) -> float:
    """Of the sure objects of either, on all photos, those that the other lacks."""
    missed = []
    for first, second in (*zip(ours, theirs, strict=True), *zip(theirs, ours, strict=True)):
        for one in first[first[:, 4] > SURE_SCORE]:
            others = second[second[:, 5] == one[5]]
            shared = (np.minimum(one[2:4], others[:, 2:4]) - np.maximum(one[:2], others[:, :2])).clip(0).prod(1)
            both = (one[2:4] - one[:2]).prod() + (others[:, 2:4] - others[:, :2]).prod(1) - shared
            missed.append(not np.any(shared > SAME_OVERLAP * both))
    if not missed:
        raise EngineError("there is no object in the photos to compare")
    return float(np.mean(missed))


def save_photos(files: list[Path], size: str, result: Path) -> None:
    cv2 = importlib.import_module("cv2")
    photos = [cv2.imread(str(file)) for file in files]
    if unread := [str(file) for file, photo in zip(files, photos, strict=True) if photo is None]:
        raise EngineError(f"OpenCV cannot read {', '.join(unread)}")
    np.save(result, np.stack([cv2.resize(photo, tuple(map(int, size.split("x")))) for photo in photos]))


def profile(model: Path, folder: Path, *flags: str) -> dict[str, float]:
    command: list[str | Path] = [DETECTOR, "profile", model, "-warmup", "0", "-runs", "1", "-json", *flags]
    return dict(json.loads(run(command, folder))[0])


def input_size(model: Path, photo_size: str, folder: Path) -> str:
    """The smallest that holds the scaled photo, which Dusknet and Ultralytics both choose."""
    own = profile(model, folder)
    width, height = map(int, photo_size.split("x"))
    scale = min(own["width"] / width, own["height"] / height)
    return "x".join(str(math.ceil(round(side * scale) / STRIDE) * STRIDE) for side in (width, height))


def measure(model: Path, photo_size: str, options: argparse.Namespace) -> Row:
    title = f"{model.stem} {photo_size}"
    print(title, file=sys.stderr)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        save_photos(options.photos, photo_size, folder / "photos.npy")
        size = input_size(model, photo_size, folder)
        run([DETECTOR, "export", model, "-size", size, "-out", "export.onnx"], folder)
        files = {"onnx": model, "export": folder / "export.onnx", "pt": model.with_suffix(".pt")}
        engines: dict[str, Engine] = {}
        missed: dict[str, float] = {}
        for name in ("fp32", "int16", *options.peers):
            detector = DETECTORS[name]
            file = files[detector.form]
            try:
                if not file.exists():
                    raise EngineError(f"it needs {file}")
                engine = stack.enter_context(
                    start_worker("bench.detectors", name, file, folder / "photos.npy", options.threads)
                )
                share = missed_share(engines.get(OURS, engine).outputs, engine.outputs)
                if share > MOST_MISSED:
                    raise EngineError(f"{share:.0%} of its objects and ours differ")
                engines[detector.title], missed[detector.title] = engine, share
            except EngineError as error:
                if name not in PEERS:
                    raise
                print(f"  {detector.title} is left out: {error}", file=sys.stderr)
        report = profile(model, folder, "-size", size)
        return Row(title, report["flops"], str(report["isa"]), time_in_turns(engines, options.rounds), missed)


def print_report(rows: list[Row], options: argparse.Namespace) -> None:
    peers = [DETECTORS[name] for name in options.peers]
    packages = sorted({"opencv-python-headless", *(peer.package for peer in peers)})
    versions = ", ".join(f"{package} {importlib.metadata.version(package)}" for package in packages)
    print(f"{processor_name()}, {rows[0].isa}, threads: {options.threads}. {versions}.")
    print("A ratio is the peer's figure over Dusknet's: above 1, Dusknet is ahead.")
    titles = [peer.title for peer in peers]
    ratios = {
        f"To {name}": rivals
        for name in ("OpenVINO", "Ultralytics")
        if (rivals := [title for title in titles if title.startswith(name)])
    }
    count = len(options.photos)
    for ours in (OURS, OUR_INT16):
        print(
            f"\nPixels to objects, ms for each of {count} photos (the median in the best of {options.rounds} rounds):\n"
        )
        print(table(rows, titles, ratios, lambda measurement: measurement.forward_ms / count, ours))
    print(f"\nOf the objects above {SURE_SCORE:.2f}, those that only it or only Dusknet in fp32 finds:\n")
    print(error_table(rows, [OUR_INT16, *titles], ".1%"))


def usual_photos() -> list[Path]:
    cv2 = importlib.import_module("cv2")
    return [file for file in sorted(PHOTOS.glob("*.jpg")) if cv2.imread(str(file)).shape[:2] == (480, 640)][
        :PHOTO_COUNT
    ]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools/benchmark.py detect",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("models", nargs="*", type=Path, default=MODELS, metavar="MODEL", help="Ultralytics' ONNX files")
    parser.add_argument("--size", default="640x480", help="sizes to scale the photos to (default: 640x480)")
    parser.add_argument("--photos", nargs="+", type=Path, metavar="FILE", help=f"default: {PHOTO_COUNT} of COCO's")
    add_threads(parser)
    parser.add_argument("--isa", choices=ONEDNN_ISA, help="caps Dusknet and OpenVINO")
    parser.add_argument("--peers", default=",".join(PEERS), help="default: %(default)s")
    parser.add_argument("--rounds", type=positive, default=6, help="default: 6")
    options = parser.parse_args()
    options.peers = options.peers.split(",")
    if not set(options.peers) <= set(PEERS):
        parser.error(f"--peers: choose among {','.join(PEERS)}")
    if not re.fullmatch(r"[1-9]\d*x[1-9]\d*(,[1-9]\d*x[1-9]\d*)*", options.size):
        parser.error("--size: write it as 640x480,1920x1080")
    options.photos = options.photos or usual_photos()
    if not options.photos:
        parser.error(f"{PHOTOS} has no photos; give --photos")
    return options


def main() -> int:
    options = parse_options()
    package = ROOT / "build/python"
    if not (DETECTOR.exists() and any(package.glob("dusknet/_engine*.so"))):
        sys.exit('The Python package is not built; run `make benchmark ARGS="detect"`')
    set_environment(options.isa)
    os.environ["PYTHONPATH"] += f":{package}"
    os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": str(cache_folder("ultralytics"))}
    cases = [(model.resolve(), size) for model in options.models for size in options.size.split(",")]
    try:
        rows = [measure(model, size, options) for model, size in cases]
    except EngineError as error:
        sys.exit(str(error))
    print_report(rows, options)
    is_complete = all(
        peer.title in row.measurements or (peer.form == "pt" and not model.with_suffix(".pt").exists())
        for row, (model, _) in zip(rows, cases, strict=True)
        for peer in (DETECTORS[name] for name in options.peers)
    )
    return 0 if is_complete else 1


if __name__ == "__main__":
    sys.exit(main())
