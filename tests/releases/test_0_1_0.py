"""What 0.1.0 wrote still opens, and the programs of its manual still run."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

RELEASE = Path(__file__).parent / "0.1.0"
MODEL = "project/model.data project/model.cfg"


@pytest.fixture(autouse=True)
def files(root, work):
    shutil.copytree(RELEASE / "files", work, dirs_exist_ok=True)
    (work / "data").mkdir()
    shutil.copy(root / "data/stop.jpg", work)
    shutil.copy(root / "data/stop.jpg", work / "data")


@pytest.fixture(scope="module")
def prefix(detector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    output_of("cmake", "--install", detector.parent, "--prefix", folder)
    return folder


def output_of(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def rows_of(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def words_of(text):
    return [float(word) if re.fullmatch(r"[\d.]+", word) else word for word in text.split()]


def objects_of(file):
    return [
        value
        for image in json.loads(file.read_text())
        for each in image["objects"]
        for value in (image["filename"], each["name"], each["confidence"], *each["relative_coordinates"].values())
    ]


# The instruction set decides a rounding here and there, which in int8 is a whole step.
@pytest.mark.parametrize(("weights", "tolerance"), [("tiny.weights", 1e-4), ("tiny.int8", 0.01)])
def test_weights_give_the_same_objects(run, work, weights, tolerance):
    run(f"test {MODEL} {weights} project/images/valid project/images/train -out found.json")
    expected = objects_of(RELEASE / f"expected/{weights}.json")
    assert len(expected) >= 7 * 10
    assert objects_of(work / "found.json") == pytest.approx(expected, abs=tolerance)


def test_a_project_gives_the_same_map(run):
    run(f"check {MODEL} tiny.weights")
    assert run(f"map {MODEL} tiny.weights").stdout == (RELEASE / "expected/map.txt").read_text()


def test_a_stopped_run_resumes_with_its_history(run, work):
    log = work / "project/backup/model_log.csv"
    before = rows_of(log)
    messages = run(f"train {MODEL} project/backup/model_last.weights -steps 1280 -threads 1").stderr
    assert "after step 1275\n" in messages
    assert "with seed 3" in messages
    assert "afresh" not in messages
    after = rows_of(log)
    assert [{key: row[key] for key in before[0]} for row in after[: len(before)]] == before
    assert (after[-1]["step"], float(after[-1]["map"])) == ("1280", 1)
    assert "\nred: " in run(f"test {MODEL} project/backup/model_best.weights project/images/valid/c.png").stdout


@pytest.mark.parametrize("course", ["", "tiny.cfg -size 32,64 -data project/model.data -steps 300 -runs 3"])
def test_a_sweep_keeps_its_results_and_trains_nothing_again(run, work, course):
    def results():
        kept = ("name", "macs", "nwot", "map", "map_low", "map_high", "map50", "steps")
        return [[row[key] for key in kept] for row in rows_of(work / "search/results.csv")]

    before = results()
    assert "Trained" not in run(f"sweep {course} -out search -threads 1").stderr
    assert results() == before
    winner = re.search(r"^([\w-]+),.*,winner,", (work / "search/results.csv").read_text(), re.MULTILINE)[1]
    trained = RELEASE / f"files/search/candidates/{winner}/training/model_final.weights"
    assert (work / "search/winner.weights").read_bytes() == trained.read_bytes()


def built_and_run(prefix, work, compiler, source, library, *arguments):
    paths = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    output_of(*compiler.split(), RELEASE / "programs" / source, *paths, f"-l{library}", cwd=work)
    return output_of("./a.out", *arguments, cwd=work)


def test_the_cpp_program_finds_the_stop_sign(prefix, work):
    assert built_and_run(prefix, work, "c++ -std=c++17", "library.cpp", "dusknet").startswith("stopsign at ")


def test_every_name_of_the_header_means_the_same(prefix, work):
    output = built_and_run(prefix, work, "c++ -std=c++17 -Werror=narrowing", "header.cpp", "dusknet")
    assert words_of(output) == pytest.approx(words_of((RELEASE / "expected/header.txt").read_text()), abs=1e-3)


def test_the_c_program_finds_the_stop_sign(root, prefix, work):
    model = [root / "cfg/cpuNet.cfg", root / "weights/cpuNet.weights"]
    output = built_and_run(prefix, work, "cc -std=c99", "library.c", "darknet", *model, "stop.jpg")
    assert re.fullmatch(r"class 0 at \d+, \d+\n", output)


@pytest.mark.parametrize(
    ("program", "pattern"), [("readme.py", r"\['stopsign'\] "), ("manual.py", r"stopsign .*\n1\.0 ")]
)
def test_the_python_programs_run(detector, work, program, pattern):
    shutil.copy(work / "project/model.cfg", work)
    shutil.copy(work / "tiny.weights", work / "model.weights")
    (work / "obj.data").write_text(
        "classes=2\nnames=project/model.names\ntrain=project/train.txt\nvalid=project/valid.txt\n"
    )
    environment = os.environ | {"PYTHONPATH": str(detector.parent / "python")}
    assert re.match(
        pattern, output_of(sys.executable, RELEASE / "programs" / program, cwd=work, env=environment), re.DOTALL
    )
