"""RawNetwork beside ONNX Runtime: as a session, and on each operator that may follow a network's last layer."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

import dusknet

WEIGHTS = np.random.default_rng(1).normal(size=(4, 3, 1, 1)).astype(np.float32)


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def save(path, signature, body, opset=18):
    """`body` is in ONNX's text form, and may use the weights `w`."""
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : {opset}]> net {signature} {{ {body} }}')
    model.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHTS, "w"))
    onnx.helper.set_model_props(model, {"author": "Zoë"})
    onnx.save(model, path)
    return path


def assert_agree(ours, theirs):
    assert [(x.shape, x.dtype) for x in ours] == [(x.shape, x.dtype) for x in theirs]
    for found, wanted in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-5)


@pytest.fixture
def open_file(tmp_path):
    signature = "(float[batch, 3, height, ?] image) => (float[batch, 4, ?] scores, int32[batch, ?] best)"
    body = """c = Conv(image, w) shape = Constant<value_ints = [0, 4, -1]>() scores = Reshape(c, shape)
        wide = ArgMax<axis = 1, keepdims = 0>(scores) best = Cast<to = 6>(wide)"""
    return save(tmp_path / "open.onnx", signature, body)


@pytest.fixture
def fixed_file(tmp_path):
    return save(tmp_path / "fixed.onnx", "(float[1, 3, 5, 6] image) => (float[1, 4, 5, 6] y)", "y = Conv(image, w)")


def test_it_describes_the_file_as_a_session_does(open_file):
    ours, theirs = dusknet.RawNetwork(open_file), onnxruntime.InferenceSession(open_file)
    for ports in ("get_inputs", "get_outputs"):
        found, wanted = ([(p.name, p.type, p.shape) for p in getattr(each, ports)()] for each in (ours, theirs))
        assert found == wanted
    for field in ("producer_name", "graph_name", "description", "custom_metadata_map"):
        assert getattr(ours.get_modelmeta(), field) == getattr(theirs.get_modelmeta(), field)


def test_threads_share_it_and_it_follows_the_shape_of_each_input(open_file):
    ours, theirs = dusknet.RawNetwork(open_file, threads=2), onnxruntime.InferenceSession(open_file)
    feeds = [{"image": noise(1 + index % 3, 3, 4 + index % 7, 9)} for index in range(42)]
    with ThreadPoolExecutor(4) as pool:
        for feed, outputs in zip(feeds, pool.map(lambda feed: ours.run(None, feed), feeds), strict=True):
            assert_agree(outputs, theirs.run(None, feed))
    assert_agree(ours.run(["best"], feeds[0]), theirs.run(["best"], feeds[0]))


def test_a_file_for_one_image_takes_a_batch_in_any_layout_and_pickles(fixed_file):
    images = noise(3, 5, 6, 3).transpose(0, 3, 1, 2).astype(np.float64)
    (output,) = pickle.loads(pickle.dumps(dusknet.RawNetwork(fixed_file))).run(None, {"image": images})
    np.testing.assert_allclose(output, np.einsum("oc,nchw->nohw", WEIGHTS[..., 0, 0], images), atol=1e-5)
    assert output.flags.writeable


def test_a_size_replaces_that_of_the_file(fixed_file):
    (output,) = dusknet.RawNetwork(fixed_file, size=(8, 2)).run(None, {"image": noise(1, 3, 2, 8)})
    assert output.shape == (1, 4, 2, 8)


def test_a_file_with_an_open_size_need_not_work_at_every_size(tmp_path):
    body = "c = Conv(image, w) shape = Constant<value_ints = [1, 4, 1, 6]>() r = Reshape(c, shape) y = Sin(r)"
    file = save(tmp_path / "line.onnx", "(float[1, 3, ?, ?] image) => (float[1, 4, 1, 6] y)", body)
    network, feed = dusknet.RawNetwork(file), {"image": noise(1, 3, 1, 6)}
    assert_agree(network.run(None, feed), onnxruntime.InferenceSession(file).run(None, feed))
    with pytest.raises(dusknet.Error, match="cannot reshape"):
        network.run(None, {"image": noise(1, 3, 2, 6)})


def test_an_input_may_have_its_channels_last(tmp_path):
    body = "planar = Transpose<perm = [0, 3, 1, 2]>(image) y = Conv(planar, w)"
    file = save(tmp_path / "last.onnx", "(float[2, 5, 6, 3] image) => (float[2, 4, 5, 6] y)", body)
    feed = {"image": noise(2, 5, 6, 3)}
    assert_agree(dusknet.RawNetwork(file).run(None, feed), onnxruntime.InferenceSession(file).run(None, feed))


