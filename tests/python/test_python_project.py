"""new, check and pull. Every download here comes from a folder that the test makes."""

import logging
from pathlib import Path

import pytest
from PIL import Image

import dusknet
from cli.conftest import mirror  # noqa: F401

NAME = "yolo-fastest-1.1"

pytestmark = [
    pytest.mark.usefixtures("here", "labelled"),
    pytest.mark.filterwarnings("ignore::dusknet.InputWarning"),  # four images are too few
]


@pytest.fixture(autouse=True)
def cache(work, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(work / "cache"))
    return work / "cache/dusknet/models"


def test_new_writes_what_the_command_does_and_trains(run, here, caplog):
    run("new set -from net.cfg -size 70 -classes 0=red,1=blue -seed 3 -out theirs")
    with caplog.at_level(logging.INFO, "dusknet"):
        project = dusknet.new("set", "ours", base="net.cfg", size=70, classes={0: "red", 1: "blue"}, seed=3)
    assert "runs at 64x64" in caplog.text
    for name in ("model.cfg", "model.names", "model.data", "train.txt", "valid.txt"):
        assert (here / "ours" / name).read_text() == (here / "theirs" / name).read_text()
    assert (project.data, project.weights, project.size) == (Path("ours/model.data"), Path("net.weights"), (64, 64))
    assert project.train_images + project.valid_images == 4
    assert [(each.name, each.train + each.valid) for each in project.classes] == [("red", 2), ("blue", 2)]
    assert dusknet.train(project.data, project.cfg, project.weights, steps=1, threads=1).last.step == 1


def test_new_warns_at_the_line_of_its_caller():
    with pytest.warns(dusknet.InputWarning) as caught:
        dusknet.new("set", "made", base="net.cfg")
    assert caught[0].filename == __file__


def test_new_names_each_fault_and_writes_nothing(here):
    for name in "12":
        (here / f"set/{name}.txt").write_text("0 .5 .5 nonsense .1\n")
    with pytest.raises(dusknet.Error, match=r"has 2 faults.*\n.*1\.txt:1.*\n.*2\.txt:1"):
        dusknet.new("set", "made", base="net.cfg")
    assert not (here / "made").exists()


@pytest.mark.parametrize(
    ("call", "kind", "text"),
    [
        (lambda: dusknet.new("absent", "made"), FileNotFoundError, "absent"),
        (lambda: dusknet.new("set", "set/made"), dusknet.Error, "inside the labelled folder"),
        (lambda: dusknet.new("set", "made", classes="red"), TypeError, "give a list"),
        (lambda: dusknet.new("set", "made", classes=[]), ValueError, "is empty"),
        (lambda: dusknet.new("set", "made", classes={0: "a\nb"}), dusknet.Error, "use one line"),
        (lambda: dusknet.check("set.data", "net.cfg", draw="net.cfg"), dusknet.Error, "end its name with .jpg"),
        (lambda: dusknet.pull("yolo-fastest-1.0", mirror="file:///nowhere"), dusknet.Error, "did you mean"),
        (lambda: dusknet.pull(NAME, mirror="./folder"), dusknet.Error, "is not a URL"),
    ],
)
def test_bad_arguments(call, kind, text):
    with pytest.raises(kind, match=text):
        call()


def test_check_counts_and_draws():
    report = dusknet.check("set.data", "net.cfg", "net.weights", draw="sheet.jpg", threads=1)
    assert (report.errors, report.size, report.class_names) == ([], (32, 32), ["red", "blue"])
    assert report.lists["train"] == dusknet.CheckedList(4, [2, 2], 0, 0, 1, 0)
    assert "valid shares 4 images with train" in report.warnings[-1]
    with Image.open(report.contact_sheet) as sheet:
        assert sheet.format == "JPEG"


def test_check_returns_every_error_that_the_command_prints(run, here):
    (here / "set/1.txt").write_text("7 .5 .5 .1 .1\n")
    (here / "set/2.png").write_text("no picture")
    (here / "net.weights").write_bytes((here / "net.weights").read_bytes()[:-4])
    printed = run("check set.data net.cfg net.weights", status=1).stderr.splitlines()
    errors = dusknet.check("set.data", "net.cfg", "net.weights").errors
    assert len(errors) == 3
    assert errors == [line.removeprefix("error: ") for line in printed if line.startswith("error: ")]


def test_check_takes_a_model_alone():
    assert dusknet.check(None, "cpuNet").errors == []
    absent = dusknet.check(None, "absent.cfg")
    assert (len(absent.errors), absent.size, absent.lists) == (1, None, {})


def test_pull(mirror, cache):  # noqa: F811
    pulled = dusknet.pull(NAME, mirror=mirror.as_uri())
    assert (pulled.weights, pulled.downloads) == (cache / f"{NAME}.weights", 3)
    assert pulled.weights.read_bytes() == (mirror / f"{NAME}.weights").read_bytes()
    assert dusknet.pull(NAME, mirror=mirror.as_uri()).downloads == 0
    assert [model.name for model in dusknet.published_models() if model.is_pulled] == [NAME]
