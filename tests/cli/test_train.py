"""`detector train`, on red and blue rectangles."""

import csv
import re
import resource
import shlex
import shutil
import signal
import struct
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

TRAIN = "train shapes.data tiny.cfg"
LOG_LINE = r" (\d+): [\d.]+, [\d.]+ avg loss, [\d.]+ rate, [\d.]+ seconds, (\d+) images, [\d.]+ hours left"


def tiny_cfg(classes=2, net="", head="", frozen=""):
    """`net` overrules the usual settings, and `frozen` goes into the first layer."""

    def convolution(filters, stride, more=""):
        return (
            f"[convolutional] batch_normalize=1 filters={filters} size=3 stride={stride} pad=1 activation=leaky {more}"
        )

    settings = "width=48 height=48 channels=3 batch=16 subdivisions=2 learning_rate=0.01 burn_in=20 max_batches=400"
    overruled = {setting.split("=")[0] for setting in net.split()}
    kept = " ".join(setting for setting in settings.split() if setting.split("=")[0] not in overruled)
    return "\n".join(
        f"""[net] {net} {kept} policy=steps steps=300,360 scales=.1,.1 resize_step=8
        {convolution(8, 2, frozen)} {convolution(16, 2)} {convolution(32, 2)} {convolution(32, 1)}
        [convolutional] filters={classes + 5} size=1 activation=linear
        [yolo] classes={classes} num=1 mask=0 anchors=16,16 jitter=.1 {head}""".split()
    )


# Everything that has a state or draws random numbers.
RESTLESS = tiny_cfg(
    net="adam=1 ema_alpha=0.9 mosaic=1 decoys=2 hue=.1 learning_rate=.001", head="random=1", frozen="stopbackward=99"
)
REGION = (
    tiny_cfg(head="random=1 softmax=1 bias_match=1 rescore=1 object_scale=5 thresh=.6")
    .replace("[yolo]", "[region]")
    .replace("mask=0\nanchors=16,16", "anchors=2,2")
)
DETECTION = tiny_cfg(net="adam=1 learning_rate=.002").split("[convolutional]\nfilters=7")[0] + "\n".join(
    """[connected] output=63 activation=linear
    [detection] classes=2 coords=4 side=3 num=1 sqrt=1 rescore=1 coord_scale=5 noobject_scale=.5 jitter=.1""".split()
)


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    random = np.random.default_rng(1)
    for number in range(160):
        pixels = random.integers(60, 130, (48, 48, 3), dtype=np.uint8)
        width, height = random.integers(10, 24, 2)
        left, top = random.integers(0, 48 - width), random.integers(0, 48 - height)
        pixels[top : top + height, left : left + width] = [(230, 30, 30), (30, 30, 230)][number % 2]
        Image.fromarray(pixels).save(folder / f"{number}.png")
        box = np.array([left + width / 2, top + height / 2, width, height]) / 48
        (folder / f"{number}.txt").write_text(f"{number % 2} {' '.join(map(str, box))}\n")
    return folder


@pytest.fixture(autouse=True)
def backup(work, pictures):
    """Adds shapes.data and tiny.cfg, and is the folder that training will create."""
    for name, numbers in [("train", range(130)), ("valid", range(130, 160))]:
        (work / f"{name}.txt").write_text("".join(f"{pictures}/{number}.png\n" for number in numbers))
    (work / "shapes.data").write_text("classes=2\nnames=net.names\ntrain=train.txt\nvalid=valid.txt\nbackup=out/a\n")
    (work / "tiny.cfg").write_text(tiny_cfg())
    return work / "out/a"


@pytest.fixture
def stop(detector, work):
    """Starts a run, does `action` to it after its third step, and returns its exit status and stderr."""

    def call(command, action):
        # The smallest pipe holds a few dozen lines, so the run cannot be over before the action.
        with subprocess.Popen(
            [detector, *command.split()],
            cwd=work,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            pipesize=4096,
        ) as process:
            for _ in range(3):
                assert process.stdout.readline(), process.stderr.read()
            action(process)
            if not process.stdout.closed:
                process.stdout.read()
            said = process.stderr.read().decode()
        return process.returncode, said

    return call


def steps_of(done):
    return [int(step) for step, _ in re.findall(LOG_LINE, done.stdout)]


def map_of(run, *weights_and_flags):
    return float(re.search(r"mAP@0.50\) = ([\d.]+)", run("map shapes.data tiny.cfg", *weights_and_flags).stdout)[1])


def take_results(backup):
    """All weights, and the log without its times. Empties the folder."""
    results = {file.name: file.read_bytes() for file in backup.glob("*.weights")}
    results["log"] = [
        row | {"seconds": None} for row in csv.DictReader((backup / "tiny_log.csv").read_text().splitlines())
    ]
    shutil.rmtree(backup)
    return results