def test_mistakes_are_named(fixed_file):
    network = dusknet.RawNetwork(fixed_file)
    for shape in [(1, 3, 6, 5), (3, 5, 6), (0, 3, 5, 6)]:
        with pytest.raises(dusknet.Error, match="takes an input of 1x3x5x6, not " + "x".join(map(str, shape))):
            network.run(None, {"image": noise(*shape)})
    with pytest.raises(ValueError, match="give just 'image'"):
        network.run(None, {"images": noise(1, 3, 5, 6)})
    with pytest.raises(ValueError, match="no output 'z'"):
        network.run(["z"], {"image": noise(1, 3, 5, 6)})
    with pytest.raises(dusknet.Error, match="is not an ONNX file"):
        dusknet.RawNetwork("cpuNet")
    with pytest.raises(FileNotFoundError):
        dusknet.RawNetwork(fixed_file.with_name("missing.onnx"))


def integers(name, *values):
    return f"{name} = Constant<value = int64[{len(values)}] {{{', '.join(map(str, values))}}}>() "


def reals(name, *values):
    dimensions = f"[{len(values)}]" if len(values) > 1 else ""
    return f"{name} = Constant<value = float{dimensions} {{{', '.join(str(float(x)) for x in values)}}}>() "


# No layer has a sine, so all that follows one runs in the evaluator. x is 2x4x5x6 from -1 to 1, p is positive, i has
# integers from -9 to 9, b booleans, r is 2x4x5x1, and m is 4x6.
PRELUDE = (
    "c = Conv(image, w) x = Sin(c) p = Exp(x) "
    + reals("ten", 9.9)
    + reals("half", 0.5)
    + integers("zero", 0)
    + integers("one", 1)
    + integers("three", 3)
    + integers("back", -1)
    + "big = Mul(x, ten) i = Cast<to = 7>(big) b = Greater(x, half) r = ReduceMax<keepdims = 1>(x, back) "
    + integers("even", 0, 2)
    + "m = ReduceMean<keepdims = 0>(x, even) "
)
OLD_PRELUDE = "c = Conv(image, w) x = Sin(c) "
UNARY = """Abs Acos Asin Atan Ceil Cos Elu Erf Exp Floor HardSigmoid HardSwish Identity LeakyRelu Neg Relu Sigmoid Sign
    Softplus Tan Tanh GlobalAveragePool GlobalMaxPool Flatten Softmax LogSoftmax LpNormalization Transpose IsNaN
    Shape Size ArgMax ArgMin""".split()
REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare".split()
OPERATORS = [
    *(f"y = {op}(x)" for op in UNARY),
    *(f"y = {op}(p)" for op in ("Log", "Sqrt", "Reciprocal")),
    *(f"y = {op}(big)" for op in ("Round", "Exp", "Sigmoid")),
    *(f"y = {op}(x, r)" for op in "Add Sub Mul Div Min Max Mean PRelu Less LessOrEqual Equal GreaterOrEqual".split()),
    *(f"y = {op}(i, three)" for op in "Add Sub Mul Div Min Max Mod Mod<fmod=1> Pow Greater Equal".split()),
    *(
        f"y = {op}(i)"
        for op in ("Abs", "Neg", "Sign", "Cast<to=1>", "Cast<to=9>", "Cast<to=2>", "ReduceSum", "ReduceMin")
    ),
    *(f"n = Less(r, x) o = Not(n) y = {op}(b, o)" for op in ("And", "Or", "Xor")),
    *(f"y = Reduce{kind}<keepdims = 0>(p, even)" for kind in REDUCTIONS),
    "y = Sub(r, x)",
    "y = Sum(x, r, half)",
    "y = Pow(p, r)",
    "y = Mod<fmod = 1>(big, half)",
    "y = Where(b, x, r)",
    "y = Clip(x, , half)",
    "y = CastLike(big, i)",
    "y = Softmax<axis = 1>(big)",
    "y = ArgMax<axis = -1, select_last_index = 1>(i)",
    "y = ReduceSum<noop_with_empty_axes = 1>(x)",
    "y = CumSum<reverse = 1, exclusive = 1>(x, one)",
    "y = Shape<start = -3, end = 3>(x)",
    "y = Flatten<axis = -1>(x)",
    "y = Squeeze(r)",
    "y = Unsqueeze(x, even)",
    integers("s", 0, -1, 3) + "y = Reshape(x, s)",
    "y = Transpose<perm = [2, 0, 3, 1]>(x)",
    "y = Concat<axis = -1>(x, r, p)",
    "u, v, y = Split<axis = 2, num_outputs = 3>(x)",
    integers("s", 1, 3) + "u, y = Split<axis = 1>(x, s)",
    integers("s", -2, 1)
    + integers("e", -99, 99)
    + integers("a", 3, 2)
    + integers("t", -2, 3)
    + "y = Slice(x, s, e, a, t)",
    "y = Slice(x, three, one, one)",
    integers("s", 3, 1, 1, 1, 7) + "y = Expand(r, s)",
    integers("s", 1, 2, 1, 3) + "y = Tile(x, s)",
    *(
        integers("s", 0, 1, 2, 3, 0, 0, 1, 2) + f'y = Pad<mode = "{mode}">(x, s, half)'
        for mode in ("constant", "edge", "reflect")
    ),
    integers("s", -1, 2) + "y = Pad(x, s, , back)",
    *(f'y = DepthToSpace<blocksize = 2, mode = "{mode}">(x)' for mode in ("DCR", "CRD")),
    "d = DepthToSpace<blocksize = 2>(x) y = SpaceToDepth<blocksize = 2>(d)",
    "s = Shape(x) k = ConstantOfShape<value = float[1] {2.5}>(s) y = Add(x, k)",
    "a = ReduceMin<keepdims = 0>(big) y = Range(a, ten, half)",
    "k = Mod(i, three) y = Gather<axis = 1>(m, k)",
    "k = Mod<fmod = 1>(i, three) y = GatherElements<axis = 2>(x, k)",
    "k = NonZero(b) t = Transpose(k) y = GatherND(x, t)",
    "k = ArgMax<axis = 1>(m) y = GatherND<batch_dims = 1>(m, k)",
    "k = NonZero(b) t = Transpose(k) u = GatherND(p, t) y = ScatterND(x, t, u)",
    "k = ArgMin<axis = 3>(x) y = ScatterElements<axis = 3>(x, k, r)",
    "y, k = TopK<axis = 1>(x, three)",
    "v, y = TopK<largest = 0>(i, three)",
    "t = Transpose(m) y = MatMul(x, t)",
    "v = ReduceMax<keepdims = 0>(m, zero) y = MatMul(x, v)",
    "y = Gemm<transB = 1, alpha = 2.0, beta = 3.0>(m, m, half)",
    "y = Gemm<transA = 1>(m, m)",
    'y = Einsum<equation = "bchw,cw->bhc">(x, m)',
    reals("s", 1, 2, 3, 4, 5, 6) + "y = LayerNormalization(x, s, s)",
    reals("s", 1, 2, 3, 4) + "y = BatchNormalization(x, s, s, s, s)",
    reals("s", 0.1, 0.2, 0.03, 0.4) + "z = Constant<value = int8[4] {-3, 0, 5, 9}>() y = QuantizeLinear(big, s, z)",
    reals("s", 0.02) + "q = QuantizeLinear(big, s) y = DequantizeLinear(q, s)",
    *(
        integers("s", 2, 30, 4)
        + integers("t", 2, 4, 30)
        + "boxes = Reshape(p, s) scores = Reshape(x, t) "
        + reals("overlap", 0.2)
        + f"y = NonMaxSuppression<center_point_box = {centred}>(boxes, scores, three, overlap, half)"
        for centred in (0, 1)
    ),
]
OLD_OPERATORS = [
    "y = Softmax(x)",
    "y = LogSoftmax<axis = 2>(x)",
    "y = Clip<min = -0.5>(x)",
    "y = Slice<starts = [1], ends = [-1], axes = [2]>(x)",
    "u, y = Split<axis = 3, split = [2, 4]>(x)",
    "y = Pad<pads = [0, 0, 1, 0, 0, 0, 0, 2], value = 3.0>(x)",
    "y = ReduceSum<axes = [1, -1]>(x)",
    "y = Unsqueeze<axes = [0, 3]>(x)",
    "y, k = TopK<k = 2>(x)",
]


@pytest.mark.parametrize(
    ("opset", "bodies"),
    [(18, [PRELUDE + body for body in OPERATORS]), (9, [OLD_PRELUDE + body for body in OLD_OPERATORS])],
)
def test_the_operators_agree_with_onnx_runtime(tmp_path, opset, bodies):
    onnxruntime.set_default_logger_severity(3)
    feed = {"image": noise(2, 3, 5, 6)}
    faults = []
    for body in bodies:
        file = save(tmp_path / "op.onnx", "(float[2, 3, 5, 6] image) => (float[2, 4, 5, 6] x)", body, opset)
        model = onnx.shape_inference.infer_shapes(onnx.load(file))
        model.graph.output.extend(info for info in model.graph.value_info if info.name == "y")
        onnx.save(model, file)
        wanted = onnxruntime.InferenceSession(file).run(["y"], feed)
        try:
            assert_agree(dusknet.RawNetwork(file, threads=1).run(["y"], feed), wanted)
        except (AssertionError, dusknet.Error) as fault:
            faults.append(f"{body.removeprefix(PRELUDE)}: {fault}")
    assert faults == []
