"""Every kind of layer survives quantizing, and ONNX Runtime agrees with the result."""

import shutil
from collections import defaultdict

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image
from test_onnx import BODIES, HEADS, Network, conv, section

from onnx_map import open_session

# A grid that spans 8 standard deviations errs by 8 / 255 / sqrt(12), or 0.9%, of one. These networks round at up to 8
# places, weights included, and at twice as many in the export, whose errors add as squares; clipping adds a little.
INT8_TOLERANCE = 0.05
# Engines with the same grids differ only where a sum falls within a bias step of a tie: in a few values of a hundred.
SAME_GRIDS_TOLERANCE = 0.005

CASES = {name: body + conv(activation="linear") for name, body in BODIES.items()} | {
    name: conv() + head for name, head in HEADS.items()
}


def error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.fixture
def quantized(detector, tmp_path):
    """Makes a network of the layers, and returns it in floats and in 8 bits. input.npy is one of its images."""

    def make(layers, floats="none"):
        (tmp_path / "net.cfg").write_text(section("net", width=20, height=12, channels=3) + layers)
        images = np.random.default_rng(0).integers(0, 256, (7, 12, 20, 3), np.uint8)
        for index, pixels in enumerate(images):
            Image.fromarray(pixels).save(tmp_path / f"{index}.png")
        np.save(tmp_path / "input.npy", np.ascontiguousarray(images[0].transpose(2, 0, 1) / np.float32(255)))
        (tmp_path / "train.txt").write_text("".join(f"{index}.png\n" for index in range(len(images))))
        (tmp_path / "net.data").write_text("train=train.txt\n")
        exact = Network(detector, tmp_path, tmp_path / "net.cfg")
        exact.run("quantize", "net.data", "-out", "net.int8", "-float", floats, "-letter_box")  # or it would zoom
        return exact, Network(detector, tmp_path, exact.cfg, tmp_path / "net.int8")

    return make


def dumped(network, *flags):
    shutil.rmtree(network.folder / "dump", ignore_errors=True)
    network.run("dump", "input.npy", "-out", "dump", *flags)
    return [np.load(file) for file in sorted((network.folder / "dump").iterdir())]


def exported(network, *flags):
    network.export("-raw", *flags)
    image = np.load(network.folder / "input.npy")
    return [output[0] for output in open_session(network.folder / "net.onnx").run(None, {"image": image[None]})]


def exported_for_devices(network, *flags):
    """ONNX Runtime runs the file as it is written, in floats, so signed bytes cannot saturate."""
    network.export("-raw", "-signed_weights", *flags)
    as_written = onnxruntime.SessionOptions()
    as_written.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(network.folder / "net.onnx", as_written)
    return [output[0] for output in session.run(None, {"image": np.load(network.folder / "input.npy")[None]})]


def assert_close(actual, expected, tolerance):
    assert max(error(*pair) for pair in zip(actual, expected, strict=True)) < tolerance


@pytest.mark.parametrize("name", CASES)
def test_a_layer_in_int8(quantized, name):
    exact, int8 = quantized(CASES[name])
    assert_close(dumped(int8, "-layers", "all"), dumped(exact, "-layers", "all"), INT8_TOLERANCE)
    ours = dumped(int8)
    assert_close(dumped(int8, "-backend", "blas"), ours, SAME_GRIDS_TOLERANCE)
    assert_close(exported(int8), ours, SAME_GRIDS_TOLERANCE)
    assert_close(exported(int8, "-every_op"), dumped(exact), INT8_TOLERANCE)
    assert_close(exported_for_devices(int8), ours, SAME_GRIDS_TOLERANCE)
    assert_close(exported_for_devices(int8, "-every_op"), dumped(exact), INT8_TOLERANCE)


def test_convolutions_that_share_a_constant_input(quantized):
    _, int8 = quantized(section("implicit", filters=7) + section("c3", filters=8) + conv(activation="linear"))
    assert_close(exported(int8), dumped(int8), SAME_GRIDS_TOLERANCE)


MANY_OPS = "".join(
    [
        conv(batch_normalize=1) + section("maxpool", size=2, stride=2) + conv() + section("shortcut", from_=1),
        section("se", ratio=2) + section("upsample") + section("route", layers="-1,0") + section("reorg", stride=2),
        section("route", layers=-1, groups=2) + section("connected", output=5, activation="linear"),
    ]
)


@pytest.mark.parametrize("flags", [[], ["-every_op"]], ids=" ".join)
def test_no_form_saturates_without_vnni(quantized, flags):
    """With a session's default options, as a user has them. A processor with VNNI shows only the weights' type."""
    _, int8 = quantized(conv(filters=32, activation="relu") + conv(activation="linear") * 2)
    expected = exported_for_devices(int8, *flags)
    assert_close(exported(int8, *flags), expected, SAME_GRIDS_TOLERANCE)
    arrays = onnx.load(int8.folder / "net.onnx").graph.initializer
    assert {array.data_type for array in arrays if len(array.dims) == 4} == {onnx.TensorProto.UINT8}


@pytest.mark.parametrize(
    ("flags", "byte", "weight_byte"),
    [
        ([], np.uint8, np.uint8),
        (["-signed_weights"], np.int8, np.int8),
        (["-signed_weights", "-unsigned"], np.uint8, np.int8),
    ],
)
def test_every_operator_lies_between_q_and_dq(quantized, flags, byte, weight_byte):
    exact, int8 = quantized(MANY_OPS)
    outputs = exported(int8, "-every_op", *flags)
    if weight_byte == np.uint8:  # signed ones may saturate
        assert_close(outputs, dumped(exact), INT8_TOLERANCE)
    graph = onnx.load(int8.folder / "net.onnx").graph
    arrays = {array.name: onnx.numpy_helper.to_array(array) for array in graph.initializer}
    producers = {node.output[0]: node for node in graph.node}
    readers = defaultdict(set)
    for node in graph.node:
        for name in node.input:
            readers[name].add(node.op_type)

    operators = [node for node in graph.node if not node.op_type.endswith(("uantizeLinear", "Identity"))]
    assert {"Conv", "Gemm", "MaxPool", "Add", "Mul", "Resize", "Concat", "Slice"} < {op.op_type for op in operators}
    for node in operators:
        sources = {producers[name].op_type for name in node.input if name and name not in arrays}
        assert sources == {"Conv" if node.op_type == "Relu" else "DequantizeLinear"}, node.name
        assert readers[node.output[0]] in ({"QuantizeLinear"}, {"Relu"}), node.name
        if node.op_type in ("Conv", "Gemm"):
            (_, step, zero), (weights, scales, middles), (bias, bias_steps, _) = (
                [arrays.get(name) for name in producers[operand].input] for operand in node.input
            )
            assert (zero.dtype, weights.dtype, bias.dtype) == (byte, weight_byte, np.int32)
            assert set(middles) == {128 if weight_byte == np.uint8 else 0}
            assert np.abs(weights.reshape(len(scales), -1).astype(int) - middles[:, None]).max(1).tolist() == [
                127
            ] * len(scales)
            assert np.array_equal(bias_steps, step * scales)


@pytest.mark.parametrize("floats", ["0", "2", "4", "9", "0,2,4,9"])
def test_layers_in_floats(quantized, floats):
    exact, int8 = quantized(MANY_OPS, floats)
    ours = dumped(int8)
    assert_close(ours, dumped(exact), 1e-4 if floats == "0,2,4,9" else INT8_TOLERANCE)
    assert_close(exported(int8), ours, SAME_GRIDS_TOLERANCE)
    assert_close(exported(int8, "-every_op"), dumped(exact), INT8_TOLERANCE)