def test_it_learns_and_a_worse_run_leaves_its_results(run, backup):
    done = run("detector", TRAIN, "-map -dont_show")
    assert steps_of(done) == list(range(1, 401))
    assert "Training from scratch for 400 steps" in done.stderr
    assert "This will take about" in done.stderr
    final = map_of(run, "out/a/tiny_final.weights")
    assert final >= 0.8
    assert re.findall(r"mean_average_precision \(mAP@0.50\) = ([\d.]+)", done.stdout)[-1] == f"{final:f}"
    assert struct.unpack_from("<3iq", (backup / "tiny_final.weights").read_bytes()) == (0, 2, 5, 400 * 16)
    assert "red: " in run(*shlex.split(done.stderr.split("Next: ")[1])[1:]).stdout

    rows = list(csv.DictReader((backup / "tiny_log.csv").read_text().splitlines()))
    assert float(rows[-1]["average_loss"]) < float(rows[0]["loss"]) / 10
    assert (backup / "tiny_best.weights").read_bytes() == (backup / "tiny_final.weights").read_bytes()
    assert "the best weights are the final ones" in done.stderr
    assert f"mAP {final:.3f} at step 400" in "".join(ElementTree.parse(backup / "tiny_chart.svg").getroot().itertext())

    first = {file.name: file.read_bytes() for file in backup.iterdir()}
    said = run(TRAIN, "-map -steps 2").stderr
    assert "kept in out/a/earlier-1" in said
    assert "the _best of an earlier run stays" in said
    assert (backup / "tiny_best.weights").read_bytes() == first["tiny_best.weights"]
    assert {file.name: file.read_bytes() for file in (backup / "earlier-1").iterdir()} == first


def coco_ap_of(run, weights):
    return float(re.search(r"COCO AP\S+ = ([\d.]+)", run("map shapes.data tiny.cfg", weights).stdout)[1])


def test_a_lucky_lead_does_not_beat_the_final_weights(run, work, backup):
    (work / "valid.txt").write_text("".join((work / "valid.txt").read_text().splitlines(keepends=True)[:4]))
    aps = {}
    for seed in (0, 1):
        run(TRAIN, f"-threads 1 -seed {seed}")
        aps[seed] = coco_ap_of(run, shutil.copy(backup / "tiny_final.weights", work / f"{seed}.weights"))
    unlucky, lucky = sorted(aps, key=aps.get)
    assert aps[lucky] > aps[unlucky]
    shutil.copy(work / f"{lucky}.weights", backup / "tiny_best.weights")
    run(TRAIN, f"-map -threads 1 -seed {unlucky}")
    assert (backup / "tiny_best.weights").read_bytes() == (work / f"{unlucky}.weights").read_bytes()


def test_the_best_weights_are_from_before_a_collapse(run, work, backup):
    (work / "tiny.cfg").write_text(tiny_cfg().replace("steps=300,360\nscales=.1,.1", "steps=300,400\nscales=.1,1e4"))
    said = run(TRAIN, "-mAP_epochs 5 -threads 1").stderr
    step = int(re.search(r"the best weights are from step (\d+)", said)[1])
    assert struct.unpack_from("<3iq", (backup / "tiny_best.weights").read_bytes())[3] == step * 16 < 399 * 16
    assert coco_ap_of(run, backup / "tiny_best.weights") > coco_ap_of(run, backup / "tiny_final.weights") + 0.1
    assert re.search(r"Next: .* out/a/tiny_best.weights", said)


def test_a_region_network_learns_at_many_sizes(run, work, backup):
    (work / "tiny.cfg").write_text(REGION)
    run(TRAIN)
    widths = [int(row["width"]) for row in csv.DictReader((backup / "tiny_log.csv").read_text().splitlines())]
    assert set(widths) == {40, 48, 56, 64, 72}
    assert all(len(set(widths[first : first + 10])) == 1 for first in range(0, 400, 10))
    for size in (48, 64):
        assert map_of(run, f"out/a/tiny_final.weights -size {size}") >= 0.8


def test_a_detection_network_learns(run, work):
    (work / "tiny.cfg").write_text(DETECTION)
    run(TRAIN)
    assert map_of(run, "out/a/tiny_final.weights") >= 0.8


def test_numbered_checkpoints(run, work, backup):
    (work / "tiny.cfg").write_text(tiny_cfg(net="batch=2 learning_rate=.0001"))
    run(TRAIN, "-steps 1001 -size 16")
    assert (backup / "tiny_1000.weights").exists()

    (work / "shapes.data").write_text((work / "shapes.data").read_text() + "saveweights=2\n")
    (work / "tiny.cfg").write_text(tiny_cfg(net="max_batches=5"))
    run(TRAIN)
    assert {file.stem for file in backup.glob("*.weights")} == {"tiny_2", "tiny_4", "tiny_last", "tiny_final"}
    assert steps_of(run(TRAIN, "out/a/tiny_2.weights")) == [3, 4, 5]


