"""An ONNX file without its decoding, for the peers' quantizers.

Decoding joins pixels and scores in one tensor, which 8 bits cannot hold. Dusknet leaves it out of an int8 pass too.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper, version_converter
from onnx.utils import Extractor

OPSET = 13  # the first with a scale for each filter


def widen_halves(graph: onnx.GraphProto) -> None:
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for array in (*graph.initializer, *(attribute.t for attribute in attributes)):
        if array.data_type == TensorProto.FLOAT16:
            array.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(array).astype(np.float32), array.name))
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT
    for port in (*graph.input, *graph.output):
        if port.type.tensor_type.elem_type == TensorProto.FLOAT16:
            port.type.tensor_type.elem_type = TensorProto.FLOAT


def last_convolutions(graph: onnx.GraphProto) -> list[str]:
    """The outputs of those that feed no other. One whose weights count 0, 1, 2 and so on only decodes a distance."""
    weights = {array.name: numpy_helper.to_array(array).ravel() for array in graph.initializer}
    counters = {name for name, values in weights.items() if np.array_equal(values, np.arange(values.size))}
    last: list[str] = []
    needed: set[str] = set()
    for node in reversed(graph.node):
        if needed.isdisjoint(node.output):
            if node.op_type != "Conv" or node.input[1] in counters:
                continue
            last.insert(0, node.output[0])
        needed.update(node.input)
    return last


def write_layers(source: Path, shape: tuple[int, ...], result: Path) -> None:
    """Up to the last convolutions, in fp32, for an input of `shape`."""
    model = onnx.load(source)
    graph = model.graph
    widen_halves(graph)
    constants = {array.name for array in graph.initializer}
    port = next(port for port in graph.input if port.name not in constants)
    port.CopyFrom(onnx.helper.make_tensor_value_info(port.name, TensorProto.FLOAT, shape))
    del graph.value_info[:]
    layers = Extractor(onnx.shape_inference.infer_shapes(model)).extract_model([port.name], last_convolutions(graph))
    layers.ir_version = max(layers.ir_version, 7)  # in which the weights need not be inputs
    if any(entry.domain == "" and entry.version < OPSET for entry in layers.opset_import):
        layers = version_converter.convert_version(layers, OPSET)
    onnx.save(layers, result)
