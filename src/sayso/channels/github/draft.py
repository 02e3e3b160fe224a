"""Drafts a comment on GitHub."""

import html
import re
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel

from sayso.channels.channel import Ask, Context, Details, Fields, Prepared
from sayso.channels.github import LOGIN, Settings, client
from sayso.channels.service import LOOKUP_SECONDS, as_label
from sayso.errors import SaysoError
from sayso.gate.draft import Draft, check_text
from sayso.gate.refusal import malformed
from sayso.text import unix_newlines

MAX_TEXT = 65_000  # GitHub takes 65,536 characters, and the marker needs some.

_ISSUE = re.compile(rf"{LOGIN}/(?!\.\.?#)[A-Za-z0-9_.-]{{1,100}}#[1-9][0-9]{{0,9}}")
# Code and quotes are searched too: a name too many is better than one too few.
_MENTION = re.compile(rf"(?<![A-Za-z0-9])@{LOGIN}(?:/[A-Za-z0-9_-]+)?(?<!_)")
_ENTITY = re.compile(r"&#?\w{1,32};")


class Drafter:
    details: type[BaseModel] = Details

    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings = settings
        token, now = settings.lookup_token, context.database.now
        self._lookups = client.open_service(settings, token, LOOKUP_SECONDS, now) if token else None

    def prepare(self, ask: Ask) -> Prepared:
        ask.refuse_any("subject", "attachments")
        ask.parsed(Details)
        if not _ISSUE.fullmatch(ask.recipient_id):
            problem, fix = "This is no issue or pull request.", "Write owner/repository#number."
            raise malformed("recipient_id", "invalid_value", problem, fix)
        issue = ask.recipient_id.lower()
        blank = Draft("github", ask.account, issue, "", "", details=self._settings.origin)
        return Prepared(self.with_text(blank, ask.text), self._label(issue), thread_key=issue)

    def with_text(self, draft: Draft, text: str) -> Draft:
        text = unix_newlines(text)
        check_text("message_text", text, MAX_TEXT)
        return replace(draft, message_text=text)

    def recipients(self, draft: Draft) -> tuple[str, ...]:
        return (draft.recipient_id,)

    def envelope(self, draft: Draft) -> Fields:
        as_drawn = _ENTITY.sub(lambda each: html.unescape(each[0]), draft.message_text)
        return (
            ("From", f"{draft.details['login']} at {draft.details['api_url']}"),
            ("Comment on", draft.recipient_id),
            ("Format", "Markdown, which GitHub renders"),
            ("Mentions", ", ".join(dict.fromkeys(_MENTION.findall(as_drawn)))),
            ("Sayso adds", "This approval's id, in an HTML comment after the text"),
        )

    def _label(self, issue: str) -> str:
        if self._lookups:
            with suppress(SaysoError):
                found = self._lookups.get(client.Issue, client.path_of(issue))
                kind = "issue" if found.pull_request is None else "pull request"
                # The id comes first, since a title can be made to look like one.
                return f"GitHub {kind} {issue} ({as_label(f'{found.state}: {found.title}')})"
        return f"GitHub issue or pull request {issue}"
