"""No command loses a good file: not to a kill, a full disk or a closed pipe, nor by writing over other work."""

import io
import itertools
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import zlib
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from cli.onnx_detector import save_detector

MODEL = "net.cfg net.weights"
DATA_SET = "set.data net.names list.txt set/1.png set/1.txt"
NAME = "yolo-fastest-1.1"
FULL_DISK = "No space left on device"


class Command(NamedTuple):
    line: str
    replaces: str = ""  # the outputs that may be there already
    reads: str = ""


COMMANDS = {
    "test": Command(f"test {MODEL} set/1.png -out r.json", "r.json predictions.jpg", f"{MODEL} net.names set/1.png"),
    "test-list": Command(f"test set.data {MODEL} list.txt -out r.json", "r.json", f"{MODEL} {DATA_SET}"),
    "test-draw": Command(f"test {MODEL} set/1.png set/2.png -draw out", "out/1.jpg out/2.jpg", "set/2.png net.cfg"),
    "test-labels": Command(f"test {MODEL} set/1.png set/2.png -replace_labels", "set/1.txt set/2.txt", "set/2.png"),
    "test-csv": Command(f"test {MODEL} set/1.png set/2.png -out r.csv", "r.csv", "set/2.png"),
    "demo": Command(f"demo {MODEL} in.mkv -out_filename out.mp4", "out.mp4", "in.mkv net.weights"),
    "demo-frames": Command(
        f"demo {MODEL} in.mkv -out r.json -prefix f -out_filename out.avi", "r.json f_00000002.jpg out.avi", "in.mkv"
    ),
    "dump": Command(f"dump {MODEL} two.png -layers 0,1 -out out", "out/0.npy out/1.npy", f"{MODEL} two.png"),
    "profile": Command("profile net.cfg -weights net.weights -runs 1 -warmup 0 -html r.html", "r.html", MODEL),
    "check": Command(f"check set.data {MODEL} -draw sheet.jpg", "sheet.jpg", f"{MODEL} {DATA_SET}"),
    "new": Command("new photos -from net.cfg -out made"),
    "pull": Command(f"pull {NAME} -mirror MIRROR", f"cache/dusknet/models/{NAME}.weights"),
    "train": Command(
        f"train set.data {MODEL} -steps 1 -map",
        "backup/net_last.weights backup/net_final.weights backup/net_best.weights backup/net_log.csv",
        f"{MODEL} {DATA_SET}",
    ),
    "map": Command(f"map set.data {MODEL}"),
    "map-html": Command(f"map set.data {MODEL} -html r.html", "r.html", f"{MODEL} {DATA_SET}"),
    "valid": Command(f"valid set.data {MODEL} -out v_", "results/v_red.txt results/v_blue.txt", f"{MODEL} {DATA_SET}"),
    "valid-coco": Command(f"valid coco.data {MODEL}", "results/coco_results.json", "coco.data set/1.txt"),
    "calc_anchors": Command(
        "calc_anchors set.data -num_of_clusters 2 -width 64 -height 64", "anchors.txt counters_per_class.txt", DATA_SET
    ),
    "partial": Command(f"partial {MODEL} first.conv 2", "first.conv", MODEL),
    "quantize": Command(f"quantize set.data {MODEL} -out net.int8", "net.int8", f"{MODEL} {DATA_SET}"),
    "import": Command("import colours.onnx -out made"),
    "export": Command(f"export set.data {MODEL} -out net.onnx", "net.onnx", f"{MODEL} set.data net.names list.txt"),
    "sweep": Command(f"sweep {MODEL} -data set.data -steps 1 -runs 1 -batch 2 -out search"),
    "pareto": Command("pareto table.csv -cost ms -gain map"),
    "scenes": Command("shapes made -count 2 -size 32"),
}
WITHOUT_THREADS = {"pull", "calc_anchors", "partial", "import", "export", "pareto"}

