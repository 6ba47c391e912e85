"""quantize, and its file as WEIGHTS."""

import json
import re
import shutil
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from onnx_map import mean_average_precision

QUANTIZE = "quantize set.data net.cfg net.weights -out net.int8"


@pytest.fixture
def int8(run, labelled):
    run(QUANTIZE)
    return labelled / "net.int8"


def figure(pattern, text):
    (value,) = re.findall(pattern, text)
    return float(value)


def map_of(run, *files):
    return figure(r"mAP@0.50\) = ([\d.]+)", run("map", *files).stdout)


def test_it_reports_the_map_and_that_it_saw_the_valid_images(run, labelled):
    done = run(QUANTIZE)
    assert "Calibrated on 4 images, and judged on the same\n" in done.stdout
    assert "Layers kept in floats: none\n" in done.stdout
    assert "mAP@0.50 on 4 valid images: 0.7500 in fp32, 0.7500 in int8 (+0.0000)\n" in done.stdout
    assert "not independent" in done.stderr


def test_the_valid_images_never_shape_the_file(run, labelled, paint):
    paint("other.png", "rbdm")
    (labelled / "train.txt").write_text("other.png\n./set/../set/1.png\n")
    (labelled / "set.data").write_text("train=train.txt\nvalid=list.txt\n")
    done = run(QUANTIZE)
    assert "Calibrated on 1 image," in done.stdout
    assert "not independent" not in done.stderr
    first = (labelled / "net.int8").read_bytes()
    paint("set/1.png", "mmmm")
    run(QUANTIZE, "-threads 1")
    assert (labelled / "net.int8").read_bytes() == first


@pytest.mark.parametrize("key", ["train", "valid"])
@pytest.mark.parametrize("network", ["net", "colour", "v1"])
def test_labels_are_optional(run, work, network, key):
    (work / "list.txt").write_text("two.png\n")
    (work / "set.data").write_text(f"{key}=list.txt\n")
    assert "mAP" not in run(f"quantize set.data {network}.cfg {network}.weights -out model.bin").stdout
    before, after = (
        run(f"test {network}.cfg {file} two.png -thresh 0.2").stdout for file in (f"{network}.weights", "model.bin")
    )
    assert re.findall(r"^(\w+): ", after, re.MULTILINE) == re.findall(r"^(\w+): ", before, re.MULTILINE) != []


def test_an_unreadable_image_is_reported_and_passed_over(run, refused, work):
    (work / "list.txt").write_text("two.png\nnet.names\n")
    (work / "set.data").write_text("train=list.txt\n")
    assert "error: net.names: " in run(QUANTIZE, status=1).stderr
    run("test net.cfg net.int8 two.png")
    (work / "list.txt").write_text("absent.png\n")
    assert "no image to calibrate on can be read" in refused(QUANTIZE)


@pytest.mark.parametrize(
    "file", ["net.weights", "net.cfg", "set.data", "net.names", "list.txt", "set/2.png", "set/2.txt"]
)
def test_it_replaces_no_input(refused, labelled, file):
    assert "input" in refused("quantize set.data net.cfg net.weights -out", file)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-float 0", "layer 0 has no convolution"),
        ("-float 3", "layer 3 has no"),
        ("-float 1 -tolerance 0.2", "-tolerance"),
    ],
)
def test_bad_flags(refused, labelled, flags, message):
    assert message in refused(QUANTIZE, flags)


@pytest.mark.parametrize("channels", [2, 4, 5])
def test_a_network_that_takes_no_images_is_refused(refused, work, channels):
    network_of_1x1(work, ("linear", [1] * channels, [0]))
    (work / "net.cfg").write_text((work / "net.cfg").read_text().replace("channels=1", f"channels={channels}"))
    assert f"the network takes {channels} channels, but an image has 1 or 3" in refused(QUANTIZE)


def test_a_folder_gives_it_if_it_has_no_weights_file(run, int8):
    (int8.parent / "only").mkdir()
    int8.rename(int8.parent / "only/net.int8")
    assert map_of(run, "set.data net.cfg only") == 0.75


