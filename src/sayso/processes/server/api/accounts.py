"""What a caller may send from."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

from sayso.processes.server.api.auth import Caller
from sayso.processes.server.context import TheServices

router = APIRouter(tags=["accounts"])


class Account(BaseModel):
    name: str
    channel: str
    address: str | None
    recipients: list[str] | None  # Patterns; null allows anyone.
    details_schema: dict[str, Any]


class Accounts(BaseModel):
    items: list[Account]
    reads_mail: bool  # Whether the mailbox tools are granted.


@router.get("/accounts")
def list_accounts(services: TheServices, caller: Caller) -> Accounts:
    """The accounts that you may draft from, each with the JSON Schema of its `details`."""
    config, patterns = services.config, services.policy.permissions_of(caller).recipients
    return Accounts(
        items=[
            Account(
                name=name,
                channel=config.channels[name],
                address=config.mailboxes[name].address if name in config.mailboxes else None,
                recipients=None if patterns is None else list(patterns),
                details_schema=services.drafters[name].details.model_json_schema(),
            )
            for name in services.policy.usable_by(caller)
        ],
        reads_mail=bool(services.policy.permissions_of(caller).mailboxes),
    )
