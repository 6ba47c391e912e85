"""`-raw`, and through it the reading of ONNX files."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

WEIGHTS = np.float32([[1, -2, 0.5], [0.25, 3, -1]]).reshape(2, 3, 1, 1)
IMAGE = np.random.default_rng(0).random((3, 4, 6), np.float32)
CONVOLVED = np.einsum("oc,chw->ohw", WEIGHTS[..., 0, 0], IMAGE)[None]


def model_of(*nodes, constants=(), outputs=("y",), opset=13):
    """Its first node is a convolution from `image` and `w` to `c`."""
    graph = helper.make_graph(
        [helper.make_node("Conv", ["image", "w"], ["c"]), *nodes],
        "net",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["n", 3, "h", "w"])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(WEIGHTS, "w"), *constants],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)


def plain():
    return model_of(outputs=["c"])


DUMP = "dump net.onnx x.npy -raw -out out"


@pytest.fixture(autouse=True)
def image(work):
    np.save(work / "x.npy", IMAGE)


@pytest.fixture
def dumped(run, work):
    def call(model, **saving):
        onnx.save(model, work / "net.onnx", **saving)
        run(DUMP)
        return [np.load(work / f"out/output{index}.npy") for index in range(len(model.graph.output))]

    return call


@pytest.fixture
def refusal(refused, work):
    def call(model):
        (work / "net.onnx").write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        return refused(DUMP)

    return call


def test_dump_writes_the_outputs_of_a_batch_in_the_files_order(dumped, work):
    np.save(work / "x.npy", np.stack([IMAGE, -IMAGE]))
    nodes = helper.make_node("ArgMax", ["c"], ["best"], axis=1), helper.make_node("ReduceSum", ["c"], ["y"], keepdims=0)
    best, convolved, total = dumped(model_of(*nodes, outputs=["best", "c", "y"]))
    np.testing.assert_allclose(convolved, [CONVOLVED[0], -CONVOLVED[0]], atol=1e-6)
    assert best.dtype == np.int64
    assert np.array_equal(best, convolved.argmax(1, keepdims=True))
    assert total.shape == ()


def test_profile_times_the_rest_of_the_file_too(run, work):
    onnx.save(model_of(helper.make_node("Sin", ["c"], ["y"])), work / "net.onnx")
    reports = json.loads(run("profile net.onnx -raw -size 7x5,9 -runs 1 -json").stdout)
    assert [(each["width"], each["height"], each["tail_ms"] > 0) for each in reports] == [(7, 5, True), (9, 9, True)]
    assert "the file's other nodes" in run("profile net.onnx -raw -size 8 -runs 1").stdout


def test_raw_takes_only_an_onnx_file_and_an_array(refused, work):
    onnx.save(plain(), work / "net.onnx")
    assert "is not an ONNX file" in refused("dump net.cfg net.weights x.npy -raw -out out")
    assert "is not an ONNX file" in refused("profile net.cfg -raw")
    assert "is not a .npy file" in refused("dump net.onnx two.png -raw -out out")
    assert "takes an input of ?x3x8x8, not 1x3x4x6" in refused(DUMP, "-size 8")


def test_a_published_detector_agrees_with_onnx_runtime(run, work, shared):
    file = shared / "onnx/models/yunet.onnx"
    pixels = np.random.default_rng(0).random((1, 3, 96, 128), np.float32) * 255
    np.save(work / "x.npy", pixels)
    run("dump", file, "x.npy -raw -out out")
    session = onnxruntime.InferenceSession(file)
    for index, wanted in enumerate(session.run(None, {session.get_inputs()[0].name: pixels})):
        found = np.load(work / f"out/output{index}.npy")
        assert found.shape == wanted.shape
        assert np.linalg.norm(found - wanted) <= 2e-4 * np.linalg.norm(wanted)


def test_constants_come_in_every_type_and_form(dumped):
    halves = [6e-8, -65504, 0.5]
    lists = {"FLOAT16": halves, "BFLOAT16": [1.5, -2], "DOUBLE": [0.25], "FLOAT": [3.5], "BOOL": [1, 0]}
    lists |= {"INT8": [-128], "UINT8": [255], "INT16": [-300], "INT32": [-70000], "INT64": [-5], "UINT32": [2**31]}
    typed = [helper.make_tensor(kind, getattr(TensorProto, kind), [len(v)], v) for kind, v in lists.items()]
    raw = [numpy_helper.from_array(numpy_helper.to_array(tensor), f"raw {tensor.name}") for tensor in typed]
    values, indices = numpy_helper.from_array(np.float32([7])), numpy_helper.from_array(np.int64([[1, 0]]))
    forms = {"value_int": 4, "value_ints": [1, 2], "value_float": 0.5, "value_floats": [1.5, 2.5]}
    forms |= {"value": values, "sparse_value": helper.make_sparse_tensor(values, indices, [2, 2])}
    nodes = [helper.make_node("Constant", [], [key], **{key: value}) for key, value in forms.items()]
    names = [tensor.name for tensor in typed + raw] + list(forms)
    outputs = dumped(model_of(*nodes, constants=typed + raw, outputs=[*names, "c"]))
    wanted = list((lists | {"FLOAT16": np.float16(halves).tolist()}).values()) * 2
    assert [output.tolist() for output in outputs[:-1]] == [*wanted, 4, [1, 2], 0.5, [1.5, 2.5], [7], [[0, 0], [7, 0]]]


def test_nodes_may_be_out_of_order_and_weights_listed_as_inputs(dumped):
    model = model_of(helper.make_node("Sin", ["n"], ["y"]), helper.make_node("Neg", ["c"], ["n"]), opset=7)
    model.graph.input.insert(0, helper.make_tensor_value_info("w", TensorProto.FLOAT, WEIGHTS.shape))
    np.testing.assert_allclose(dumped(model)[0], np.sin(-CONVOLVED), atol=1e-6)


def test_external_weights_come_only_from_the_files_own_folder(dumped, refused, work):
    (output,) = dumped(plain(), save_as_external_data=True, location="w.data", size_threshold=0)
    np.testing.assert_allclose(output, CONVOLVED, atol=1e-6)
    model = onnx.load(work / "net.onnx", load_external_data=False)
    (work / "inner").mkdir()
    (work / "inner/link").symlink_to("../w.data")
    (work / "inner/short").write_bytes(b"1234")
    faults = dict.fromkeys(["../w.data", str(work / "w.data"), "link"], "outside the model's folder")
    for location, fault in (faults | {"w.data": "is missing", "short": "past the end"}).items():
        next(each for each in model.graph.initializer[0].external_data if each.key == "location").value = location
        (work / "inner/net.onnx").write_bytes(model.SerializeToString())
        assert fault in refused("dump inner/net.onnx x.npy -raw -out out")


def constant(dimensions, kind=TensorProto.FLOAT):
    return model_of(constants=[TensorProto(name="y", data_type=kind, dims=dimensions)])


def test_a_node_that_holds_graphs_is_refused_by_name(run, work):
    branch = helper.make_graph([], "branch", [], [])
    onnx.save(model_of(helper.make_node("If", ["c"], ["y"], then_branch=branch, else_branch=branch)), work / "net.onnx")
    assert "'If', at the node 'y', is not supported" in run(DUMP, status=1).stderr


def test_bad_files_are_refused_by_their_cause(refusal):
    for model, cause in [
        (b"", "is empty"),
        (b"<!DOCTYPE html><html>", "saved HTML page"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        (b"PK\x03\x04", "yolo export model=net.onnx"),
        (b"\x1c\0\0\0TFL3", "tf2onnx.convert --tflite"),
        (b'<?xml version="1.0"?>\n<net name="a">', "OpenVINO"),
        (b"hello", "is not an ONNX file"),
        (plain().SerializeToString()[:-20], "cut short"),
        (model_of(opset=6), "opset 6"),
        (model_of(), "'y', which nothing computes"),
        (model_of(helper.make_node("Neg", ["y"], ["y"])), "depend on their own outputs"),
        (model_of(helper.make_node("Neg", ["image"], ["c"])), "two values named 'c'"),
        (model_of(*[onnx.NodeProto()] * 100_000), "limit of 100000 nodes"),
        (constant([2]), "does not fit its shape"),
        (constant([1] * 9), "9 axes"),
        (constant([2**40, 2**40]), "over the limit"),
        (constant([1], TensorProto.STRING), "element type 8"),
    ]:
        assert cause in refusal(model)


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("a.pt", "yolo export model=a.pt format=onnx"), ("a.h5", "--keras a.h5"), ("a.pdmodel", "paddle2onnx")],
)
def test_another_frameworks_file_gets_the_command_that_converts_it(refused, work, name, remedy):
    (work / name).write_bytes(b"weights")
    assert remedy in refused("test", name, "two.png")
