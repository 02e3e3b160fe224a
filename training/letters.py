"""Count the table that tells the supported languages apart on short mails."""

import re
from pathlib import Path

import numpy as np
from corpus import Phrase

from sayso.config.schema import LANGUAGES
from sayso.processes.agent.classifier.language import BUCKETS, letter_groups

_FLOOR = 5e-6  # The share given to a group that a language never showed.


def count_letters(phrases: list[Phrase], target: Path) -> None:
    counts = np.zeros((BUCKETS, len(LANGUAGES)))
    for phrase in phrases:
        groups = letter_groups(re.sub(r"\{\w+\}", "", phrase.text))
        np.add.at(counts[:, LANGUAGES.index(phrase.language)], groups, 1)
    np.save(target, np.log(counts / counts.sum(axis=0) + _FLOOR).astype(np.float16))
