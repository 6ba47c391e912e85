"""Loading a model, and what a call returns."""

import json
import os
import pickle
import re
import shutil
import warnings

import numpy as np
import pytest

import dusknet


def test_a_shipped_model_finds_the_stop_sign(cpu_net, stop):
    assert cpu_net(stop).class_name == ["stopsign"]


def test_the_version_is_that_of_the_program(run):
    assert dusknet.__version__ in run("--version").stdout.split()


def test_the_arrays_are_what_supervision_takes(tiny, paint):
    found = tiny(paint("two.png", ".rd."))
    assert (found.xyxy.dtype, found.confidence.dtype, found.class_id.dtype) == (np.float32, np.float32, np.int64)
    assert found.xyxy.tolist() == [[125, 12.5, 175, 37.5], [25, 62.5, 75, 87.5]]
    assert found.confidence[0] == pytest.approx(0.881, abs=1e-3)
    assert (found.class_id.tolist(), found.class_name, len(found)) == ([0, 1], ["red", "blue"], 2)
    assert (found.image_size, tiny.size, tiny.class_names) == ((200, 100), (32, 32), ("red", "blue"))
    found.xyxy[:] += 1
    assert pickle.loads(pickle.dumps(found)).xyxy[0, 0] == 126


def test_nothing_found_keeps_the_shapes(tiny, paint):
    found = tiny(paint("none.png", "...."))
    assert (found.xyxy.shape, found.confidence.shape, found.class_id.shape, len(found)) == ((0, 4), (0,), (0,), 0)
    assert (found.xyxy.dtype, found.class_id.dtype) == (np.float32, np.int64)


def test_boxes_are_clipped(here, paint):
    (here / "wide.cfg").write_text((here / "net.cfg").read_text().replace("anchors=8,8", "anchors=99,99"))
    assert dusknet.Detector("wide.cfg", "net.weights")(paint("one.png", "r...")).xyxy.tolist() == [[0, 0, 200, 100]]


def test_it_agrees_with_the_command(cpu_net, root, run, work):
    run("test cpuNet -thresh 0.01 -out boxes.json", root / "data/stop.jpg")
    objects = json.loads((work / "boxes.json").read_text())[0]["objects"]
    found = cpu_net(root / "data/stop.jpg", threshold=0.01)
    assert found.class_name == [each["name"] for each in objects]
    assert found.confidence.tolist() == pytest.approx([min(each["confidence"], 1) for each in objects], abs=1e-6)


def test_each_call_has_its_own_settings(tiny, paint):
    both = paint("both.png", "m...")
    assert tiny(both).class_name == ["red", "blue"]
    assert tiny(both, threshold=np.float32(0.85)).class_name == ["red"]
    assert tiny(both, agnostic=True).class_name == ["red"]
    assert tiny(both, agnostic=True, max_overlap=1).class_name == ["red", "blue"]
    assert tiny(both).timings.layers == []
    timings = tiny(both, layer_times=True).timings
    assert [index for row in timings.layers for index in row.indices] == [0, 1, 2]
    assert timings.layers[0].shape == (3, 2, 2)
    assert timings.forward_ms > 0


def test_options_of_the_model(here):
    (here / "other.names").write_text("rød\nblå\n", encoding="utf-8")
    detector = dusknet.Detector(here / "net.cfg", here, names="other.names", size=(64, 32), threads=1, backend="blas")
    assert (detector.size, set(detector("two.png").class_name)) == ((64, 32), {"rød", "blå"})
    # The rows of cells now reach past the image, so their boxes are cut in half by its edges.
    assert set(dusknet.Detector("net.cfg", ".", letterbox=True)("two.png").xyxy[:, 1]) == {0, 75}


def test_int16_finds_what_fp32_does(cpu_net, stop):
    found = dusknet.Detector("cpuNet", int16=True)(stop)
    np.testing.assert_allclose(found.xyxy, cpu_net(stop).xyxy, atol=0.5)


def test_a_classifier_gives_its_best_classes(here, paint):
    found = dusknet.Detector("colour.cfg", "colour.weights")(paint("blue.png", "bbbb"), top=2)
    assert (found.class_name[0], found.xyxy.tolist()) == ("blue", [[0, 0, 200, 100]] * 2)


