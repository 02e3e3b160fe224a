"""Posts a mail's photos under its card or stop notice, re-encoded as on the pages."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from sayso.inbox import conversations
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.mail.photos import may_be_a_photo
from sayso.review.attachments import MailFile, files_in_thread
from sayso.review.chat.adapter import ChatAdapter, ChatError, MessageRefused, Throttled
from sayso.review.chat.posts import Posts
from sayso.review.chat.standing import Standing

MAX_PHOTOS = 6  # Under one card. Any stranger can send them.


class Photos:
    """One chat's photos. Each is posted once, however many cards its mail gets."""

    def __init__(self, services: ServerServices, adapter: ChatAdapter, posts: Posts) -> None:
        self._database, self._adapter, self._posts = services.database, adapter, posts

    def post(self, standing: Standing) -> None:
        """Post those that the chat does not have yet. It is safe to repeat."""
        conversation = standing.conversation
        card = self._posts.get(*standing.post_key)
        if conversation is None or conversation.is_spam or not (card and card.stamp):
            return
        for number, file in enumerate(islice(self._files(conversation), MAX_PHOTOS), 1):
            key = f"message {file.seq}", str(file.number)
            if self._posts.is_posted("photo", *key):
                continue
            if photo := file.photo():
                self._send(card.chat, photo.large, f"Photo {number} of this mail", card.refs[-1])
            post = self._posts.new("photo", *key)
            self._posts.save(replace(post, stamp="", posted_at=self._database.now()))

    def _send(self, chat: str, jpeg: bytes, caption: str, under: str) -> None:
        try:
            with suppress(MessageRefused):  # Another try would fare no better. The browser has it.
                self._adapter.post_photo(chat, jpeg, caption, under)
        except Throttled:
            raise
        except ChatError as error:  # Set aside like one bad message, so that it holds up no card.
            raise MessageRefused(f"A photo could not be posted yet. {error}") from None

    def _files(self, conversation: Conversation) -> Iterator[MailFile]:
        with self._database.read() as connection:
            files = [
                file
                for mail in conversations.merged(connection, conversation)
                for file in files_in_thread(self._database, connection, conversation, mail.seq)
            ]
        return (each for each in files if may_be_a_photo(each.attachment))
