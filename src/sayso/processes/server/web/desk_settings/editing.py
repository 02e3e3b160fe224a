"""What the pages of a desk's settings share: whose desk it is, saving, and the way back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self
from urllib.parse import urlencode

from babel import Locale
from fastapi import Depends, Request, Response
from fastapi.responses import RedirectResponse

from sayso.config.load import Keys
from sayso.config.schema import LANGUAGES
from sayso.desk.decision import Desk
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal, malformed, not_found
from sayso.inbox.server_services import ServerServices
from sayso.inbox.settings import Setting, Value
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import render
from sayso.processes.server.web.session import Submitter, Viewer
from sayso.processes.server.web.settings.index import Seen, seen_after
from sayso.text import storable, unix_newlines

LANGUAGE_NAMES = {code: Locale("en").languages[code] for code in LANGUAGES}


@dataclass(frozen=True)
class Editing:
    """One request about one desk. Its keys are those below the desk's, such as ("pages", name)."""

    request: Request
    services: ServerServices
    reviewer: Actor
    name: str
    seen: int  # The version of the settings that the page or its form was made from.

    def __post_init__(self) -> None:
        self.services.settings.require_editor(self.reviewer, self.key())
        if self.name not in self.services.config.desks:
            raise not_found("desk")

    @property
    def desk(self) -> Desk:
        return self.services.desks[self.services.config.desks[self.name].mailbox]

    @property
    def languages(self) -> list[str]:
        """Every language, the desk's own first."""
        return sorted(LANGUAGES, key=lambda each: each != self.desk.settings.language)

    def key(self, *below: str) -> Keys:
        return ("desks", self.name, *below)

    def read(self, *below: str) -> Setting:
        return self.services.settings.read(self.key(*below))

    def trying(self, values: Mapping[Keys, Value]) -> Desk:
        """The desk as it would be with these values."""
        return self.services.desk_with(self.name, self._in_full(values))

    def save(self, values: Mapping[Keys, Value]) -> Self:
        """Store the values, and return the editing that goes on from them."""
        self.services.settings.save(self.reviewer, self.seen, self._in_full(values))
        return replace(self, seen=self.services.settings.current.version)

    def url(self, path: str, **query: str) -> str:
        return f"/settings/{path}?{urlencode({'desk': self.name} | query)}"

    def saved(self, path: str, at: str = "", /, **query: str) -> Response:
        """Go on to a page that says that the change is saved, or to the place `at` on it."""
        return RedirectResponse(self.url(path, **query, done="saved") + (at and f"#{at}"), 303)

    def page(self, template: str, refusal: Refusal | None = None, /, **values: Any) -> Response:
        return render(
            self.request,
            f"settings/{template}",
            status=refusal.status if refusal else 200,
            refusal=refusal,
            editing=self,
            seen=seen_after(refusal, self.services, self.seen) if refusal else self.seen,
            language_names=LANGUAGE_NAMES,
            **values,
        )

    def by_language(self, words: str | dict[str, str] | None) -> dict[str, str]:
        """A setting that is one text or a text by language, as the latter."""
        return {self.desk.settings.language: words} if isinstance(words, str) else words or {}

    def _in_full(self, values: Mapping[Keys, Value]) -> dict[Keys, Value]:
        return {self.key(*key): value for key, value in values.items()}


def typed(text: str) -> str:
    """A form's text as it is stored."""
    return storable(unix_newlines(text)).strip()


def mistake(field: str, problem: str) -> Refusal:
    return malformed(field, "invalid_value", problem)


def _viewing(request: Request, services: TheServices, reviewer: Viewer, desk: str = "") -> Editing:
    settings = services.settings
    theirs = (d for d in services.config.desks if settings.may_change(reviewer, ("desks", d)))
    return Editing(request, services, reviewer, desk or next(theirs, ""), settings.current.version)


def _changing(
    request: Request, services: TheServices, reviewer: Submitter, seen: Seen, desk: str = ""
) -> Editing:
    return replace(_viewing(request, services, reviewer, desk), seen=seen)


Viewing = Annotated[Editing, Depends(_viewing)]
Changing = Annotated[Editing, Depends(_changing)]