def test_a_pulled_model_is_known_by_its_name(here, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(here / "cache"))
    (here / "cache/dusknet/models").mkdir(parents=True)
    for suffix in ("cfg", "weights", "names"):
        shutil.copy(f"net.{suffix}", f"cache/dusknet/models/pulled.{suffix}")
    assert dusknet.Detector("pulled").class_names == dusknet.Detector("net.cfg", "pulled").class_names


def test_file_names_need_not_be_utf8(here, tiny, values):
    odd = os.fsdecode(b"caf\xe9")
    for source, suffix in [("net.cfg", ".cfg"), ("net.weights", ".weights"), ("two.png", ".png")]:
        shutil.copy(source, odd + suffix)
    detector = pickle.loads(pickle.dumps(dusknet.Detector(odd + ".cfg", here / (odd + ".weights"))))
    assert values(detector(odd + ".png")) == values(detector([here / (odd + ".png")])[0]) == values(tiny("two.png"))
    with pytest.raises(dusknet.Error, match=r"caf\\xe9\.cfg"):
        detector(odd + ".cfg")


@pytest.mark.parametrize(
    ("files", "options", "kind", "text"),
    [
        (["absent.cfg", "net.weights"], {}, FileNotFoundError, "absent.cfg"),
        (["net.cfg", "absent.weights"], {}, FileNotFoundError, "absent.weights"),
        (["net.cfg", "net.weights"], {"names": "absent.names"}, FileNotFoundError, "absent.names"),
        (["cpunet"], {}, FileNotFoundError, "such as cpuNet"),
        ([".", "net.weights"], {}, IsADirectoryError, "'.'"),
        (["net.cfg"], {}, TypeError, "weights are missing"),
        ([None], {}, TypeError, "os.PathLike"),
        (["net\0.cfg", "net.weights"], {}, ValueError, "null character"),
        (["net.cfg", "colour.weights"], {}, dusknet.Error, "colour.weights"),
        (["net.weights", "net.cfg"], {}, ValueError, "net.weights"),
        (["net.cfg", "."], {"backend": "tpu"}, ValueError, "tpu"),
        (["net.cfg", "."], {"backend": "blas", "int16": True}, ValueError, "int16 is not available"),
        (["net.cfg", "."], {"backend": None}, ValueError, "None"),
        (["\ud800.cfg", "."], {}, ValueError, "can't encode"),
        (["net.cfg", "."], {"threads": 0}, ValueError, "threads cannot be 0"),
        (["net.cfg", "."], {"threads": 1.5}, TypeError, "whole number"),
        (["net.cfg", "."], {"size": (32, -32)}, ValueError, "size cannot be -32"),
        (["net.cfg", "."], {"size": (32, 32, 3)}, ValueError, "(width, height)"),
        (["net.cfg", "."], {"size": 10**400}, ValueError, "size cannot be"),
        (["net.cfg", "."], {"size": "32"}, TypeError, "whole number"),
    ],
)
def test_a_bad_model_raises_an_ordinary_exception(here, files, options, kind, text):
    with pytest.raises(kind, match=re.escape(text)):
        dusknet.Detector(*files, **options)


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"threshold": 25}, ValueError),
        ({"threshold": float("nan")}, ValueError),
        ({"threshold": "0.5"}, TypeError),
        ({"max_overlap": -1}, ValueError),
        ({"top": 0}, ValueError),
    ],
)
def test_a_bad_setting_is_named(tiny, options, kind):
    with pytest.raises(kind, match=f"{next(iter(options))} cannot be"):
        tiny("two.png", **options)


def test_a_models_warnings_point_at_the_caller(here):
    (here / "slip.cfg").write_text((here / "net.cfg").read_text().replace("filters=7", "filters=7\nstrid=1"))
    for load in (dusknet.Detector, lambda *files: dusknet.profile(*files, runs=1, warmup=0)):
        with pytest.warns(dusknet.InputWarning, match=r"slip.cfg:\d+: .*strid") as caught:
            load("slip.cfg", "net.weights")
        assert [warning.filename for warning in caught] == [__file__]
        with warnings.catch_warnings(), pytest.raises(dusknet.InputWarning):
            warnings.simplefilter("error")
            load("slip.cfg", "net.weights")
