"""The phrases that an owner may reword for a playbook, and what is wrong with words they type."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib.resources import files

from sayso.config.playbooks import MAX_OWN_WORDS
from sayso.desk.phrases import parse_phrases
from sayso.desk.replies import (
    ASK_TEMPLATE,
    NAMES,
    PLACEHOLDER,
    STATUS_TEMPLATE,
    Replies,
    our_phrases,
)

# Each entry here is a phrase's key, or the start of several.
_PROGRESS = ("status.", "parcel.", "refund_status.amount", "refund_status.made", "refund_status.in")
_LETTER = ("letter.", "again.")
_OF_PLAYBOOK = {
    "status": ("template.", *_PROGRESS, *_LETTER, "ask."),
    "return": ("return.", "status.delivered_on", *_LETTER),
    "exchange": ("exchange.", "status.delivered_on", *_LETTER),
    "cancel": ("cancel.", "proof.", *_PROGRESS, *_LETTER),
    "address_change": ("address_change.", "proof.", *_PROGRESS, *_LETTER),
    "damaged": ("damaged.", *_PROGRESS, *_LETTER),
    "refund_status": ("refund_status.", *_LETTER),
    "invoice": ("invoice.", *_LETTER),
    "question": ("question.", *_LETTER),
    "thanks": ("thanks.", "letter.greeting"),
}
_SAID_WITH_NO_RECORD = re.compile(
    r"letter\.(?:greeting|opening|other_language|closing)|(?:question|thanks|ask)\..+|"
    + re.escape(ASK_TEMPLATE)
)
_ESSENTIAL = {"proof.code": "code", STATUS_TEMPLATE: "status"}
_IN_BRACES = re.compile(r"\{+[^{}\n]{0,40}\}+|\{+\w*|\w{0,40}\}+")


@dataclass(frozen=True)
class Phrase:
    """One phrase in one language."""

    key: str
    label: str
    default: str  # From the desk's files, or else ours.
    placeholders: tuple[str, ...]

    def fault_in(self, words: str) -> str | None:
        """Why these words cannot stand for it. Empty words leave a phrase out."""
        needed = _ESSENTIAL.get(self.key)
        is_set_aside = self.key == STATUS_TEMPLATE and not words
        if fault := fault_in(words, self.placeholders):
            return fault
        if needed and needed not in PLACEHOLDER.findall(words) and not is_set_aside:
            return f"The reply makes no sense without {{{needed}}}. Put it back."
        return None


def phrases_of(playbook: str, language: str, by_default: Replies) -> list[Phrase]:
    """The phrases that a playbook's replies can use, its own first."""
    defaults = by_default.whole_replies(language) | by_default.phrases(language)
    starts = _OF_PLAYBOOK[playbook]
    keys = (key for start in starts for key in defaults if key.startswith(start))
    return [
        Phrase(key, _labels()[key], defaults[key], _placeholders_of(key, language, by_default))
        for key in keys
    ]


def fault_in(words: str, placeholders: Collection[str]) -> str | None:
    """Why a reply cannot be made of these words, and what to do. None if it can."""
    if len(words) > MAX_OWN_WORDS:
        return f"This has {len(words):,} characters. Shorten it to {MAX_OWN_WORDS:,}."
    for typed in _IN_BRACES.findall(words):
        name = typed.strip("{} ")
        if PLACEHOLDER.fullmatch(typed) and name in placeholders:
            continue
        if closest := get_close_matches(name.lower(), placeholders, n=1, cutoff=0.7):
            return f"Sayso cannot fill in {typed}. Did you mean {{{closest[0]}}}?"
        known = ", ".join(f"{{{each}}}" for each in placeholders)
        return f"Sayso cannot fill in {typed} here. It can fill in {known}."
    return None


def _placeholders_of(key: str, language: str, replies: Replies) -> tuple[str, ...]:
    its_own = PLACEHOLDER.findall(our_phrases(language).get(key, ""))
    of_all = NAMES if _SAID_WITH_NO_RECORD.fullmatch(key) else replies.placeholders
    return tuple(dict.fromkeys((*its_own, *of_all)))


@cache
def _labels() -> dict[str, str]:
    file = files("sayso.desk") / "templates" / "labels.txt"
    return parse_phrases(file.read_text(encoding="utf-8"), file.name)
