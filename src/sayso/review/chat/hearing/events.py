"""Finds out who pressed or wrote, and about what. It makes no network call."""

import re

from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.office import Office
from sayso.review.chat.hearing import commands
from sayso.review.chat.hearing.presses import Presses
from sayso.review.chat.people import People
from sayso.review.chat.posts import Posts
from sayso.review.chat.surface import Press, Said, Surface

_ENROL = re.compile(r"(?:/start|enrol)\s+`?([0-9a-f]{64})`?")
_ASKS_FOR_ID = re.compile(r"/id(@\w+)?")
_COMMAND = re.compile(r"/\w+(@\w+)?")
# What people type when they mean to press a button.
_VERDICT_WORDS = (
    "y yes yep yeah yup ok okay k sure fine good great send it this that go ahead do approve "
    "approved confirm confirmed lgtm looks please pls thanks n no nope not don t reject cancel "
    "stop edit handled done ja nein nee oui non si sí sì sim não nao vale"
)
_VERDICTS = frozenset(_VERDICT_WORDS.split())
_EMOJI_NAME = re.compile(r":[\w+-]+:|\+1")

_STRANGER = "You are not a reviewer here, so nothing was changed."
_TYPED = (
    "Typing never decides, so nothing was sent or changed. "
    "Press a button, or reply with the whole text of the message."
)
_NOT_PLAIN = (
    "Sayso reads only plain text here, so nothing was sent or changed. "
    "Write it again with no list, table, picture or file."
)


def is_verdict(text: str) -> bool:
    words = re.findall(r"\w+", _EMOJI_NAME.sub(" ", text).casefold())
    return _VERDICTS.issuperset(words) or _COMMAND.fullmatch(text.strip()) is not None


class Events:
    def __init__(self, office: Office, surface: Surface, people: People) -> None:
        self._office, self._surface, self._people = office, surface, people

    def respond(self, event: Press | Said) -> tuple[str | None, str]:
        """The answer, and the id of what the chat should look at again.

        The answer is None for talk that is not meant for the bot, and empty if a message follows.
        """
        posts = Posts(self._office, self._surface.bot, event.chat)
        reviewer = self._people.reviewer_with(event.account)
        try:
            if isinstance(event, Press):
                return self._pressed(event, posts, reviewer)
            return self._said(event, posts, reviewer), ""
        except Refusal as refusal:
            return str(refusal), ""

    def _pressed(self, press: Press, posts: Posts, reviewer: Actor | None) -> tuple[str, str]:
        if reviewer is None:
            return _STRANGER, ""
        presses = Presses(self._office, self._surface, posts, reviewer)
        pressed = posts.pressed(press.token, presses.candidates) if self._is_ours(press) else None
        if pressed is None:
            return "This button does not work here, so nothing was changed.", ""
        post, offer = pressed
        return presses.on(post, offer), post.subject

    def _said(self, said: Said, posts: Posts, reviewer: Actor | None) -> str | None:
        is_private, text = said.chat == said.account, said.text.strip()
        hint = commands.hint(self._surface.command_sign)
        if _ASKS_FOR_ID.fullmatch(text):
            return f"Your id is {said.account}. This chat's id is {said.chat}."
        if is_private and (code := _ENROL.fullmatch(text)):
            return f"You now review as {self._people.enrol(code[1], said.account)}. {hint}"
        command = commands.parse(text, is_private=is_private, account=said.account)
        if command and self._is_ours(said):
            return commands.run(self._office, posts, reviewer, command) if reviewer else _STRANGER
        post = posts.with_message(said.reply_to) if said.reply_to and self._is_ours(said) else None
        if not (post or is_private):
            return None  # A group has other things to talk about.
        if reviewer is None:
            return f"{_STRANGER} Your id is {said.account}."
        if not text:
            return _NOT_PLAIN
        if post is None or post.kind not in ("card", "notice"):
            return _TYPED if is_verdict(text) and not text.startswith("/") else hint
        presses = Presses(self._office, self._surface, posts, reviewer)
        return _TYPED if is_verdict(text) else presses.reply(post, said.text)

    def _is_ours(self, event: Press | Said) -> bool:
        return event.chat in (event.account, self._surface.group)
