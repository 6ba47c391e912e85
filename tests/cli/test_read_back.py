"""Our own export reads back as the model that it was made from."""

import json

import numpy as np
import onnx
import pytest

from cli.conftest import write_weights

CFG = """# Kept, as are the training settings
[net]
width=32
height=32
channels=3
learning_rate=0.0042

[convolutional]
batch_normalize=1
filters=64
size=16
stride=16
activation=leaky

[convolutional]
filters=7
size=1
activation=linear

[yolo]
classes=2
num=1
mask=0
anchors=8,8
"""


@pytest.fixture(autouse=True)
def normalized(labelled):
    """Replaces net.cfg by one with batch norm, a channel that it switches off, and weights that are denormal."""
    random = np.random.default_rng(0)
    bias, scale, mean, variance = random.uniform(0.1, 2, (4, 64))
    filters = random.normal(0, 0.05, (64, 768))
    scale[3], filters[5, :9] = 0, 1e-40
    (labelled / "net.cfg").write_text(CFG)
    write_weights(
        labelled / "net.weights", bias, scale, mean, variance, filters, np.zeros(7), random.normal(0, 0.1, 7 * 64)
    )


@pytest.fixture
def found(run, work):
    def call(*model):
        run("test", *model, "two.png -thresh 0.01 -threads 1 -out found.json")
        objects = json.loads((work / "found.json").read_text())[0]["objects"]
        assert objects
        return objects

    return call


def test_the_cfg_the_names_and_every_bit_of_the_weights_come_back(run, work, found):
    run("export net.cfg net.weights -out one.onnx")
    assert found("one.onnx") == found("net.cfg net.weights")
    run("import one.onnx -out back")
    assert (work / "back/model.cfg").read_text() == CFG
    assert (work / "back/model.names").read_text() == "red\nblue\n"
    weights = (work / "net.weights").read_bytes()
    assert (work / "back/model.weights").read_bytes()[20:] == weights[20:]
    assert (work / "one.onnx").stat().st_size < 1.2 * len(weights)


def test_the_size_and_the_letterbox_of_the_export_stay_with_it(run, found):
    run("export net.cfg net.weights -out one.onnx -size 64x48 -letter_box")
    assert found("one.onnx") == found("net.cfg net.weights -size 64x48 -letter_box")


@pytest.mark.parametrize("flags", ["", "-signed_weights -every_op"])
def test_an_int8_model_comes_back(run, work, found, flags):
    run("quantize set.data net.cfg net.weights -out net.int8 -float none")
    run("export net.cfg net.int8 -out one.onnx", flags)
    assert found("one.onnx") == found("net.cfg net.int8")
    assert (work / "one.onnx").stat().st_size < 1.3 * (work / "net.int8").stat().st_size


def test_a_file_that_was_changed_gives_no_stale_weights(run, work, found):
    run("export net.cfg net.weights -out one.onnx")
    model = onnx.shape_inference.infer_shapes(onnx.load(work / "one.onnx"))
    onnx.save(model, work / "annotated.onnx")
    assert found("annotated.onnx") == found("one.onnx")
    next(node for node in model.graph.node if node.op_type == "LeakyRelu").attribute[0].f = 0.2
    onnx.save(model, work / "changed.onnx")
    assert "has been changed since it was exported" in run("test changed.onnx two.png", status=1).stderr


@pytest.mark.parametrize(
    ("key", "change", "cause"),
    [
        ("dusknet", lambda text: text.replace('"version":1', '"version":2'), "has version 2"),
        ("dusknet", lambda text: text[:-1], "damaged metadata"),
        ("dusknet_data", lambda text: text[:-8], "damaged metadata"),
    ],
)
def test_metadata_that_cannot_be_read_is_refused(run, refused, work, key, change, cause):
    run("export net.cfg net.weights -out one.onnx")
    model = onnx.load(work / "one.onnx")
    entry = next(entry for entry in model.metadata_props if entry.key == key)
    entry.value = change(entry.value)
    onnx.save(model, work / "one.onnx")
    assert cause in refused("test one.onnx two.png")
