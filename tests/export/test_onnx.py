"""ONNX Runtime, given an export, agrees with `dump` and with `test`."""

import json
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

TENSOR_TOLERANCE = 2e-4  # relative L2 error, as in the conformance cases
BOX_TOLERANCE = 2e-3


def conv(filters=8, **keys):
    return section("convolutional", **{"filters": filters, "size": 3, "pad": 1, "activation": "leaky"} | keys)


def section(kind, **keys):
    return f"[{kind}]\n" + "".join(f"{key.rstrip('_')}={value}\n" for key, value in keys.items())


def resizes(**keys):
    return section("resize", scale_x=2, scale_y=0.7, **keys) + section("resize", width=23, height=19, **keys)


def yolo(kind="yolo", entries=5, activation="linear", **keys):
    head = section(kind, classes=3, num=3, mask="0,2", anchors="4,6, 9,7, 12,15", **keys)
    return conv(2 * (entries + 3), activation=activation) + head


def region(**keys):
    return conv(16, activation="linear") + section("region", classes=3, num=2, anchors="1.5,2, 4,3", **keys)


def detection(**keys):
    head = section("detection", classes=3, coords=4, side=3, num=2, **keys)
    return section("connected", output=9 * (3 + 2 * 5), activation="logistic") + head


ACTIVATIONS = """linear leaky relu relu6 relie logistic swish mish hard_mish ramp elu selu gelu tanh loggy hardtan lhtan
    plse stair hard_swish hard_sigmoid gelu_erf normalize_channels normalize_channels_softmax
    normalize_channels_softmax_maxval""".split()
# Scaled, so that the values reach every piece of a piecewise activation.
WIDE_RANGE = conv(activation="linear") + section("upsample", stride=1, scale=8)
BODIES = {name: WIDE_RANGE + conv(activation=name) for name in ACTIVATIONS} | {
    "strided": conv(size=5, stride_x=2, stride_y=3, batch_normalize=1),
    "grouped": conv() + conv(groups=4, dilation=2),
    "antialiased": conv(stride=2, antialiasing=1),
    "shared": conv() + conv() + conv(share_index=1),
    "connected": conv() + section("connected", output=7, batch_normalize=1) + section("connected", output=5),
    "local": conv() + section("local", filters=5, size=3, stride=2, pad=1, activation="leaky"),
    "batchnorm": conv() + section("batchnorm"),
    "crop": section("crop", crop_width=14, crop_height=9),
    "maxpool-4-4": conv() + section("maxpool", size=4, stride=4),
    "maxpool-2-1": conv() + section("maxpool", size=2, stride=1),
    "maxpool-ragged": conv() + section("maxpool", size=3, stride=7),
    "maxpool-depth": conv() + section("maxpool", maxpool_depth=1, out_channels=2),
    "local_avgpool": conv() + section("local_avgpool", size=3, stride=2),
    "se": conv() + section("se", ratio=2),
    "sam": conv() + conv() + section("sam", from_=0),
    "scale_wh": conv() + conv(1) + section("scale_channels", from_=0, scale_wh=1),
    "route": conv() + conv(6) + section("route", layers="0,1", groups=2, group_id=1),
    "upsample": conv() + section("upsample", stride=3),
    "downsample": conv() + section("upsample", stride=-2),
    "reorg": conv() + section("reorg", stride=2),
    "reorg-reverse": conv() + section("reorg", stride=2, reverse=1),
    "reorg3d": conv() + section("reorg3d", stride=2),
    "shortcut-larger": conv() + conv(12, stride=2) + section("shortcut", from_=0, activation="leaky"),
    "shortcut-smaller": conv(4, stride=2) + section("upsample") + conv() + section("shortcut", from_=0),
    "shortcut-weighted": conv()
    + conv()
    + section("shortcut", from_=0, weights_type="per_channel", weights_normalization="softmax"),
    "implicit": section("implicit", filters=4, atoms=3),
    "softmax": conv() + section("softmax", groups=4, temperature=2),
    "attention": conv(28, activation="linear") + section("attention", heads=2, key_size=4, areas=2),
    "layernorm": conv() + section("layernorm"),
    "prelu": conv(activation="linear") + section("prelu") + section("affine", offset=-0.5) + section("prelu", slope=2),
    "shuffled": conv() + section("channel_shuffle") + section("route", layers=-1, channels="0,2,4,5..7,1"),
    "margins": section("pad", pads="1,0,2,3") + section("slice", margins="0,1,1,0", stride=2),
    "ceil": section("local_avgpool", size_x=3, size_y=4, stride=3, pads="1,0,1,1", ceil=1, count_padding=1),
}
ROUNDINGS = {
    "half_pixel": "round_prefer_floor",
    "pytorch_half_pixel": "ceil",
    "align_corners": "floor",
    "asymmetric": "round_prefer_ceil",
}
BODIES |= {
    f"{mode}-{coordinates}": conv() + resizes(mode=mode, coordinates=coordinates, rounding=rounding)
    for coordinates, rounding in ROUNDINGS.items()
    for mode in ("nearest", "bilinear")
}
HEADS = {
    "yolo-twice": yolo(scale_x_y=1.1) + section("route", layers=-3) + conv(stride=2) + yolo(),
    "yolo-new_coords": yolo(activation="logistic", new_coords=1, scale_x_y=2),
    "gaussian": yolo("Gaussian_yolo", entries=9),
    "gaussian-corner": yolo("Gaussian_yolo", entries=9, yolo_point="left_top"),
    "region": region(softmax=1),
    "region-classfix": region(softmax=1, classfix=-1),
    "anchor_free": conv(stride=2) + section("anchor_free", layers="0,1", classes=3, bins=5),
    "detection": detection(),
    "detection-softmax": detection(softmax=1, sqrt=1),
}


