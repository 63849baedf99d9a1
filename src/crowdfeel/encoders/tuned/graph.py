"""Writing an ONNX graph as if calling its operators."""

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

Value: TypeAlias = str
"""The name of an input, or of an operator's result."""

OPSETS = {"": 23, "com.microsoft": 1}
IR_VERSION = 11


class Graph:
    """A graph with one input.

    Its names start with the input's, so that two graphs can be joined. Constants that are not whole
    numbers get the type ``real``.
    """

    def __init__(
        self, input_name: Value, dtype: type, shape: tuple[int | str, ...], real: type = np.float32
    ) -> None:
        self._prefix, self._real = input_name, real
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        inputs = [helper.make_tensor_value_info(input_name, kind, shape)]
        self.model = helper.make_model(
            helper.make_graph([], "encoder", inputs, []),
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
            ir_version=IR_VERSION,
        )

    def __call__(self, operator: str, *inputs: Value | ArrayLike | None, **options: Any) -> Value:
        """Add an operator. An input may be a constant, or None where an optional one is skipped."""
        return self.several(1, operator, *inputs, **options)[0]

    def several(
        self, results: int, operator: str, *inputs: Value | ArrayLike | None, **options: Any
    ) -> list[Value]:
        """Add an operator that has several results."""
        nodes = self.model.graph.node
        names = [f"{self._prefix}/{operator}_{len(nodes)}_{result}" for result in range(results)]
        nodes.append(helper.make_node(operator, map(self._named, inputs), names, **options))
        return names

    def save(self, file: Path, *outputs: Value) -> None:
        """Write the graph, and beside it the weights, which are then mapped rather than parsed."""
        self.model.graph.output.extend(map(helper.make_empty_tensor_value_info, outputs))
        onnx.save(self.model, file, save_as_external_data=True, location=f"{file.name}.data")

    def _named(self, value: Value | ArrayLike | None) -> Value:
        if value is None or isinstance(value, str):
            return value or ""
        array, constants = np.asarray(value), self.model.graph.initializer
        name = f"{self._prefix}/constant_{len(constants)}"
        array = array.astype(self._real) if array.dtype.kind == "f" else array
        constants.append(numpy_helper.from_array(array, name))
        return name
