"""Carries out what reviewers press and type in a chat. It makes no network call.

A handler returns its answer. Anything more is requested through the database, and posted by the
chat's notifier.
"""

import re
from collections.abc import Iterator
from itertools import chain

from sayso.channels.channel import FormField
from sayso.gate import mail_draft
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval, state_in_words
from sayso.gate.refusal import Refusal, conflict, not_found
from sayso.gate.status import Status
from sayso.inbox import conversations, renewals, waiting
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.inbox.stops import key_of as key_of_guess
from sayso.inbox.tasks import State
from sayso.review.chat import buttons, commands
from sayso.review.chat.adapter import ButtonPress, ChatAdapter, Confirmation, TextMessage
from sayso.review.chat.buttons import Action, Offer
from sayso.review.chat.people import People
from sayso.review.chat.posts import Post, Posts, Wanted
from sayso.review.chat.standing import (
    Need,
    Standing,
    authority_of,
    judgement_of,
    key_of,
    standing_of,
    stop_of,
)
from sayso.review.chat.views import notice_state
from sayso.review.payload import editable_fields_of
from sayso.review.stop_actions import (
    ACTIONS,
    CARD_FOLLOWS,
    CORRECT,
    JUDGING_AGAIN,
    UNDO_IGNORE,
    Argument,
    ChatButton,
    Follows,
    StopAction,
)
from sayso.review.tasks import end_as_shown, to_do_of
from sayso.review.typed_fields import HOW_TO_TYPE, values_in
from sayso.text import counted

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
# Telegram cuts the answer to a press at 200 characters.
_EDIT_AS_TEXT = "Reply to this card with the whole new text. You will get a new card to approve."
_REST_IN_THE_BROWSER = "To change the subject or the recipients, open its link to the browser."
_EDIT_BY_FIELD = (
    f"Reply to this card with {HOW_TO_TYPE}, or open its link to the browser. "
    "You will get a new card to approve."
)
_NOT_PLAIN = (
    "Sayso reads only plain text here, so nothing was sent or changed. "
    "Write it again with no list, table, picture or file."
)


class EventHandler:
    """Finds out who pressed or wrote, and about what, and passes the event on."""

    def __init__(self, services: ServerServices, adapter: ChatAdapter, people: People) -> None:
        self._services, self._adapter, self._people = services, adapter, people

    def respond(self, event: ButtonPress | TextMessage) -> tuple[str | None, str]:
        """Handle an event. Return the answer, and the id of what the chat should look at again.

        The answer is None for talk that is not meant for the bot, and empty if a message follows.
        """
        posts = Posts(self._services, self._adapter.bot, event.chat)
        reviewer = self._people.reviewer_with(event.account)
        try:
            if isinstance(event, ButtonPress):
                return self._on_press(event, posts, reviewer)
            return self._on_message(event, posts, reviewer), ""
        except Refusal as refusal:
            return str(refusal), ""

    def _on_press(
        self, press: ButtonPress, posts: Posts, reviewer: Actor | None
    ) -> tuple[str, str]:
        if reviewer is None:
            return _STRANGER, ""
        handler = ButtonHandler(self._services, self._adapter, posts, reviewer)
        pressed = (
            posts.pressed(press.token, handler.candidates) if self._is_in_our_chat(press) else None
        )
        if pressed is None:
            return "This button does not work here, so nothing was changed.", ""
        post, offer = pressed
        return handler.press(post, offer), post.subject

    def _on_message(self, message: TextMessage, posts: Posts, reviewer: Actor | None) -> str | None:
        is_private, text = message.chat == message.account, message.text.strip()
        hint = commands.hint(self._adapter.command_sign)
        if _ASKS_FOR_ID.fullmatch(text):
            return f"Your id is {message.account}. This chat's id is {message.chat}."
        if is_private and (code := _ENROL.fullmatch(text)):
            return f"You now review as {self._people.enrol(code[1], message.account)}. {hint}"
        command = commands.parse(text, is_private=is_private, account=message.account)
        if command and self._is_in_our_chat(message):
            return commands.run(self._services, posts, reviewer, command) if reviewer else _STRANGER
        post = (
            posts.with_message(message.reply_to)
            if message.reply_to and self._is_in_our_chat(message)
            else None
        )
        if not (post or is_private):
            return None  # A group has other things to talk about.
        if reviewer is None:
            return f"{_STRANGER} Your id is {message.account}."
        if not text:
            return _NOT_PLAIN
        if post is None or post.kind not in ("card", "notice"):
            return _TYPED if _is_verdict(text) and not text.startswith("/") else hint
        handler = ButtonHandler(self._services, self._adapter, posts, reviewer)
        return _TYPED if _is_verdict(text) else handler.reply(post, message.text)

    def _is_in_our_chat(self, event: ButtonPress | TextMessage) -> bool:
        return event.chat in (event.account, self._adapter.group)