class Network:
    """A cfg with its weights, in a folder of its own."""

    def __init__(self, detector, folder, cfg, weights=None, flags=()):
        self.detector, self.folder, self.cfg, self.flags = detector, folder, cfg, flags
        self.weights = weights or folder / "net.weights"
        if not weights:
            subprocess.run([detector.with_name("seed_weights"), cfg, self.weights], check=True)

    def run(self, command, *arguments):
        line = [self.detector, command, self.cfg, self.weights, *arguments, *self.flags]
        result = subprocess.run(line, cwd=self.folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    def export(self, *flags):
        self.run("export", "-out", "net.onnx", *flags)
        onnx.checker.check_model(self.folder / "net.onnx", full_check=True)
        return onnxruntime.InferenceSession(self.folder / "net.onnx")

    def outputs(self, *flags, photo=None):
        """What ONNX Runtime makes of a photo, or else of noise. The input is left in input.png and input.npy."""
        session = self.export(*flags)
        _, channels, height, width = session.get_inputs()[0].shape
        pixels = np.random.default_rng(0).integers(0, 256, (height, width, channels), np.uint8)
        if photo:
            pixels = np.asarray(Image.open(photo).convert("RGB").resize((width, height)))
        image = np.ascontiguousarray(pixels.transpose(2, 0, 1) / np.float32(255))
        Image.fromarray(pixels.squeeze()).save(self.folder / "input.png", compress_level=0)
        np.save(self.folder / "input.npy", image)
        values = session.run(None, {"image": image[None]})
        return {output.name: value[0] for output, value in zip(session.get_outputs(), values, strict=True)}

    def check_raw(self):
        outputs = {name.removeprefix("layer_"): value for name, value in self.outputs("-raw").items()}
        self.run("dump", "input.npy", "-out", "dump", "-layers", ",".join(name.split("_")[0] for name in outputs))
        for layer, actual in outputs.items():
            expected = np.load(self.folder / f"dump/{layer}.npy")
            assert actual.shape == expected.shape
            assert np.linalg.norm(actual - expected) < TENSOR_TOLERANCE * np.linalg.norm(expected)

    def check_boxes(self, most, photo=None):
        """Compares about the `most` best, without NMS. One that scores at the threshold may be on either side."""
        outputs = self.outputs(photo=photo)
        boxes, scores = outputs["boxes"], outputs["scores"]
        best = np.sort(scores, axis=None)[-most:]
        threshold = max(float(best[0]) - 2 * BOX_TOLERANCE, BOX_TOLERANCE)
        exported = np.array([[k, scores[i, k], *boxes[i]] for i, k in np.argwhere(scores > threshold)])

        self.run("test", "input.png", "-thresh", str(threshold), "-nms", "1", "-out", "result.json")
        objects = json.loads((self.folder / "result.json").read_text())[0]["objects"]
        found = np.array([[o["class_id"], o["confidence"], *o["relative_coordinates"].values()] for o in objects])
        for rows, others in ((exported, found), (found, exported)):
            sure = rows[rows[:, 1] > threshold + BOX_TOLERANCE]
            assert len(sure) > 0
            for row in sure[np.argsort(-sure[:, 1])][:most]:
                assert np.isclose(others, row, rtol=BOX_TOLERANCE, atol=BOX_TOLERANCE).all(axis=1).any(), row


@pytest.fixture
def generated(detector, tmp_path):
    def make(layers, **net):
        cfg = tmp_path / "net.cfg"
        cfg.write_text(section("net", **{"width": 20, "height": 12, "channels": 3} | net) + layers)
        return Network(detector, tmp_path, cfg)

    return make


@pytest.mark.parametrize("name", BODIES)
def test_every_op_and_activation(generated, name):
    generated(BODIES[name]).check_raw()


@pytest.mark.parametrize("name", HEADS)
def test_every_head(generated, name):
    network = generated(conv(stride=2) + HEADS[name])
    network.check_raw()
    network.check_boxes(most=1000)


@pytest.mark.parametrize("family", "yolov3 yolov4 yolov5 yolov6 yolov7 yolov8 mobile cpunet squeezed-edge".split())
def test_every_family(detector, root, tmp_path, family):
    network = Network(detector, tmp_path, root / f"cfg/families/{family}.cfg", flags=["-size", "96x64"])
    network.check_raw()
    network.check_boxes(most=100)


def test_a_classifier_gives_one_row_of_scores(generated):
    network = generated(conv(5) + section("avgpool") + section("softmax") + section("cost"), channels=1)
    (raw,) = network.outputs("-raw").values()
    np.testing.assert_array_equal(network.outputs()["scores"], raw.ravel())
    metadata = network.export().get_modelmeta().custom_metadata_map
    assert (metadata["pixels"], metadata["resize"]) == ("grey / 255", "centre_crop")


def test_the_file_says_how_to_use_it(generated, tmp_path):
    names = ['a "b"', "007", "stop é"]
    (tmp_path / "net.names").write_text("\n".join(names), encoding="utf-8")
    session = generated(yolo(nms_kind="diounms", beta_nms=0.5), letter_box=1).export("-size", "8x6")
    assert {tensor.name: tensor.shape for tensor in session.get_inputs() + session.get_outputs()} == {
        "image": [1, 3, 6, 8],
        "boxes": [1, 96, 4],
        "scores": [1, 96, 3],
    }
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata.pop("class_names")) == names
    del metadata["dusknet"], metadata["dusknet_data"]
    assert metadata == {"pixels": "RGB / 255", "resize": "letterbox", "nms": "diou beta=0.5"}


