"""A -size gives right boxes: it is rounded where the strides would shift them, and nowhere else."""

import json

import numpy as np
import pytest

HEAD = "[conv] filters=6 size=1 activation=linear [yolo] classes=1 num=1 mask=0 anchors=8,8 "
HALVE = "[conv] filters=4 size=3 stride=2 pad=1 "
VALID = "[conv] filters=4 size=3 "
POOL = "[maxpool] size=8 stride=8 padding=0 "
JOINED = HALVE * 4 + "[upsample] [route] layers=-1,2 "


@pytest.mark.parametrize(
    ("own", "layers", "wanted", "used"),
    [
        (64, HALVE * 5 + HEAD, "250", "256x256"),
        (64, HALVE * 5 + HEAD, "100x240", "96x256"),
        (64, HALVE * 5 + HEAD, "5", "32x32"),
        (64, HALVE * 3 + HEAD, "104x40", "104x40"),
        (64, HALVE * 6 + HEAD, "160", "192x192"),
        (54, "[maxpool] size=3 stride=3 " * 2 + HEAD, "45x50", "45x54"),
        (64, POOL + HEAD, "70", "72x72"),
        (64, "[conv] size=3 pad=1 stride_x=4 stride_y=2 " + HEAD, "33x34", "32x34"),
        (64, JOINED + HEAD, "40", "48x48"),  # the layers do not fit at 40
        (64, HALVE * 4 + "[upsample] " + HEAD, "40", "48x48"),
        (64, HALVE * 4 + "[upsample] [shortcut] from=2 " + HEAD, "32", "32x32"),
        (64, HALVE * 2 + "[reorg3d] stride=2 " + HEAD, "38x24", "40x24"),
        (64, HALVE * 2 + "[maxpool] maxpool_depth=1 out_channels=2 [se] ratio=1 " + HEAD, "36x37", "36x36"),
        (64, HALVE * 4 + "[anchor_free] layers=2,3 classes=1", "72", "80x80"),
        (64, HALVE * 3 + "[conv] filters=6 size=1 [region] classes=1 num=1 anchors=1,1", "30", "32x32"),
        # The cfg's own sides stay.
        (250, HALVE * 5 + HEAD, "250", "250x250"),
        (250, HALVE * 5 + HEAD, "282x250", "288x250"),
        (250, HALVE * 5 + HEAD, "256", "256x256"),
        # Valid padding takes the same border at every size.
        (34, VALID + POOL + HEAD, "66", "66x66"),
        (34, VALID + POOL + HEAD, "64", "66x66"),
        (32, VALID + POOL + HEAD, "64x66", "64x66"),
        # No grid depends on these sizes.
        (64, HALVE * 5 + "[avgpool] [softmax]", "250", "250x250"),
        (64, HALVE * 3 + "[avgpool] " + HEAD, "50", "50x50"),
        (8, HALVE * 3 + "[conv] filters=6 size=1 [detection] classes=1 coords=4 side=1 num=1", "7", "7x7"),
    ],
)
def test_a_size_is_rounded_only_where_boxes_would_shift(run, work, own, layers, wanted, used):
    (work / "a.cfg").write_text(f"[net] width={own} height={own} channels=3 {layers}".replace(" ", "\n"))
    done = run("check a.cfg -size", wanted)
    assert f"at {used}" in done.stdout
    assert ("note: a.cfg: runs at" in done.stderr) == (used not in (wanted, f"{wanted}x{wanted}"))


@pytest.mark.parametrize("command", ["test two.png -ext_output", "map set.data"])
@pytest.mark.usefixtures("labelled")
def test_results_are_those_of_the_rounded_size(run, command):
    def results(done):
        return [line for line in done.stdout.splitlines() if "Predicted in" not in line]

    name, _, rest = command.partition(" ")
    command = f"{name} net.cfg net.weights {rest}"
    rounded = run(command, "-size 70")
    assert rounded.stderr.count("note: net.cfg: runs at 64x64, since its strides do not divide 70x70\n") == 1
    assert results(rounded) == results(run(command, "-size 64"))


def test_profile_rounds(run):
    (profile,) = json.loads(run("profile net.cfg -size 70x30 -runs 1 -warmup 0 -threads 1 -json").stdout)
    assert (profile["width"], profile["height"]) == (64, 32)


def test_a_tensor_and_raw_outputs_are_never_rounded(run, work):
    np.save(work / "x.npy", np.zeros((3, 45, 45), np.float32))
    assert "note" not in run("dump net.cfg net.weights x.npy -size 45 -out tensor").stderr
    assert np.load(work / "tensor/2.npy").shape == (7, 2, 2)
    run("dump net.cfg net.weights two.png -size 45 -out photo")
    assert np.load(work / "photo/2.npy").shape == (7, 3, 3)
    assert "note" not in run("export net.cfg net.weights -size 45 -raw -out raw.onnx").stderr
    assert "runs at 48x48" in run("export net.cfg net.weights -size 45 -out boxes.onnx").stderr


@pytest.mark.usefixtures("labelled")
def test_new_rounds(run, work):
    assert "note: net.cfg: runs at 64x64" in run("new set -from net.cfg -size 70 -out made").stderr
    assert "width=64\nheight=64\n" in (work / "made/model.cfg").read_text()


@pytest.mark.usefixtures("labelled")
def test_train_rounds(run, work):
    assert "note: net.cfg: runs at 64x64" in run("train set.data net.cfg -size 70 -steps 1 -threads 1").stderr
    assert ",64,64," in (work / "backup/net_log.csv").read_text()


def test_sweep_rounds_and_runs_each_size_once(run, work):
    (work / "net.cfg").write_text(f"[net] width=32 height=32 channels=3 {HALVE * 4}{HEAD}".replace(" ", "\n"))
    assert "net.cfg: runs at 64x64" in run("sweep net.cfg -size 64,70 -runs 1 -threads 1 -out out").stderr
    assert [folder.name for folder in (work / "out/candidates").iterdir()] == ["net-64"]