def test_every_command_that_runs_a_network_takes_it(run, int8):
    assert sorted(run("test net.int8 net.cfg two.png").stdout.splitlines()[1:]) == ["blue: 88%", "red: 88%"]
    assert map_of(run, "set.data net.cfg net.int8") == 0.75
    assert run("recall set.data net.cfg net.int8").stdout == run("recall set.data net.cfg net.weights").stdout
    run("valid set.data net.cfg net.int8")
    run("check set.data net.cfg net.int8")
    run("dump net.cfg net.int8 two.png -size 64x48 -out wide")
    assert np.load(int8.parent / "wide/2.npy").shape == (7, 3, 4)
    (report,) = json.loads(run("profile net.cfg -weights net.int8 -runs 1 -json").stdout)
    assert (report["precision"], report["parameters"]) == ("int8", 28)


@pytest.mark.parametrize(
    "line",
    [
        "partial net.cfg net.int8 part.weights 2",
        "quantize set.data net.cfg net.int8 -out again.int8",
        "train set.data net.cfg net.int8",
        "sweep net.cfg net.int8 -out search",
    ],
)
def test_what_needs_the_trained_weights_says_so(run, int8, line):
    assert "net.int8: is an int8 file" in run(line, status=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("linear", "leaky", "layer 1 [convolutional] differs"),
        ("size=16", "size=15", "layer 0 [maxpool] differs"),
        ("[maxpool]", "[local_avgpool]", "its layer 0 is [maxpool], not [local_avgpool]"),
        ("anchors=8,8", "anchors=8,9", "layer 2 [yolo] differs"),
        ("channels=3", "channels=1", "layer 0 [maxpool] differs"),
        ("[yolo]", "[dropout]\n[yolo]", "it has 3 layers, not 4"),
    ],
)
def test_another_cfg_is_refused(refused, int8, old, new, message):
    (int8.parent / "other.cfg").write_text((int8.parent / "net.cfg").read_text().replace(old, new))
    assert f"net.int8: was made for another network than other.cfg: {message}" in refused(
        "test other.cfg net.int8 two.png"
    )


def test_the_same_network_in_other_words_is_accepted(run, int8):
    text = (int8.parent / "net.cfg").read_text().replace("width=32", "batch=8 # wider\nwidth=64")
    (int8.parent / "other.cfg").write_text(text + "nms_kind=diounms\n")
    assert "1: 88%" in run("test other.cfg net.int8 two.png").stdout


@pytest.mark.parametrize("command", ["test net.cfg net.int8 two.png", "profile net.cfg -weights net.int8"])
@pytest.mark.parametrize("precision", ["fp32", "int16"])
def test_it_never_passes_for_another_precision(refused, int8, command, precision):
    message = refused(command, f"-precision {precision}")
    assert "net.int8: is an int8 file, which runs only in int8; leave out -precision" in message


def test_int16_does_not_calibrate(refused, labelled):
    assert "int16 cannot calibrate" in refused(QUANTIZE, "-precision int16")
    assert not (labelled / "net.int8").exists()


def test_damage_anywhere_is_refused(run, refused, int8):
    whole = int8.read_bytes()
    assert struct.unpack("<I", whole[-4:]) == (zlib.crc32(whole[:-4]),)
    for place in [*range(0, 24, 3), *range(24, len(whole), 13), len(whole) - 1]:
        for damaged in (whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :], whole[:place]):
            int8.write_bytes(damaged)
            assert refused("test net.cfg net.int8 two.png").startswith("error: net.int8: ")
    assert f"is damaged: it is cut short, with {len(whole) - 1} bytes of {len(whole)}" in refused(
        "map set.data net.cfg net.int8"
    )
    done = run("check net.cfg net.int8", status=1)
    assert "cut short" in done.stdout + done.stderr
    int8.write_bytes(whole[:8] + struct.pack("<I", 2) + whole[12:])
    assert "version 2, but this release reads 1" in refused("test net.cfg net.int8 two.png")


