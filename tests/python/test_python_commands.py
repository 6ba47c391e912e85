"""profile, map and train give what the commands do."""

import dataclasses
import json
import re
import signal
import warnings

import pytest

import dusknet


@pytest.fixture
def data(labelled, here):
    """Adds what training needs to net.cfg."""
    cfg = here / "net.cfg"
    cfg.write_text(cfg.read_text().replace("[net]", "[net]\nbatch=4\nlearning_rate=0.001\nmax_batches=12"))
    return "set.data"


def test_profile(run):
    printed = json.loads(run("profile squeezed-edge-yolo -size 96x64 -runs 3 -threads 1 -json").stdout)[0]
    profile = dusknet.profile("squeezed-edge-yolo", size=(96, 64), runs=3, threads=1)
    fields = json.loads(json.dumps(dataclasses.asdict(profile)))
    for key in "isa precision threads runs flops parameters weight_bytes peak_activation_bytes scratch_bytes".split():
        assert fields[key] == printed[key]
    for key in "indices kind kernel flops bytes".split():
        assert [row[key] for row in fields["layers"]] == [row[key] for row in printed["layers"]]
    assert profile.size == (96, 64)
    assert 0 < profile.forward_ms <= profile.p95_ms
    unfused = dusknet.profile("squeezed-edge-yolo", size=64, runs=1, warmup=0, unfused=True)
    assert {len(row.indices) for row in unfused.layers} == {1}


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, ""),
        ({"threshold": 0.8, "points": 11, "threads": 1}, "-thresh 0.8 -points 11"),
        ({"letterbox": True, "iou_threshold": 0.1}, "-letter_box -iou_thresh 0.1"),
        ({"size": 64, "agnostic": True, "max_overlap": 0.3}, "-size 64 -agnostic -nms 0.3"),
        ({"int16": True}, "-precision int16"),
    ],
)
def test_map(data, run, options, flags):
    printed = run("map set.data net.cfg net.weights", flags).stdout
    report = dusknet.map(data, "net.cfg", "net.weights", **options)
    tally = report.tally
    assert f") = {report.map:f}, or" in printed
    assert f"COCO AP[.50:.95] = {report.coco_ap:f}" in printed
    assert f"TP = {tally.true_positives}, FP = {tally.false_positives}, FN = {tally.false_negatives}," in printed
    classes = [(each.name, f"{100 * each.average_precision:.2f}") for each in report.classes]
    assert classes == re.findall(r"name = (\w+), ap = ([\d.]+)%", printed)


def test_map_warns_of_a_missing_label_file_and_raises_for_a_bad_image(data, here):
    (here / "set/4.txt").unlink()
    with pytest.warns(dusknet.InputWarning, match="no label file for 1 of 4") as caught:
        assert dusknet.map(data, "net.cfg", ".").classes[0].average_precision == 1
    assert caught[0].filename == __file__
    (here / "set/4.txt").touch()
    (here / "set/3.png").write_text("no picture")
    with pytest.raises(dusknet.Error, match=r"3\.png"):
        dusknet.map(data, "net.cfg", ".")


def test_train(data, here, run):
    run("train set.data net.cfg -steps 9 -seed 3 -threads 2 -map")
    steps = []
    result = dusknet.train(data, "net.cfg", steps=9, seed=3, threads=2, map=True, backup="ours", on_step=steps.append)
    assert result.weights.read_bytes() == (here / "backup/net_final.weights").read_bytes()
    assert [(step.step, step.steps, step.images) for step in steps] == [(n, 9, 4 * n) for n in range(1, 10)]
    assert result.last == steps[-1]
    assert all(file.parent.name == "ours" and file.is_file() for file in (result.best, result.csv, result.chart))
    assert dusknet.map(data, "net.cfg", result.best).map == pytest.approx(result.last.best_map)


def test_train_for_a_time(data):
    result = dusknet.train(data, "net.cfg", "net.weights", minutes=0.002, clear=True)
    assert (result.last.step, result.last.map, result.best) == (result.last.steps, None, None)


