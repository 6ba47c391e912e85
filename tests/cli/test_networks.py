"""The commands that take a network and no data set: profile, dump, partial and export."""

import json
import re
import struct

import numpy as np
import onnxruntime
import pytest

QUICK = "-runs 3 -warmup 0"


def test_profile_of_one_network(run):
    text = run("profile net.cfg -fps 1000", QUICK).stdout
    assert text.startswith("net.cfg at 32x32: cpu backend, ")
    assert re.search(r"layer +kind +output +ms +share +GFLOP/s +moved +of limit +kernel", text)
    assert re.search(r"total .* 100\.0%", text)
    assert "(the median of 3 runs)" in text
    assert "95th percentile" in text
    assert re.search(r"work +168 FLOP\n +parameters +28\n", text)


def test_profile_compares_and_says_when_a_network_has_one_size(run):
    text = run("profile net.cfg v1.cfg -size 64,96x32", QUICK).stdout
    assert re.search(r"network +size +ms +frames/s +GFLOP +parameters +peak memory +costliest layers", text)
    rows = re.findall(r"^  (\S+\.cfg) +(\S+)", text, re.MULTILINE)
    assert rows == [("net.cfg", "64x64"), ("net.cfg", "96x32"), ("v1.cfg", "32x32*")]
    assert "* v1.cfg has one size, 32x32" in text


def test_profile_json(run):
    small, large, fixed = json.loads(run("profile net.cfg v1.cfg -size 32,64 -json -threads 1", QUICK).stdout)
    expected = {"cfg": "net.cfg", "width": 32, "height": 32, "backend": "cpu", "precision": "fp32", "threads": 1}
    assert small.items() >= {**expected, "flops": 2 * 4 * 7 * 3, "parameters": 28, "runs": 3}.items()
    assert large["flops"] == 4 * small["flops"] == sum(row["flops"] for row in large["layers"])
    assert large["peak_activation_bytes"] >= 64 * 64 * 3 * 4
    assert 0 < small["forward_ms"] <= small["p95_ms"]
    assert (fixed["width"], fixed["fixed_size"]) == (32, True)


def test_profile_names_the_kernels_in_int16(run):
    (report,) = json.loads(run("profile cpuNet -size 128 -precision int16 -json", QUICK).stdout)
    assert report["precision"] == "int16"
    if report["isa"] in ("avx512", "avxvnni"):  # elsewhere the choice depends on who made the processor
        assert any("int16" in row["kernel"] for row in report["layers"])


def test_profile_says_when_the_machine_was_busy(run, monkeypatch):
    monkeypatch.setenv("DUSKNET_BUSY_PERCENT", "0")
    done = run("profile net.cfg -json", QUICK)
    assert "warning: the machine was busy" in done.stderr
    (profile,) = json.loads(done.stdout)
    assert profile["busy"]
    assert profile["forward_ms"] == pytest.approx(sum(row["ms"] for row in profile["layers"]), abs=1e-5)


def test_profile_unfused(run, work):
    (work / "pooled.cfg").write_text(
        "[net]\nwidth=32\nheight=32\nchannels=3\n"
        "[convolutional]\nfilters=16\nsize=3\npad=1\nactivation=leaky\n[maxpool]\nsize=2\nstride=2\n"
    )

    def rows(flags):
        return [row["indices"] for row in json.loads(run("profile pooled.cfg -json", QUICK, flags).stdout)[0]["layers"]]

    assert rows("") == [[0, 1]]
    assert rows("-unfused") == [[0], [1]]


def test_profile_reads_weights(run, refused):
    run("profile net.cfg -weights net.weights", QUICK)
    assert "colour.weights" in refused("profile net.cfg -weights colour.weights")
    assert "put -weights before it" in refused("profile net.cfg net.weights")


