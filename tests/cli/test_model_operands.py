"""A model is one operand: an ONNX file, a folder from `import` or a project. DATA may be a labelled folder."""

import json
import re
import shlex
import shutil
import signal
import subprocess

import numpy as np
import pytest

from cli.onnx_detector import label_square, save_detector, write_work

PERFECT = "(mAP@0.50) = 1.000000"


@pytest.fixture(autouse=True)
def files(work):
    write_work(work)


@pytest.fixture
def objects(run):
    def call(*parts):
        return [json.loads(line)["objects"] for line in run("test", *parts, "-out -").stdout.splitlines()]

    return call


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_an_imported_folder_gives_the_objects_of_its_file(run, work, objects):
    said = run("import colours.onnx -out made").stdout
    assert re.search(r"recognised +YOLO.*3 classes", said)
    assert re.search(r"licence +MIT", said)
    assert sorted(contents(work / "made")) == ["model.cfg", "model.names", "model.weights"]
    expected = objects("colours.onnx square.png")
    assert sorted(each["name"] for each in expected[0]) == ["cat", "tv"]
    assert objects("made square.png") == objects("made/model.cfg made/model.weights square.png") == expected


def test_import_keeps_to_a_size(run, work, objects):
    run("import colours.onnx -out made -size 128x96")
    cfg = (work / "made/model.cfg").read_text()
    assert "width=128\nheight=96\n" in cfg
    assert "size_multiple" not in cfg
    assert objects("made two.png") == objects("colours.onnx two.png -size 128x96")


def test_a_raw_import_has_no_head_and_no_names(run, work):
    run("import colours.onnx -out made -raw")
    assert sorted(contents(work / "made")) == ["model.cfg", "model.weights"]
    assert "[outputs]" in (work / "made/model.cfg").read_text()
    run("profile made -runs 1")


def test_import_can_be_repeated_and_restores_what_is_missing(run, work):
    run("import colours.onnx -out made")
    first = contents(work / "made")
    assert "already has" in run("import colours.onnx -out made").stderr
    (work / "made/model.weights").unlink()
    run("import colours.onnx -out made")
    assert contents(work / "made") == first


@pytest.mark.parametrize("name", ["model.cfg", "model.names", "model.weights"])
def test_import_replaces_no_edited_file(run, refused, work, name):
    run("import colours.onnx -out made")
    file = work / "made" / name
    file.write_bytes(file.read_bytes()[:-4] + b"mine")
    assert f"made/{name}: has been edited" in refused("import colours.onnx -out made")


def test_a_pulled_model_may_be_imported_under_its_own_name(run, work, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(work))
    (work / "dusknet/models").mkdir(parents=True)
    shutil.copyfile(work / "colours.onnx", work / "dusknet/models/yunet.onnx")
    run("import yunet -out yunet")
    assert "already has" in run("import yunet -out yunet").stderr


def test_darknets_files_may_have_the_extension_of_another_framework(work, objects):
    shutil.copyfile(work / "net.cfg", work / "net.conf")
    shutil.copyfile(work / "net.weights", work / "net.bin")
    expected = objects("net.cfg net.weights two.png")
    assert objects("net.conf net.bin two.png") == objects("net.cfg net.bin two.png") == expected


def test_import_clears_what_a_killed_one_left(run, work):
    run("import colours.onnx -out whole")
    shutil.copytree(work / "whole", work / "made/dusknet-unfinished")
    (work / "made/dusknet-unfinished/model.names").rename(work / "made/model.names")
    assert "has no model.cfg" in run("test made square.png", status=1).stderr
    run("import colours.onnx -out made")
    assert contents(work / "made") == contents(work / "whole")


@pytest.mark.parametrize("line", ["colours.onnx photos/images/val", "photos/images/val colours.onnx"])
def test_other_folders_are_images(objects, line):
    assert [len(found) for found in objects(line)] == [3, 2]


@pytest.mark.parametrize(
    "line", ["colours.onnx photos", "photos colours.onnx", "colours.onnx photos/data.yaml", "photos/data.yaml made"]
)
def test_map_matches_a_folders_classes_by_name(run, line):
    run("import colours.onnx -out made")
    done = run("map", line)
    assert re.findall(r"name = (\w+), ap = 100.00%\s+\(TP = 2, FP = 0\)", done.stdout) == ["sofa", "tvmonitor"]
    assert PERFECT in done.stdout
    assert "2 valid images" in done.stderr


