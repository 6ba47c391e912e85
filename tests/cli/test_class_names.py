"""Names that are a model's own, in another order, are matched by name."""

import json
import re
import shutil

import numpy as np
import pytest

from cli.conftest import NET, write_weights

MODEL = "net.cfg net.weights"


@pytest.fixture
def swapped(labelled):
    """Adds swapped.data: the same photos and objects, with blue as class 0."""
    shutil.copytree(labelled / "set", labelled / "copy")
    for file in (labelled / "copy").glob("*.txt"):
        file.write_text(re.sub(r"(?m)^\d", lambda match: str(1 - int(match[0])), file.read_text()))
    (labelled / "copy.txt").write_text((labelled / "list.txt").read_text().replace("set/", "copy/"))
    (labelled / "swapped.names").write_text("blue\nred\n")
    (labelled / "swapped.data").write_text("classes=2\nnames=swapped.names\ntrain=copy.txt\nvalid=copy.txt\n")
    return labelled


@pytest.fixture
def seen(run, work, paint):
    """The name and number of the best class in a red cell."""
    paint("red.png", "r...")

    def call(*parts):
        run("test", *parts, "red.png -out seen.json")
        best = json.loads((work / "seen.json").read_text())[0]["objects"][0]
        return best["name"], best["class_id"]

    return call


def precisions(done):
    return dict(re.findall(r"name = (\w+), (ap = .*)", done.stdout))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("blue red", ("red", 1)),
        ("Blue RED", ("RED", 1)),
        ("rot blau", ("rot", 0)),
        ("red navy", ("red", 0)),
        ("red red", ("red", 0)),
    ],
)
def test_own_names_go_by_name_and_others_by_position(work, seen, names, expected):
    (work / "given.names").write_text(names.replace(" ", "\n"))
    assert seen(MODEL, "-names given.names") == expected


@pytest.mark.parametrize("command", ["test two.png", "map", "valid", "export -out x.onnx", "quantize -out x.int8"])
def test_a_shared_name_at_another_position_is_refused(refused, swapped, command):
    (swapped / "swapped.names").write_text("navy\nred\n")
    name, _, rest = command.partition(" ")
    message = refused(name, "swapped.data", MODEL, rest)
    assert "swapped.names: has 'red' as class 1, but net.weights has it as class 0" in message


def test_a_shipped_model_is_matched(run, work, root):
    (work / "given.names").write_text("crosswalk\nspeedlimit\nstopsign\n")
    done = run("test cpuNet -names given.names -threads 1", root / "data/stop.jpg")
    assert "stopsign: " in done.stdout
    assert "crosswalk" not in done.stdout
    assert "matched by name" in done.stderr


def test_the_names_beside_a_cfg_say_nothing_of_other_weights(swapped, seen):
    shutil.copyfile(swapped / "net.weights", swapped / "tuned.weights")
    assert seen("swapped.data net.cfg tuned.weights") == ("blue", 0)


def test_a_project_knows_the_names_of_its_checkpoints(swapped, seen):
    (swapped / "made/backup").mkdir(parents=True)
    for source, copy in [("net.cfg", "model.cfg"), ("net.names", "model.names"), ("set.data", "model.data")]:
        shutil.copyfile(swapped / source, swapped / "made" / copy)
    shutil.copyfile(swapped / "net.weights", swapped / "made/backup/model_final.weights")
    assert seen("swapped.data made/model.cfg made/backup/model_final.weights") == ("red", 1)
    assert seen("swapped.data net.cfg made/backup/model_final.weights") == ("red", 1)
    (swapped / "made/backup/earlier-1").mkdir()
    shutil.copyfile(swapped / "net.weights", swapped / "made/backup/earlier-1/model_best.weights")
    assert seen("swapped.data made/model.cfg made/backup/earlier-1/model_best.weights") == ("red", 1)


def test_plurals_are_the_same_names(swapped, seen):
    (swapped / "swapped.names").write_text("Blues\nReds\n")
    assert seen(f"swapped.data {MODEL}") == ("Reds", 1)


@pytest.mark.usefixtures("swapped")
def test_map_does_not_depend_on_the_order(run):
    expected = precisions(run("map set.data", MODEL))
    assert len(set(expected.values())) == 2
    assert precisions(run("map swapped.data", MODEL)) == expected


@pytest.mark.parametrize("data", ["set.data", "swapped.data"])
@pytest.mark.usefixtures("swapped")
def test_an_int8_file_remembers_its_order(run, seen, data):
    assert "0.7500 in fp32" in run("quantize", data, MODEL, "-out small.int8 -float none -threads 1").stdout
    assert seen("net.cfg small.int8") == ("red", 0)
    assert seen("swapped.data net.cfg small.int8") == ("red", 1)


@pytest.mark.parametrize(
    ("layers", "count"),
    [
        ("[conv] filters=16 size=1 batch_normalize=1 [yolo] classes=3 num=2 anchors=4,4,9,9", 16 * 7),
        ("[conv] filters=16 size=1 activation=linear [region] classes=3 num=2 softmax=1 anchors=1,1,2,2", 16 * 4),
        ("[connected] output=52 activation=logistic [detection] classes=3 coords=4 side=2 num=2", 52 * 13),
        ("[anchor_free] layers=0 classes=3 bins=2", 216 + 576 + 64 + 72 + 2 * (81 + 12) + 12),
        ("[conv] filters=3 size=1 [avgpool] [softmax]", 12),
    ],
)
def test_each_kind_of_head_keeps_its_scores(run, work, layers, count):
    (work / "any.cfg").write_text(NET + f"[maxpool] size=16 stride=16 padding=0 {layers}".replace(" ", "\n"))
    (work / "any.names").write_text("a\nb\nc\n")
    (work / "turned.names").write_text("b\nc\na\n")
    write_weights(work / "any.weights", np.random.default_rng(0).uniform(0.02, 0.2, count))

    def scores(*flags):
        run("test any.cfg any.weights two.png -thresh 0 -nms 1 -out any.json", *flags)
        objects = json.loads((work / "any.json").read_text())[0]["objects"]
        return sorted((each["name"], each["confidence"]) for each in objects)

    names, expected = zip(*scores(), strict=True)
    turned_names, turned = zip(*scores("-names turned.names"), strict=True)
    assert turned_names == names
    assert turned == pytest.approx(expected, abs=2e-6)
    assert len(set(expected)) >= 3


@pytest.mark.parametrize(("names", "expected"), [("blue red", 1), ("green red", 1), ("rot blau", 0)])
def test_fine_tuning_starts_each_class_from_its_namesake(run, swapped, seen, names, expected):
    (swapped / "swapped.names").write_text(names.replace(" ", "\n"))
    run("train swapped.data", MODEL, "-steps 1 -threads 1")
    assert seen("swapped.data net.cfg backup/net_final.weights")[1] == expected
