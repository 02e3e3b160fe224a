"""Turn phrases into training examples: joined into run-ons, and typed as people type."""

import random
import re
import unicodedata
from dataclasses import dataclass

from corpus import Phrase, slots

from sayso.processes.agent.classifier.pieces import ID_MASK, simplify
from sayso.processes.agent.classifier.scorer import TOPICS

NO_TOPIC = -100  # What PyTorch's cross entropy ignores.

_JOINERS = {
    "en": ["and", "also", "and also", "but", "btw", "oh and", "plus", "so"],
    "de": ["und", "außerdem", "aber", "übrigens", "und noch was:"],
    "fr": ["et", "aussi", "mais", "au fait", "par ailleurs"],
    "es": ["y", "además", "pero", "por cierto", "y también"],
    "it": ["e", "inoltre", "ma", "tra l'altro", "e poi"],
    "pt": ["e", "além disso", "mas", "já agora", "e também"],
    "nl": ["en", "ook", "maar", "trouwens", "en verder"],
}
_ASIDES = ["P.S.", "PS:", "PS", "p.s.", "NB:", "-", ">", "*", "1.", "2)"]


@dataclass(frozen=True)
class Example:
    text: str
    asks: bool
    issue: bool
    topic: int


def _is_boilerplate(phrase: Phrase) -> bool:
    """Nearly every mail has such pieces, and one misread stops it, so they are shown twice."""
    varies = phrase.topic in ("signature", "subject") and "{" in phrase.text
    return phrase.label == "harmless" and (varies or phrase.topic == "disclaimer")


class Examples:
    def __init__(self, phrases: list[Phrase], rng: random.Random) -> None:
        self._phrases = phrases + list(filter(_is_boilerplate, phrases))
        self._rng = rng
        self._slots = slots()
        self._partners: dict[tuple[str, str], list[Phrase]] = {}
        for phrase in phrases:
            if phrase.topic != "subject" and len(phrase.text) < 90:
                self._partners.setdefault((phrase.language, phrase.label), []).append(phrase)

    def epoch(self) -> list[Example]:
        """Every phrase, alone or with company that changes each time."""
        return [self._example(self._with_company(phrase)) for phrase in self._phrases]

    def _with_company(self, phrase: Phrase) -> list[Phrase]:
        parts = [phrase]
        if phrase.topic != "subject" and self._chance(0.3):
            # A second issue hides beside a status question, so that pair is the commonest.
            labels = ["harmless"] if phrase.asks else ["status", "status", "harmless"]
            added = [self._rng.choice(labels)]
            if self._chance(0.2):
                added.append("harmless")
            for label in added:
                parts.append(self._rng.choice(self._partners[phrase.language, label]))
            self._rng.shuffle(parts)
        return parts

    def _example(self, parts: list[Phrase]) -> Example:
        text = parts[0].text
        for part in parts[1:]:
            text = self._join(text, part)
        topics = [part.topic for part in parts if part.issue and part.topic in TOPICS]
        return Example(
            text=simplify(self._roughen(self._fill(text)).replace("{ID}", self._id())),
            asks=any(part.asks for part in parts),
            issue=any(part.issue for part in parts),
            topic=TOPICS.index(topics[0]) if topics else NO_TOPIC,
        )

    def _join(self, text: str, part: Phrase) -> str:
        word = self._rng.choice(_JOINERS[part.language])
        joint = self._rng.choice([" ", " ", ", ", ", ", " - ", f" {word} ", f", {word} "])
        following = part.text
        if joint != " " and not following.startswith(("I ", "I'", "{")):
            following = following[0].lower() + following[1:]
        return text.rstrip(".?!, ") + joint + following

    def _fill(self, text: str) -> str:
        """New goods, names and dates each time teach that these decide nothing."""
        slot = re.compile(rf"\{{({'|'.join(self._slots)})\}}")
        return slot.sub(lambda found: self._rng.choice(self._slots[found[1]]), text)

    def _roughen(self, text: str) -> str:
        if self._chance(0.05):
            text = f"{self._rng.choice(_ASIDES)} {text}"
        if self._chance(0.2):
            text = text.lower().replace("{id}", "{ID}")
        if self._chance(0.2):
            text = text.rstrip(".?! ") + self._rng.choice(["", "", "", "", "?", "!!", "...", "."])
        if self._chance(0.07):
            text = re.sub("[\u0300-\u036f',¿]", "", unicodedata.normalize("NFD", text))
        return self._typo(text) if self._chance(0.12) else text

    def _typo(self, text: str) -> str:
        spots = [found.start() for found in re.finditer(r"(?<=[a-z])[a-z]{2}", text)]
        if not spots:
            return text
        at = self._rng.choice(spots)
        first, second = text[at : at + 2]
        slip = self._rng.choice([second + first, first, second, first + first + second])
        return text[:at] + slip + text[at + 2 :]

    def _id(self) -> str:
        """Mostly the mask; sometimes an id that the desk did not recognise, or none."""
        if self._chance(0.8):
            return ID_MASK
        prefix = self._rng.choice(["", "", "", "#", "no. ", "A", "REQ-", "SO-", "INC00"])
        return f"{prefix}{self._rng.randrange(100, 10 ** self._rng.randint(4, 7))}"

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability
