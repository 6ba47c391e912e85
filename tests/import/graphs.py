"""Small ONNX files with seeded weights."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


class Graph:
    """`graph.Relu(x)` adds that node and returns its output. Numbers, lists and arrays become constants."""

    def __init__(self, shape=(1, 4, 12, 16), opset=17, seed=0):
        self.shape, self.opset, self.random = shape, opset, np.random.default_rng(seed)
        self.nodes, self.constants = [], []

    def __getattr__(self, op):
        def add(*inputs, outputs=1, name=None, **attributes):
            name = name or f"{op}_{len(self.nodes)}"
            names = [f"{op}_{len(self.nodes)}:{index}" for index in range(outputs)]
            self.nodes.append(helper.make_node(op, [self.value(each) for each in inputs], names, name, **attributes))
            return names[0] if outputs == 1 else names

        return add

    def value(self, given):
        if isinstance(given, str):
            return given
        array = np.asarray(given)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def normal(self, *shape, scale=1.0):
        return self.random.normal(0, scale, shape)

    def conv(self, x, channels, filters, size=1, **attributes):
        sides = size if isinstance(size, tuple) else (size, size)
        inputs = channels // attributes.get("group", 1)
        weights = self.normal(filters, inputs, *sides, scale=2 * (inputs * sides[0] * sides[1]) ** -0.5)
        return self.Conv(x, weights, self.normal(filters), **attributes)

    def save(self, path, *outputs, metadata=None, producer="pytorch"):
        ports = [helper.make_empty_tensor_value_info(name) for name in outputs]
        image = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, self.shape)
        graph = helper.make_graph(self.nodes, "test", [image], ports, self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9, producer_name=producer)
        helper.set_model_props(model, metadata or {})
        onnx.save(onnx.shape_inference.infer_shapes(model), path)
        return path


def reference(path, image):
    """The outputs of ONNX Runtime."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options).run(None, {"x": image})
