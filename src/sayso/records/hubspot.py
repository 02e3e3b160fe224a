"""`kind: hubspot`: tickets, with the contacts that are associated with them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Annotated, Any, Generic, Self, TypeVar

import httpx2
from pydantic import BaseModel, ConfigDict, Field, model_validator

from sayso.config.records import Columns
from sayso.config.section import config_error
from sayso.desk.ids import id_key
from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.records.clock import SYSTEM_CLOCK, Clock
from sayso.records.errors import Unanswered
from sayso.records.remote import RemoteSettings, RemoteSource, on_top_of
from sayso.records.remote.json_fields import key_naming
from sayso.records.remote.retries import RateLimiter, all_pages
from sayso.records.rows.layout import Row, declared_columns
from sayso.records.web import ApiAddress, Credential, Web

_HUBSPOT = "HubSpot"
_VERSION = "2026-09"
_BATCH = 100
_REQUESTS, _SEARCHES = (100, 10), (4, 1)  # So many, in so many seconds.
_OWN_ID, _STAGE = "hs_object_id", "hs_pipeline_stage"
_DERIVED = ("stage", "contact_emails", "contact_name")
_OF_A_CONTACT = ("email", "hs_additional_emails", "firstname", "lastname")
_COLUMNS = Columns(
    id=_OWN_ID, status="stage", contacts=("contact_emails",), name="contact_name", date="createdate"
)
# HubSpot's own labels speak from the team's side.
_FOR_CUSTOMERS = {"Waiting on contact": "waiting for your reply", "Waiting on us": "in progress"}

Item = TypeVar("Item")
Filter = dict[str, str]


class Settings(RemoteSettings):
    token: Credential
    """A service key, or the token of an older private app."""
    api_url: ApiAddress = "https://api.hubapi.com"
    """Where HubSpot's API is."""
    columns: Annotated[Columns, on_top_of(_COLUMNS)] = _COLUMNS
    """The fields that hold a record's parts. Name only those that differ from the usual."""

    @model_validator(mode="after")
    def _names_properties(self) -> Self:
        for column in declared_columns(self):
            if not re.fullmatch(r"[a-z0-9_]{1,100}", column):
                problem = f"'{column}' is no property's internal name, such as order_number."
                raise config_error(problem, *key_naming(self, column))
        return self

    def is_status_code(self, status: str) -> bool:
        """Tell whether a status is one of HubSpot's own, and not a label of the business."""
        return status in _FOR_CUSTOMERS.values()


class Source(RemoteSource):
    def __init__(self, settings: Settings, *, clock: Clock = SYSTEM_CLOCK) -> None:
        super().__init__(settings, _Crm(settings, clock), clock)


