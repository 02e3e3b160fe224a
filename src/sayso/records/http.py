"""`kind: http`: any JSON API that finds a record with a GET."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Self
from urllib.parse import quote

import httpx2
from pydantic import (
    AfterValidator,
    Field,
    SecretStr,
    StringConstraints,
    model_validator,
)

from sayso.config.section import WITH_VARIABLES, config_error
from sayso.desk.ids import id_key
from sayso.desk.record import SourceMisconfigured
from sayso.net.http import NOT_JSON, JsonResponse
from sayso.net.setting_types import SecretHeaderValue
from sayso.records.clock import SYSTEM_CLOCK, Clock
from sayso.records.errors import Unanswered
from sayso.records.remote import RemoteSettings, RemoteSource, without_repeats
from sayso.records.remote.json_fields import Expression, evaluate, require_expressions, rows_of
from sayso.records.remote.retries import all_pages
from sayso.records.rows.cells import record_id
from sayso.records.rows.layout import Row
from sayso.records.web import Web, encrypted

_API = "The API"
_NOT_THERE = (404, 410)
_NOT_AN_ID = (400, 422)
_LONGEST_URL = 4000
_LIMIT = re.compile(r"[?&][^=&]*(?:limit|size|per.?page|top|count|max)[^=&]*=(\d+)", re.IGNORECASE)


def _template_with(*wanted: str) -> AfterValidator:
    def check(secret: SecretStr) -> SecretStr:
        url = secret.get_secret_value()
        if len(url) > _LONGEST_URL or not re.fullmatch(r"https?://[^\s/?#{]+([/?][^\s#]*)?", url):
            raise ValueError("write a whole address, such as https://example.com/orders")
        if set(re.findall(r"\{(id|address)\}", url)) != set(wanted):
            need = f"{{{wanted[0]}}} in its path or query, and no other" if wanted else "no"
            raise ValueError(f"this address takes {need} placeholder")
        encrypted(url)
        return secret

    return AfterValidator(check)


_Word = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,100}$")]
_Headers = Annotated[dict[_Word, SecretHeaderValue], WITH_VARIABLES]


class Settings(RemoteSettings):
    # Secrets, since some APIs take their key in the query.
    url: Annotated[SecretStr, _template_with("id")]
    """Finds a record by the `{id}` in its path or query."""
    contact_url: Annotated[SecretStr, _template_with("address")] | None = None
    """Finds the records of the `{address}` in its path or query."""
    sample_url: Annotated[SecretStr, _template_with()] | None = None
    """Lists the newest records."""
    headers: _Headers = Field(default={}, max_length=20)
    """Are sent with every request."""
    results: Expression = "@"
    """JMESPath: the record in an answer, or the list of them."""
    list_results: Expression | None = None
    """The same for `contact_url` and `sample_url`. By default `results`."""
    next_page: Expression | None = None
    """JMESPath: the next page's address. By default the Link header gives it."""
    page_parameter: str | None = Field(default=None, min_length=1, max_length=100)
    """The query parameter whose value `next_page` gives, such as a cursor."""
    not_found: Expression | None = None
    """JMESPath that is true of the API's own answer for no such record."""
    known_id: str | None = Field(default=None, min_length=1, max_length=80)
    """A record that always exists."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        require_expressions(self)
        if self.sample_url is None:
            self.require_known_ids("sample_url")
        if self.page_parameter and not self.next_page:
            raise config_error("this needs `next_page`, which gives its value.", "page_parameter")
        return self


class Source(RemoteSource):
    def __init__(self, settings: Settings, *, clock: Clock = SYSTEM_CLOCK) -> None:
        super().__init__(settings, _Api(settings, clock), clock)


class _Api:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._headers = {name: each.get_secret_value() for name, each in settings.headers.items()}
        self._list_results = settings.list_results or settings.results
        fix = "Check `headers`, and what their credential may read."
        self._web = Web(
            _API, settings.timeout_seconds, clock, address_key="url", credential_fix=fix
        )

    def with_id(self, spellings: Sequence[str]) -> list[Row]:
        answers = [self._first_answer(each) for each in spellings]
        rows = without_repeats(map(self._rows_from, answers))
        unclear = [each for each in answers if self._is_unclear(each)]
        if unclear and not _has(rows, spellings[0]):
            self._require_absence(unclear)
        return rows

    def with_contact(self, address: str) -> list[Row]:
        if self._settings.contact_url is None:
            return []
        answer = self._get(_filled(self._settings.contact_url, "address", address), _NOT_THERE)
        if self._says_not_found(answer):
            return []
        if not answer.response.is_success:
            raise self._web.refusal(answer)
        return self._rows(self._every_page(answer, self._list_results))

    def all_with_contact(self, address: str) -> list[Row]:
        if self._settings.contact_url is None:
            raise Unanswered("Set `contact_url`.")
        rows, url = self.with_contact(address), self._settings.contact_url.get_secret_value()
        if str(len(rows)) in _LIMIT.findall(url):
            raise Unanswered("The limit in `contact_url` may have cut the list.")
        return rows

    def newest(self) -> list[Row] | None:
        if self._settings.sample_url is None:
            return None
        answer = self._get(httpx2.URL(self._settings.sample_url.get_secret_value()))
        return self._rows(_items(self._list_results, answer))

    def _first_answer(self, spelling: str) -> JsonResponse:
        answer = self._get(_filled(self._settings.url, "id", spelling), _NOT_THERE + _NOT_AN_ID)
        if answer.body is NOT_JSON and answer.status in _NOT_THERE:  # As from a proxy.
            raise self._web.refusal(answer)
        return answer

    def _rows_from(self, first: JsonResponse) -> list[Row]:
        if not first.response.is_success or self._says_not_found(first):
            return []
        return self._rows(self._every_page(first, self._settings.results))

    def _says_not_found(self, answer: JsonResponse) -> bool:
        expression = self._settings.not_found
        is_json = answer.body is not NOT_JSON and answer.body is not None
        return bool(expression and is_json and evaluate(expression, answer.body))

    def _is_unclear(self, answer: JsonResponse) -> bool:
        return not answer.response.is_success and not self._says_not_found(answer)

    def _require_absence(self, unclear: list[JsonResponse]) -> None:
        """Raise unless these responses prove that there is no such record.

        A 404 also comes from a moved API, and from a gateway that has lost its route.
        """
        fix = "If that means no such record, say so with `not_found`"
        if refused := [each.status for each in unclear if each.status in _NOT_AN_ID]:
            raise Unanswered(f"{_API} refused this id with HTTP {refused[0]}. {fix}.")
        problem, known = f"{_API} answered with HTTP {unclear[0].status}", self._settings.known_id
        if known is None:
            raise SourceMisconfigured(f"{problem}. {fix} or `known_id`. Otherwise check `url`.")
        if not _has(self._rows_from(self._first_answer(known)), known):
            raise SourceMisconfigured(f"{problem}, even for `known_id`. Check that, and `url`.")

    def _every_page(self, first: JsonResponse, results: str) -> list[Any]:
        earlier: set[str] = set()

        def page(url: httpx2.URL | None) -> tuple[list[Any], httpx2.URL | None]:
            answer = first if url is None else self._get(url)
            # A record that is added meanwhile pushes another onto the next page too.
            items = [each for each in _items(results, answer) if repr(each) not in earlier]
            earlier.update(map(repr, items))
            return items, self._after(answer)

        return all_pages(_API, page)

    def _after(self, answer: JsonResponse) -> httpx2.URL | None:
        here, settings = answer.response.request.url, self._settings
        if settings.next_page:
            following = evaluate(settings.next_page, answer.body)
        else:
            following = answer.response.links.get("next", {}).get("url")
        if not following:
            return None
        try:
            if settings.page_parameter:
                return here.copy_set_param(settings.page_parameter, str(following))
            url = here.join(following) if isinstance(following, str) else None
        except (httpx2.InvalidURL, ValueError):
            url = None
        if url is None or _origin(url) != _origin(here):
            problem = f"{_API} names a next page that is not at its own address."
            raise SourceMisconfigured(f"{problem} Check `next_page` and `page_parameter`.")
        return url

    def _get(self, url: httpx2.URL, also: tuple[int, ...] = ()) -> JsonResponse:
        return self._web.ask(partial(httpx2.Request, "GET", url, headers=self._headers), also)

    def _rows(self, items: list[Any]) -> list[Row]:
        rows = rows_of(_API, self._settings, items)
        if rows and not any(record_id(row[0]) for row in rows):
            problem = f"{_API} answered with records that have no id."
            raise SourceMisconfigured(f"{problem} Check `results` and `columns.id`.")
        return rows


def _items(results: str, answer: JsonResponse) -> list[Any]:
    found = evaluate(results, answer.body)
    items = found if isinstance(found, list) else [found]
    if not all(isinstance(each, dict) for each in items):
        problem = f"{_API} answered without a record or a list of them at '{results}'."
        raise SourceMisconfigured(f"{problem} Check `results`, `list_results` and `not_found`.")
    return items


def _filled(template: SecretStr, name: str, value: str) -> httpx2.URL:
    encoded = quote(value, safe="").replace(".", "%2E")
    return httpx2.URL(template.get_secret_value().replace(f"{{{name}}}", encoded))


def _has(rows: list[Row], wanted: str) -> bool:
    return any(id_key(record_id(row[0])) == id_key(wanted) for row in rows)


def _origin(url: httpx2.URL) -> tuple[object, ...]:
    return url.scheme, url.userinfo, url.host, url.port