@pytest.mark.parametrize(
    ("cfg", "ending"),
    [
        (tiny_cfg(), signal.SIGINT),
        (RESTLESS, signal.SIGTERM),
        (REGION, signal.SIGHUP),
        (RESTLESS, signal.SIGKILL),
        (tiny_cfg(), signal.SIGPIPE),
    ],
    ids=["ctrl-c", "term", "hang-up", "kill", "closed pipe"],
)
def test_a_stopped_run_resumes_bit_for_bit(run, stop, work, backup, cfg, ending):
    (work / "tiny.cfg").write_text(cfg)
    command = f"{TRAIN} -steps 70 -seed 5 -mAP_epochs 1 -size 32 -threads 2"
    run(command)
    whole = take_results(backup)

    if ending == signal.SIGKILL:
        (work / "shapes.data").write_text((work / "shapes.data").read_text() + "savelast=2\n")
    status, said = stop(command, lambda it: it.stdout.close() if ending == signal.SIGPIPE else it.send_signal(ending))
    assert status in (-ending, 128 + ending), said
    resume = f"{TRAIN} out/a/tiny_last.weights -threads 2"
    assert bool(re.search(f"To go on: .*/detector {resume}", said)) == (ending != signal.SIGKILL)
    assert steps_of(run(resume))[0] > 2
    assert take_results(backup) == whole


def test_a_state_is_used_only_with_its_own_weights(run, backup):
    run(TRAIN, "-steps 2")
    run(TRAIN, "-steps 3")
    state, pending, stale = (
        backup / "tiny_last.state",
        backup / "tiny_last.state.new",
        backup / "earlier-1/tiny_last.state",
    )
    state.rename(pending)  # as after a kill between the weights and their state
    shutil.copy(stale, state)
    assert steps_of(run(TRAIN, "out/a/tiny_last.weights -steps 4")) == [4]

    shutil.copy(stale, pending)  # as after a kill before the weights
    assert steps_of(run(TRAIN, "out/a/tiny_last.weights -steps 5")) == [5]

    shutil.copy(stale, state)
    assert "was saved with other weights" in run(TRAIN, "out/a/tiny_last.weights -steps 6").stderr


def test_a_checkpoint_of_darknet_goes_on_from_its_images(run, work, backup):
    run(TRAIN, "-steps 3")
    shutil.copy(backup / "tiny_final.weights", work / "tiny_last.weights")
    (work / "tiny.cfg").write_text(tiny_cfg(net="max_batches=5"))
    done = run(TRAIN, "tiny_last.weights")
    assert steps_of(done) == [4, 5]
    assert "-clear would start at step 1" in done.stderr
    assert steps_of(run(TRAIN, "tiny_last.weights -clear")) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("name", ["tiny_last.weights", "tiny_final.weights"])
def test_finished_weights_start_a_new_run_and_are_kept(run, work, backup, name):
    (work / "tiny.cfg").write_text(tiny_cfg(net="max_batches=2"))
    run(TRAIN)
    given = (backup / name).read_bytes()
    done = run(TRAIN, backup / name)
    assert steps_of(done) == [1, 2]
    assert "in a new run from step 1" in done.stderr
    assert (backup / "earlier-1" / name).read_bytes() == given != (backup / name).read_bytes()


def test_minutes_equal_their_steps_and_the_seed_matters(run, work, backup):
    (work / "tiny.cfg").write_text(RESTLESS)
    steps = re.search(r"give -steps (\d+)", run(TRAIN, "-minutes 0.01 -map").stderr)[1]
    timed = take_results(backup)
    run(TRAIN, "-map -steps", steps)
    assert take_results(backup) == timed
    run(TRAIN, "-map -seed 1 -steps", steps)
    assert take_results(backup)["tiny_final.weights"] != timed["tiny_final.weights"]


def test_classes_that_a_mirror_changes_are_mirrored_only_on_request(run, work, backup):
    (work / "net.names").write_text("keepleft\nkeepright\n")
    said, weights = {}, {}
    for flip in ("", "flip=0", "flip=1"):
        (work / "tiny.cfg").write_text(tiny_cfg(net=flip))
        said[flip] = run(TRAIN, "-steps 2 -threads 1").stderr
        weights[flip] = (backup / "tiny_final.weights").read_bytes()
    assert weights[""] == weights["flip=0"] != weights["flip=1"]
    assert "mirrors no images, since a mirror may change the class 'keepleft'" in said[""]
    assert "mirrors half of the images, but" in said["flip=1"]
    assert "mirror" not in said["flip=0"].split("Next:")[0]