class _Shape(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Paged(_Shape):
    paging: dict[str, dict[str, str]] | None = None

    @property
    def after(self) -> str | None:
        return (self.paging or {}).get("next", {}).get("after")


class _Identified(_Shape):
    id: str


class _Object(_Identified):
    properties: dict[str, str | None]


class _Target(_Shape):
    id: str = Field(alias="toObjectId")


class _Association(_Paged):
    ticket: _Identified = Field(alias="from")
    to: list[_Target]


class _Stage(_Identified):
    label: str


class _Pipeline(_Shape):
    stages: list[_Stage]


class _Property(_Shape):
    type: str


class _Error(_Shape):
    category: str


class _Results(_Paged, Generic[Item]):
    results: list[Item]
    status: str = "COMPLETE"
    errors: list[_Error] = []


class _Crm:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._columns = declared_columns(settings)
        self._properties = sorted({*self._columns, _STAGE}.difference(_DERIVED))
        fix = (
            "Check `token`: a service key (Development, Keys) with `crm.objects.contacts.read`, "
            "and `crm.objects.tickets.read` or `tickets`."
        )
        self._web = Web(
            _HUBSPOT,
            settings.timeout_seconds,
            clock,
            address_key="api_url",
            credential_fix=fix,
            limit=_REQUESTS,
        )
        self._searches = RateLimiter(_HUBSPOT, clock, _SEARCHES)
        self._labels: dict[str, str] = {}
        self._id_type: str | None = None

    def with_id(self, spellings: Sequence[str]) -> list[Row]:
        name, key = self._settings.columns.id, id_key(spellings[0])
        if name == _OWN_ID:
            return self._rows([key] if re.fullmatch(r"[1-9][0-9]{0,17}", key) else [])
        filters = [{"propertyName": name, "operator": "EQ", "value": each} for each in spellings]
        if self._is_number_property():
            filters = [each for each in filters if re.fullmatch(r"[0-9]+", each["value"])]
        return self._rows(all_pages(_HUBSPOT, partial(self._search, filters)) if filters else [])

    def with_contact(self, address: str) -> list[Row]:
        filters = self._of_contact(address)
        return self._rows(self._search(filters, None)[0]) if filters else []

    def all_with_contact(self, address: str) -> list[Row]:
        if self._settings.columns.contacts != _COLUMNS.contacts:
            raise Unanswered("Tickets are searched only by their associated contacts.")
        filters = self._of_contact(address)
        return self._rows(all_pages(_HUBSPOT, partial(self._search, filters)) if filters else [])

    def newest(self) -> list[Row]:
        self._labels, self._id_type = {}, None
        if self._settings.columns.id != _OWN_ID:
            self._is_number_property()
        has_id = {"propertyName": self._settings.columns.id, "operator": "HAS_PROPERTY"}
        return self._rows(self._search([has_id], None)[0])

    def _of_contact(self, address: str) -> list[Filter]:
        return [
            {"propertyName": "associations.contact", "operator": "EQ", "value": each.id}
            for each in self._read("contacts", [address], ("email",), idProperty="email")
        ]

    def _is_number_property(self) -> bool:
        """Tell whether ids are numbers, in which case HubSpot refuses a search for text."""
        name, kind = self._settings.columns.id, self._id_type
        if kind is None:
            path = f"properties/{_VERSION}/tickets/{name}"
            answer = self._web.ask(partial(self._request, path), (404,))
            if answer.status == 404:
                raise _no_property(name)
            kind = self._id_type = self._web.read(_Property, answer.body).type
        return kind == "number"

    def _search(self, any_of: list[Filter], after: str | None) -> tuple[list[str], str | None]:
        """Find a page of tickets, but only their ids, since the search lags behind changes."""
        body = {
            "filterGroups": [{"filters": [each]} for each in any_of],
            "sorts": [{"propertyName": "createdate", "direction": "DESCENDING"}],
            "properties": [_OWN_ID],
            "limit": _BATCH,
        }
        self._searches.wait_for_turn()
        body |= {"after": after} if after else {}
        page = self._ask(_Results[_Identified], f"objects/{_VERSION}/tickets/search", body)
        return [each.id for each in page.results], page.after

    def _rows(self, ticket_ids: list[str]) -> list[Row]:
        tickets = self._read("tickets", ticket_ids, self._properties)
        place = {each: number for number, each in enumerate(ticket_ids)}
        tickets.sort(key=lambda ticket: place.get(ticket.id, 0))
        contacts = self._contacts_of([each.id for each in tickets])
        return [self._row(ticket, contacts[ticket.id]) for ticket in tickets]

    def _row(self, ticket: _Object, contacts: list[_Object]) -> Row:
        # An empty property is null. One that does not exist is left out.
        if unknown := [each for each in self._properties if each not in ticket.properties]:
            raise _no_property(unknown[0])
        people = [each.properties for each in contacts]
        # Of several contacts, a reply might greet the wrong one.
        names = map(people[0].get, ("firstname", "lastname")) if len(people) == 1 else ()
        fields = ticket.properties | {
            "stage": self._label(ticket.properties[_STAGE]),
            "contact_emails": [each.get(name) for each in people for name in _OF_A_CONTACT[:2]],
            "contact_name": " ".join(filter(None, names)),
        }
        return [fields[column] for column in self._columns]

    def _label(self, stage: str | None) -> str:
        labels = self._labels
        if stage and stage not in labels:
            pipelines = self._ask(_Results[_Pipeline], f"pipelines/{_VERSION}/tickets").results
            labels = {each.id: each.label for pipeline in pipelines for each in pipeline.stages}
            self._labels = labels = {stage: ""} | labels
        label = labels.get(stage or "", "")
        return _FOR_CUSTOMERS.get(label, label)

    def _contacts_of(self, ticket_ids: list[str]) -> dict[str, list[_Object]]:
        pairs = [
            pair
            for batch in _batches(ticket_ids)
            for pair in all_pages(_HUBSPOT, partial(self._associations, batch))
        ]
        contacts = self._read("contacts", (contact for _, contact in pairs), _OF_A_CONTACT)
        by_id, by_ticket = {each.id: each for each in contacts}, defaultdict(list)
        for ticket, contact in dict.fromkeys(pairs):
            if contact in by_id:
                by_ticket[ticket].append(by_id[contact])
        return by_ticket

    def _associations(
        self, first: list[dict[str, str]], further: list[dict[str, str]] | None
    ) -> tuple[list[tuple[str, str]], list[dict[str, str]] | None]:
        path = f"associations/{_VERSION}/tickets/contacts/batch/read"
        found = self._ask(_Results[_Association], path, {"inputs": further or first}).results
        pairs = [(each.ticket.id, contact.id) for each in found for contact in each.to]
        return pairs, [{"id": x.ticket.id, "after": x.after} for x in found if x.after] or None

    def _read(
        self, kind: str, ids: Iterable[str], properties: Sequence[str], **more: str
    ) -> list[_Object]:
        path = f"objects/{_VERSION}/{kind}/batch/read"
        bodies = ({"inputs": each, "properties": properties} | more for each in _batches(ids))
        found = (x for body in bodies for x in self._ask(_Results[_Object], path, body).results)
        return list({each.id: each for each in found}.values())

    def _ask(self, shape: type[_Results[Item]], path: str, body: Any = None) -> _Results[Item]:
        page = self._web.read(shape, self._web.ask(partial(self._request, path, body)).body)
        # A batch answers HTTP 207 both for what does not exist and for what went wrong.
        if page.status != "COMPLETE" or any(x.category != "OBJECT_NOT_FOUND" for x in page.errors):
            raise SourceUnavailable("HubSpot answered only in part. Sayso asks again shortly.")
        return page

    def _request(self, path: str, body: Any = None) -> httpx2.Request:
        headers = {"Authorization": f"Bearer {self._settings.token.get_secret_value()}"}
        url = f"{self._settings.api_url}/crm/{path}"
        return httpx2.Request("POST" if body else "GET", url, headers=headers, json=body)


def _batches(ids: Iterable[str]) -> list[list[dict[str, str]]]:
    inputs = [{"id": each} for each in dict.fromkeys(ids)]
    return [inputs[start : start + _BATCH] for start in range(0, len(inputs), _BATCH)]


def _no_property(name: str) -> SourceMisconfigured:
    fix = "Use its internal name, from Settings, Properties."
    return SourceMisconfigured(f"HubSpot's tickets have no property '{name}'. {fix}")
