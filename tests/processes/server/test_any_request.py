"""Schemathesis makes valid and invalid requests, and holds the answers against `/openapi.json`.

The run is seeded and short. SAYSO_FUZZ_EXAMPLES=200 makes it a thorough one.
"""

import os
import re

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import ignored_auth, positive_data_acceptance

from tests.support.databases import each_database  # noqa: F401
from tests.support.mails import ADA

EXAMPLES = int(os.environ.get("SAYSO_FUZZ_EXAMPLES", "3"))
# Whether these fields are right depends on the config, the clock, a record or Unicode's tables.
BEYOND_A_SCHEMA = {
    "POST /approvals": "account|channel|recipient_id|attachments|details.*|callback_url|deadline",
    "POST /approvals/{id}/approve": "If-Match",
    "POST /approvals/{id}/edit": "If-Match|fields.*",
    "POST /assistant/turns": "agent|mailbox",
    "POST /files": "filename",
    "PUT /absences/mine": "until|deputy",
}


@pytest.fixture
def gate(sayso):
    """Both databases, since each chokes on other values."""
    return sayso


def open_record(served, operation):
    """A fresh one for each route, or most requests would end at 404 or 409."""
    if operation.path.startswith("/approvals/"):
        return served.bot.draft(subject=operation.label)
    if operation.path.startswith("/inbound/"):
        served.classifier.says("other")
        served.receive(subject=operation.label)
        return served.last_mail()
    return None


def callers_of(served, operation):
    if operation.path.startswith("/jobs"):
        return [served.api("worker", "agent")]
    if operation.path.startswith(("/mailbox", "/operations")):
        return [served.bot]
    return [served.owner, served.bot] if operation.path.startswith("/approvals") else [served.owner]


def test_a_wrong_method_is_told_the_described_ones(sayso):
    for path, methods in sayso.app.openapi()["paths"].items():
        response = sayso.owner.request("PATCH", re.sub(r"{\w+}", "1", path))
        allowed = set(response.headers["Allow"].lower().split(", "))
        assert (path, response.status_code, allowed) == (path, 405, set(methods))


def test_every_answer_is_as_described_and_none_is_a_failure(served):
    schema = schemathesis.openapi.from_dict(served.app.openapi())
    schema.config.generation.update(with_security_parameters=False)  # Each caller has a token.
    operations = [each.ok() for each in schema.get_all_operations()]
    assert len(operations) > 20
    for operation in operations:
        if operation.path != "/healthz":  # 503 is its answer while no courier runs.
            for caller in callers_of(served, operation):
                fuzz(operation, served, caller, open_record(served, operation))


def fuzz(operation, served, caller, record):
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in modes_of(operation))

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=HealthCheck)
    @given(cases, st.integers(0, 3))
    def try_one(case, realism):
        headers = {"Authorization": f"Bearer {caller.token}"}
        if realism and record:
            case.path_parameters["id"] = record["id"]
            headers["If-Match"] = record.get("message_hash", "")
        if realism and isinstance(case.body, dict) and "recipient_id" in case.body:
            case.body |= {"recipient_id": ADA, "account": "support", "channel": None}
        for parameter in operation.query:
            if parameter.name in ("timeout", "wait"):
                case.query = (case.query or {}) | {parameter.name: 0}
        response = case.call(base_url=served.url, headers=headers)
        left_out = [positive_data_acceptance] if is_beyond_a_schema(operation, response) else []
        # The many requests that `ignored_auth` makes without a token would be throttled.
        case.validate_response(response, excluded_checks=[ignored_auth, *left_out])

    try_one()


def is_beyond_a_schema(operation, response):
    if response.status_code not in (400, 412, 428):
        return False
    refusal, fields = response.json(), BEYOND_A_SCHEMA.get(operation.label)
    is_unstorable = refusal.get("reason") == "invalid_character"
    return is_unstorable or bool(fields and re.fullmatch(fields, refusal.get("field", "")))


def modes_of(operation):
    can_be_wrong = operation.query or operation.body
    return list(GenerationMode) if can_be_wrong else [GenerationMode.POSITIVE]
