"""An ONNX file, an imported folder or a project is a model for every function."""

import pickle
import shutil

import pytest

import dusknet
from cli.onnx_detector import NAMES, STATED, save_detector, write_work


@pytest.fixture(autouse=True)
def files(here):
    write_work(here)


def test_an_onnx_file_and_its_import_are_the_same_detector(here, values):
    imported = dusknet.import_onnx("colours.onnx", out="made")
    assert (imported.classes, imported.size, imported.licence, imported.assumptions) == (3, (64, 64), "MIT", [])
    assert imported.names.read_text().split() == NAMES
    found = dusknet.Detector(here / "colours.onnx")("square.png")
    assert sorted(found.class_name) == ["cat", "tv"]
    assert values(dusknet.Detector("made")("square.png")) == values(found)

    imported.cfg.write_text("# mine\n" + imported.cfg.read_text())
    with pytest.raises(dusknet.Error, match="has been edited"):
        dusknet.import_onnx("colours.onnx", out="made")
    raw = dusknet.import_onnx("colours.onnx", out="raw", raw=True)
    assert (raw.family, raw.names) == (None, None)


@pytest.mark.parametrize("model", ["colours.onnx", "made"])
def test_it_pickles_until_its_files_change(here, monkeypatch, values, model):
    dusknet.import_onnx("colours.onnx", out="made")
    detector = dusknet.Detector(model)
    pickled = pickle.dumps(detector)
    monkeypatch.chdir("photos")
    assert values(pickle.loads(pickled)(here / "square.png")) == values(detector(here / "square.png"))

    save_detector(here / "colours.onnx", STATED | {"license": "BSD"})
    shutil.rmtree(here / "made")
    dusknet.import_onnx(here / "colours.onnx", out=here / "made")
    with pytest.raises(dusknet.Error, match="has changed"):
        pickle.loads(pickled)


def test_assumptions_are_warnings(here):
    save_detector(here / "bare.onnx", {})
    with pytest.warns(dusknet.InputWarning) as heard:
        dusknet.Detector("bare.onnx")
    preprocessing, names = (str(each.message) for each in heard)
    assert "does not state its preprocessing" in preprocessing
    assert "does not name its 3 classes" in names


def test_the_functions_take_an_onnx_file_and_a_labelled_folder():
    report = dusknet.map("photos", "colours.onnx")
    assert (report.map, [each.name for each in report.classes]) == (1, ["sofa", "tvmonitor"])
    small = dusknet.quantize("photos/data.yaml", "colours.onnx", out="small.int8", float_layers=[])
    assert (small.calibration_images, small.fp32_map) == (2, 1)
    assert dusknet.profile("colours.onnx", small.file, runs=1).precision == "int8"
    assert dusknet.export("colours.onnx", out="again.onnx").bytes > 0


def test_a_project_alone_is_enough():
    project = dusknet.new("photos", "signs", base="net.cfg")
    assert dusknet.check("signs").errors == []
    result = dusknet.train("signs", steps=2, threads=1)
    assert dusknet.map("signs") == dusknet.map(project.data, project.cfg, result.weights)
    assert dusknet.Detector("signs").class_names == ("sofa", "tvmonitor")


@pytest.mark.parametrize(
    ("call", "kind", "text"),
    [
        (lambda: dusknet.Detector("absent.onnx"), FileNotFoundError, "absent.onnx"),
        (lambda: dusknet.Detector("colours.onnx", "absent.int8"), FileNotFoundError, "absent.int8"),
        (lambda: dusknet.import_onnx("absent.onnx", out="made"), FileNotFoundError, "absent.onnx"),
        (lambda: dusknet.map("colours.onnx"), TypeError, "is not a project"),
        (lambda: dusknet.train("photos", "colours.onnx"), dusknet.Error, "training needs a cfg"),
    ],
)
def test_mistakes_raise_ordinary_exceptions(call, kind, text):
    with pytest.raises(kind, match=text):
        call()