class ButtonHandler:
    """Carries out one reviewer's presses and replies in one chat. Each may raise a Refusal."""

    def __init__(
        self, services: ServerServices, adapter: ChatAdapter, posts: Posts, reviewer: Actor
    ) -> None:
        self._services, self._stops, self._posts = services, services.stops, posts
        self._reviewer, self._most_at_once = reviewer, adapter.settings.summary_above

    def candidates(self, post: Post) -> Iterator[Offer]:
        """Yield every button that a token on this post may stand for."""
        yield from map(Offer, Action)
        if post.kind in ("queue", "digest"):
            yield from (Offer(Action.SHOW, key) for key in post.lines)
        with self._services.database.read() as connection:
            conversation = conversations.get(connection, post.subject)
        values: dict[Argument | None, list[str]] = {}
        if conversation and post.kind == "correction":
            yield from chain.from_iterable(buttons.of_corrections(conversation))
        elif conversation:
            values[Argument.GUESS] = list(map(key_of_guess, conversation.guesses))
            values[Argument.RECORD] = [choice.id for choice in conversation.choices]
            values[Argument.SAVED_REPLY] = self._stops.saved_replies(conversation)
        for action in ACTIONS:
            if action.controls_of(ChatButton):
                yield from (Offer(action, value) for value in values.get(action.argument, [""]))

    def press(self, post: Post, offer: Offer) -> str:
        """Do what a button stands for, and return the answer."""
        match offer.action:
            case Action.NEXT:
                self._request(Wanted.NEXT)
                return Confirmation("The next one follows.")
            case Action.QUEUE:
                self._request(Wanted.QUEUE)
                return Confirmation("The queue follows.")
            case Action.SHOW:
                return self._show(offer.argument)
            case Action.ALL_HANDLED:
                return self._mark_all_handled(post)
            case Action.DRAFT_ALL:
                return self._draft_all_again()
            case Action.TASK_DONE | Action.DROP_TASK:
                return self._end_task(post, is_done=offer.action is Action.TASK_DONE)
            case StopAction() if post.kind == "correction":
                return self._correct(post, offer.argument)
            case StopAction() as action if action is UNDO_IGNORE:
                return self._stop_ignoring(post)
            case StopAction() as action if post.kind == "notice":
                return self._on_stop(post, action, offer.argument)
        return self._on_card(post, offer.action)

    def reply(self, post: Post, text: str) -> str:
        """Make a new card from a text typed in reply to a card or a notice."""
        if post.kind == "notice":
            card = self._stops.write_reply(self._open_stop(post).id, self._reviewer, text)
        elif (old := self._shown_approval(post)).status is Status.PENDING:
            fields = self._fields_to_type(old)
            change = values_in(text, fields) if fields else text
            card = self._services.decisions.edit(old.id, self._reviewer, post.version, change)
        else:
            return f"This card cannot be edited any more. {state_in_words(old)}"
        self._request(Wanted.OUTCOME, key_of(card))
        if card.draft.is_action:
            return "Your change is on a new card. Nothing is done until you approve it."
        return "Your text is on a new card. Nothing is sent until you approve it."

    def _on_card(self, post: Post, action: Action | StopAction) -> str:
        approval = self._shown_approval(post)
        offered = buttons.actions_in(buttons.of_card(self._services, approval))
        if action not in offered:  # This makes a token single-use.
            return f"Nothing was changed by this press. {state_in_words(approval)}"
        if action is Action.EDIT:
            return self._how_to_edit(approval)
        if action is Action.APPROVE and post.is_altered:
            return "The chat changed some of this text. Approve it in the browser."
        try:
            if isinstance(action, StopAction):
                return self._perform(action, key_of(approval))
            return self._decide(approval, action, post.version)
        finally:  # Even a refused Approve can bring a new card, if the facts have changed.
            if approval.inbound_id:
                self._request_outcome_if_open(approval.inbound_id)

    def _how_to_edit(self, approval: Approval) -> str:
        if self._fields_to_type(approval):
            return _EDIT_BY_FIELD
        is_a_mail = approval.draft.channel == mail_draft.CHANNEL
        return f"{_EDIT_AS_TEXT} {_REST_IN_THE_BROWSER}" if is_a_mail else _EDIT_AS_TEXT

    def _fields_to_type(self, approval: Approval) -> tuple[FormField, ...]:
        """List the fields that a reply edits. None if it replaces the text."""
        form = editable_fields_of(self._services, approval)
        return () if any(each.is_message for each in form) else form

    def _decide(self, approval: Approval, action: Action, shown_hash: str) -> str:
        decisions, reviewer = self._services.decisions, self._reviewer
        match action:
            case Action.APPROVE:
                words = state_in_words(decisions.approve(approval.id, reviewer, shown_hash))
                return Confirmation(words) if words.startswith("Approved") else words
            case Action.REJECT | Action.WITHHOLD:
                return state_in_words(decisions.reject(approval.id, reviewer))
            case Action.WAS_SENT | Action.WAS_NOT_SENT:
                was_sent = action is Action.WAS_SENT
                return state_in_words(decisions.resolve(approval.id, reviewer, was_sent=was_sent))
            case _:
                return self._draft_again(approval)

    def _on_stop(self, post: Post, action: StopAction, value: str) -> str:
        conversation = self._open_stop(post)
        if action.argument is Argument.TEXT:  # The text comes as a reply to the notice.
            return buttons.button_of(action).answer
        return self._perform(action, conversation.id, value)

    def _perform(self, action: StopAction, conversation_id: str, value: str = "") -> str:
        if action is CORRECT and not value:
            self._request(Wanted.CORRECTIONS, conversation_id)
            return Confirmation("The requests follow. Press the right one.")
        action.perform(self._services, conversation_id, self._reviewer, value)
        if action.follows is not Follows.NOTHING:
            self._request(Wanted.OUTCOME, conversation_id)
        return Confirmation(buttons.button_of(action).answer)

    def _correct(self, post: Post, requests: str) -> str:
        conversation = self._stops.get(post.subject, self._reviewer)
        with self._services.database.read() as connection:
            judgement = judgement_of(connection, conversation)
        if conversation.is_unsettled or judgement != post.version:
            return "Nothing was changed. The desk has judged this mail again since."
        return self._perform(CORRECT, conversation.id, requests)

    def _end_task(self, post: Post, *, is_done: bool) -> str:
        services = self._services
        task = end_as_shown(services, post.subject, self._reviewer, post.version, is_done=is_done)
        if task.state is not State.CLOSED:
            return to_do_of(task).state
        self._request(Wanted.OUTCOME, task.inbound_id)
        return Confirmation(CARD_FOLLOWS)

    def _stop_ignoring(self, post: Post) -> str:
        conversation = self._stops.get(post.subject, self._reviewer)
        with self._services.database.read() as connection:
            stop = stop_of(connection, conversation)
        if not (conversation.has_ignored_sender and stop.number == post.version):
            return "Nothing was changed. This has been undone already."
        count = self._stops.stop_ignoring_author(conversation.id, self._reviewer)
        self._request(Wanted.OUTCOME, conversation.id)
        return Confirmation(buttons.button_of(UNDO_IGNORE).answer.format(counted(count, "mail")))

    def _show(self, key: str) -> str:
        if (standing := self._standing(key)) is None:
            raise not_found("mail")
        self._services.policy.require_approver(self._reviewer, *standing.authority)
        if not self._has_something_to_show(standing):
            return "This has been dealt with since."
        self._request(Wanted.SHOW, key)
        return Confirmation("It follows.")

    def _has_something_to_show(self, standing: Standing) -> bool:
        if standing.need is Need.NOTHING:
            return bool(standing.conversation and standing.conversation.joined_to)
        return standing.card is None or bool(buttons.of_card(self._services, standing.card))

    def _mark_all_handled(self, post: Post) -> str:
        """Mark the stops that a list showed, but none that has stopped anew since."""
        stops = {key: number for key, number in post.lines.items() if number}
        now = filter(None, map(self._standing, stops))
        unchanged = [each.key for each in now if each.stop_number == stops[each.key]]
        count = self._stops.mark_all_handled(unchanged, self._reviewer)
        if count and post.kind == "queue":
            self._request(Wanted.QUEUE)
        return f"Marked {counted(count, 'stop')} handled. Nothing was sent."

    def _draft_all_again(self) -> str:
        services = self._services
        with services.database.read() as connection:
            found = waiting.without_a_card(connection, list(services.desks))
        theirs = [each.id for each in found if self._stops.may_act(each, self._reviewer)]
        if not (count := self._stops.draft_all_again(self._reviewer)):
            return "Nothing that you may decide on is without a card."
        if first := theirs[: self._most_at_once]:
            self._request(Wanted.OUTCOME, *first)
        mails = counted(count, "mail")
        return f"Fresh cards are being made for {mails}. Nothing is sent until you approve each."

    def _draft_again(self, expired: Approval) -> str:
        services, reviewer = self._services, self._reviewer
        if expired.inbound_id:
            self._stops.run_again(expired.inbound_id, reviewer)
            has_card = self._stops.get(expired.inbound_id, reviewer).approval_id != expired.id
            return Confirmation(CARD_FOLLOWS if has_card else JUDGING_AGAIN)
        card = renewals.renew(services, expired.id, reviewer)
        self._request(Wanted.OUTCOME, card.id)
        return Confirmation(CARD_FOLLOWS)

    def _shown_approval(self, post: Post) -> Approval:
        """Return the card's approval, if they may decide on it and it is still what was shown."""
        approval = self._services.decisions.get(post.subject, self._reviewer)
        self._services.policy.require_approver(self._reviewer, *authority_of(approval))
        if approval.draft.digest() != post.version:
            raise conflict("changed", "This is not the message that you saw. Nothing was changed.")
        return approval

    def _open_stop(self, post: Post) -> Conversation:
        """Return the notice's conversation, if it is still at the stop that the notice showed."""
        conversation = self._stops.get(post.subject, self._reviewer)
        with self._services.database.read() as connection:
            stop = stop_of(connection, conversation)
        is_latest = stop.number == post.version
        if not (is_latest and conversation.is_open_stop):
            state = notice_state(
                stop, self._services.config.working_hours.zone, is_latest=is_latest
            )
            raise conflict("not_stopped", f"Nothing was changed. {state}")
        return conversation

    def _standing(self, key: str) -> Standing | None:
        with self._services.database.snapshot() as connection:
            return standing_of(self._services.config, connection, key)

    def _request_outcome_if_open(self, conversation_id: str) -> None:
        if (standing := self._standing(conversation_id)) and standing.need is not Need.NOTHING:
            self._request(Wanted.OUTCOME, conversation_id)

    def _request(self, wanted: Wanted, *keys: str) -> None:
        self._posts.request(self._reviewer, wanted, *keys)


def _is_verdict(text: str) -> bool:
    """Say whether a text is an attempt to decide by typing, such as "ok, send it"."""
    words = re.findall(r"\w+", _EMOJI_NAME.sub(" ", text).casefold())
    return _VERDICTS.issuperset(words) or _COMMAND.fullmatch(text.strip()) is not None