@pytest.mark.parametrize(
    ("disturb", "kind"),
    [(lambda: signal.raise_signal(signal.SIGUSR1), KeyboardInterrupt), (lambda: 1 / 0, ArithmeticError)],
)
def test_an_interrupted_run_is_saved_and_resumes(data, caplog, disturb, kind):
    signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with pytest.raises(kind):
        dusknet.train(data, "net.cfg", on_step=lambda step: step.step == 5 and disturb())
    assert re.search(r"Stopped at step 5\. .* \S*backup/net_last.weights", caplog.text)
    steps = []
    resumed = dusknet.train(data, "net.cfg", "backup/net_last.weights", on_step=steps.append)
    assert steps[0].step == 6
    assert resumed.weights.read_bytes() == dusknet.train(data, "net.cfg", backup="whole").weights.read_bytes()


def test_train_warns_before_it_starts(data, here):
    (here / "set/4.txt").unlink()
    with pytest.warns(dusknet.InputWarning, match="no label file") as caught:
        dusknet.train(data, "net.cfg", steps=1)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(), pytest.raises(dusknet.InputWarning):
        warnings.simplefilter("error")
        dusknet.train(data, "net.cfg", backup="never")
    assert not list(here.glob("never/*.weights"))


def test_a_run_without_a_length_is_refused_in_words_that_name_no_flag(data, here):
    (here / "net.cfg").write_text((here / "net.cfg").read_text().replace("max_batches=12", ""))
    with pytest.raises(dusknet.Error, match="give the steps or the minutes"):
        dusknet.train(data, "net.cfg")


def test_train_names_each_fault(data, here):
    for name in "12":
        (here / f"set/{name}.txt").write_text("7 .5 .5 .1 .1\n")
    with pytest.raises(dusknet.Error, match=r"has 2 faults.*\n.*1\.txt:1.*\n.*2\.txt:1"):
        dusknet.train(data, "net.cfg")


@pytest.mark.parametrize(
    ("call", "kind", "text"),
    [
        (lambda: dusknet.profile("absent.cfg"), FileNotFoundError, "absent.cfg"),
        (lambda: dusknet.profile("net.cfg", runs=0), ValueError, "runs cannot be 0"),
        (lambda: dusknet.profile("v1.cfg", size=64), ValueError, "cannot run at 64"),
        (lambda: dusknet.map("absent.data", "net.cfg", "."), FileNotFoundError, "absent.data"),
        (lambda: dusknet.map("set.data", "net.cfg"), TypeError, "weights are missing"),
        (lambda: dusknet.map("set.data", "colour.cfg", "."), ValueError, "no head that gives boxes"),
        (lambda: dusknet.map("set.data", "net.cfg", ".", points=1), ValueError, "points cannot be 1"),
        (lambda: dusknet.train("set.data", "net.cfg", "absent.weights"), FileNotFoundError, "absent.weights"),
        (lambda: dusknet.train("set.data", "net.cfg", steps=1, minutes=1), ValueError, "give one of them"),
        (lambda: dusknet.train("set.data", "net.cfg", on_step=3), TypeError, "on_step"),
        (lambda: dusknet.train("set.data", "net.cfg", backend="cuda"), ValueError, "with the cpu backend"),
    ],
)
def test_bad_arguments_raise_ordinary_exceptions(data, call, kind, text):
    with pytest.raises(kind, match=text):
        call()


def test_map_has_the_fields_of_the_json(run, data, here):
    report = dusknet.map(data, "net.cfg", "net.weights", tile_size=128, html="report.html")
    printed = json.loads(run("map set.data net.cfg net.weights -tile_size 128 -json").stdout)
    assert {"version": 1} | dataclasses.asdict(report) == printed
    assert report.worst_images[0].tally.false_positives > 0
    assert (here / "report.html").read_text().endswith("</html>\n")


def test_tiles(run, here):
    found = dusknet.Detector("net.cfg", "net.weights", tile_size=64)("two.png")
    printed = json.loads(run("test net.cfg net.weights two.png -tile_size 64 -out -").stdout)["objects"]
    assert len(found) > 2
    assert sorted(found.xyxy.round().tolist()) == sorted([round(edge) for edge in each["box"]] for each in printed)
