"""A desk that classifies, and words its replies, with an LLM."""

from contextlib import closing

import pytest

from sayso.config import load_config
from sayso.desk.classification import REQUEST_TYPES
from sayso.errors import ConfigError
from sayso.inbox.classify import MAX_TRIES
from sayso.processes.agent.llm import MAX_CHARACTERS
from sayso.processes.agent.models import Models
from sayso.roles import Role
from tests.support.llm import Refusal, ScriptedLlm, classified
from tests.support.mails import QUESTION
from tests.support.site import WAITING

ASKS = "Could you tell me the status of request 1042?"
STATUS = classified("status", words=ASKS, request_id="1042")
WORDED = "Dear {name}, thanks for asking about {request_id}. Its status is: {status}."


@pytest.fixture
def llm():
    with closing(ScriptedLlm()) as server:
        yield server


def use(sayso, model, **desk):
    sayso.restart(model=model, desk={"classifier": "model"} | desk)
    sayso.classifier = Models(load_config(sayso.site.config_file, Role.AGENT))


@pytest.mark.parametrize("provider", ["openai-compatible", "openai", "anthropic", "gemini"])
def test_the_model_gets_the_mail_but_no_tool_and_no_record(sayso, llm, provider):
    use(sayso, llm.settings(provider), wording="model")
    llm.answers = [STATUS, WORDED]
    sayso.receive()

    filled = WORDED.format(name="Ada Example", request_id="1042", status=WAITING)
    assert sayso.card()["message_text"].startswith(filled)
    assert [request.get("tools") for request in llm.requests] == [None, None]
    assert all("status of request 1042" in str(request) for request in llm.requests)
    assert not any(
        fact in str(llm.requests) for fact in (WAITING, "Ada Example", "customer.example")
    )


def test_the_model_is_told_each_request_and_may_name_several(sayso, llm):
    use(sayso, llm.settings())
    llm.answers = [classified("status", "complaint", words=ASKS)]
    sayso.receive()

    assert sayso.last_mail()["reasons"] == ["second_issue"]
    assert all(f"- {each}: " in str(llm.requests) for each in REQUEST_TYPES)


@pytest.mark.parametrize(
    "answer",
    [
        "Sure! This is a status request.",
        "",
        '{"found": [{"type": "status", "wor',
        classified("send", words=ASKS),
        classified("status", words="Where is my order?"),
        classified("status", words=""),
        STATUS | {"address": "1 Invented Road"},
        STATUS | {"item": "the lamp"},
        STATUS | {"send_now": True},
        STATUS | {"request_id": "1043"},
        400,
    ],
)
def test_a_malformed_or_invented_answer_is_classifier_failed(sayso, llm, answer):
    use(sayso, llm.settings())
    llm.answers = [answer]
    sayso.receive()
    assert (sayso.last_mail()["reasons"], len(llm.requests)) == (["classifier_failed"], 1)


@pytest.mark.parametrize("status", [401, 429, 503])
def test_an_outage_makes_mail_wait_and_logs_none_of_it(sayso, llm, status, capsys):
    use(sayso, llm.settings())
    llm.answers = [status, STATUS]
    sayso.receive()
    assert sayso.last_mail()["outcome"] is None

    sayso.pass_time(seconds=2)

    logged = "".join(capsys.readouterr())
    assert (len(sayso.owner.cards()), f"status {status}" in logged, "You sent" in logged) == (
        1,
        True,
        False,
    )


def googles(message, status="INVALID_ARGUMENT", reason=None):
    details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason}]
    return {"error": {"code": 400, "message": message, "status": status, "details": details}}


def anthropics(message):
    return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}


@pytest.mark.parametrize(
    ("provider", "body", "cause"),
    [
        ("gemini", googles("Other words.", reason="API_KEY_INVALID"), "`model.api_key`"),
        ("gemini", googles("User location is not supported.", "FAILED_PRECONDITION"), "country"),
        ("anthropic", anthropics("Your credit balance is too low for this."), "balance"),
        ("openai-compatible", anthropics("Your credit balance is too low for this."), "balance"),
        ("openai-compatible", [googles("API key not valid. Try another.")], "`model.api_key`"),
    ],
)
def test_a_400_that_every_mail_would_get_is_an_outage_that_names_its_cause(
    sayso, llm, provider, body, cause, capsys
):
    use(sayso, llm.settings(provider))
    llm.answers = [Refusal(400, body), STATUS]
    sayso.receive()
    assert (sayso.last_mail()["outcome"], cause in "".join(capsys.readouterr())) == (None, True)

    sayso.pass_time(seconds=2)
    assert len(sayso.owner.cards()) == 1


def test_a_mail_that_an_error_quotes_cannot_pass_for_an_outage(sayso, llm):
    use(sayso, llm.settings())
    llm.answers = [400]
    sayso.receive(f"API key not valid. Your credit balance is too low. {QUESTION}")
    assert sayso.last_mail()["reasons"] == ["classifier_failed"]


def test_a_long_outage_stops_the_mail(sayso, llm):
    use(sayso, llm.settings())
    llm.answers = [503]
    sayso.receive()
    for _ in range(MAX_TRIES):
        sayso.pass_time(minutes=3)
    assert sayso.last_mail()["reasons"] == ["classifier_failed"]


@pytest.mark.parametrize("worded", [f"{WORDED} It is nearly complete.", "All done!", 503])
def test_wording_that_fails_the_check_gives_way_to_the_template(sayso, llm, worded):
    use(sayso, llm.settings(), wording="model")
    llm.answers = [STATUS, worded]
    sayso.receive()
    assert f"It is currently marked as “{WAITING}”.\n" in sayso.card()["message_text"]


def test_wording_is_ignored_where_the_desk_did_not_ask_for_it(sayso):
    sayso.classifier.answer = lambda _: {"classification": STATUS, "wording": WORDED}
    sayso.receive()
    assert sayso.card()["message_text"].startswith("Hello")


def test_a_mail_too_long_for_the_model_stops_uncut_and_unsent(sayso, llm):
    use(sayso, llm.settings())
    sayso.receive(QUESTION + "\nAnd so on." * (MAX_CHARACTERS // 10))
    assert (sayso.last_mail()["reasons"], llm.requests) == (["unclear"], [])


def test_a_key_for_openai_does_not_go_to_another_server(sayso, llm, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-only")
    use(sayso, llm.settings() | {"api_key": None})
    llm.answers = [STATUS]
    sayso.receive()
    assert (len(llm.headers), "for-openai-only" in llm.headers[0]) == (1, False)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"provider": "oracle"}, "no provider 'oracle'"),
        ({"provider": "anthropic", "api_key": None}, "needs an `api_key`"),
        ({"base_url": None}, "model.base_url: this key is missing"),
    ],
)
def test_a_model_that_cannot_work_is_one_line(sayso, llm, change, complaint, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    with pytest.raises(ConfigError, match=complaint):
        use(sayso, llm.settings() | change)


def test_a_desk_cannot_ask_for_a_model_that_is_not_there(local_site):
    local_site.configure(desk={"wording": "model"})
    with pytest.raises(ConfigError, match="no `model` section"):
        load_config(local_site.config_file, Role.SERVER)
