"""Nodes become the sections that a person would write, and compute what ONNX Runtime does."""

import re
import subprocess

import numpy as np
import pytest
from graphs import Graph, reference

BIG = 2**62


@pytest.fixture
def run(detector, tmp_path):
    return lambda *words: subprocess.run([detector, *map(str, words)], cwd=tmp_path, capture_output=True, text=True)


@pytest.fixture
def agrees(run, tmp_path):
    """Holds the file's outputs against ONNX Runtime's. Returns the message if the file is refused."""

    def check(graph, *outputs):
        path = graph.save(tmp_path / "model.onnx", *outputs)
        image = graph.random.uniform(-2, 2, graph.shape).astype(np.float32)
        np.save(tmp_path / "input.npy", image)
        done = run("dump", path, "input.npy", "-raw", "-out", "dump")
        if done.returncode != 0:
            return done.stderr
        for index, wanted in enumerate(reference(path, image)):
            np.testing.assert_allclose(np.load(tmp_path / f"dump/output{index}.npy"), wanted, atol=2e-4, rtol=2e-4)
        return None

    return check


def focus(g, x):
    phases = [g.Slice(x, [y, x0], [BIG, BIG], [2, 3], [2, 2]) for x0 in (0, 1) for y in (0, 1)]
    return g.Concat(*phases, axis=1)


def attention_on_planes(g, x):
    """As YOLO11 has it, with two heads."""
    table = g.Reshape(g.conv(x, 8, 16), [1, 2, 8, 192])
    queries, keys, values = g.Split(table, [2, 2, 4], axis=2, outputs=3)
    weights = g.Softmax(g.Mul(g.MatMul(g.Transpose(queries, perm=[0, 1, 3, 2]), keys), 2**-0.5), axis=-1)
    return g.Reshape(g.MatMul(values, g.Transpose(weights, perm=[0, 1, 3, 2])), [1, 8, 12, 16])


def attention_on_tokens(g, x):
    """As a vision transformer has it, in three areas."""
    tokens = g.MatMul(g.Transpose(g.Reshape(x, [1, 8, -1]), perm=[0, 2, 1]), g.normal(8, 24, scale=0.2))
    table = g.Transpose(g.Reshape(tokens, [3, 64, 3, 2, 4]), perm=[2, 0, 3, 1, 4])
    queries, keys, values = (g.Gather(table, index, axis=0) for index in range(3))
    weights = g.Softmax(g.MatMul(g.Div(queries, 3.0), g.Transpose(keys, perm=[0, 1, 3, 2])), axis=-1)
    mixed = g.Reshape(g.Transpose(g.MatMul(weights, values), perm=[0, 2, 1, 3]), [1, 12, 16, 8])
    return g.Transpose(mixed, perm=[0, 3, 1, 2])


def spelled_out_layer_norm(g, x):
    centred = g.Sub(x, g.ReduceMean(x, axes=[1]))
    deviation = g.Sqrt(g.Add(g.ReduceMean(g.Pow(centred, 2.0), axes=[1]), 1e-6))
    return g.Add(g.Mul(g.Div(centred, deviation), g.normal(8, 1, 1)), g.normal(8, 1, 1))


def channels_last(g, x, change):
    return g.Transpose(change(g.Transpose(x, perm=[0, 2, 3, 1])), perm=[0, 3, 1, 2])


def tanh_gelu(g, x):
    inner = g.Mul(g.Add(x, g.Mul(g.Pow(x, 3.0), 0.044715)), 0.7978846)
    return g.Mul(g.Mul(x, 0.5), g.Add(g.Tanh(inner), 1.0))


def sizes_from_shape(g, x):
    small = g.MaxPool(x, kernel_shape=[5, 5], strides=[5, 5])
    return g.Resize(small, "", "", g.Shape(x), mode="linear", coordinate_transformation_mode="align_corners")


def batch_norm(g, x):
    return g.BatchNormalization(x, g.normal(8), g.normal(8), g.normal(8), g.normal(8) ** 2 + 0.5, epsilon=1e-3)


def shuffle(g, x):
    return g.Reshape(g.Transpose(g.Reshape(x, [1, 2, 4, 12, 16]), perm=[0, 2, 1, 3, 4]), [1, -1, 12, 16])


def unshuffle(g, x):
    return g.Reshape(g.Transpose(g.Reshape(x, [1, 8, 6, 2, 8, 2]), perm=[0, 1, 3, 5, 2, 4]), [1, 32, 6, 8])


