import json
from contextlib import closing

import pytest

from sayso.config import load_config
from sayso.processes.agent.link import ServerLink
from sayso.processes.agent.process import take_turn
from sayso.roles import Role
from tests.support import mails
from tests.support.llm import ScriptedLlm
from tests.support.mailboxes import KINDS, make_mailbox
from tests.support.site import Site

SECRET_MAIL = "The safe's code is zebra."


@pytest.fixture(params=KINDS)
def mailbox(request, tmp_path):
    with closing(make_mailbox(request.param, tmp_path, request)) as opened:
        yield opened


@pytest.fixture
def llm():
    with closing(ScriptedLlm()) as server:
        yield server


@pytest.fixture
def site(tmp_path, mailbox, database_url, llm):
    """Beside the mailbox under test there is one that the owner connected for another agent."""
    site = Site(tmp_path, mailbox, database_url)
    (tmp_path / "private/new").mkdir(parents=True)
    (tmp_path / "private/new/1").write_bytes(mails.raw_of(mails.mail(SECRET_MAIL, subject="Safe")))
    private = {"kind": "maildir", "address": "boss@shop.example", "path": "private"}
    site.configure(
        desks={},
        model=llm.settings(),
        mailboxes=site.settings["mailboxes"]
        | {"private": private | {"outbox": "o", "owners": ["owner"]}},
        agents={
            "inbox": {"mailboxes": {"owner": "support"}},
            "other": {"mailboxes": {"owner": "private"}},
        },
    )
    return site


class Assistant:
    def __init__(self, sayso, llm):
        self.sayso, self.llm = sayso, llm

    def has(self, subject, text="Hello", **fields):
        message = mails.mail(text, to=self.sayso.mailbox.address, subject=subject, **fields)
        self.sayso.mailbox.deliver(message)
        return message

    def grant(self, **grants):
        agents = self.sayso.site.settings["agents"]
        self.sayso.restart(agents=agents | {"inbox": agents["inbox"] | grants})

    def link(self, client=None):
        self.sayso.services.hand_out_tokens()
        config = load_config(self.sayso.site.config_file, Role.AGENT)
        return ServerLink(config, client=client or self.sayso.client)

    def ask(self, text, *script, by=None, link=None, **fields):
        """The model answers as `script` says."""
        api = by or self.sayso.owner
        self.llm.answers, self.llm.requests = [*script, "Done."][: len(script) or 1], []
        response = api.post("/assistant/turns", {"text": text, "agent": "inbox"} | fields)
        assert response.status_code == 201, response.text
        if model := load_config(self.sayso.site.config_file, Role.AGENT).model:
            take_turn(model, link or self.link(), wait=0)
        return api.get(f"/assistant/turns/{response.json()['id']}").json()

    @property
    def instructions(self):
        return self.llm.requests[0]["messages"][0]["content"]

    @property
    def tool_results(self):
        """As the model got them."""
        messages = self.llm.requests[-1]["messages"]
        texts = [each["content"] for each in messages if each["role"] == "tool"]
        return [json.loads(text) if text.startswith("{") else text for text in texts]


@pytest.fixture
def assistant(sayso, llm):
    return Assistant(sayso, llm)
