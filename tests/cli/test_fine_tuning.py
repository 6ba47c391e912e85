"""`new -from` an ONNX file, and what then trains and exports."""

import ast
import json
import re
import shutil
import signal
import subprocess

import numpy as np
import onnxruntime
import pytest
from onnx_detector import paint_square, write_work
from PIL import Image

PUBLISHED = [
    "yolox-nano",
    *(pytest.param(name, marks=pytest.mark.slow) for name in ("yolov5n-fp16", "yolov8n", "yolo26n", "yolo26n-end2end")),
]


def run_onnx(file, photo, scale=1 / 255):
    """The file's one output, and its metadata."""
    session = onnxruntime.InferenceSession(file)
    (port,) = session.get_inputs()
    pixels = np.asarray(Image.open(photo).convert("RGB").resize(port.shape[:1:-1])).transpose(2, 0, 1)[None] * scale
    (output,) = session.run(None, {"images": pixels.astype(np.float16 if "16" in port.type else np.float32)})
    return output[0].astype(np.float32), session.get_modelmeta().custom_metadata_map


@pytest.fixture
def coco(work, shared):
    """Writes coco/, with 8 photos and all 80 classes, and is one of its photos."""
    source = shared / "data/coco-val2017"
    photos = sorted((source / "images").iterdir())[:8]
    for index, photo in enumerate(photos):
        folder = work / "coco" / ("train" if index < 6 else "val")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, folder)
        shutil.copy(source / f"labels/{photo.stem}.txt", folder)
    names = (source / "names.txt").read_text().splitlines()
    (work / "coco/data.yaml").write_text(f"train: train\nval: val\nnames: {json.dumps(names)}\n")
    return photos[0]


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_project_starts_as_the_file_and_exports_in_its_layout(run, work, shared, coco, name):
    source = shared / f"onnx/models/{name}.onnx"
    is_yolox = name == "yolox-nano"
    run("new coco -out p -size", "416" if is_yolox else "640", "-from", source)
    assert (work / "p/model.cfg").read_text().count("batch_normalize=1") > 50
    run("export p -out p.onnx")
    (ours, _), (theirs, _) = (run_onnx(file, coco, 1 if is_yolox else 1 / 255) for file in (work / "p.onnx", source))
    assert ours.shape == theirs.shape
    if name == "yolov5n-fp16":  # whose boxes come anchor by anchor, and in half precision
        np.testing.assert_allclose(np.sort(ours, 0), np.sort(theirs, 0), rtol=0.03, atol=0.03)
    else:
        rows = 5 if "end2end" in name else None  # the later ones have all but equal scores
        np.testing.assert_allclose(ours[:rows], theirs[:rows], rtol=1e-3, atol=5e-3)


def test_the_restored_statistics_are_those_of_training(run, work, shared, coco):
    """A step that learns nothing still replaces them with its mini-batch's, and the objects must survive that."""
    run("new coco -out p -size 256 -from", shared / "onnx/models/yolox-nano.onnx")
    cfg = work / "p/model.cfg"
    cfg.write_text(re.sub(r"batch=\d+", "batch=32", cfg.read_text(), count=1))

    def mean_ap():
        return float(re.search(r"mAP@0.50\) = ([\d.]+)", run("map p coco").stdout)[1])

    before = mean_ap()
    run("train p -steps 1")
    assert mean_ap() > 0.8 * before > 0.02  # most of the classes have no labels