@pytest.mark.parametrize("text", ["path: ../photos\nval: images/val", "val: ../photos/images/val"])
def test_a_yaml_may_lie_outside_its_set(run, work, text):
    (work / "configs").mkdir()
    (work / "configs/mine.yaml").write_text(f"{text}\nnames: [couch, tv]\n")
    done = run("map colours.onnx configs/mine.yaml")
    assert "unique_truth_count = 4 " in done.stdout
    assert "name = couch, ap = 100" in done.stdout


def test_a_folder_without_a_split_or_names_is_measured_whole_and_by_number(run, work):
    for name, cells in [("a", "rg.."), ("b", "..b."), ("c", "r...")]:
        label_square(work / "plain", name, cells, "rgb")
    done = run("map colours.onnx plain")
    assert PERFECT in done.stdout
    assert "has 3 images" in done.stderr
    assert "by their numbers" in done.stderr
    assert "Found 4 of 4" in run("recall colours.onnx plain").stdout


def test_classes_that_the_model_lacks_are_named(run, work):
    (work / "photos/data.yaml").write_text("val: images/val\nnames: [sofa, kettle]\n")
    done = run("map colours.onnx photos")
    assert "the model has no class kettle" in done.stderr
    assert "(mAP@0.50) = 0.500000" in done.stdout
    (work / "photos/data.yaml").write_text("val: images/val\nnames: [pan, kettle]\n")
    assert "has the classes pan, kettle, but the model has tv" in run("map colours.onnx photos", status=1).stderr


@pytest.mark.parametrize("names", ["sofa tvmonitor", "sofa tvmonitor cats"])
def test_a_data_file_may_have_some_classes_or_another_order(run, work, names):
    (work / "some.names").write_text(names.replace(" ", "\n"))
    (work / "val.txt").write_text("photos/images/val/4.png\n")
    (work / "some.data").write_text("names=some.names\nvalid=val.txt\n")
    assert re.findall(r"name = (\w+), ap = 100", run("map some.data colours.onnx").stdout) == ["sofa", "tvmonitor"]


def test_an_int8_file_replaces_the_weights(run, work):
    assert "1.0000 in fp32" in run("quantize colours.onnx photos -out small.int8 -float none").stdout
    assert PERFECT in run("map colours.onnx small.int8 photos").stdout
    assert json.loads(run("profile colours.onnx small.int8 -runs 1 -json").stdout)[0]["precision"] == "int8"
    assert "is an int8 file" in run("test colours.onnx small.int8 square.png -precision fp32", status=1).stderr


def test_quantize_takes_a_folder_without_labels(run, work):
    shutil.rmtree(work / "photos/labels")
    done = run("quantize colours.onnx photos -out small.int8")
    assert "Calibrated on 4 images" in done.stdout
    assert "mAP is not measured" in done.stderr


@pytest.mark.parametrize(
    "line",
    [
        "test square.png",
        "map photos",
        "recall photos",
        "check",
        "profile -runs 1",
        "dump square.png -out tensors",
        "export -out again.onnx",
        "quantize photos -out small.int8",
        "import -out made",
    ],
)
def test_the_licence_and_the_assumptions_show_once(run, work, line):
    save_detector(work / "bare.onnx", {"license": "The Unlicense"})
    command, _, rest = line.partition(" ")
    done = run(command, "bare.onnx", rest)
    assert (done.stdout + done.stderr).count("The Unlicense") == 1
    assert (done.stdout + done.stderr).count("does not state its preprocessing") == 1


@pytest.mark.parametrize("line", ["profile colours.onnx -runs 1 -size 64", "dump colours.onnx x.npy -out tensors"])
def test_the_licence_shows_for_a_raw_file_too(run, work, line):
    np.save(work / "x.npy", np.zeros((3, 64, 64), np.float32))
    assert run(line, "-raw").stderr.count("has the licence: MIT") == 1


LINES = ["test {} square.png", "map {} photos", "quantize {} photos -out x.int8", "export {} -out x.onnx"]
LINES += ["import {} -out made", "profile {}", "dump {} square.png -out made", "partial {} x.weights 1"]
LINES += ["train set.data {}", "new photos -from {} -out made", "sweep {} -out made"]