def test_common_layers_keep_the_spelling_that_runtimes_fuse(generated, tmp_path):
    layers = conv(batch_normalize=1) + section("maxpool", size=2, stride=2) + section("connected", activation="relu")
    generated(layers).export("-raw")
    nodes = onnx.load(tmp_path / "net.onnx").graph.node
    assert [node.op_type for node in nodes][:5] == ["Conv", "LeakyRelu", "MaxPool", "Flatten", "Gemm"]
    assert onnx.helper.get_node_attr_value(nodes[2], "pads") == [0, 0, 0, 0]


def test_a_network_past_the_formats_limit_is_refused(detector, tmp_path):
    outputs, inputs = 2048, 512 * 512
    (tmp_path / "net.cfg").write_text(
        section("net", width=512, height=512, channels=1) + section("connected", output=outputs)
    )
    with (tmp_path / "net.weights").open("wb") as weights:
        weights.write(np.array([0, 2, 5, 0, 0], np.int32).tobytes())
        weights.truncate(20 + 4 * outputs * (inputs + 1))  # sparse: it takes no room
    command = [detector, "export", "net.cfg", "net.weights", "-out", "net.onnx"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode != 0
    assert "no more than 2 GB" in result.stderr
    assert not (tmp_path / "net.onnx").exists()


def check_case(detector, folder, path):
    case = json.loads(path.read_text())
    weights = path.parent / case["weights"] if "weights" in case else None
    flags = ["-size", "{}x{}".format(*case["size"])] if "size" in case else []
    network = Network(detector, folder, path.parent / case["cfg"], weights, flags)
    network.check_raw()
    if "detections" in case:
        example = max(case["detections"], key=lambda item: len(item["boxes"]))
        network.check_boxes(most=100, photo=path.parent / example["image"] if "image" in example else None)


@pytest.mark.parametrize("name", ["cpuNet10_3class", "yolov4-tiny", "real-yolo-fastest-1.1", "odd-0", "odd-1"])
def test_published_networks(detector, shared, tmp_path, name):
    check_case(detector, tmp_path, shared / f"conformance/{name}.json")


@pytest.mark.slow
@pytest.mark.parametrize("share", range(8))
def test_every_conformance_network(detector, shared, tmp_path_factory, share):
    folder = tmp_path_factory.getbasetemp()  # each case overwrites the last: together they take many gigabytes
    paths = sorted(shared.glob("conformance/*.json"))[share::8]
    assert paths
    for path in paths:
        print(path.stem)
        check_case(detector, folder, path)
