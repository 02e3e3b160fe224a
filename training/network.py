"""The base model in PyTorch, frozen, with low-rank adapters (LoRA) and the heads to train."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from sayso.processes.agent.classifier.embeddings import WIDTH
from sayso.processes.agent.classifier.graph import EPSILON, FIRST_POSITION, HEADS, LAYERS
from sayso.processes.agent.classifier.reading import MARKED, SCORED
from sayso.processes.agent.classifier.tokenizer import BREAK

RANK = 32
FIRST_ADAPTED_LAYER = 3
DROPOUT = 0.1

_GAIN = 2.0
# The last states are small. Heads that read them unscaled learn so slowly that the layers collapse.
_HEAD_GAIN = 8.0
_SIZE_STEP = 48  # Batches come in few sizes, since PyTorch compiles its kernels anew for each.
_DENSE = (
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


class Heads(nn.Module):
    """What turns the tokens' states into answers. `reading.py` and `passages.py` apply it."""

    def __init__(self) -> None:
        super().__init__()
        self.marks = nn.Linear(WIDTH, len(MARKED))
        self.votes = nn.Linear(WIDTH, len(SCORED))
        self.stress = nn.Linear(WIDTH, 1, bias=False)  # How much a question's token matters.
        self.unanswered = nn.Parameter(torch.tensor([0.45]))  # How well "no passage" covers it.
        # Each request is rare, and the first steps should not be spent on learning that.
        nn.init.constant_(self.marks.bias, -3.0)
        nn.init.constant_(self.votes.bias, -2.5)
        for head in (self.marks, self.votes, self.stress):
            nn.init.zeros_(head.weight)

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of each token's marks, and of the whole mail's scores."""
        marks, votes = self.marks(_HEAD_GAIN * states), self.votes(_HEAD_GAIN * states)
        return marks, (marks[:, : len(SCORED)].softmax(dim=0) * votes).sum(dim=0)

    def coverage(self, questions: Sequence[Tensor], passages: Sequence[Tensor]) -> Tensor:
        """For each question and passage, how well the passage covers the question's tokens."""
        asked = functional.normalize(torch.cat(questions))
        matches = [(asked @ functional.normalize(each).T).amax(dim=1) for each in passages]
        by_question = torch.stack(matches, dim=1).split([len(each) for each in questions])
        stresses = [self.stress(_HEAD_GAIN * each).softmax(dim=0) for each in questions]
        return torch.cat(
            [stress.T @ each for stress, each in zip(stresses, by_question, strict=True)]
        )

    def shipped(self) -> dict[str, Tensor]:
        return {
            name: tensor * _HEAD_GAIN if name.endswith(".weight") else tensor
            for name, tensor in self.state_dict().items()
        }


class Network(nn.Module):
    """The layers. They compute in bfloat16, which is four times as fast on a CPU that has it."""

    def __init__(self, base_weights: Path) -> None:
        super().__init__()
        self.base = {name: tensor.bfloat16() for name, tensor in load_file(base_weights).items()}
        layers = range(FIRST_ADAPTED_LAYER, LAYERS)
        self.adapted = [f"encoder.layer.{layer}.{dense}" for layer in layers for dense in _DENSE]
        shapes = [self.base[f"{name}.weight"].shape for name in self.adapted]
        self.down = nn.ParameterList(torch.randn(RANK, n) * (3 * n) ** -0.5 for _, n in shapes)
        self.up = nn.ParameterList(torch.zeros(n, RANK) for n, _ in shapes)

    def forward(self, texts: Sequence[list[int]]) -> tuple[Tensor, ...]:
        """The states of each text's tokens. The texts are laid end to end, and need no padding."""
        filler = [BREAK] * (_SIZE_STEP - sum(map(len, texts)) % _SIZE_STEP)
        texts = [*texts, filler]
        lengths = [len(tokens) for tokens in texts]
        tokens = torch.tensor([token for tokens in texts for token in tokens])
        places = torch.cat([torch.arange(length) + FIRST_POSITION for length in lengths])
        words = self.base["embeddings.word_embeddings.weight"][tokens]
        positions = self.base["embeddings.position_embeddings.weight"][places]
        positions = positions + self.base["embeddings.token_type_embeddings.weight"][0]
        states = self._norm(words + positions, "embeddings")
        for layer in range(LAYERS):
            states = self._layer(states, lengths, f"encoder.layer.{layer}")
        return states.float().split(lengths)[:-1]

    def adapter(self) -> dict[str, Tensor]:
        """What the package ships, under the names that its graph builder looks for."""
        tensors = {}
        for name, down, up in zip(self.adapted, self.down, self.up, strict=True):
            tensors |= {f"{name}.weight.down": down, f"{name}.weight.up": up * _GAIN}
        return {name: tensor.detach().half() for name, tensor in tensors.items()}

    def _layer(self, states: Tensor, lengths: list[int], name: str) -> Tensor:
        parts = [
            self._dense(states, f"{name}.attention.self.{part}")
            .view(len(states), HEADS, -1)
            .transpose(0, 1)
            .split(lengths, dim=1)
            for part in ("query", "key", "value")
        ]
        mixed = torch.cat([_attend(*text) for text in zip(*parts, strict=True)])
        attended = self._dense(mixed, f"{name}.attention.output.dense")
        states = self._norm(states + attended, f"{name}.attention.output")
        inner = functional.gelu(self._dense(states, f"{name}.intermediate.dense"))
        change = self._dense(inner, f"{name}.output.dense")
        change = functional.dropout(change, DROPOUT, training=change.requires_grad)
        return self._norm(states + change, f"{name}.output")

    def _dense(self, states: Tensor, name: str) -> Tensor:
        result = functional.linear(states, self.base[f"{name}.weight"], self.base[f"{name}.bias"])
        if name in self.adapted:
            index = self.adapted.index(name)
            down, up = self.down[index].bfloat16(), self.up[index].bfloat16()
            result = result.addmm_(states @ down.T, (_GAIN * up).T)
        return result

    def _norm(self, states: Tensor, name: str) -> Tensor:
        gain, bias = (self.base[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(states, (WIDTH,), gain, bias, eps=EPSILON)


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    # By hand: for texts this short, PyTorch's own attention is several times slower on a CPU.
    weights = (query.float() @ key.float().mT * (WIDTH // HEADS) ** -0.5).softmax(dim=2)
    return (weights @ value.float()).bfloat16().transpose(0, 1).flatten(1)
