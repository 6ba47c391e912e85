"""One detector in a process of its own: detectors.py NAME MODEL PHOTOS.npy OBJECTS.npz THREADS

It answers as worker.py does. A pass takes each of the photos, which are BGR bytes, to its objects.
"""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.worker import openvino_settings, serve

THRESHOLD = 0.25
MAX_OVERLAP = 0.7
PADDING_LEVEL = 114

Photo = NDArray[np.uint8]
Objects = NDArray[np.float32]  # a row for each: left, top, right, bottom, score and class
Detect = Callable[[Photo], Objects]


def load_dusknet(model: Path, threads: int, int16: bool) -> Detect:
    detector = importlib.import_module("dusknet").Detector(model, threads=threads, int16=int16)

    def detect(photo: Photo) -> Objects:
        found = detector(photo, bgr=True, threshold=THRESHOLD, max_overlap=MAX_OVERLAP)
        return np.column_stack([found.xyxy, found.confidence, found.class_id])

    return detect


def compile_for_bytes(ov: Any, model: Path, threads: int) -> Any:
    """OpenVINO converts the photo's bytes itself, and finds each box's best score, which NumPy does slowly."""
    core = ov.Core()
    network = core.read_model(model)
    ops = importlib.import_module("openvino.opset13")
    outputs = [result.input_value(0) for result in network.get_results()]
    if len(outputs) == 1:  # Ultralytics' own: 1 × (4 + classes) × N, in pixels
        boxes, scores = ops.variadic_split(outputs[0], np.int64(1), np.array([4, -1])).outputs()
        best = ops.reduce_max(scores, np.int64(1)).output(0)
        outputs = [outputs[0], best]
    else:
        boxes, scores = outputs
        outputs = [boxes, scores, ops.reduce_max(scores, np.int64(2)).output(0)]
    steps = ov.preprocess.PrePostProcessor(ov.Model(outputs, network.get_parameters()))
    colours = ov.preprocess.ColorFormat
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC")).set_color_format(colours.BGR)
    steps.input().model().set_layout(ov.Layout("NCHW"))
    steps.input().preprocess().convert_layout(ov.Layout("NCHW")).convert_color(colours.RGB).convert_element_type(
        ov.Type.f32
    ).scale(255)
    return core.compile_model(steps.build(), "CPU", openvino_settings(threads))


def load_openvino(model: Path, threads: int) -> Detect:
    """`model` is an Ultralytics file or our export. OpenVINO chooses the precision."""
    ov, cv2 = importlib.import_module("openvino"), importlib.import_module("cv2")
    cv2.setNumThreads(threads)
    request = compile_for_bytes(ov, model, threads).create_infer_request()
    canvas = request.get_input_tensor().data[0]
    canvas[:] = PADDING_LEVEL  # once, since the photos have one size
    height, width, _ = canvas.shape

    def detect(photo: Photo) -> Objects:
        scale = min(width / photo.shape[1], height / photo.shape[0])
        columns, rows = round(photo.shape[1] * scale), round(photo.shape[0] * scale)
        left, top = (width - columns) // 2, (height - rows) // 2
        cv2.resize(photo, (columns, rows), canvas[top : top + rows, left : left + columns])
        *outputs, best = (output[0] for output in request.infer(share_outputs=True).to_tuple())
        passed = np.flatnonzero(best > THRESHOLD)
        if len(outputs) == 1:
            boxes, scores = np.hsplit(outputs[0][:, passed].T, [4])
        else:
            boxes, scores = outputs[0][passed] * (width, height, width, height), outputs[1][passed]
        boxes[:, :2] -= boxes[:, 2:] / 2 + (left, top)
        classes = scores.argmax(1)
        kept = list(cv2.dnn.NMSBoxesBatched(boxes, best[passed], classes, THRESHOLD, MAX_OVERLAP))
        boxes[:, 2:] += boxes[:, :2]
        inside = np.clip(boxes / scale, 0, photo.shape[1::-1] * 2)
        return np.column_stack([inside, best[passed], classes])[kept]

    return detect


def load_ultralytics(model: Path, threads: int) -> Detect:
    yolo = importlib.import_module("ultralytics").YOLO(model)
    predict = partial(yolo.predict, conf=THRESHOLD, iou=MAX_OVERLAP, device="cpu", verbose=False)
    predict(np.zeros((64, 64, 3), np.uint8))  # its first call sets the threads
    importlib.import_module("torch").set_num_threads(threads)
    return lambda photo: np.asarray(predict(photo)[0].boxes.data)


@dataclass(frozen=True)
class Detector:
    title: str
    package: str
    load: Callable[[Path, int], Detect]
    form: str = "onnx"  # of the model: the file itself, our `export` at the photo's shape, or the `pt` file beside it


DETECTORS = {
    "fp32": Detector("Dusknet", "dusknet", partial(load_dusknet, int16=False)),
    "int16": Detector("Dusknet int16", "dusknet", partial(load_dusknet, int16=True)),
    "openvino": Detector("OpenVINO", "openvino", load_openvino, "export"),
    "openvino-file": Detector("OpenVINO, the file's shape", "openvino", load_openvino),
    "ultralytics": Detector("Ultralytics", "ultralytics", load_ultralytics, "pt"),
}


def main(name: str, model: str, photos_file: str, objects_file: str, threads: str) -> None:
    photos = np.load(photos_file)

    def load() -> Callable[[], list[Objects]]:
        detect = DETECTORS[name].load(Path(model), int(threads))
        return lambda: [detect(photo) for photo in photos]

    serve(load, objects_file)


if __name__ == "__main__":
    main(*sys.argv[1:])