def test_a_key_of_the_data_file_that_is_given_twice_is_named(run, work):
    (work / "shapes.data").write_text((work / "shapes.data").read_text() + "classes=2\ntrain=valid.txt\n")
    said = run(TRAIN, "-steps 1").stderr
    assert "shapes.data:7: sets train again, to 'valid.txt', which has no effect; 'train.txt' on line 3 counts" in said
    assert "sets classes" not in said


@pytest.mark.parametrize("command", [f"{TRAIN} -steps 1", "check shapes.data tiny.cfg"], ids=["train", "check"])
def test_each_key_of_the_cfg_that_is_given_two_values_is_named_once(run, work, command):
    net = "batch=8 batch=64 hue=.1 hue=0.10 letter_box=0 letter_box=1"
    head = "jitter=.3 ignore_thresh=.5 ignore_thresh=.7"
    (work / "tiny.cfg").write_text(tiny_cfg(net=net, head=head, frozen="stopbackward=0 stopbackward=1"))
    said = run(command).stderr
    named = ["batch", "ignore_thresh", "jitter", "letter_box", "stopbackward"]
    assert sorted(re.findall(r"sets (\w+) again", said)) == named
    assert "tiny.cfg:3: [net] sets batch again, to '64', which has no effect; '8' on line 2 counts" in said


def test_max_drops_no_label(run, work, backup):
    weights = []
    for head in ("max=1", "max=1000"):
        (work / "tiny.cfg").write_text(tiny_cfg(net="mosaic=1", head=head))
        run(TRAIN, "-steps 2 -threads 1")
        weights.append((backup / "tiny_final.weights").read_bytes())
    assert weights[0] == weights[1]


def test_fine_tuning_keeps_a_frozen_layer(run, work, backup):
    (work / "five.cfg").write_text(tiny_cfg(classes=5))
    (work / "five.data").write_text("train=train.txt\n")
    run("train five.data five.cfg -steps 2 -seed 9")
    run("partial five.cfg backup/five_final.weights five.conv.2 2")
    (work / "tiny.cfg").write_text(tiny_cfg(frozen="stopbackward=1"))
    first_layer = slice(20, 20 + 4 * 8 * (4 + 27))
    for weights, notice in [("backup/five_final.weights", "is for 5 classes, not 2"), ("five.conv.2", "layers 0 to 1")]:
        assert notice in run(TRAIN, weights, "-steps 2").stderr
        assert (backup / "tiny_final.weights").read_bytes()[first_layer] == (work / weights).read_bytes()[first_layer]


def test_divergence_stops_with_advice_and_saves_nothing_bad(run, work, backup):
    (work / "tiny.cfg").write_text(tiny_cfg(net="learning_rate=1e6 burn_in=200"))
    (work / "shapes.data").write_text((work / "shapes.data").read_text() + "savelast=1\n")
    said = run(TRAIN, status=1).stderr
    assert re.search(r"tiny.cfg:2: training diverged at step \d+.*lower learning_rate.*tiny_last.weights holds", said)
    assert [file.name for file in backup.glob("*.weights")] == ["tiny_last.weights"]
    assert np.isfinite(np.fromfile(backup / "tiny_last.weights", np.float32, offset=20)).all()


def test_every_fault_of_the_data_is_reported_before_step_1(run, work, paint, backup):
    paint("bad.png", "r...")
    (work / "bad.txt").write_text("2 .5 .5 .1 .1\n0 50 50 20 20\nnonsense\n")
    (work / "train.txt").write_text("bad.png\ngone.png\n")
    done = run(TRAIN, status=1)
    assert all(f"error: {where}" in done.stderr for where in ["bad.txt:1", "bad.txt:2", "bad.txt:3", "gone.png"])
    assert not done.stdout
    assert not backup.exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train tiny.cfg", "DATA is missing"),
        (f"{TRAIN} -steps 5 -minutes 1", "give one of them"),
        (f"{TRAIN} -precision int16", "int16 cannot train"),
        (f"{TRAIN} net.weights", "net.weights: is too short"),
        ("train shapes.data colour.cfg", "only detectors can be trained"),
    ],
)
def test_refusals(refused, command, message):
    assert message in refused(command)


def test_the_classes_must_agree(refused, work):
    (work / "tiny.cfg").write_text(tiny_cfg(classes=3))
    assert "shapes.data:1: classes=2, but the network has 3" in refused(TRAIN)


def test_a_mini_batch_that_cannot_fit_is_refused_at_once(refused, work):
    (work / "tiny.cfg").write_text(tiny_cfg(net="batch=1024 subdivisions=1 width=1024 height=1024"))
    message = refused(TRAIN, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)))
    assert re.search(r"tiny.cfg:3: a mini-batch of 1024 images needs .*set subdivisions=\d+", message)
