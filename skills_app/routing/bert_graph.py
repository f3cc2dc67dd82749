"""Writes a BERT checkpoint as an ONNX graph with 8-bit weights, so that running it needs no torch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

# Seven bits: with eight, processors without VNNI overflow, and their vectors differ from the others'.
_LARGEST_WEIGHT = 63


def convert(config: Path, weights: Path, target: Path) -> None:
    """Writes the graph, which takes the token `ids` of one text and gives three sets of hidden states.

    They are the last, those three quarters of the way up, and those halfway up.
    """
    settings = json.loads(config.read_bytes())
    if (settings.get("model_type"), settings.get("hidden_act")) != ("bert", "gelu"):
        raise ValueError("only BERT models can be read")
    with safe_open(weights, "np") as checkpoint:
        graph = _Graph(settings, checkpoint)
        states = [graph.embeddings("ids")]
        for layer in range(settings["num_hidden_layers"]):
            states.append(graph.layer(states[-1], f"encoder.layer.{layer}"))
    given = [states[settings["num_hidden_layers"] * quarters // 4] for quarters in (4, 3, 2)]
    shape = ["tokens", settings["hidden_size"]]
    outputs = [
        helper.make_tensor_value_info(graph.add("Identity", s), TensorProto.FLOAT, shape) for s in given
    ]
    described = helper.make_graph(
        graph.nodes,
        "encoder",
        [helper.make_tensor_value_info("ids", TensorProto.INT64, ["tokens"])],
        outputs,
        graph.constants,
    )
    onnx.save(helper.make_model(described, opset_imports=[helper.make_opsetid("", 20)], ir_version=9), target)


class _Graph:
    def __init__(self, settings: dict[str, Any], checkpoint: Any) -> None:
        self._settings = settings
        self._checkpoint = checkpoint
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, list(map(self._named, inputs)), [output], **attributes))
        return output

    def embeddings(self, ids: str) -> str:
        table, scales = _quantised_rows(self._weight("embeddings.word_embeddings.weight"), 127)
        words = self.add("Cast", self.add("Gather", table, ids), to=TensorProto.FLOAT)
        words = self.add("Mul", words, self.add("Gather", scales, ids))
        positions = self._weight("embeddings.position_embeddings.weight")
        positions = positions + self._weight("embeddings.token_type_embeddings.weight")[0]
        used = self.add("Slice", positions, np.array([0]), self.add("Shape", ids))
        return self._normalised_sum(words, used, "embeddings")

    def layer(self, states: str, name: str) -> str:
        attended = self._linear(self._attention(states, name), f"{name}.attention.output.dense")
        states = self._normalised_sum(states, attended, f"{name}.attention.output")
        widened = self.add("Gelu", self._linear(states, f"{name}.intermediate.dense"))
        return self._normalised_sum(states, self._linear(widened, f"{name}.output.dense"), f"{name}.output")

    def _attention(self, states: str, name: str) -> str:
        heads, width = self._settings["num_attention_heads"], self._settings["hidden_size"]

        def by_head(part: str, order: list[int]) -> str:
            projected = self._linear(states, f"{name}.attention.self.{part}")
            split = self.add("Reshape", projected, np.array([-1, heads, width // heads]))
            return self.add("Transpose", split, perm=order)

        scores = self.add("MatMul", by_head("query", [1, 0, 2]), by_head("key", [1, 2, 0]))
        shares = self.add("Softmax", self.add("Mul", scores, np.array((width / heads) ** -0.5, np.float32)))
        mixed = self.add("MatMul", shares, by_head("value", [1, 0, 2]))
        return self.add("Reshape", self.add("Transpose", mixed, perm=[1, 0, 2]), np.array([-1, width]))

    def _linear(self, states: str, name: str) -> str:
        weights, scales = _quantised_rows(self._weight(f"{name}.weight"), _LARGEST_WEIGHT)
        values, scale, zero = (f"{name}.input.{part}" for part in ("values", "scale", "zero"))
        self.nodes.append(helper.make_node("DynamicQuantizeLinear", [states], [values, scale, zero]))
        product = self.add("Cast", self.add("MatMulInteger", values, weights.T, zero), to=TensorProto.FLOAT)
        scaled = self.add("Mul", product, self.add("Mul", scale, scales[:, 0]))
        return self.add("Add", scaled, self._weight(f"{name}.bias"))

    def _normalised_sum(self, one: str, other: str, name: str) -> str:
        scale, bias = self._weight(f"{name}.LayerNorm.weight"), self._weight(f"{name}.LayerNorm.bias")
        total = self.add("Add", one, other)
        return self.add("LayerNormalization", total, scale, bias, epsilon=self._settings["layer_norm_eps"])

    def _weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._checkpoint.get_tensor(name), np.float32)

    def _named(self, value: str | NDArray[Any]) -> str:
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def _quantised_rows(rows: NDArray[np.float32], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    peaks = np.maximum(rows.max(axis=1), -rows.min(axis=1))[:, None]
    scales = np.maximum(peaks, 1e-12).astype(np.float32) / largest
    steps = rows / scales
    return np.rint(steps, out=steps).astype(np.int8), scales