def test_dump_of_an_array(run, work):
    values = np.random.default_rng(0).random((3, 32, 32), np.float32)
    np.save(work / "in.npy", values)
    run("dump net.cfg net.weights in.npy -out d -layers all")
    pooled, convolved, head = (np.load(work / f"d/{index}.npy") for index in range(3))
    np.testing.assert_array_equal(pooled, values.reshape(3, 2, 16, 2, 16).max(axis=(2, 4)))
    np.testing.assert_allclose(convolved[5], 4 * pooled[0] - 2, rtol=1e-6)
    np.testing.assert_array_equal(head, convolved)
    assert head.dtype == np.float32


def test_dump_of_an_array_that_is_no_image(run, refused, work):
    (work / "four.cfg").write_text("[net]\nwidth=2\nheight=2\nchannels=4\n[avgpool]\n")
    (work / "four.weights").write_bytes((work / "net.weights").read_bytes()[:20])
    np.save(work / "in.npy", np.arange(16, dtype=np.float32).reshape(4, 2, 2))
    run("dump four.cfg four.weights in.npy -out d")
    assert np.load(work / "d/0.npy").ravel().tolist() == [1.5, 5.5, 9.5, 13.5]
    assert "takes 4 channels" in refused("dump four.cfg four.weights two.png -out d")


def test_dump_of_an_image_defaults_to_the_heads(run, work):
    run("dump net.cfg net.weights two.png -out d")
    assert [path.name for path in (work / "d").iterdir()] == ["2.npy"]
    np.testing.assert_allclose(np.load(work / "d/2.npy")[5], [[-2, 2], [-2, -2]], atol=1e-5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dump net.cfg net.weights 0.npy -out d", "set the size to 64x48"),
        ("dump net.cfg net.weights 0.npy -size 64x48 -out . -layers 0", "is also an input"),
        (
            "dump net.cfg net.weights two.png -out d -layers 1,3",
            "a layer's index cannot be 3; give a number from 0 to 2",
        ),
        ("partial net.cfg net.weights net.weights 2", "is also an input"),
        ("partial net.cfg . net.weights 2", "is also an input"),
        ("partial net.cfg net.weights net.cfg 2", "is also an input"),
        ("partial net.cfg net.weights out 4", "the number of layers cannot be 4; give a number from 1 to 3"),
        ("partial net.cfg net.weights out", "N is missing"),
        ("export net.cfg net.weights -out net.weights", "is also an input"),
        ("export net.cfg net.weights -out gone/net.onnx", "cannot be written"),
        ("export net.cfg colour.weights -out net.onnx", "colour.weights"),
    ],
)
def test_refusals(refused, work, line, message):
    np.save(work / "0.npy", np.zeros((3, 48, 64), np.float32))
    assert message in refused(line)


def test_partial(run, work):
    header = struct.pack("<3iq", 0, 2, 5, 0)
    run("partial net.cfg net.weights first.conv.1 1")
    assert (work / "first.conv.1").read_bytes() == header
    run("partial net.cfg net.weights all.weights 3")
    assert (work / "all.weights").read_bytes() == header + (work / "net.weights").read_bytes()[20:]


def test_partial_takes_any_weights_that_hold_the_first_layers(run, work):
    (work / "more.cfg").write_text((work / "net.cfg").read_text() + "[route]\nlayers=0\n[convolutional]\n")
    assert "does not have the length" in run("partial more.cfg net.weights out 2").stderr
    assert (work / "out").read_bytes()[20:] == (work / "net.weights").read_bytes()[20:]


def test_export(run, work):
    def load(flags):
        run("export net.cfg net.weights -out net.onnx", flags)
        return onnxruntime.InferenceSession(work / "net.onnx")

    (work / "other.txt").write_text("cat\ndog\n")
    decoded = load("-names other.txt")
    assert [output.shape for output in decoded.get_outputs()] == [[1, 4, 4], [1, 4, 2]]
    assert any("dog" in value for value in decoded.get_modelmeta().custom_metadata_map.values())
    raw = load("-raw -size 64x32")
    assert raw.get_inputs()[0].shape == [1, 3, 32, 64]
    assert [output.shape for output in raw.get_outputs()] == [[1, 7, 2, 4]]
