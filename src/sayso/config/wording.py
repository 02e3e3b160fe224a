"""A desk's keys for words that are written in the browser."""

from typing import Annotated

from pydantic import Field, StringConstraints

from sayso.config.playbooks import MAX_OWN_WORDS, Language
from sayso.config.section import Section

MAX_SAVED_REPLIES = 12
MAX_LABEL = 40  # Characters, as are the next two.
MAX_PAGE_NAME = 200
MAX_QUESTION = 200
MAX_PAGES = 200
MAX_KEPT_ANSWERS = 2_000

ButtonLabel = Annotated[str, Field(pattern=rf"^\S[^\x00-\x1f]{{0,{MAX_LABEL - 1}}}$")]
PageName = Annotated[str, Field(pattern=rf"^\S[^\x00-\x1f]{{0,{MAX_PAGE_NAME - 1}}}$")]
Phrases = dict[Language, dict[str, Annotated[str, Field(max_length=MAX_OWN_WORDS)]]]

_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class KeptAnswer(Section):
    question: _Words = Field(max_length=MAX_QUESTION)
    """What it answers. A reply names it as the heading."""
    answer: _Words = Field(max_length=MAX_OWN_WORDS)
    """What a reply quotes."""
    language: Language
    """The language of the answer."""
    asked_by: str = Field(default="", pattern=r"^[0-9a-f]{0,64}$")
    """A digest of the customer's address, by which `sayso forget` finds it."""
