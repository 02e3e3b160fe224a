"""The base model in PyTorch, frozen, with low-rank adapters (LoRA) and a head to train."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from sayso.processes.agent.classifier.embeddings import WIDTH
from sayso.processes.agent.classifier.graph import HEADS, LAYERS
from sayso.processes.agent.classifier.scorer import TOPICS

RANK = 16
FIRST_ADAPTED_LAYER = 2
DROPOUT = 0.05

_GAIN = 2.0
_DENSE = (
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


class Network(nn.Module):
    def __init__(self, base_weights: Path) -> None:
        super().__init__()
        self.base = {name: tensor.clone() for name, tensor in load_file(base_weights).items()}
        layers = range(FIRST_ADAPTED_LAYER, LAYERS)
        self.adapted = [f"encoder.layer.{layer}.{dense}" for layer in layers for dense in _DENSE]
        shapes = [self.base[f"{name}.weight"].shape for name in self.adapted]
        self.down = nn.ParameterList(torch.randn(RANK, n) * (3 * n) ** -0.5 for _, n in shapes)
        self.up = nn.ParameterList(torch.zeros(n, RANK) for n, _ in shapes)
        self.head = nn.Linear(2 * WIDTH, 2 + len(TOPICS))

    def forward(self, tokens: Tensor, real: Tensor) -> Tensor:
        """Logits per sequence: asks, issue, then topics. `real` is false on padding."""
        states = self.base["embeddings.word_embeddings.weight"][tokens]
        positions = self.base["embeddings.position_embeddings.weight"][: tokens.shape[1]]
        positions = positions + self.base["embeddings.token_type_embeddings.weight"][0]
        states = self._norm(positions, states, "embeddings")
        for layer in range(LAYERS):
            states = self._layer(states, real, f"encoder.layer.{layer}")
        mean = (states * real[..., None]).sum(1) / real.sum(1, keepdim=True)
        # The maximum lets a few words of a long sentence decide.
        peak = states.masked_fill(~real[..., None], -1e4).amax(1)
        return self.head(torch.cat([mean, peak], dim=1))

    def adapter(self) -> dict[str, Tensor]:
        """What the package ships, under the names that its graph builder looks for."""
        tensors = {"head.weight": self.head.weight, "head.bias": self.head.bias}
        for name, down, up in zip(self.adapted, self.down, self.up, strict=True):
            tensors |= {f"{name}.weight.down": down, f"{name}.weight.up": up * _GAIN}
        return {name: tensor.detach().half() for name, tensor in tensors.items()}

    def _layer(self, states: Tensor, real: Tensor, name: str) -> Tensor:
        heads = [
            self._dense(states, f"{name}.attention.self.{part}")
            .unflatten(2, (HEADS, -1))
            .transpose(1, 2)
            for part in ("query", "key", "value")
        ]
        mixed = functional.scaled_dot_product_attention(*heads, attn_mask=real[:, None, None])
        attended = self._dense(mixed.transpose(1, 2).flatten(2), f"{name}.attention.output.dense")
        states = self._norm(states, attended, f"{name}.attention.output")
        inner = functional.gelu(self._dense(states, f"{name}.intermediate.dense"))
        return self._norm(states, self._dense(inner, f"{name}.output.dense"), f"{name}.output")

    def _dense(self, states: Tensor, name: str) -> Tensor:
        flat = states.flatten(0, 1)
        result = functional.linear(flat, self.base[f"{name}.weight"], self.base[f"{name}.bias"])
        if name in self.adapted:
            index = self.adapted.index(name)
            result = result.addmm_(flat @ self.down[index].T, self.up[index].T, alpha=_GAIN)
        return result.unflatten(0, states.shape[:2])

    def _norm(self, states: Tensor, change: Tensor, name: str) -> Tensor:
        gain, bias = (self.base[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        change = functional.dropout(change, DROPOUT, self.training)
        return functional.layer_norm(states + change, (WIDTH,), gain, bias, eps=1e-12)