def test_a_file_of_version_1_still_gives_its_results(run, root, work):
    samples = root / "tests/samples"
    run(
        "dump", *(samples / name for name in ("cfg/quantized.cfg", "int8/version-1.int8", "npy/input.npy")), "-out dump"
    )
    (result,) = (work / "dump").iterdir()
    np.testing.assert_allclose(np.load(result).ravel(), np.loadtxt(samples / "version-1-int8.txt"), atol=2e-3)


def network_of_1x1(work, *layers):
    """Each layer is its activation, weights and bias. It sees twelve images of grey noise."""
    text = "[net]\nwidth=8\nheight=8\nchannels=1\n"
    arrays = b""
    for activation, weights, bias, *groups in layers:
        text += f"[convolutional]\nfilters={len(bias)}\nsize=1\nactivation={activation}\ngroups={max([1, *groups])}\n"
        arrays += np.float32(bias).tobytes() + np.float32(weights).tobytes()
    (work / "net.cfg").write_text(text)
    (work / "net.weights").write_bytes(struct.pack("<3iq", 0, 2, 5, 0) + arrays)
    for index, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (12, 8, 8), np.uint8)):
        Image.fromarray(pixels).save(work / f"{index}.png")
    (work / "list.txt").write_text("".join(f"{index}.png\n" for index in range(12)))
    (work / "set.data").write_text("train=list.txt\n")


def outputs(run, work, layer):
    """In floats, and in 8 bits."""
    for kind in ("weights", "int8"):
        run(f"dump net.cfg net.{kind} 0.png -out {kind} -layers {layer}")
        yield np.load(work / f"{kind}/{layer}.npy")


def test_a_faint_channel_keeps_its_steps_and_dump_its_true_values(run, work):
    network_of_1x1(work, ("leaky", [1, 0.02], [0, 0]), ("linear", [1, 50], [0, 0], 2))
    run(QUANTIZE, "-float none")
    for layer in (0, 1):
        exact, int8 = outputs(run, work, layer)
        assert np.abs(int8 - exact)[1].max() < exact[1].max() / 200  # it would have 5 steps on the plain grid


@pytest.mark.parametrize(
    ("layer", "more"), [("[activation]\nactivation=normalize_channels", "_softmax"), ("[softmax]\n", "temperature=2")]
)
def test_another_setting_of_a_layer_in_floats_is_refused(run, refused, work, layer, more):
    network_of_1x1(work, ("linear", [1, 2], [0, 0]))
    text = (work / "net.cfg").read_text() + layer
    (work / "net.cfg").write_text(text)
    run(QUANTIZE)
    (work / "net.cfg").write_text(text + more)
    assert "was made for another network than net.cfg: layer 1" in refused("dump net.cfg net.int8 0.png -out dump")


@pytest.mark.parametrize("first", [([0, 0], [0, 0]), ([0, 0], [3, -2]), ([1, -1], [0, -1]), ([1, 0], [0, 0])])
@pytest.mark.parametrize("activation", ["relu", "leaky"])
def test_dead_and_constant_channels_and_empty_filters(run, work, activation, first):
    network_of_1x1(work, (activation, *first), ("linear", [1, 1, 0, 0], [0.5, 0.25]))
    run(QUANTIZE, "-float none")
    exact, int8 = outputs(run, work, 1)
    assert np.abs(int8 - exact).max() < exact.max() / 100


def test_a_channel_that_calibration_never_woke_does_not_clip(run, work):
    network_of_1x1(work, ("relu", [1, -1], [0, 0.4]), ("linear", [1, 1], [0]))
    for index, pixels in enumerate(np.random.default_rng(0).integers(128, 256, (12, 8, 8), np.uint8)):
        Image.fromarray(pixels).save(work / f"{index}.png")
    run(QUANTIZE, "-float none")
    Image.new("L", (8, 8)).save(work / "0.png")
    exact, int8 = outputs(run, work, 1)
    assert exact.min() == pytest.approx(0.4)
    assert np.abs(int8 - exact).max() < 0.01


