"""`sweep`: what it measures, what it saves, and how it goes on."""

import csv
import json
import re
import resource
import shlex
import shutil
import signal
import subprocess
import time
from functools import partial

import numpy as np
import pytest

NET = "[net]\nwidth=32\nheight=32\nchannels=3\n"
HEAD = "[convolutional]\nfilters=7\nsize=1\nactivation=linear\n[yolo]\nclasses=2\nnum=1\nmask=0\nanchors=8,8\n"
GRID = "thin.cfg wide.cfg -size 32,64 -runs 2 -out out"
TRAIN = f"{GRID} -data set.data -steps 30 -fronts 9"


def convolution(filters, stride, activation="leaky"):
    keys = f"filters={filters}\nstride={stride}\nactivation={activation}\n"
    return "[convolutional]\nbatch_normalize=1\nsize=3\npad=1\n" + keys


@pytest.fixture(autouse=True)
def cfgs(labelled):
    for name, filters in [("thin", 4), ("wide", 16)]:
        (labelled / f"{name}.cfg").write_text(NET + convolution(filters, 2) * 3 + HEAD)


@pytest.fixture
def results(work):
    def read(folder="out"):
        with (work / folder / "results.csv").open(newline="", encoding="utf-8") as file:
            return {row["name"]: row for row in csv.DictReader(file)}

    return read


def column(rows, key):
    return {name: row[key] for name, row in rows.items()}


def rewrite(file, **values):
    saved = json.loads(file.read_text())
    saved["value"].update(values)
    file.write_text(json.dumps(saved))


def set_latency(work, name, ms, p95=None):
    (file,) = (work / "out/candidates" / name).glob("latency-*.json")
    rewrite(file, forward_ms=ms, total_ms=ms, p95_ms=p95 or ms)


def test_each_cfg_is_measured_at_each_size(run, work, results):
    done = run("sweep thin.cfg wide.cfg -size 32,64x32,32 -out out")
    rows = results()
    assert list(rows) == ["thin-32", "thin-64x32", "wide-32", "wide-64x32"]
    (profile,) = json.loads(run("profile wide.cfg -size 64x32 -runs 1 -json").stdout)
    row = rows["wide-64x32"]
    assert int(row["macs"]) == profile["flops"] / 2
    assert int(row["parameters"]) == profile["parameters"]
    assert int(row["memory_bytes"]) == sum(
        profile[f"{part}_bytes"] for part in ["weight", "peak_activation", "scratch"]
    )
    assert 0 < float(row["latency_ms"]) <= float(row["total_ms"]) <= float(row["p95_ms"])
    assert 5 <= int(row["runs"]) <= 200
    assert row["status"] == "winner"
    assert "Winner: wide-64x32" in done.stdout
    assert "width=64\nheight=32" in (work / "out/winner.cfg").read_text()
    front = csv.DictReader(run("pareto out/results.csv -cost latency_ms -gain nwot -fronts 9").stdout.splitlines())
    assert {row["name"]: row["front"] for row in front} == column(rows, "nwot_front")


def test_a_family_is_scaled(run, root, work, results):
    family = next((root / "cfg/families").glob("*v8.cfg"))
    run("sweep", family, "net.cfg net.weights -depth 0.33,0.67 -width 0.25,0.5 -size 32 -runs 1 -batch 2 -out out")
    *scaled, pretrained = results().values()
    assert [(row["depth"], row["width"]) for row in scaled] == [
        (d, w) for d in ("0.33", "0.67") for w in ("0.25", "0.5")
    ]
    assert [round(int(row["parameters"]) / 1e6, 1) for row in scaled[:2]] == [3.2, 11.2]  # YOLOv8n and YOLOv8s
    assert int(scaled[2]["macs"]) > int(scaled[0]["macs"])
    assert pretrained["name"] == "net-32"


