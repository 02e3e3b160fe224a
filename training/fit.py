"""Train the adapter."""

import random
import time
from pathlib import Path

import torch
from corpus import Phrase
from lookalikes import Lookalikes
from network import Network
from safetensors.torch import save_file
from samples import NO_TOPIC, Example, Examples
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from sayso.processes.agent.classifier import model_files
from sayso.processes.agent.classifier.scorer import Tokenizer

BATCH = 16
BATCHES_PER_STEP = 2
LEARNING_RATE = 1e-3
SMOOTHING = 0.02  # Keeps scores off 0 and 1, so that thresholds have something to tell apart.
TOPIC_WEIGHT = 0.3

Batch = list[tuple[list[int], Example]]


def fit(phrases: list[Phrase], base_model: Path, target: Path, *, epochs: int, seed: int) -> None:
    rng = random.Random(seed)
    torch.manual_seed(seed)
    tokenizer = Tokenizer(base_model / model_files.VOCABULARY)
    examples = Examples(phrases, rng)
    batches = [each for _ in range(epochs) for each in _batches(examples.epoch(), tokenizer, rng)]
    network = Network(base_model / model_files.WEIGHTS)
    table = network.base["embeddings.word_embeddings.weight"]
    lookalikes = Lookalikes(base_model / model_files.VOCABULARY, table, rng)
    varied = [[(lookalikes.swap(row), example) for row, example in batch] for batch in batches]
    _train(network, varied)
    save_file(network.adapter(), target)


def _batches(examples: list[Example], tokenizer: Tokenizer, rng: random.Random) -> list[Batch]:
    """Examples of like length go together, since padding costs as much as words."""
    windows = [(tokenizer.windows(example.text), example) for example in examples]
    # A label holds for the whole text, so for a part of it only if that label is "nothing".
    rows = [
        (tokens[0], example)
        for tokens, example in windows
        if len(tokens) == 1 or not (example.asks or example.issue)
    ]
    rows.sort(key=lambda row: len(row[0]) + rng.random())
    batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
    rng.shuffle(batches)
    return batches


def _train(network: Network, batches: list[Batch]) -> None:
    steps = len(batches) // BATCHES_PER_STEP
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.05 * steps), 1 - step / steps)
    )
    started, recent = time.monotonic(), []
    for step in range(steps):
        for batch in batches[step * BATCHES_PER_STEP : (step + 1) * BATCHES_PER_STEP]:
            loss = _loss(network, batch)
            loss.backward()
            recent.append(loss.item())
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        if step % 50 == 10:
            elapsed, mean = time.monotonic() - started, sum(recent) / len(recent)
            print(f"step {step} of {steps}, {elapsed:.0f} s, loss {mean:.3f}", flush=True)
            recent.clear()


def _loss(network: Network, batch: Batch) -> Tensor:
    tokens = pad_sequence([torch.tensor(tokens) for tokens, _ in batch], True, -1)
    logits = network(tokens.clamp(min=0), tokens >= 0)
    flags = torch.tensor([[example.asks, example.issue] for _, example in batch]).float()
    topics = torch.tensor([example.topic for _, example in batch])
    flag_loss = functional.binary_cross_entropy_with_logits(
        logits[:, :2], flags.clamp(SMOOTHING / 2, 1 - SMOOTHING / 2), reduction="sum"
    )
    topic_loss = functional.cross_entropy(
        logits[:, 2:], topics, ignore_index=NO_TOPIC, reduction="sum"
    )
    return (flag_loss + TOPIC_WEIGHT * topic_loss) / BATCH
