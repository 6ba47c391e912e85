"""quantize and export write what their commands write."""

import logging
import signal

import pytest

import dusknet


@pytest.mark.parametrize(
    ("options", "flags"),
    [({}, ""), ({"float_layers": [1], "images": 3, "size": 64, "threads": 1}, "-float 1 -images 3 -size 64")],
)
def test_quantize(labelled, here, run, caplog, options, flags):
    printed = run("quantize set.data net.cfg net.weights -out theirs.int8", flags).stdout
    with caplog.at_level(logging.INFO, "dusknet"):
        result = dusknet.quantize("set.data", "net.cfg", "net.weights", out="ours.int8", **options)
    assert result.file.read_bytes() == (here / "theirs.int8").read_bytes()
    assert result.bytes == result.file.stat().st_size
    assert (result.calibration_images, result.held_out_images) == (options.get("images", 4), 0)
    assert result.float_layers == options.get("float_layers", [])
    assert f"{result.fp32_map:.4f} in fp32, {result.int8_map:.4f} in int8" in printed
    assert result.calibrated_on_valid
    assert "not independent" in caplog.text


def test_quantize_without_labels_has_no_map(labelled, here):
    (here / "only.data").write_text("train=list.txt\n")
    result = dusknet.quantize("only.data", "net.cfg", "net.weights", out="net.int8")
    assert (result.fp32_map, result.int8_map, result.calibrated_on_valid) == (None, None, False)
    assert dusknet.Detector("net.cfg", result.file)("two.png").class_name in (["red", "blue"], ["blue", "red"])


def test_quantize_writes_nothing_after_bad_input(labelled, here):
    with pytest.raises(ValueError, match="give one of them"):
        dusknet.quantize("set.data", "net.cfg", ".", out="net.int8", tolerance=0.1, float_layers=[])
    with pytest.raises(dusknet.Error, match="layer 7 has no convolution"):
        dusknet.quantize("set.data", "net.cfg", ".", out="net.int8", float_layers=[7])
    with pytest.raises(FileNotFoundError):
        dusknet.quantize("none.data", "net.cfg", ".", out="net.int8")
    (here / "set/3.png").write_text("no picture")
    with pytest.raises(dusknet.Error, match=r"3\.png"):
        dusknet.quantize("set.data", "net.cfg", ".", out="net.int8")
    assert not (here / "net.int8").exists()


@pytest.mark.filterwarnings("always::dusknet.InputWarning")
def test_ctrl_c_ends_a_call_as_itself(labelled, here, monkeypatch):
    (here / "set/4.txt").unlink()
    monkeypatch.setattr("warnings.showwarning", lambda *_: signal.default_int_handler(signal.SIGINT, None))
    with pytest.raises(KeyboardInterrupt):
        dusknet.quantize("set.data", "net.cfg", ".", out="net.int8")
    assert not (here / "net.int8").exists()


@pytest.mark.parametrize(
    ("options", "flags"),
    [({}, ""), ({"raw": True, "size": (64, 32)}, "-raw -size 64x32"), ({"letterbox": True}, "-letter_box")],
)
def test_export(here, run, options, flags):
    run("export net.cfg net.weights -out theirs.onnx", flags)
    result = dusknet.export("net.cfg", "net.weights", out="ours.onnx", **options)
    assert result.file.read_bytes() == (here / "theirs.onnx").read_bytes()
    assert result.bytes == result.file.stat().st_size


def test_export_of_an_int8_model_with_other_names(labelled, here, run):
    (here / "other.names").write_text("rouge\nbleu\n")
    run("quantize set.data net.cfg net.weights -out net.int8")
    run("export net.cfg net.int8 -out theirs.onnx -every_op -signed_weights -unsigned -names other.names")
    form = {"every_op": True, "signed_weights": True, "unsigned": True}
    result = dusknet.export("net.cfg", "net.int8", out="ours.onnx", names="other.names", **form)
    assert result.file.read_bytes() == (here / "theirs.onnx").read_bytes()
    assert b"rouge" in result.file.read_bytes()


def test_export_overwrites_no_input(here):
    before = (here / "net.weights").read_bytes()
    with pytest.raises(dusknet.Error, match=r"net\.weights"):
        dusknet.export("net.cfg", "net.weights", out="net.weights")
    assert (here / "net.weights").read_bytes() == before
