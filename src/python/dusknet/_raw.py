"""Runs an ONNX file as it is, behind the calls of ONNX Runtime's InferenceSession."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _engine
from ._arguments import Size, StrPath, model_source, raise_for_model, thread_count, whole, width_and_height

# The other types have NumPy's names.
DTYPES = {"float": "float32", "double": "float64", "bfloat16": "float32"}


@dataclass(frozen=True)
class RawPort:
    """The input or an output, as the file declares it."""

    name: str
    type: str  # such as "tensor(float)"
    shape: list[int | str | None]  # an open extent has its name, or is None


@dataclass(frozen=True)
class RawMetadata:
    producer_name: str
    graph_name: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def dtype_of(port: RawPort) -> str:
    name = port.type.removeprefix("tensor(").removesuffix(")")
    return DTYPES.get(name, name)


class RawNetwork:
    """An ONNX file with no preprocessing and no decoding. It takes the place of `onnxruntime.InferenceSession(file)`.

    Threads may share one.

    Args:
        file: An .onnx file, or the name of one that has been pulled.
        size: One number, or (width, height), in place of the file's own.

    The other arguments are those of `Detector`.
    """

    def __init__(
        self,
        file: StrPath,
        *,
        size: Size | None = None,
        threads: int | None = None,
        backend: str = "cpu",
        gpu: int = 0,
        fp16: bool = False,
        int16: bool = False,
    ) -> None:
        path, _ = model_source(file, None)
        try:
            self._engine = _engine.RawNetwork(
                path,
                width_and_height(size),
                thread_count(threads),
                str(backend),
                whole("gpu", gpu, 0),
                bool(fp16),
                bool(int16),
            )
        except _engine.Error as error:
            raise_for_model(error, path)
        self._reopen = partial(
            type(self),
            Path(path).absolute(),
            size=size,
            threads=threads,
            backend=backend,
            gpu=gpu,
            fp16=fp16,
            int16=int16,
        )
        port, outputs, metadata = self._engine.describe()
        self._input = RawPort(*port)
        self._outputs = [RawPort(*output) for output in outputs]
        self._metadata = RawMetadata(*metadata)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()

    def get_inputs(self) -> list[RawPort]:
        return [self._input]

    def get_outputs(self) -> list[RawPort]:
        return list(self._outputs)

    def get_modelmeta(self) -> RawMetadata:
        return self._metadata

    def run(self, output_names: Sequence[str] | None, input_feed: Mapping[str, ArrayLike]) -> list[NDArray[Any]]:
        """The outputs that are named, or else all in the file's order, each in the type that the file declares.

        Args:
            input_feed: The input's name and its array, which has four axes. It may hold a batch, and have any size
                that the file leaves open. The first call with a shape compiles the network for it.
        """
        if list(input_feed) != [self._input.name]:
            raise ValueError(f"the inputs cannot be {list(input_feed)}; give just {self._input.name!r}")
        ports = {port.name: index for index, port in enumerate(self._outputs)}
        if unknown := [name for name in output_names or () if name not in ports]:
            raise ValueError(f"there is no output {unknown[0]!r}; choose among {list(ports)}")
        results = self._engine.run(np.require(input_feed[self._input.name], np.float32, ["C", "A"]))
        arrays = [
            values.reshape(shape).astype(dtype_of(port), copy=False)
            for (values, shape), port in zip(results, self._outputs, strict=True)
        ]
        return [arrays[ports[name]] for name in output_names] if output_names else arrays