@pytest.fixture(scope="module")
def shapes(detector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes") / "shapes"
    command = [detector.with_name("scenes"), "shapes", folder, "-count", "300", "-size", "96", "-smallest", "0.3"]
    subprocess.run(command, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize("name", [*PUBLISHED, pytest.param("yolo11n", marks=pytest.mark.slow)])
def test_each_head_learns_new_classes(run, shared, shapes, name):
    run("new", shapes, "-out p -size 96 -from", shared / f"onnx/models/{name}.onnx")
    run("train p -steps 200")
    assert json.loads(run("map p -json").stdout)["map"] > 0.8


def test_a_stopped_run_resumes_bit_for_bit(run, detector, work, shared, shapes):
    for out in ("whole", "stopped"):
        run("new", shapes, "-out", out, "-size 64 -from", shared / "onnx/models/yolo26n.onnx")
    run("train whole -steps 70 -threads 2")
    command = [detector, *"train stopped -steps 70 -threads 2".split()]
    # The smallest pipe holds fewer lines than the run has, so it cannot be over before the signal.
    with subprocess.Popen(command, cwd=work, stdout=subprocess.PIPE, bufsize=0, pipesize=4096) as training:
        assert training.stdout.readline()
        training.send_signal(signal.SIGINT)
        training.stdout.read()
    assert "resuming" in run("train stopped -threads 2").stderr
    whole, resumed = ((work / out / "backup/model_final.weights").read_bytes() for out in ("whole", "stopped"))
    assert whole == resumed


def test_the_first_layers_stay_as_they_were(run, work, shared, shapes):
    run("new", shapes, "-out p -size 64 -from", shared / "onnx/models/yolox-nano.onnx")
    frozen = len(re.findall(r"^\[", (work / "p/model.cfg").read_text().split("stopbackward=1")[0], re.MULTILINE)) - 1
    run("train p -steps 3")

    def first(layers, weights):
        run(f"partial p/model.cfg p/{weights} part.weights {layers}")
        return (work / "part.weights").read_bytes()

    assert frozen > 10
    assert first(frozen, "start.weights") == first(frozen, "backup/model_final.weights")
    assert first(frozen + 1, "start.weights") != first(frozen + 1, "backup/model_final.weights")


@pytest.fixture
def project(run, work):
    write_work(work)
    return run("new photos -from colours.onnx -out p")


def test_known_classes_work_before_they_have_learned(run, work, project):
    assert "colours.onnx has the licence: MIT" in project.stderr
    assert "all of these keep their weights" in run("train p -steps 1").stderr
    paint_square(work / "square.png", "r.gb")
    (result,) = json.loads(run("test p square.png -out -").stdout.join("[]"))
    assert sorted(found["name"] for found in result["objects"]) == ["sofa", "tvmonitor"]


def test_the_export_says_what_ultralytics_reads(run, work, project):
    names = ['it\'s "a" \\', "猫"]
    (work / "p/model.names").write_text("\n".join(names))
    run("train p -steps 1")
    run("export p -out p.onnx")
    output, metadata = run_onnx(work / "p.onnx", work / "square.png")
    assert output.shape == (4 + 2, 16 + 4)
    assert ast.literal_eval(metadata["names"]) == dict(enumerate(names))
    expected = {"task": "detect", "imgsz": "[64, 64]", "stride": "32", "end2end": "False", "license": "MIT"}
    assert expected.items() <= metadata.items()
    assert run("test p.onnx square.png -out -").stdout == run("test p square.png -out -").stdout


@pytest.mark.parametrize(("layout", "message"), [("yolox", "does not suit"), ("ultralitics", "ultralytics")])
def test_a_layout_that_cannot_be_is_refused(run, work, project, layout, message):
    run("train p -steps 1")
    cfg = work / "p/model.cfg"
    cfg.write_text(cfg.read_text().replace("export_layout=ultralytics", f"export_layout={layout}"))
    assert message in run("export p -out p.onnx", status=1).stderr


@pytest.mark.parametrize(("name", "part"), [("yolo26n-seg", "masks"), ("yolov8n-pose", "keypoints")])
def test_other_heads_are_refused_by_name(refused, work, shared, name, part):
    write_work(work)
    assert f"has {part}, and so" in refused("new photos -out p -from", shared / f"onnx/models/{name}.onnx")


def test_the_default_base_is_the_most_accurate_at_hand(run, work, shared, monkeypatch):
    write_work(work)
    monkeypatch.setenv("XDG_CACHE_HOME", str(work / "cache"))
    assert "detector pull yolox-nano" in run("new photos -out first").stderr
    (folder := work / "cache/dusknet/models").mkdir(parents=True)
    shutil.copy(shared / "onnx/models/yolox-nano.onnx", folder)
    done = run("new photos -out second -size 64")
    assert "yolox-nano.onnx at 64x64" in done.stdout
    assert "detector pull yolox-tiny" in done.stderr