def test_the_bias_makes_up_for_rounded_weights(run, work):
    """The 64 small weights all round to zero, and meet a constant 1."""
    network_of_1x1(work, ("linear", [1] + [0] * 64, [0] + [1] * 64), ("linear", [1] + [0.003] * 64, [0]))
    run(QUANTIZE, "-float none")
    exact, int8 = outputs(run, work, 1)
    assert np.abs(int8 - exact).max() < 1 / 255


def test_a_layer_that_cannot_be_rounded_stays_in_floats(run, work):
    """Layer 2 reads a small signal on a large offset."""
    network_of_1x1(work, ("linear", [1], [0]), ("linear", [1], [200]), ("linear", [1], [-200]), ("linear", [1], [0]))
    text = run(QUANTIZE).stdout
    assert "Calibrated on 9 images, and judged on 3 others\n" in text
    assert "Layers kept in floats: 2 [convolutional]\n" in text
    exact, int8 = outputs(run, work, 3)
    assert np.abs(int8 - exact).max() < 0.02
    assert "floats: none" in run(QUANTIZE, "-tolerance 1").stdout


def test_profile_counts_the_memory_at_each_precision(run, refused):
    """The pool reads 3072 values and writes 12. The convolution reads those, has 21 weights, and writes 28 floats."""
    (report,) = json.loads(run("profile net.cfg -runs 1 -json -budget 6KB").stdout)
    assert report["footprints"] == {
        "fp32": {"weight_bytes": 112, "peak_activation_bytes": 12336, "over_budget": [0]},
        "fp16": {"weight_bytes": 56, "peak_activation_bytes": 6168, "over_budget": [0]},
        "int8": {"weight_bytes": 21 + 56, "peak_activation_bytes": 3084, "over_budget": []},
    }
    assert (
        "budget of 200 bytes\n  in fp32: 0-1\n  in fp16: 0\n  in int8: 0-1\n"
        in run("profile net.cfg -runs 1 -budget 200").stdout
    )
    for spelling in ("512KB", "512k", "0.5MiB", "524288B"):
        assert "budget of 524288 bytes\n  in fp32: none" in run("profile net.cfg -runs 1 -budget", spelling).stdout
    for spelling in ("lots", "0", "5TB", "KB", "1,5MB"):
        assert "is not an amount of memory" in refused("profile net.cfg -budget", spelling)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["yolo-fastest-1.1", "yolo-fastest-1.1-xl"])
def test_a_published_model_keeps_its_map(run, shared, work, name):
    valid = shared / "data/coco-val2017/valid.txt"
    (work / "coco.data").write_text(f"train={shared}/data/road-signs/train.txt\nvalid={valid}\n")
    for extension in ("cfg", "weights"):
        shutil.copy(shared / f"models/{name}/{name}.{extension}", work / f"model.{extension}")
    text = run("quantize coco.data model.cfg model.weights -out model.int8").stdout
    before, after = figure(r"([\d.]+) in fp32", text), figure(r"([\d.]+) in int8", text)
    assert after >= before - 0.02
    assert map_of(run, "coco.data model.cfg model.int8") == pytest.approx(after, abs=1e-4)
    run("export model.cfg model.int8 -out model.onnx")
    assert mean_average_precision(work / "model.onnx", valid) >= before - 0.02


def test_squeezed_edge_yolo_fits_a_megabyte_and_keeps_its_map(run, root, shared, work):
    signs = shared / "data/road-signs"
    (work / "signs.data").write_text(f"train={signs}/train.txt\nvalid={signs}/valid.txt\n")
    cfg = root / "cfg/squeezed-edge-yolo.cfg"
    text = run("quantize signs.data", cfg, root / "weights", "-out edge.int8 -images 64").stdout
    assert figure(r"([\d.]+) in int8", text) >= figure(r"([\d.]+) in fp32", text) - 0.02
    assert (work / "edge.int8").stat().st_size <= 1_000_000
