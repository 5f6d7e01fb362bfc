"""Builds an ONNX graph, node by node."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutee.hub import start_session


class OnnxGraph:
    """Owns the nodes so far. A value is its name; an array becomes a constant."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def node(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        from onnx import helper

        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def fused(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """One of onnxruntime's own operators."""
        return self.node(kind, *inputs, domain="com.microsoft", **attributes)

    def start(self, inputs: list[str], outputs: list[str]) -> Any:
        """A session whose inputs and outputs are float32, of any shape."""
        from onnx import TensorProto, helper

        ends = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
            for names in (inputs, outputs)
        )
        graph = helper.make_graph(self._nodes, "tutee", next(ends), next(ends), self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=8)
        return start_session(model.SerializeToString())

    def _constant(self, values: NDArray[Any]) -> str:
        from onnx import numpy_helper

        name = f"c{len(self._constants)}"
        values = values if values.dtype == np.int8 else values.astype(np.float32)
        self._constants.append(numpy_helper.from_array(values, name))
        return name