# How to tell that a file is whole, where it holds times and so differs from run to run.
LOOKS_WHOLE = {
    ".json": lambda data: json.loads(data) is not None,
    ".html": lambda data: data.rstrip().endswith(b"</html>"),
    ".svg": lambda data: data.rstrip().endswith(b"</svg>"),
    ".csv": lambda data: data.endswith(b"\n"),
    ".state": lambda data: data[-4:] == zlib.crc32(data[:-4]).to_bytes(4, "little"),
}


class Trial:
    """One command in a folder that can be put back as it was."""

    def __init__(self, words, command, folder):
        self.words, self.folder = words, folder
        self.replaced = [Path(name) for name in command.replaces.split()]
        self.inputs = [Path(name) for name in command.reads.split()]
        self.make_old_outputs()
        self.before = self.files()
        self.folders = {path for path in folder.rglob("*") if path.is_dir()}
        self.prints = bool(self.succeeds().stdout)
        self.results = {path: data for path, data in self.files().items() if self.before.get(path) != data}
        assert set(self.replaced) <= set(self.results)

    def make_old_outputs(self):
        """Each is of its kind, and differs from what the command writes."""
        others = self.files()
        if self.replaced:
            self.succeeds()
        for path, data in self.files().items():
            if path in self.replaced:
                (self.folder / path).write_bytes(data[:20] if path.suffix == ".conv" else data + b"old\n")
            elif path not in others:
                (self.folder / path).unlink()

    def files(self):
        return {path.relative_to(self.folder): path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def reset(self):
        for path in sorted(self.folder.rglob("*"), reverse=True):
            name = path.relative_to(self.folder)
            if path.is_dir():
                if path not in self.folders:
                    shutil.rmtree(path)
            elif name in self.replaced or name not in self.before:
                path.unlink()
        for output in self.replaced:
            (self.folder / output).write_bytes(self.before[output])

    def run(self, stdout=subprocess.PIPE, **settings):
        streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": subprocess.PIPE}
        environment = {**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache"), **settings}
        return subprocess.run(self.words, cwd=self.folder, env=environment, text=True, **streams)

    def succeeds(self):
        done = self.run()
        assert done.returncode == 0, done.stderr
        return done

    def is_finished(self):
        now = self.files()
        made = [path for path in self.results if "earlier-1" not in path.parts]  # a second run may count on
        return all(path in now and now[path] != self.before.get(path) for path in made)

    def check(self, was_killed=False):
        """Nothing is lost, every file is whole, and only a kill leaves files of its own."""
        now = self.files()
        for path, data in self.before.items():
            assert now.get(path) == data or (path in self.replaced and (path in now or data in now.values())), path
        for path, data in now.items():
            if path.suffix in (".lock", ".tmp") or "dusknet-unfinished" in path.parts:
                assert was_killed, path
            elif data not in self.results.values() and data not in self.before.values():
                assert LOOKS_WHOLE[path.suffixes[0]](data), path

    def check_next_run(self):
        if not self.is_finished():
            self.succeeds()
            assert self.is_finished()
            assert not list(self.folder.rglob("dusknet-unfinished"))
            self.check(was_killed=True)


@pytest.fixture(params=COMMANDS)
def trial(request, detector, labelled):
    command = COMMANDS[request.param]
    words = command.line.split() + ([] if request.param in WITHOUT_THREADS else ["-threads", "1"])
    (labelled / "coco.data").write_text((labelled / "set.data").read_text() + "eval=coco\n")
    (labelled / "table.csv").write_text("ms,map\n1,2\n")
    for subset, name in itertools.product(["train", "valid"], ["2.png", "2.txt"]):
        (labelled / "photos" / subset).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(labelled / "set" / name, labelled / "photos" / subset / name)
    if "in.mkv" in words:
        subprocess.run("ffmpeg -nostdin -v error -i set/%d.png -frames 2 -c:v ffv1 in.mkv".split(), cwd=labelled)
    if "colours.onnx" in words:
        save_detector(labelled / "colours.onnx")
    if "MIRROR" in words:
        words[words.index("MIRROR")] = request.getfixturevalue("mirror").as_uri()
    return Trial([detector.with_name("scenes") if request.param == "scenes" else detector, *words], command, labelled)


@pytest.mark.slow
def test_a_kill_or_a_full_disk_at_each_change_to_a_file(trial, detector):
    library = str(detector.parent / "tests/libfailing_disk.so")
    for call in itertools.count(1):
        trial.reset()
        done = trial.run(LD_PRELOAD=library, KILL_AT=str(call))
        if done.returncode == 0:
            break
        assert done.returncode == -signal.SIGKILL, done.stderr
        trial.check(was_killed=True)
        trial.check_next_run()

        trial.reset()
        done = trial.run(LD_PRELOAD=library, FULL_AT=str(call))
        assert (done.returncode == 1 and FULL_DISK in done.stderr) or (done.returncode == 0 and trial.is_finished())
        trial.check()
        trial.check_next_run()
    assert call > len(trial.results)


def test_a_closed_or_full_stdout(trial):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as closed, Path("/dev/full").open("wb") as full:
        for stdout, status, message in [(closed, 128 + signal.SIGPIPE, ""), (full, 1, FULL_DISK)]:
            trial.reset()
            done = trial.run(stdout)
            is_silent = done.returncode == 0 and trial.is_finished() and not trial.prints
            assert is_silent or (done.returncode == status and message in done.stderr), done.stderr
            trial.check()
            trial.check_next_run()


def test_an_output_that_is_a_link_to_an_input(trial):
    for output, read, link in itertools.product(trial.replaced, trial.inputs, [Path.symlink_to, Path.hardlink_to]):
        trial.reset()
        (trial.folder / output).unlink()
        link(trial.folder / output, trial.folder / read)
        done = trial.run()
        assert done.returncode == 0 or (done.returncode == 1 and re.search("input|exists, and", done.stderr)), (
            done.stderr
        )
        assert (trial.folder / read).read_bytes() == trial.before[read], output


@pytest.mark.parametrize("spelling", ["./set/1.txt", "set/../set//1.txt", "alias/1.txt", "{}/set/1.txt"])
def test_other_spellings_of_an_input(refused, labelled, spelling):
    (labelled / "alias").symlink_to("set")
    (labelled / "set/1.txt").write_text("")  # any output could replace an empty file
    for command in [f"test {MODEL} set/1.png -out", f"quantize set.data {MODEL} -out"]:
        assert "input" in refused(command, Path(spelling.format(labelled)))


# Each has OUT for the name that the user gives, and the file that this makes.
NAMED_OUTPUTS = {
    "json": (f"test {MODEL} set/1.png set/2.png -out OUT.json", "OUT.json"),
    "jsonl": (f"test {MODEL} set/1.png set/2.png -out OUT.jsonl", "OUT.jsonl"),
    "csv": (f"test {MODEL} set/1.png set/2.png -out OUT.csv", "OUT.csv"),
    "draw": (f"test {MODEL} set/1.png set/2.png -draw OUT", "OUT/2.jpg"),
    "demo-json": (f"demo {MODEL} in.mkv -out OUT.weights", "OUT.weights"),
    "demo-video": (f"demo {MODEL} in.mkv -out_filename OUT.mkv", "OUT.mkv"),
    "demo-prefix": (f"demo {MODEL} in.mkv -prefix OUT", "OUT_00000002.jpg"),
    "dump": (f"dump {MODEL} two.png -layers 0,1 -out OUT", "OUT/1.npy"),
    "profile": ("profile net.cfg -runs 1 -warmup 0 -html OUT.html", "OUT.html"),
    "check": (f"check set.data {MODEL} -draw OUT.jpg", "OUT.jpg"),
    "valid": (f"valid set.data {MODEL} -out OUT", "results/OUTred.txt"),
    "valid-coco": (f"valid coco.data {MODEL} -out OUT", "results/OUT.json"),
    "partial": (f"partial {MODEL} OUT.weights 2", "OUT.weights"),
    "quantize": (f"quantize set.data {MODEL} -out OUT.int8", "OUT.int8"),
    "export": (f"export {MODEL} -out OUT.onnx", "OUT.onnx"),
}


@pytest.fixture
def others_work(labelled):
    """Files as users have them, by their extensions. Many are in the format of an output."""
    subprocess.run("ffmpeg -nostdin -v error -i set/%d.png -frames 2 -c:v ffv1 in.mkv".split(), cwd=labelled)
    (labelled / "coco.data").write_text((labelled / "set.data").read_text() + "eval=coco\n")
    photo, array = io.BytesIO(), io.BytesIO()
    Image.new("RGB", (8, 8)).save(photo, "JPEG")
    np.save(array, np.zeros((3, 128), np.float32))
    trained = (labelled / "net.weights").read_bytes()
    return {
        ".json": [b'{"images": [], "annotations": []}', b'[{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4]}]'],
        ".jsonl": [b'{"frame_id": 1, "objects": [{"label": "red"}]}\n'],
        ".csv": [b"filename,width,height,class,xmin,ymin,xmax,ymax\n"],
        ".jpg": [photo.getvalue()],
        ".mkv": [(labelled / "in.mkv").read_bytes()],
        ".npy": [array.getvalue()],
        ".html": [b"<!DOCTYPE html>\n<title>My notes</title>"],
        ".txt": [b"0 0.5 0.5 0.25 0.25\n", b"0 0.5 0.5 0.25 0.25 0.9\n"],
        ".weights": [trained, trained[:12] + bytes(8) + trained[20:-4] + b"mine"],  # the second has seen no image
        ".int8": [trained],
        ".onnx": [b"\x08\x08\x12\x07pytorch"],
    }


@pytest.mark.parametrize("name", NAMED_OUTPUTS)
def test_a_named_output_replaces_only_its_own_kind(run, refused, labelled, others_work, name):
    line, made = NAMED_OUTPUTS[name]
    output = labelled / made
    output.parent.mkdir(exist_ok=True)
    for data in others_work[output.suffix]:
        output.write_bytes(data)
        assert f"{made}: exists, and is not " in refused(line)
    output.write_bytes(b"")  # as from mktemp
    run(line)
    run(line)
    assert output.stat().st_size > 0


def test_partial_replaces_the_first_layers_of_earlier_weights(run, work):
    run(f"partial {MODEL} first.weights 2")
    run(f"partial {MODEL} first.weights 1")
    (work / "net.weights").write_bytes((work / "net.weights").read_bytes()[:-4] + b"anew")
    run(f"partial {MODEL} first.weights 2")
    assert (work / "first.weights").read_bytes().endswith(b"anew")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (f"test {MODEL} two.png", "predictions.jpg"),
        (f"valid set.data {MODEL}", "results/comp4_det_test_red.txt"),
        (COMMANDS["calc_anchors"].line, "anchors.txt"),
    ],
)
def test_a_fixed_name_replaces_any_file(run, labelled, line, name):
    (labelled / "results").mkdir()
    (labelled / name).write_text("anything")
    run(line)
    assert (labelled / name).read_bytes() != b"anything"


@pytest.mark.parametrize(
    "line",
    [
        f"test {MODEL} two.png -draw -",
        f"dump {MODEL} two.png -out -",
        f"valid set.data {MODEL} -out -",
        f"quantize set.data {MODEL} -out -",
        f"export {MODEL} -out -",
        f"partial {MODEL} - 2",
        "profile net.cfg -html -",
        "new set -from net.cfg -out -",
        "sweep net.cfg -runs 1 -out -",
    ],
)
def test_a_dash_names_no_output(run, labelled, line):
    assert "takes - for stdout" in run(line, status=1).stderr
    assert not list(labelled.rglob("-*"))


def test_a_sweep_keeps_its_own_files_when_they_are_inputs(run, refused, labelled):
    run(COMMANDS["sweep"].line)
    assert "is an input" in refused("sweep search/candidates/net-32/model.cfg -out search")
    (labelled / "next.data").write_text((labelled / "set.data").read_text().replace("net.", "search/winner."))
    assert "is an input" in refused("sweep net.cfg -data next.data -out search")


def test_a_limit_on_the_size_of_files_is_named(refused):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100, 100))
    assert "net.onnx: cannot be written: File too large" in refused(f"export {MODEL} -out net.onnx", preexec_fn=limit)
