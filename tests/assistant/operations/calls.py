"""Operations, as the tests call them."""

import re

from tests.support.api import Api

TOKEN = re.compile(r"sayso_[0-9a-f]{16}_[0-9a-f]{48}")


def call(api, name, **arguments):
    return api.post(f"/operations/{name}", {"correlation_id": "call-1"} | arguments)


def result(api, name, **arguments):
    response = call(api, name, **arguments)
    assert response.status_code == 200, response.text
    return response.json()


def refusal(api, name, **arguments):
    response = call(api, name, **arguments)
    return response.status_code, response.json().get("reason")


def works(sayso, token):
    return Api(sayso.client, token).get("/approvals").status_code == 200


def stored(sayso):
    """Every byte of the state folder, the database's journal included."""
    files = (path for path in sayso.services.config.state_dir.rglob("*") if path.is_file())
    return "".join(path.read_text("latin-1") for path in files)
