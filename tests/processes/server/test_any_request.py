"""Schemathesis makes valid and invalid requests from the OpenAPI description.

The run is seeded and short. SAYSO_FUZZ_EXAMPLES=200 makes it a thorough one.
"""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error

from tests.support.databases import each_database  # noqa: F401
from tests.support.mails import ADA

EXAMPLES = int(os.environ.get("SAYSO_FUZZ_EXAMPLES", "3"))


@pytest.fixture
def gate(sayso):
    """Both databases, since each chokes on other values."""
    return sayso


def open_record(served, operation):
    """A fresh one for each route, or most requests would end at 404 or 409."""
    if operation.path.startswith("/approvals/"):
        return served.owner.draft(subject=operation.label)
    if operation.path.startswith("/inbound/"):
        served.classifier.says("other")
        served.receive(subject=operation.label)
        return served.last_mail()
    return None


def test_no_request_makes_the_api_fail(served):
    schema = schemathesis.openapi.from_dict(served.app.openapi())
    worker = served.api("worker", "agent")
    operations = [each.ok() for each in schema.get_all_operations()]
    assert len(operations) > 20
    for operation in operations:
        if operation.path != "/healthz":  # 503 is its answer while no courier runs.
            caller = worker if operation.path.startswith("/jobs") else served.owner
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
        case.validate_response(response, checks=[not_a_server_error])

    try_one()


def modes_of(operation):
    can_be_wrong = operation.query or operation.body
    return list(GenerationMode) if can_be_wrong else [GenerationMode.POSITIVE]