@pytest.mark.parametrize("line", LINES)
@pytest.mark.parametrize(("model", "message"), [("absent.onnx", "absent.onnx: "), ("best.pt", "yolo export")])
def test_a_file_that_cannot_be_read_is_refused_by_name(run, work, line, model, message):
    (work / "best.pt").write_bytes(b"PK\x03\x04")
    assert message in run(line.format(model), status=1).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train set.data colours.onnx", "is an ONNX file, and training needs a cfg"),
        ("new photos -from headless.onnx -out made", "has a head that is not known"),
        ("sweep colours.onnx -out made", "`detector import` writes a cfg"),
        ("map colours.onnx", "DATA is missing"),
        ("valid colours.onnx photos", "photos: is neither a .data file nor a project"),
        ("test headless.onnx square.png", "has a head that is not known"),
        ("map headless.onnx photos", "has a head that is not known"),
        ("test rgbd.onnx square.png", "rgbd.onnx: takes 4 channels, but an image has 1 or 3"),
        ("test cpunet square.png", "cpunet: no such file, project or model"),
        ("train sings", "sings: no such file, project or model"),
        ("import net.cfg -out made", "is not an ONNX file"),
    ],
)
def test_what_cannot_be_done_is_said(run, work, line, message):
    save_detector(work / "headless.onnx", decodes=False)
    save_detector(work / "rgbd.onnx", channels=4)
    assert message in run(line, status=1).stderr


@pytest.fixture
def project(run, work):
    """It starts from net.weights, whose two classes are not its three."""
    for number, cells in enumerate(["rg..", "b..r", ".gb.", "r.gb"]):
        label_square(work / "three", f"{'train' if number < 3 else 'val'}/{number}", cells, "rgb")
    (work / "three/data.yaml").write_text("train: images/train\nval: images/val\nnames: [red, green, blue]\n")
    next_lines = run("new three -from net.cfg -out signs").stdout.split("Next:\n")[1].splitlines()
    assert [shlex.split(line)[1:] for line in next_lines] == [["check", "signs"], ["train", "signs", "-map"]]
    (work / "net.weights").unlink()
    return work / "signs"


@pytest.mark.usefixtures("project")
def test_a_project_is_the_model_and_the_data(run, refused, objects):
    assert "3 images with" in run("check signs").stdout
    assert "signs: has not been trained; run: detector train signs" in refused("test signs square.png")
    said = run("train signs -steps 2 -threads 1").stderr
    assert "start.weights is for 2 classes, not 3" in said
    assert re.search(r"Next: \S+ test signs \S+png\n", said)

    spelled_out = "signs/model.data signs/model.cfg signs/backup/model_final.weights"
    assert objects("signs square.png -thresh 0") == objects(spelled_out, "square.png -thresh 0")
    assert run("map signs").stdout == run("map", spelled_out).stdout == run("map signs three").stdout
    assert "name = green" in run("map signs colours.onnx").stdout
    run("import colours.onnx -out made")
    assert run("map signs made").stdout == run("map made signs").stdout == run("map signs colours.onnx").stdout
    assert "are both projects" in refused("map signs signs")
    run("quantize signs -out signs.int8")
    assert "is an int8 file" in refused("map signs signs.int8 -precision fp32")
    run("export signs -out signs.onnx")
    run("calc_anchors signs -num_of_clusters 1 -width 32 -height 32")


def test_a_project_has_the_weights_that_its_last_run_recommends(run, project):
    def weights():
        return re.search(r"the weights of signs are signs/backup/(\S+)", run("map signs").stderr)[1]

    run("train signs -steps 2 -threads 1 -map")
    assert weights() == "model_best.weights"
    assert "fine-tuning signs/backup/model_best.weights in a new run" in run("train signs -steps 3 -threads 1").stderr
    assert (project / "backup/model_best.weights").exists()
    assert weights() == "model_final.weights"


def test_a_project_resumes_its_unfinished_run(run, detector, work, project):
    with subprocess.Popen(
        [detector, "train", "signs", "-steps", "1000000", "-threads", "1"],
        cwd=work,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as training:
        training.stdout.readline()
        training.send_signal(signal.SIGINT)
        said = training.communicate()[1]
    assert re.search(r"To go on: \S+ train signs -threads 1\n", said)
    step = int(re.search(r"Stopped at step (\d+)", said)[1])
    assert f"model_last.weights after step {step}" in run(f"train signs -threads 1 -steps {step + 1}").stderr
    assert (project / "backup/model_final.weights").exists()