def test_nwot_agrees_with_numpy(run, detector, work, results):
    layers = convolution(5, 2, "swish") + convolution(5, 1) + "[shortcut]\nfrom=-2\n[maxpool]\nsize=2\nstride=2\n"
    (work / "n.cfg").write_text(NET + layers + HEAD)
    run("sweep n.cfg -size 48x40 -runs 1 -out out")
    subprocess.check_call([detector.with_name("nwot_inputs"), work / "out/winner.cfg", work / "inputs"])
    batch = np.float64([np.load(work / f"inputs/{index}.npy") for index in range(8)])
    stored = iter(np.fromfile(work / "inputs/untrained.weights", np.float32, offset=20))
    kernel = np.zeros((8, 8))

    def take(*shape):
        return np.fromiter(stored, np.float64, np.prod(shape)).reshape(shape)

    def convolve(x, filters, size, stride, normalised):
        bias, *norm = take(4 if normalised else 1, filters, 1, 1)
        padded = np.pad(x, [(0, 0), (0, 0), *[(size // 2, size // 2)] * 2])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (size, size), axis=(2, 3))[:, :, ::stride, ::stride]
        y = np.einsum("nchwij,fcij->nfhw", windows, take(filters, x.shape[1], size, size)) + (0 if normalised else bias)
        on = np.float64(y > 0).reshape(len(y), -1)
        kernel[:] += on @ on.T + (1 - on) @ (1 - on).T
        return norm[0] * (y - norm[1]) / np.sqrt(norm[2] + 1e-5) + bias if normalised else y

    first = convolve(batch, 5, 3, 2, True)
    first /= 1 + np.exp(-first)
    second = convolve(first, 5, 3, 1, True)
    joined = first + np.maximum(second, 0.1 * second)
    convolve(joined.reshape(8, 5, 10, 2, 12, 2).max(axis=(3, 5)), 7, 1, 1, False)
    assert next(stored, None) is None
    # Rounding may flip the sign of a value next to zero, which moves the score by up to 2 * |K⁻¹|₁.
    one_flip = 2 * np.abs(np.linalg.inv(kernel)).sum(axis=0).max()
    assert float(results()["n-48x40"]["nwot"]) == pytest.approx(np.linalg.slogdet(kernel)[1], abs=one_flip)


def test_a_network_that_cannot_tell_images_apart_has_no_score(run, work, results):
    (work / "blind.cfg").write_text(NET + "[maxpool]\nsize=32\nstride=32\n" + HEAD)
    run("sweep blind.cfg thin.cfg -runs 1 -out out")
    assert results()["blind-32"]["nwot"] == ""
    assert results()["thin-32"]["status"] == "winner"


def test_only_what_is_new_or_changed_is_measured(run, work, results):
    run("sweep", GRID)
    before = results()
    assert "timing" not in run("sweep", GRID).stderr + run("sweep -out out").stderr
    assert results() == before
    assert "timing 2 of 6" in run("sweep -size 32,64,96", GRID).stderr
    (work / "thin.cfg").write_text(NET + convolution(6, 2) + HEAD)
    assert "timing 2 of 4" in run("sweep", GRID).stderr
    assert results()["thin-32"]["macs"] != before["thin-32"]["macs"]
    assert results()["wide-32"]["latency_ms"] == before["wide-32"]["latency_ms"]
    for change in ["-runs 3", "-threads 3", "-backend blas", "-batch 4", "-retime"]:
        assert "timing 4 of 4" in run("sweep", change, GRID).stderr, change


def test_a_failure_does_not_end_the_rest(run, work, results):
    (work / "broken.cfg").write_text(NET + "[nonsense]\n")
    flat_head = convolution(6, 2) + "[detection]\nclasses=1\ncoords=4\nside=16\nnum=1\n"  # its size is never rounded
    (work / "fussy.cfg").write_text(NET + flat_head)
    done = run("sweep broken.cfg absent.cfg colour.cfg fussy.cfg thin.cfg -size 16,32 -runs 1 -out out", status=1)
    failed = [name for name, row in results().items() if row["status"] == "failed" and row["error"]]
    assert failed == ["broken", "absent", "colour", "fussy-16"]
    assert re.findall(r"^error: ([^:]+):", done.stderr, re.MULTILINE) == failed
    assert len(results()) == 7
    assert "Winner: " in done.stdout


def test_a_misspelt_key_is_reported_once(run, work):
    (work / "thin.cfg").write_text(NET + convolution(4, 2).replace("stride", "strid") + HEAD)
    assert run("sweep", GRID).stderr.count("did you mean 'stride'?") == 1


def test_a_candidate_beyond_the_memory_is_refused(run, work, results):
    (work / "huge.cfg").write_text(NET + convolution(2048, 1) * 8 + HEAD)
    limit = partial(resource.setrlimit, resource.RLIMIT_AS, (2 << 30, 2 << 30))
    run("sweep huge.cfg thin.cfg -threads 1 -runs 1 -out out", status=1, preexec_fn=limit)
    assert "GB of memory" in results()["huge-32"]["error"]
    assert results()["thin-32"]["status"] == "winner"


def test_a_network_of_one_size_keeps_it(run, results):
    run("sweep v1.cfg thin.cfg ./thin.cfg -size 64,96 -runs 1 -out out")
    assert list(results()) == ["v1-32", "thin-64", "thin-96", "thin(2)-64", "thin(2)-96"]


def test_the_limit_is_on_the_95th_percentile(run, work, results):
    run("sweep", GRID)
    for name, ms, p95 in [("thin-32", 1, 2), ("thin-64", 2, 3), ("wide-32", 3, 20), ("wide-64", 4, 11)]:
        set_latency(work, name, ms, p95)
    assert "Winner: thin-64" in run("sweep -max-ms 10", GRID).stdout
    assert list(column(results(), "status").values()) == ["scored", "winner", "too slow", "too slow"]
    assert "the fastest, thin-32, takes 2.00 ms" in run("sweep -max-ms 1", GRID, status=1).stderr
    assert not (work / "out/winner.cfg").exists()

    assert "Training" not in run("sweep -max-ms 1e-5", TRAIN, status=1).stderr


def test_a_close_call_gets_more_runs(run, work, results):
    run("sweep thin.cfg wide.cfg -out out")
    for name, ms in [("thin-32", 1), ("wide-32", 9000)]:
        (file,) = (work / "out/candidates" / name).glob("latency-*.json")
        rewrite(file, runs=5, total_ms=ms, p95_ms=ms)
    assert "timing 1 of 2" in run("sweep -max-ms 10000 -out out").stderr
    assert float(results()["wide-32"]["p95_ms"]) != 9000


def test_training_gives_a_winner_that_works(run, work, results):
    done = run("sweep thin.cfg net.cfg net.weights -size 32,48 -runs 2 -out out -data set.data -steps 30")
    assert done.stderr.index("Training 4 candidates will take about") < done.stderr.index("Trained 1/4")
    assert set(column(results(), "steps").values()) == {"30"}
    tuned = results()["net-32"]
    assert float(tuned["map_low"]) < float(tuned["map"]) < float(tuned["map_high"])
    folder = "out/candidates/net-32"
    report = run(f"map set.data {folder}/model.cfg {folder}/training/model_final.weights").stdout
    assert f"COCO AP[.50:.95] = {float(tuned['map']):.6f}" in report
    (winner,) = [row for row in results().values() if row["status"] == "winner"]
    report = run("map set.data out/winner.cfg out/winner.weights").stdout
    assert f"COCO AP[.50:.95] = {float(winner['map']):.6f}" in report
    assert (work / "out/winner.names").read_text() == "red\nblue\n"
    assert not (work / "backup").exists()
    assert "fine-tuning" in run(*shlex.split(done.stdout.split("Next:\n")[1])[1:], "-steps 2").stderr


def test_a_winner_that_has_learnt_nothing_gets_a_warning(run, work):
    sweep = "sweep thin.cfg -runs 2 -data set.data -steps 2 -out out"
    run(sweep)
    (accuracy,) = work.glob("out/candidates/*/accuracy.json")
    for value in (0.01, 0.3):
        rewrite(accuracy, map=value)
        assert ("learnt almost nothing" in run(sweep).stderr) == (value == 0.01)


def test_only_the_first_two_fronts_and_the_pretrained_train(run, work, results):
    line = "sweep thin.cfg net.cfg net.weights -size 32,64,96,128 -runs 1 -out out -data set.data -minutes 0.001"
    run(line, "-max-ms 1e-5", status=1)
    # In minutes, beside which the measured time of NMS is nothing.
    for name, minutes in [("thin-128", 1), ("thin-96", 2), ("thin-64", 3), ("thin-32", 4)]:
        set_latency(work, name, 60_000 * minutes)
    for size, minutes in [(32, 5), (64, 6), (96, 20), (128, 20)]:
        set_latency(work, f"net-{size}", 60_000 * minutes)
    run(line, "-max-ms 600000")
    assert [name for name, row in results().items() if row["map"]] == ["thin-96", "thin-128", "net-32", "net-64"]


def test_a_tie_goes_to_the_faster(run, work, results):
    run("sweep", TRAIN)
    luck = np.linspace(-0.1, 0.1, 400)
    # The second is as often ahead of the first as behind it. The third is always behind, though its interval overlaps.
    for name, ms, resampled in [("wide-64", 4, 0.5 + luck), ("wide-32", 3, 0.48 - luck), ("thin-64", 2, 0.49 + luck)]:
        set_latency(work, name, ms)
        rewrite(work / f"out/candidates/{name}/accuracy.json", map=resampled.mean(), resampled=list(resampled))
    set_latency(work, "thin-32", 1)
    rewrite(work / "out/candidates/thin-32/accuracy.json", map=0, resampled=[0] * 400)
    run("sweep -out out")
    assert list(column(results(), "status").values()) == ["trained", "trained", "winner", "tied"]
    trained = work / "out/candidates/wide-32/training/model_final.weights"
    assert (work / "out/winner.weights").read_bytes() == trained.read_bytes()


def test_a_copy_is_timed_again_and_not_trained_again(run, work, results):
    run(
        "sweep",
        work / "thin.cfg",
        "wide.cfg -size 32,64 -runs 2 -steps 30 -out",
        work / "out",
        "-data",
        work / "set.data",
    )
    before = results()
    assert not [file for file in (work / "out").rglob("*") if file.is_file() and bytes(work) in file.read_bytes()]
    shutil.move(work / "out", work / "copy")
    line = GRID.replace("out out", "out copy")
    for threads, rest in [(3, f"{line} -steps 30 -data set.data"), (4, line), (5, "-out copy")]:
        done = run(f"sweep -threads {threads}", rest)
        assert "timing 4 of 4" in done.stderr
        assert "Train" not in done.stderr
        assert "mAP" in done.stdout
        assert column(results("copy"), "map") == column(before, "map")
        assert column(results("copy"), "latency_ms") != column(before, "latency_ms")
        shutil.rmtree(work / "set", ignore_errors=True)


def test_trained_results_are_never_mixed_or_lost(run, refused, work, paint):
    run("sweep", TRAIN)
    message = "as trained with another cfg, other data"
    assert message in refused("sweep", TRAIN.replace("30", "31"))
    assert message in refused("sweep -seed 1", TRAIN)
    assert "give the data again" in refused("sweep", GRID.replace("64", "96"))
    for file, old, new in [
        ("thin.cfg", "leaky", "relu"),
        ("set/1.txt", "0 .25", "0 .26"),
        ("net.names", "red", "pink"),
    ]:
        text = (work / file).read_text()
        (work / file).write_text(text.replace(old, new))
        assert message in refused("sweep", TRAIN), file
        (work / file).write_text(text)
    assert "Training" not in run("sweep", TRAIN).stderr
    paint("set/4.png", "d...")
    assert message in refused("sweep", TRAIN)


def test_shards_share_the_timing(run, results):
    assert "2 candidates are yet to be timed" in run("sweep -shard 1/2", GRID).stderr
    assert list(results()) == ["thin-32", "wide-32"]
    done = run("sweep -shard 0/2", GRID)
    assert "timing 2 of 4" in done.stderr
    assert "Winner" in done.stdout
    assert len(results()) == 4


def test_shards_run_at_once_and_train_each_candidate_once(run, detector, work, results):
    line = [detector, "sweep", *TRAIN.split(), "-shard"]
    shards = [subprocess.Popen([*line, f"{i}/3"], cwd=work, stderr=subprocess.PIPE, text=True) for i in (1, 2, 3)]
    logs = "".join(shard.communicate()[1] for shard in shards)
    assert [shard.returncode for shard in shards] == [0, 0, 0], logs
    assert sorted(re.findall(r"Trained \S+ (\S+):", logs)) == sorted(results())
    assert (work / "out/winner.weights").exists()
    run("sweep", TRAIN.replace("out out", "out alone"))
    assert column(results(), "map") == column(results("alone"), "map")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_sweep_resumes(run, detector, work, results, stop):
    line = TRAIN.replace("30", "400").replace("32,64", "32")
    process = subprocess.Popen([detector, "sweep", *line.split()], cwd=work)
    while not (work / "out/candidates/thin-32/training").exists():
        assert process.poll() is None
        time.sleep(0.002)
    process.send_signal(stop)
    assert process.wait() == -stop
    first = results()["wide-32"]
    done = run("sweep", line)
    assert "timing" not in done.stderr
    assert "wide-32" not in done.stderr
    assert "-clear" not in done.stderr
    assert results()["wide-32"]["map"] == first["map"] != ""
    assert results()["thin-32"]["steps"] == "400"


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_sweep_that_was_stopped_at_once_takes_a_smaller_budget(run, detector, work, results, stop):
    line = "sweep thin.cfg -runs 1 -out out -data set.data -steps"
    process = subprocess.Popen([detector, *line.split(), "10000000"], cwd=work)
    while not (work / "out/candidates/thin-32/training").exists():
        assert process.poll() is None
        time.sleep(0.002)
    process.send_signal(stop)
    process.wait()
    done = run(line, "3")
    assert "timing" not in done.stderr
    assert "Ties" not in done.stdout
    assert results()["thin-32"]["steps"] == "3"


def test_a_candidate_that_was_timed_on_a_busy_machine_gets_another_chance(run, work, results):
    line = "sweep thin.cfg wide.cfg -runs 2 -out out -data set.data -steps 2"
    run(line, "-max-ms 1e-5", status=1)
    set_latency(work, "wide-32", 1, p95=2e6)
    assert "1 candidate missed -max-ms only in passes" in run(line, "-max-ms 1e6").stderr
    assert results()["wide-32"]["map"] == ""
    assert "Training 1 candidate" in run(line, "-max-ms 1e6 -retime").stderr
    assert results()["wide-32"]["map"] != ""


def test_a_busy_timing_rejects_no_candidate_and_is_taken_again(run, work, results, monkeypatch):
    monkeypatch.setenv("DUSKNET_BUSY_PERCENT", "0")
    said = run("sweep -max-ms 1e-5", GRID, status=1).stderr
    assert said.count("the machine was busy, so 4 candidates are timed again") == 2
    assert "no winner yet, since 4 candidates missed -max-ms while the machine was busy" in said
    assert {(row["status"], row["busy"]) for row in results().values()} == {("in doubt", "1")}

    monkeypatch.setenv("DUSKNET_BUSY_PERCENT", "100")
    done = run("sweep -max-ms 1e6", GRID)
    assert "timing 4 of 4" in done.stderr
    assert "busy" not in done.stderr
    assert "Winner" in done.stdout
    assert set(column(results(), "busy").values()) == {"0"}


def test_a_shortlist_from_busy_timings_is_provisional(run, work, results, monkeypatch):
    line = "sweep thin.cfg wide.cfg -runs 2 -out out -data set.data -steps 2 -fronts 9"
    monkeypatch.setenv("DUSKNET_BUSY_PERCENT", "0")
    said = run(line).stderr
    assert said.index("the ranking is provisional") < said.index("Training 2 candidates")
    # As if the load had kept one off the fronts.
    shortlist = work / "out/shortlist.json"
    shortlist.write_text(json.dumps(json.loads(shortlist.read_text()) | {"value": ["thin-32"]}))
    (work / "out/candidates/wide-32/accuracy.json").unlink()
    monkeypatch.setenv("DUSKNET_BUSY_PERCENT", "100")
    assert "Training 1 candidate" in run(line).stderr
    assert results()["wide-32"]["map"] != ""


def test_damaged_and_newer_files_are_named(run, work):
    run("sweep", GRID)
    score = work / "out/candidates/thin-32/score.json"
    score.write_text(score.read_text().replace('"version":1', '"version":2'))
    assert "score.json: has version 2" in run("sweep", GRID, status=1).stderr
    score.write_text('{"version": 1, "terms": 5')
    assert "score.json: is damaged" in run("sweep", GRID, status=1).stderr
    score.unlink()
    assert "timing 1 of 4" in run("sweep", GRID).stderr


def test_files_that_are_not_its_own_are_safe(run, refused, work):
    (work / "results.csv").write_text("mine")
    assert "already has results.csv, but holds no sweep" in refused("sweep thin.cfg -out .")
    run("sweep", GRID)
    assert "is an input" in refused("sweep out/winner.cfg -size 96 -out out")


def test_an_edited_winner_is_safe(run, refused, work):
    run("sweep", GRID)
    (work / "wide.cfg").write_text(NET + convolution(20, 2) * 3 + HEAD)
    run("sweep", GRID)
    winner = work / "out/winner.cfg"
    winner.write_text(winner.read_text() + "# mine\n")
    assert "winner.cfg: is not as the sweep wrote it" in refused("sweep", GRID)
    winner.rename(work / "out/mine.cfg")
    run("sweep", GRID)
    shutil.copy(work / "net.weights", work / "out/winner.weights")
    assert "winner.weights: is not as the sweep wrote it" in refused("sweep -out out")


@pytest.mark.parametrize("weights", [".", "net.conv.2"])
def test_weights_may_be_a_folder_or_a_backbone(run, work, results, weights):
    shutil.copy(work / "net.weights", work / "net.conv.2")
    run("sweep net.cfg", weights, "thin.cfg -runs 1 -out out")
    assert column(results(), "pretrained") == {"net-32": "1", "thin-32": "0"}


def test_a_pretrained_winner_comes_with_its_weights_and_names(run, detector, work):
    subprocess.check_call([detector.with_name("seed_weights"), work / "thin.cfg", work / "thin.weights"])
    shutil.copy(work / "net.names", work / "thin.names")
    run("sweep thin.cfg thin.weights -size 32,64 -runs 1 -out out")
    weights = (work / "thin.weights").read_bytes()
    (work / "thin.weights").unlink()
    run("sweep -out out -retime")
    assert (work / "out/winner.weights").read_bytes() == weights
    assert "red: " in run("test out/winner.cfg out/winner.weights two.png -thresh 0").stdout
    run("sweep thin.cfg -runs 1 -out out")
    assert not (work / "out/winner.weights").exists()


def test_the_most_that_training_can_take_is_said_before_the_timing(run):
    said = run("sweep", GRID, "-data set.data -minutes 10 -max-ms 1e-5", status=1).stderr
    assert said.index("40.0 min at the most, for 4 candidates") < said.index("timing 4 of 4")


def test_the_limit_counts_what_the_trained_weights_give_nms_to_do(run, work, results):
    run("sweep thin.cfg wide.cfg -runs 2 -out out -data set.data -steps 2 -fronts 9")
    for name, boxes_ms in [("thin-32", 20), ("wide-32", 0.5)]:
        file = work / f"out/candidates/{name}/accuracy.json"
        assert json.loads(file.read_text())["value"]["boxes_ms"] > 0
        rewrite(file, boxes_ms=boxes_ms)
        set_latency(work, name, 1)
    assert "Winner: wide-32" in run("sweep -max-ms 10 -out out").stdout
    assert column(results(), "p95_ms") == {"thin-32": "21", "wide-32": "1.5"}


def test_a_name_is_no_formula(run, work, results):
    shutil.copy(work / "thin.cfg", work / '=1+1,"x".cfg')
    run("sweep -runs 1 -out out", '=1+1,"x".cfg')
    assert list(results()) == ['\'=1+1,"x"-32']


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("thin.cfg", "-out DIR is missing"),
        ("-out out", "holds no sweep to go on with"),
        ("-size 64 -out out", "-size needs a MODEL"),
        ("absent.cfg -out out", "absent.cfg: no such file"),
        ("net.weights net.cfg -out out", "follows no cfg"),
        ("wide.cfg net.weights -out out", "net.weights"),
        ("set.data thin.cfg -out out", "put -data before it"),
        (f"{GRID} -width 0,5", "-width cannot be '0'"),
        (f"{GRID} -shard 3/2", "the I of -shard cannot be '3'"),
        (f"{GRID} -shard 3", "give I/N"),
        (f"{TRAIN} -minutes 1", "give one of them"),
    ],
)
def test_a_slip_gets_one_clear_message(refused, line, message):
    assert message in refused("sweep", line)


def test_data_is_checked_before_anything_is_timed(refused, work):
    (work / "set/2.txt").write_text("7 .5 .5 .1 .1\n")
    assert "2.txt:1:" in refused("sweep", TRAIN)
    (work / "set.data").write_text("classes=2\ntrain=list.txt\n")
    assert "has no valid" in refused("sweep", TRAIN)
