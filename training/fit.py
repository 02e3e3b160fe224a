"""Train the adapter and the heads, on mails and on help pages in turn."""

import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import corpus
import torch
from compose import Composer
from corpus import Message, Shop
from lookalikes import Lookalikes
from network import Heads, Network
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from examples import Example, example
from sayso.processes.agent.classifier import model_files
from sayso.processes.agent.classifier.passages import SHARPNESS
from sayso.processes.agent.classifier.reading import MARKED
from sayso.processes.agent.classifier.tokenizer import Tokenizer
from sayso.processes.agent.classifier.vocabulary import Vocabulary, read_pieces

MAILS_PER_STEP = 20
QUESTIONS_PER_STEP = 60
LEARNING_RATE = 7e-4
HEAD_LEARNING_RATE = 1.5e-3
WARM_UP = 0.04
SMOOTHING = 0.004  # Keeps scores off 0 and 1, so that thresholds have something to tell apart.
MARK_WEIGHT = 1 / 30  # Of one token's marks, against a mail's scores.
ADDRESS_WEIGHT = 6  # Few mails have one, and it is of use only if every word is right.
WITHHELD_WEIGHT = 0.3
UNRELATED = 0.5  # The similarity below which a passage should lie if it does not answer.

_STEPS_PER_REPORT = 100
_MARK_WEIGHTS = MARK_WEIGHT * torch.tensor(
    [ADDRESS_WEIGHT if name == "address" else 1 for name in MARKED]
)

Step = Callable[[], Tensor]  # Gives the loss of one batch.


class Trainer:
    """Holds the network, and works out the loss of each kind of batch."""

    def __init__(self, base_model: Path, seed: int) -> None:
        torch.manual_seed(seed)
        self._rng = random.Random(seed)
        vocabulary = base_model / model_files.VOCABULARY
        self._tokenizer = Tokenizer(Vocabulary(read_pieces(vocabulary)))
        self._network, self._heads = Network(base_model / model_files.WEIGHTS), Heads()
        table = self._network.base["embeddings.word_embeddings.weight"]
        self._lookalikes = Lookalikes(vocabulary, table, self._rng)

    def fit(self, messages: list[Message], shops: list[Shop], epochs: int, target: Path) -> None:
        """Train, and write the weights to `target`. They are also written at each report."""
        composer = Composer(messages, corpus.phrases(), self._rng)
        steps = [step for _ in range(epochs) for step in self._epoch(composer, shops)]
        parameters = [*self._network.parameters(), *self._heads.parameters()]
        groups = [
            {"params": self._network.parameters(), "lr": LEARNING_RATE},
            {"params": self._heads.parameters(), "lr": HEAD_LEARNING_RATE},
        ]
        optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda done: min((done + 1) / (WARM_UP * len(steps)), 1 - done / len(steps))
        )
        started, losses = time.monotonic(), []
        for done, step in enumerate(steps, start=1):
            loss = step()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            losses.append(loss.item())
            if done % _STEPS_PER_REPORT == 0 or done == len(steps):
                minutes, mean = (time.monotonic() - started) / 60, sum(losses) / len(losses)
                print(
                    f"Step {done} of {len(steps)}, {minutes:.1f} min, loss {mean:.3f}", flush=True
                )
                losses.clear()
                save_file(self._network.adapter(), target / model_files.ADAPTER)
                save_file(self._heads.shipped(), target / model_files.HEADS)

    def _epoch(self, composer: Composer, shops: list[Shop]) -> list[Step]:
        examples = [example(each, self._tokenizer, self._rng) for each in composer.epoch()]
        self._rng.shuffle(examples)
        steps = [
            partial(self._mail_loss, examples[start : start + MAILS_PER_STEP])
            for start in range(0, len(examples), MAILS_PER_STEP)
        ]
        for shop in map(composer.varied_shop, shops):
            self._rng.shuffle(shop.questions)
            batch = Shop(shop.sections, shop.questions[:QUESTIONS_PER_STEP])
            steps.append(partial(self._passage_loss, batch))
        self._rng.shuffle(steps)
        return steps

    def _mail_loss(self, examples: list[Example]) -> Tensor:
        states = self._states([each.tokens for each in examples])
        return torch.stack(list(map(self._loss_of_mail, examples, states))).mean()

    def _loss_of_mail(self, mail: Example, states: Tensor) -> Tensor:
        marks, scores = self._heads(states)
        loss = _cross_entropy(scores, torch.from_numpy(mail.scores)).sum()
        if mail.one_of:
            loss += _cross_entropy(scores[mail.one_of].logsumexp(dim=0), torch.tensor(1.0))
        return loss + (_MARK_WEIGHTS * _cross_entropy(marks, torch.from_numpy(mail.marks))).sum()

    def _passage_loss(self, shop: Shop) -> Tensor:
        """Trains both measures: that which shortlists the passages, and that which picks one."""
        texts = [self._tokenizer.question(text) for text, _ in shop.questions]
        sections = [self._tokenizer.passage("\n".join(section)) for section in shop.sections]
        states, count = self._states([*texts, *sections]), len(texts)
        vectors = functional.normalize(torch.stack([each.mean(dim=0) for each in states]))
        similarities = vectors[:count] @ vectors[count:].T
        coverage = self._heads.coverage(states[:count], states[count:])
        right = torch.tensor([len(sections) if row is None else row for _, row in shop.questions])
        shortlisting = _choice_loss(similarities, torch.tensor(UNRELATED), right)
        return (shortlisting + _choice_loss(coverage, self._heads.unanswered, right)) / 2

    def _states(self, texts: list[list[int]]) -> tuple[Tensor, ...]:
        return self._network([self._lookalikes.swap(tokens) for tokens in texts])


def _choice_loss(scores: Tensor, unanswered: Tensor, right: Tensor) -> Tensor:
    """A choice among a shop's sections and "not answered here", which comes last."""
    count, none = scores.shape
    logits = SHARPNESS * torch.cat([scores, unanswered.expand(count, 1)], dim=1)
    # With its own section withheld, each question is one more that is not answered.
    is_withheld = torch.arange(none + 1) == right[right != none, None]
    withheld = logits[right != none].masked_fill(is_withheld, -torch.inf).log_softmax(dim=1)
    return functional.cross_entropy(logits, right) - WITHHELD_WEIGHT * withheld[:, none].mean()


def _cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """The loss of each logit. It is 0 where the target is unknown."""
    smoothed = targets.nan_to_num().clamp(SMOOTHING / 4, 1 - SMOOTHING)
    losses = functional.binary_cross_entropy_with_logits(logits, smoothed, reduction="none")
    return losses * ~targets.isnan()
