"""Drafts a request to a named endpoint."""

from collections.abc import Mapping
from dataclasses import replace

from pydantic import BaseModel, Field, StrictInt, StrictStr

from sayso.channels import arguments
from sayso.channels.channel import (
    Ask,
    Context,
    Details,
    Fields,
    FormField,
    Prepared,
    changed_values,
    message_field,
)
from sayso.channels.endpoint import Endpoint, Settings, Target, is_json, urls
from sayso.gate.draft import Draft
from sayso.gate.refusal import conflict, malformed
from sayso.text import unix_newlines


class RequestDetails(Details):
    parameters: dict[str, StrictStr | StrictInt] = Field(
        default={}, description="A value for each parameter of the endpoint's URL"
    )


class Drafter:
    details: type[BaseModel] = RequestDetails

    def __init__(self, settings: Settings, context: Context) -> None:
        self._endpoints = settings.endpoints

    def prepare(self, ask: Ask) -> Prepared:
        ask.refuse_any("subject", "attachments")
        values = {key: str(each) for key, each in ask.parsed(RequestDetails).parameters.items()}
        name = ask.recipient_id
        if name not in self._endpoints:
            fix = f"Name one of: {', '.join(self._endpoints)}."
            raise malformed("recipient_id", "unknown_endpoint", "There is no such endpoint.", fix)
        endpoint = self._endpoints[name]
        blank = Draft("http", ask.account, name, "", "", details=_details(endpoint, values))
        label = f"endpoint {name} ({endpoint.method} {endpoint.shown_url})"
        return Prepared(self.with_text(blank, ask.text), label, thread_key=name)

    def with_text(self, draft: Draft, text: str) -> Draft:
        if is_json(draft.details["content_type"]):
            body = arguments.parse(text)
            if schema := self._schema_of(draft):
                arguments.validate(body, schema)
        return replace(draft, message_text=unix_newlines(text))

    def form(self, draft: Draft) -> tuple[FormField, ...]:
        in_url = (
            FormField(f"{{{name}}}", f"{{{name}}} in the URL", value)
            for name, value in sorted(draft.details.get("parameters", {}).items())
        )
        if not is_json(draft.details["content_type"]):
            return (*in_url, message_field(draft))
        return (*in_url, *arguments.fields_of(draft.message_text, self._schema_of(draft)))

    def with_fields(self, draft: Draft, values: Mapping[str, str]) -> Draft:
        endpoint = self._endpoints.get(draft.recipient_id)
        if endpoint is None or not endpoint.is_target_of(draft.details):
            raise conflict("account_changed", "Its endpoint has changed since.", "Reject it.")
        typed = changed_values(self.form(draft), values)
        in_url = {
            name: typed.pop(f"{{{name}}}", value)
            for name, value in draft.details.get("parameters", {}).items()
        }
        if is_json(endpoint.content_type):
            text = arguments.with_values(draft.message_text, typed, endpoint.body_schema)
        else:
            text = typed.get("message_text", draft.message_text)
        return self.with_text(replace(draft, details=_details(endpoint, in_url)), text)

    def recipients(self, draft: Draft) -> tuple[str, ...]:
        return (draft.recipient_id,)

    def envelope(self, draft: Draft) -> Fields:
        target = Target.model_validate(draft.details)
        return (
            ("Endpoint", draft.recipient_id),
            ("Request", f"{target.method} {target.url}"),
            # Beside a JSON body, the card shows them as fields.
            *(
                ("URL parameter", f"{name}: {value}")
                for name, value in sorted(target.parameters.items())
                if not is_json(target.content_type)
            ),
            ("Content type", target.content_type),
            *(("Header", f"{name}: {value}") for name, value in sorted(target.headers.items())),
            ("Sayso adds", "This approval's id as Idempotency-Key, and any secret headers"),
        )

    def _schema_of(self, draft: Draft) -> arguments.Schema | None:
        endpoint = self._endpoints.get(draft.recipient_id)
        return endpoint.body_schema if endpoint else None


def _details(endpoint: Endpoint, values: dict[str, str]) -> dict[str, object]:
    urls.check(endpoint.template, endpoint.parameters, values)
    return endpoint.details_for(values)
