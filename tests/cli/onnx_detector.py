"""An ONNX detector whose answers can be worked out by hand.

Its input is 64×64. In each quarter it sees a box of 16×16 in the middle, of the class whose colour is there.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

NAMES = ["tv", "couch", "cat"]  # red, green and blue
STATED = {"stride": "32", "names": str(dict(enumerate(NAMES))), "license": "MIT"}


def save_detector(path, metadata=STATED, channels=3, decodes=True):
    nodes, constants = [], []

    def node(op, *inputs, **attributes):
        names = []
        for given in inputs:
            if not isinstance(given, str):
                array = np.asarray(given)
                array = array.astype(np.float32) if array.dtype == np.float64 else array
                constants.append(numpy_helper.from_array(array, given := f"constant{len(constants)}"))
            names.append(given)
        nodes.append(helper.make_node(op, names, [f"{op}{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    sides, scores, points, strides = [], [], [], []
    for stride, gain in [(16, 0.0), (32, 12.0)]:
        x = node("MaxPool", "image", kernel_shape=[stride] * 2, strides=[stride] * 2)
        distances = node("Conv", x, np.zeros((4, channels, 1, 1)), [0.25] * 4)
        logits = node("Conv", x, gain * np.eye(3, channels).reshape(3, channels, 1, 1), [-9.0] * 3)
        sides.append(node("Reshape", distances, [1, 4, -1]))
        scores.append(node("Reshape", logits, [1, 3, -1]))
        points.append(np.stack(np.meshgrid(*[np.arange(64 // stride) + 0.5] * 2)).reshape(2, -1))
        strides += [float(stride)] * (64 // stride) ** 2
    output = logits
    if decodes:
        sides, points = node("Concat", *sides, axis=2), np.concatenate(points, 1)
        low = node("Sub", points, node("Slice", sides, [0], [2], [1]))
        high = node("Add", points, node("Slice", sides, [2], [4], [1]))
        boxes = node("Concat", node("Div", node("Add", low, high), 2.0), node("Sub", high, low), axis=1)
        output = node("Concat", node("Mul", boxes, strides), node("Sigmoid", node("Concat", *scores, axis=2)), axis=1)

    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, channels, 64, 64])
    ports = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
    graph = helper.make_graph(nodes, "colours", [image], ports, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8, producer_name="pytorch")
    helper.set_model_props(model, metadata)
    onnx.save(model, path)


def paint_square(path, cells):
    """`cells` has r, g, b or a dot for each quarter, row by row."""
    pixels = np.zeros((64, 64, 3), np.uint8)
    for cell, colour in enumerate(cells):
        top, left = 8 + cell // 2 * 32, 8 + cell % 2 * 32
        pixels[top : top + 16, left : left + 16] = [255 * (colour == letter) for letter in "rgb"]
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def label_square(folder, name, cells, classes):
    """Writes images/NAME.png and labels/NAME.txt. `classes` has the colours in the order of their numbers."""
    paint_square(folder / f"images/{name}.png", cells)
    labels = folder / f"labels/{name}.txt"
    labels.parent.mkdir(parents=True, exist_ok=True)
    boxes = [(classes.index(colour), cell % 2, cell // 2) for cell, colour in enumerate(cells) if colour in classes]
    labels.write_text("".join(f"{id_} {0.25 + x / 2} {0.25 + y / 2} .25 .25\n" for id_, x, y in boxes))


def write_work(folder):
    """colours.onnx, square.png, and a labelled folder photos/ with two of the classes, in Darknet's spelling."""
    save_detector(folder / "colours.onnx")
    paint_square(folder / "square.png", "r..b")
    for name, cells in [("train/1", "rg.."), ("train/2", "g..r"), ("val/3", "r.gb"), ("val/4", ".g.r")]:
        label_square(folder / "photos", name, cells, "gr")
    (folder / "photos/data.yaml").write_text("train: images/train\nval: images/val\nnames: [sofa, tvmonitor]\n")