def deconvolve(g, x, size, group=1, **attributes):
    return g.ConvTranspose(x, g.normal(8, 8 // group, size, size, scale=0.3), g.normal(8), group=group, **attributes)


def stacked_sum(g, x):
    """As YOLOv9e joins its branches."""
    return g.ReduceSum(g.Concat(*(g.Unsqueeze(y, [0]) for y in (x, g.Relu(x), g.Tanh(x))), axis=0), [0], keepdims=0)


def split_attention(g, x):
    """As ResNeSt weighs two halves."""
    shares = g.Softmax(g.Reshape(g.GlobalAveragePool(x), [1, 2, 4]), axis=1)
    return g.ReduceSum(g.Mul(g.Reshape(x, [1, 2, 4, 12, 16]), g.Reshape(shares, [1, 2, 4, 1, 1])), [1], keepdims=0)


def channel_attention(g, x):
    gates = g.Conv(g.Reshape(g.ReduceMean(x, axes=[2, 3]), [1, 1, 8]), g.normal(1, 1, 3), pads=[1, 1])
    return g.Mul(x, g.Reshape(g.Sigmoid(gates), [1, 8, 1, 1]))


# What comes between two convolutions, the channels that it leaves, and the sections that it should add to those two.
CASES = {
    "swish": (lambda g, x: g.Mul(x, g.Sigmoid(x)), 8, ""),
    "hard swish by clip": (lambda g, x: g.Div(g.Mul(x, g.Clip(g.Add(x, 3.0), 0.0, 6.0)), 6.0), 8, ""),
    "hard swish by hard sigmoid": (lambda g, x: g.Mul(x, g.HardSigmoid(x, alpha=1 / 6)), 8, ""),
    "mish": (lambda g, x: g.Mul(x, g.Tanh(g.Softplus(x))), 8, ""),
    "gelu": (lambda g, x: g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, 2**0.5)), 1.0)), 0.5), 8, ""),
    "gelu by tanh": (tanh_gelu, 8, ""),
    "nearly swish": (lambda g, x: g.Mul(x, g.Sigmoid(g.Mul(x, 1.05))), 8, "affine activation sam"),
    "hard sigmoid": (lambda g, x: g.HardSigmoid(x), 8, ""),
    "clip": (lambda g, x: g.Clip(x, -0.5, 2.0), 8, "affine"),
    "max and min": (lambda g, x: g.Min(g.Max(x, 0.0), 1.5), 8, "affine activation affine"),
    "leaky": (lambda g, x: g.LeakyRelu(x, alpha=0.2), 8, "prelu"),
    "prelu": (lambda g, x: g.PRelu(x, g.normal(8, 1, 1)), 8, "prelu"),
    "batch norm": (batch_norm, 8, ""),
    "batch norm after relu": (lambda g, x: batch_norm(g, g.Relu(x)), 8, "batchnorm"),
    "constants": (lambda g, x: g.Neg(g.Sub(2.0, g.Div(g.Sub(x, g.normal(1, 8, 1, 1)), 3.0))), 8, ""),
    "difference": (lambda g, x: g.Sub(g.Relu(x), x), 8, "activation shortcut"),
    "squeeze and excite": (lambda g, x: g.Mul(x, g.Sigmoid(g.GlobalAveragePool(x))), 8, None),
    "expanded mean": (lambda g, x: g.Add(g.Expand(g.ReduceMean(x, axes=[2, 3]), g.Shape(x)), x), 8, None),
    "less the mean": (lambda g, x: g.Sub(g.GlobalMaxPool(x), x), 8, None),
    "spatial attention": (lambda g, x: g.Mul(g.Add(g.ReduceMax(x, axes=[1]), g.ReduceSum(x, [1])), x), 8, None),
    "stacked sum": (stacked_sum, 8, "activation route activation shortcut"),
    "split attention": (split_attention, 4, None),
    "channel attention": (channel_attention, 8, "avgpool connected scale_channels"),
    "zero channels": (lambda g, x: g.Pad(x, [0, 3, 0, 0, 0, 10, 1, 0]), 21, None),
    "rows": (lambda g, x: g.Mul(x, g.AveragePool(x, kernel_shape=[1, 16])), 8, "local_avgpool scale_channels"),
    "halves swapped": (lambda g, x: g.Concat(*reversed(g.Split(x, axis=1, outputs=2)), axis=1), 8, "route"),
    "halves rejoined": (lambda g, x: g.Concat(*g.Split(x, axis=1, outputs=2), axis=1), 8, ""),
    "shuffle": (shuffle, 8, "channel_shuffle"),
    "shuffle by gather": (lambda g, x: g.Gather(x, [0, 4, 1, 5, 2, 6, 3, 7], axis=1), 8, "channel_shuffle"),
    "odd channels backwards": (lambda g, x: g.Slice(x, [-1], [-BIG], [1], [-2]), 4, "route"),
    "focus": (focus, 32, "space_to_depth"),
    "pixel unshuffle": (unshuffle, 32, "space_to_depth channel_shuffle"),
    "space to depth": (lambda g, x: g.SpaceToDepth(x, blocksize=2), 32, "space_to_depth"),
    "depth to space": (lambda g, x: g.DepthToSpace(x, blocksize=2), 2, "depth_to_space"),
    "pixel shuffle": (lambda g, x: g.DepthToSpace(x, blocksize=2, mode="CRD"), 2, "channel_shuffle depth_to_space"),
    "crop": (lambda g, x: g.Slice(x, [1, 2], [-2, BIG], [2, 3], [1, 3]), 8, "slice"),
    "pad": (lambda g, x: g.Pad(x, [0, 0, 1, 0, 0, 0, 2, 3]), 8, ""),
    "pad and pool": (lambda g, x: g.MaxPool(g.Pad(x, [0, 0, 0, 0, 0, 0, 1, 1]), kernel_shape=[2, 2]), 8, "pad maxpool"),
    "pool rounded up": (lambda g, x: g.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1), 8, "maxpool"),
    "mean with padding": (
        lambda g, x: g.AveragePool(x, kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1),
        8,
        "local_avgpool",
    ),
    "same": (lambda g, x: g.conv(x, 8, 8, 3, strides=[2, 2], auto_pad="SAME_UPPER"), 8, "convolutional"),
    "one by five": (lambda g, x: g.conv(x, 8, 8, (1, 5), dilations=[1, 2], pads=[0, 4, 0, 4], group=8), 8, None),
    "upsample": (lambda g, x: g.Resize(x, "", [1.0, 1, 3, 3]), 8, "upsample"),
    "bilinear": (lambda g, x: g.Resize(x, "", [1.0, 1, 1.5, 0.5], mode="linear"), 8, "resize"),
    "sizes from a shape": (sizes_from_shape, 8, "maxpool resize"),
    "deconvolution": (lambda g, x: deconvolve(g, x, 2, strides=[2, 2]), 8, "convolutional depth_to_space"),
    "overlapping deconvolution": (lambda g, x: deconvolve(g, x, 4, 8, strides=[2, 2], pads=[1] * 4), 8, None),
    "odd deconvolution": (
        lambda g, x: deconvolve(g, x, 3, 2, strides=[3, 3], pads=[0, 2, 1, 0], dilations=[2, 1], output_padding=[1, 0]),
        8,
        None,
    ),
    "attention": (attention_on_planes, 8, "convolutional attention"),
    "attention on tokens": (attention_on_tokens, 8, "convolutional route attention"),
    "layer norm": (lambda g, x: channels_last(g, x, lambda y: g.LayerNormalization(y, g.normal(8))), 8, "layernorm"),
    "layer norm spelled out": (spelled_out_layer_norm, 8, "layernorm"),
}


