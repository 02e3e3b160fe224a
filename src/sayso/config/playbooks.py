"""The keys under a desk's `playbooks`. The docstring under a key is its help."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field
from typing_extensions import TypedDict  # pydantic refuses that of Python 3.11.

from sayso.config.section import Section, config_error, did_you_mean

Language = Literal["en", "de", "fr", "es", "it", "pt", "nl"]

MAX_OWN_WORDS = 4000  # Characters.


def _is_text_by_language(given: Any) -> Any:
    """Name the fault here, since pydantic would report one for each side of the union."""
    if given is None:
        return None
    for language, text in given.items() if isinstance(given, dict) else [("en", given)]:
        if language not in get_args(Language):
            raise config_error(f"use one of {', '.join(get_args(Language))}.", language)
        if not (isinstance(text, str) and 0 < len(text.strip()) <= MAX_OWN_WORDS):
            raise config_error(f"write a text of up to {MAX_OWN_WORDS:,} characters.")
    return given or None


# A plain text is taken to be in the desk's language.
OwnWords = Annotated[str | dict[Language, str] | None, BeforeValidator(_is_text_by_language)]


class StatusSettings(Section):
    late_after_days: int = Field(default=14, ge=1, le=365)
    """A parcel with no estimate is late once it has been on its way for longer than this."""


class WindowSettings(Section):
    within_days: int | None = Field(default=None, ge=1, le=3650)
    """How many days after delivery a customer may still ask. Without it, each such mail stops."""
    instructions: OwnWords = None
    """What the customer is to do. By default, what your help pages say."""


class ChangeSettings(Section):
    after_dispatch: OwnWords = None
    """What the customer can do once the order has left."""


class DamagedSettings(Section):
    instructions: OwnWords = None
    """What happens next. By default, what your help pages say."""


class RefundSettings(Section):
    time_to_show: OwnWords = None
    """A sentence on how long a refund takes to show. By default, what your help pages say."""


class NoSettings(Section):
    pass


# A playbook is on if its key is there. `return` cannot be the name of an attribute.
PlaybookSettings = TypedDict(
    "PlaybookSettings",
    {
        "status": Annotated[StatusSettings, Field(description="Where an order or case stands.")],
        "return": Annotated[WindowSettings, Field(description="Sending something back.")],
        "exchange": Annotated[WindowSettings, Field(description="Swapping something.")],
        "cancel": Annotated[ChangeSettings, Field(description="Cancelling an order.")],
        "address_change": Annotated[ChangeSettings, Field(description="A new delivery address.")],
        "damaged": Annotated[
            DamagedSettings, Field(description="A damaged, wrong or missing item.")
        ],
        "refund_status": Annotated[RefundSettings, Field(description="Where a refund is.")],
        "invoice": Annotated[NoSettings, Field(description="A copy of the invoice.")],
        "question": Annotated[NoSettings, Field(description="What your help pages answer.")],
        "thanks": Annotated[NoSettings, Field(description="A line in return for a thank-you.")],
    },
    total=False,
)
PLAYBOOKS = tuple(PlaybookSettings.__annotations__)
ABOUT_ORDERS = frozenset(("return", "exchange", "cancel", "address_change", "damaged"))
WITHOUT_A_RECORD = frozenset(("question", "thanks"))


def _names_playbooks(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    if not given:
        raise config_error("this is empty. Name at least one, such as `status: {}`.")
    for name in given:
        if name in ("documents", "complaint", "other"):
            raise config_error("Sayso has no playbook for such mail, so remove this key.", name)
        if name not in PLAYBOOKS:
            hint = did_you_mean(name, PLAYBOOKS, 0.6)
            raise config_error(f"unknown playbook.{hint} They are: {', '.join(PLAYBOOKS)}.", name)
    return given


SwitchedOn = Annotated[PlaybookSettings, BeforeValidator(_names_playbooks)]
