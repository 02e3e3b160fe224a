"""Build the int8 ONNX graph from the base model and our adapter, without PyTorch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data
from safetensors import safe_open
from safetensors.numpy import load_file

from sayso.processes.agent.classifier.embeddings import ROW, WIDTH, Floats

LAYERS, HEADS = 12, 12
EPSILON = 1e-5
FIRST_POSITION = 2  # XLM-R keeps the rows before it for padding.

_WORDS = "embeddings.word_embeddings.weight"
_ROWS_AT_ONCE = 4096


def write_embeddings(base_weights: Path, target: Path) -> None:
    """Write the base model's word table in int8, a few rows at a time."""
    with safe_open(base_weights, "np") as base:
        count = base.get_slice(_WORDS).get_shape()[0]
    with target.open("wb") as file:
        header = {"descr": ROW.descr, "fortran_order": False, "shape": (count,)}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, count, _ROWS_AT_ONCE):
            # Opened anew each time, so that the rows already read leave memory.
            with safe_open(base_weights, "np") as base:
                words = base.get_slice(_WORDS)[start : min(start + _ROWS_AT_ONCE, count)]
            rows = np.empty(len(words), ROW)
            rows["values"], rows["scale"] = _quantise(words, 127)
            file.write(rows.tobytes())


def write_graph(base_weights: Path, adapter: Path, target: Path, layers: Path) -> None:
    """Write the graph, which turns word vectors into the states of their tokens.

    Its matrices go to `layers`, so that ONNX Runtime never holds a second copy of them all.
    """
    trained = {name: array.astype(np.float32) for name, array in load_file(adapter).items()}

    def weight(name: str) -> Floats:
        with safe_open(base_weights, "np") as base:
            array: Floats = base.get_tensor(name)
        if f"{name}.up" in trained:
            array += trained[f"{name}.up"] @ trained[f"{name}.down"]
        return array

    with layers.open("wb") as matrices:
        builder = _Builder(weight, matrices)
        states = builder.embed("words")
        for layer in range(LAYERS):
            states = builder.layer(states, f"encoder.layer.{layer}")
    target.write_bytes(builder.serialise(states))


def _quantise(matrix: Floats, largest: int) -> tuple[NDArray[np.int8], Floats]:
    scale = np.maximum(np.abs(matrix).max(axis=1), 1e-8) / largest
    return np.rint(matrix / scale[:, None]).astype(np.int8), scale


class _Builder:
    """XLM-R for one unpadded sequence, so that no mail's scores depend on another's."""

    def __init__(self, weight: Callable[[str], Floats], matrices: BinaryIO) -> None:
        self._weight = weight
        self._matrices = matrices
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def embed(self, words: str) -> str:
        positions = self._weight("embeddings.position_embeddings.weight")[FIRST_POSITION:]
        positions = positions + self._weight("embeddings.token_type_embeddings.weight")[0]
        length = self._op("Shape", words, end=1)
        used = self._op("Slice", positions, np.array([0]), length)
        return self._norm(words, used, "embeddings")

    def layer(self, states: str, name: str) -> str:
        attended = self._attend(states, f"{name}.attention.self")
        attended = self._dense(attended, f"{name}.attention.output.dense")
        states = self._norm(states, attended, f"{name}.attention.output")
        inner = self._op("Gelu", self._dense(states, f"{name}.intermediate.dense"))
        return self._norm(states, self._dense(inner, f"{name}.output.dense"), f"{name}.output")

    def serialise(self, states: str) -> bytes:
        graph = helper.make_graph(
            self._nodes,
            "sayso",
            [helper.make_tensor_value_info("words", TensorProto.FLOAT, ["tokens", WIDTH])],
            [helper.make_tensor_value_info(states, TensorProto.FLOAT, ["tokens", WIDTH])],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        return bytes(model.SerializeToString())

    def _attend(self, states: str, name: str) -> str:
        def per_head(part: str, order: list[int]) -> str:
            shape = np.array([-1, HEADS, WIDTH // HEADS])
            split = self._op("Reshape", self._dense(states, f"{name}.{part}"), shape)
            return self._op("Transpose", split, perm=order)

        scores = self._op("MatMul", per_head("query", [1, 0, 2]), per_head("key", [1, 2, 0]))
        scores = self._op("Mul", scores, np.array((WIDTH // HEADS) ** -0.5, np.float32))
        mixed = self._op("MatMul", self._op("Softmax", scores), per_head("value", [1, 0, 2]))
        joined = self._op("Transpose", mixed, perm=[1, 0, 2])
        return self._op("Reshape", joined, np.array([-1, WIDTH]))

    def _dense(self, states: str, name: str) -> str:
        # Half the range, since larger weights can overflow on x86 CPUs without VNNI. Unsigned
        # ones cannot, but take twice as long.
        values, scale = _quantise(self._weight(f"{name}.weight"), 64)
        zero = np.zeros(len(scale), np.int8)
        inputs = (states, values.T, scale, zero, self._weight(f"{name}.bias"))
        return self._op("DynamicQuantizeMatMul", *inputs, domain="com.microsoft")

    def _norm(self, states: str, change: str, name: str) -> str:
        gain, bias = (self._weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        total = self._op("Add", states, change)
        return self._op("LayerNormalization", total, gain, bias, epsilon=EPSILON)

    def _op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self._constants)}"
        tensor = numpy_helper.from_array(array, name)
        if array.ndim > 1:
            location, offset = Path(self._matrices.name).name, self._matrices.tell()
            set_external_data(tensor, location, offset, self._matrices.write(tensor.raw_data))
            tensor.ClearField("raw_data")
        # A copy, since a message keeps the memory of a field that was cleared.
        self._constants.append(TensorProto.FromString(tensor.SerializeToString()))
        return name
