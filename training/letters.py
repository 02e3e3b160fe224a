"""Count the table that tells the supported languages apart on short mails."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from corpus import Message, Phrase

from sayso.config.schema import LANGUAGES
from sayso.processes.agent.classifier.language import BUCKETS, letter_groups

_FLOOR = 5e-6  # The share given to a group that a language never showed.
_MARKUP = re.compile(r"[\[{][\w~,/]+[:}]")


def count_letters(texts: Iterable[Message | Phrase], target: Path) -> None:
    counts = np.zeros((BUCKETS, len(LANGUAGES)))
    for each in texts:
        if each.language in LANGUAGES:
            groups = letter_groups(_MARKUP.sub("", each.text))
            np.add.at(counts[:, LANGUAGES.index(each.language)], groups, 1)
    np.save(target, np.log(counts / counts.sum(axis=0) + _FLOOR).astype(np.float16))