@pytest.mark.parametrize(("middle", "channels", "sections"), CASES.values(), ids=CASES)
def test_nodes_become_sections(agrees, run, tmp_path, middle, channels, sections):
    g = Graph()
    assert agrees(g, g.conv(middle(g, g.conv("x", 4, 8)), channels, 5)) is None
    assert run("import", "model.onnx", "-out", "imported").returncode == 0
    written = re.findall(r"^\[(.+)]", (tmp_path / "imported/model.cfg").read_text(), re.MULTILINE)
    assert sections is None or written == ["net", "convolutional", *sections.split(), "convolutional", "outputs"]


@pytest.mark.parametrize("pooled", [False, True])
def test_a_classifier_ends_in_layers(agrees, pooled):
    g = Graph()
    x = g.conv("x", 4, 8)
    row = g.Flatten(g.GlobalAveragePool(x) if pooled else x)
    hidden = g.Gemm(row, g.normal(8 if pooled else 1536, 6, scale=0.05), g.normal(6), alpha=0.5, beta=2.0)
    assert agrees(g, g.Softmax(g.MatMul(g.Relu(hidden), g.normal(6, 3))), hidden) is None


def test_outputs_keep_their_own_order_of_axes(agrees):
    g = Graph()
    tokens = g.Transpose(g.Reshape(g.conv("x", 4, 8), [1, 8, 3, 64]), perm=[3, 0, 2, 1])
    assert agrees(g, g.MatMul(tokens, g.normal(8, 300)), g.Exp(tokens)) is None


def factors_of(count, random):
    factors = []
    while count > 1:
        factors.append(int(random.choice([n for n in range(2, count + 1) if count % n == 0])))
        count //= factors[-1]
    return factors


def move_at_random(g, x, shape):
    """One more node that moves values, and the shape that it leaves."""
    random, axis = g.random, int(g.random.integers(1, len(shape)))
    kind = random.choice(["split", "split", "transpose", "transpose", "slice", "gather", "concat"])
    if kind == "split":
        shape = [*shape[:axis], *(factors_of(shape[axis], random) or [1]), *shape[axis + 1 :]]
        return g.Reshape(x, shape), shape
    if kind == "transpose":
        order = list(range(len(shape)))
        order.insert(int(random.integers(1, len(shape))), order.pop(axis))
        return g.Transpose(x, perm=order), [shape[index] for index in order]
    first, step = int(random.integers(shape[axis])), int(random.integers(1, 3))
    if kind == "slice":
        x, extent = g.Slice(x, [first], [BIG], [axis], [step]), len(range(first, shape[axis], step))
    elif kind == "gather":
        x, extent = g.Gather(x, random.permutation(shape[axis]), axis=axis), shape[axis]
    else:
        x, extent = g.Concat(x, g.Relu(x), axis=axis), 2 * shape[axis]
    return x, [*shape[:axis], extent, *shape[axis + 1 :]]


def test_any_rearrangement_is_right_or_refused(agrees):
    accepted = 0
    for seed in range(150):
        g = Graph(shape=(1, 4, 4, 6), seed=seed)
        x, shape = g.conv("x", 4, 8), [1, 8, 4, 6]
        for _ in range(g.random.integers(1, 4)):
            x, shape = move_at_random(g, x, shape)
        first, second = sorted(g.random.choice(range(2, len(shape)), 2, replace=False))
        image = [1, *(int(np.prod(part)) for part in (shape[:first], shape[first:second], shape[second:]))]
        refusal = agrees(g, g.conv(g.Reshape(x, image), image[1], 2, 3, pads=[1] * 4))
        assert refusal is None or "has nodes that cannot run" in refusal, seed
        accepted += refusal is None
    assert accepted >= 30, "too few to tell anything"


def test_all_that_cannot_run_is_listed_at_once(agrees):
    g = Graph()
    x = g.Resize(g.conv("x", 4, 8), "", [1.0, 1, 2, 2], mode="cubic", name="enlarge")
    x = g.LRN(g.conv(g.LRN(x, size=3, name="first norm"), 8, 8), size=3)
    refusal = agrees(g, g.Hardmax(g.conv(g.Mul(x, g.Tanh(g.Softplus(x))), 8, 8), name="choose"))
    assert refusal.splitlines()[1:] == [
        "  'Hardmax', at the node 'choose', is not supported",
        "  'LRN', at the node 'first norm' and 1 other, is not supported",
        "  'Resize', at the node 'enlarge', has mode 'cubic'",
    ]


def test_quantized_weights_become_floats_again(agrees):
    g = Graph()
    weights = g.random.integers(-127, 127, (8, 4, 3, 3), np.int8)
    assert agrees(g, g.Conv("x", g.DequantizeLinear(weights, g.normal(8) ** 2 / 100, axis=0))) is None


def test_quantized_activations_are_refused_by_name(agrees):
    g = Graph()
    rounded = g.DequantizeLinear(g.QuantizeLinear("x", 0.1, np.uint8(128), name="round"), 0.1, np.uint8(128))
    assert "quantized by another tool, with QuantizeLinear at the node 'round'" in agrees(g, g.conv(rounded, 4, 8))


def test_folded_constants_have_a_limit(agrees):
    g = Graph()
    total = g.Sum(*(g.ReduceSum(g.ConstantOfShape([2**24])) for _ in range(20)))
    assert "the limit" in agrees(g, g.Add(g.conv("x", 4, 8), total))


def test_a_node_s_name_stays_a_comment(run, tmp_path):
    g = Graph()
    g.save(tmp_path / "model.onnx", g.conv("x", 4, 8, name="a\n[maxpool]\r\nsize=2"))
    assert run("import", "model.onnx", "-out", "imported").returncode == 0
    assert "\n# 0: a?[maxpool]??size=2\n[convolutional]\n" in (tmp_path / "imported/model.cfg").read_text()
