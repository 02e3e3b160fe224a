"""Slack's Web API, as an app uses it that posts messages and reads them back."""

import json
import operator
import time

from tests.support.emulators import google_and_microsoft as base
from tests.support.emulators.google_and_microsoft import Reply

TOKEN, LOOKUP_TOKEN, USER_ID = "xoxb-posts", "xoxb-looks-up", "U0SAYSO"
SPLIT_AFTER = 4000


def error(code, status=200, headers=None):
    return Reply(status, {"ok": False, "error": code}, headers or {})


def _ok(**fields):
    return Reply(200, {"ok": True} | fields)


class SlackPosting(base.Provider):
    def __init__(self):
        super().__init__(USER_ID)
        self.channels = {
            "C0GENERAL": {"name": "general"},
            "C0PARTNER": {"name": "deals", "is_private": True, "is_ext_shared": True},
            "D0ADA": {"is_im": True, "user": "U0ADA"},
        }
        self.messages = []
        self.bots_may_read_threads = True

    def add_message(self, channel, user, text, **fields):
        ts = f"{int(time.time())}.{len(self.messages):06}"
        self.messages.append({"channel": channel, "user": user, "text": text, "ts": ts} | fields)
        return self.messages[-1]

    def api(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        method = request.path.strip("/")
        given = json.loads(request.body) if request.body else request.query
        if token not in (TOKEN, LOOKUP_TOKEN):
            return error("invalid_auth")
        if method == "auth.test":
            return _ok(user_id=self.signed_in_as, team_id="T0SHOP")
        if (token == LOOKUP_TOKEN) != (method == "conversations.info"):
            return error("missing_scope")
        if given["channel"] not in self.channels:
            return error("channel_not_found")
        return getattr(self, f"_{method.partition('.')[2].lower()}")(given)

    def _info(self, given):
        return _ok(channel=self.channels[given["channel"]])

    def _postmessage(self, given):
        text, channel = given.pop("text"), given.pop("channel")
        if not any(each["ts"] == given.get("thread_ts") for each in self._top_level(channel)):
            given.pop("thread_ts", None)  # As Slack does, without a word.
        for start in range(0, len(text), SPLIT_AFTER):
            part = text[start : start + SPLIT_AFTER]
            posted = self.add_message(channel, self.signed_in_as, part, **given)
        return _ok(channel=channel, ts=posted["ts"], message=posted)

    def _history(self, given):
        latest = float(given.get("latest", "inf"))
        messages = [
            each for each in self._top_level(given["channel"]) if float(each["ts"]) <= latest
        ]
        return self._page(messages[::-1], given)

    def _replies(self, given):
        if not self.bots_may_read_threads:
            return error("not_allowed_token_type")
        here = (each for each in self.messages if each["channel"] == given["channel"])
        thread = [each for each in here if given["ts"] in (each["ts"], each.get("thread_ts"))]
        return self._page(thread, given) if thread else error("thread_not_found")

    def _top_level(self, channel):
        here = (each for each in self.messages if each["channel"] == channel)
        return [each for each in here if "thread_ts" not in each]

    def _page(self, messages, given):
        is_after = operator.ge if given.get("inclusive") == "true" else operator.gt
        oldest = float(given.get("oldest", 0))
        recent = [each for each in messages if is_after(float(each["ts"]), oldest)]
        page, cursor = self.page_of(recent, given.get("cursor"), int(given.get("limit", 100)))
        if given.get("include_all_metadata") != "true":
            page = [each | {"metadata": {}} for each in page]
        return _ok(messages=page, response_metadata={"next_cursor": cursor or ""})
