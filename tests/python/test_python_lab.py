"""profile and sweep give what the commands do."""

import csv
import json
import warnings

import pytest

import dusknet

NET = """[net]
width=32
height=32
channels=3
[convolutional]
batch_normalize=1
filters=8
size=3
stride=4
pad=1
activation=leaky
[convolutional]
filters=7
size=1
activation=linear
[yolo]
classes=2
num=1
mask=0
anchors=8,8
"""
QUICK = {"runs": 1, "threads": 1}


@pytest.fixture(autouse=True)
def small(here, monkeypatch):
    (here / "small.cfg").write_text(NET)
    monkeypatch.setenv("DUSKNET_BUSY_PERCENT", "100")


def test_a_profile_has_the_commands_footprints_and_page(run, here):
    printed = json.loads(run("profile small.cfg -runs 1 -threads 1 -budget 8000 -json").stdout)[0]["footprints"]
    profile = dusknet.profile("small.cfg", budget=8000, html="page.html", **QUICK)
    assert profile.footprints == {precision: dusknet.Footprint(**each) for precision, each in printed.items()}
    assert (profile.footprints["fp32"].over_budget, profile.footprints["int8"].over_budget) == ([0], [])
    assert "small.cfg" in (here / "page.html").read_text()


def test_an_image_adds_the_time_to_its_objects(run, root):
    photo = root / "data/stop.jpg"
    plain, timed = (dusknet.profile("small.cfg", image=image, **QUICK) for image in (None, photo))
    assert (plain.detect_ms, plain.stages) == (None, None)
    assert timed.stages.read_ms > 0
    assert 0 < timed.stages.resize_ms + timed.stages.forward_ms <= timed.detect_ms
    (printed,) = json.loads(run(f"profile small.cfg -runs 1 -json -image {photo}").stdout)
    assert 0 < printed["stages"]["forward_ms"] < printed["detect_ms"]
    assert [*printed["stages"], "layers"] == list(dusknet.Timings._fields)
    assert "pixels to objects" in run(f"profile small.cfg -runs 1 -image {photo}").stdout
    assert "detect ms" in run(f"profile small.cfg -runs 1 -size 32,64 -image {photo}").stdout
    with pytest.raises(dusknet.Error, match=r"small\.cfg"):
        dusknet.profile("small.cfg", image="small.cfg", **QUICK)
    with pytest.raises(FileNotFoundError):
        dusknet.profile("small.cfg", image="missing.jpg", **QUICK)


def test_a_profile_can_be_in_int16():
    assert dusknet.profile("small.cfg", int16=True, **QUICK).precision == "int16"


def test_a_sweep_gives_the_rows_of_its_table_and_the_command_goes_on_from_it(run):
    with pytest.warns(dusknet.InputWarning, match="no head that gives boxes"):
        result = dusknet.sweep("out", ["small.cfg", "colour.cfg"], widths=[0.33], sizes=[32, (64, 32)], **QUICK)
    small, wide, failed = result.candidates
    assert (small.name, small.width, wide.size, failed.status) == ("small-w0.33-32", 0.33, (64, 32), "failed")
    assert wide.macs == 2 * small.macs
    assert (result.winner, result.weights) == (wide, None)
    assert "width=64" in result.cfg.read_text()
    with result.csv.open(newline="") as file:
        assert float(next(csv.DictReader(file))["nwot"]) == pytest.approx(small.nwot)
    assert "timing" not in run("sweep -out out -threads 1", status=1).stderr


def test_a_sweep_trains_a_winner_that_loads(labelled):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "even the winner")
        result = dusknet.sweep("out", ["small.cfg"], data="set.data", steps=3, **QUICK)
    assert result.winner.steps == 3
    assert result.winner.map == pytest.approx(dusknet.map("set.data", result.cfg, result.weights).coco_ap)


@pytest.mark.parametrize(
    ("arguments", "kind", "text"),
    [
        ({"models": "small.cfg"}, TypeError, "give a list"),
        ({"models": ["absent.cfg"]}, FileNotFoundError, "absent.cfg"),
        ({"models": ["small.cfg"], "data": "absent.data"}, FileNotFoundError, "absent.data"),
        ({"models": ["small.cfg"], "shard": (3, 2)}, ValueError, "number cannot be 3"),
        ({"models": ["small.cfg"], "steps": 1, "minutes": 1}, ValueError, "give one of them"),
        ({"sizes": [64]}, dusknet.Error, "need a model"),
        ({}, dusknet.Error, "holds no sweep"),
    ],
)
def test_a_bad_sweep_writes_nothing(here, arguments, kind, text):
    with pytest.raises(kind, match=text):
        dusknet.sweep("out", **arguments)
    assert not (here / "out").exists()
