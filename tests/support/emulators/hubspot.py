"""Tickets, their contacts and their pipeline in HubSpot's CRM API."""

import json

from tests.support.emulators.google_and_microsoft import Reply
from tests.support.emulators.json_api import RecordSystem

_TYPES = {"order_number": "string", "case_no": "number", "hs_object_id": "number"}


def error(status, category):
    return Reply(status, {"status": "error", "message": "Words.", "category": category})


class HubSpot(RecordSystem):
    def __init__(self):
        super().__init__()
        self.stages = {"1": "being prepared", "2": "Waiting on contact", "4": "cancelled"}
        self.indexed = None  # The tickets as a search that lags behind sees them.

    def tickets(self):
        return {str(own_id): self._shown(own_id, order) for own_id, order in self.newest_first()}

    def api(self, request):
        if request.headers["Authorization"] != f"Bearer {self.secret}":
            return error(401, "INVALID_AUTHENTICATION")
        asked = json.loads(request.body or "{}")
        if len(asked.get("inputs", ())) > 100:
            return error(400, "VALIDATION_ERROR")
        match [request.method, *request.path.split("/")[2:]]:
            case ["GET", "pipelines", "2026-09", "tickets"]:
                stages = [{"id": stage, "label": label} for stage, label in self.stages.items()]
                return Reply(200, {"results": [{"id": "0", "stages": stages}]})
            case ["GET", "properties", "2026-09", "tickets", name] if name in _TYPES:
                return Reply(200, {"name": name, "type": _TYPES[name]})
            case ["POST", "objects", "2026-09", "tickets", "search"]:
                return self._search(asked)
            case ["POST", "objects", "2026-09", "tickets", "batch", "read"]:
                return _read(self.tickets(), asked)
            case ["POST", "objects", "2026-09", "contacts", "batch", "read"]:
                return _read(self._contacts(), asked)
            case ["POST", "associations", "2026-09", "tickets", "contacts", "batch", "read"]:
                return self._associations(asked["inputs"])
        return error(404, "OBJECT_NOT_FOUND")

    def _search(self, asked):
        filters = [group["filters"][0] for group in asked["filterGroups"]]
        numbers = (
            x.get("value", "0") for x in filters if _TYPES.get(x["propertyName"]) == "number"
        )
        if len(filters) > 5 or asked["limit"] > 200 or not all(map(str.isdigit, numbers)):
            return error(400, "VALIDATION_ERROR")
        tickets = self.indexed or self.tickets()
        found = [x for x in tickets if any(self._fits(tickets[x], each) for each in filters)]
        ids, after = self.page_of(found, asked.get("after"), asked["limit"])
        results = [_object(each, tickets[each], asked["properties"]) for each in ids]
        return Reply(200, {"total": len(found), "results": results} | _paging(after))

    def _fits(self, ticket, wanted):
        if wanted["propertyName"] == "associations.contact":
            return wanted["value"] in self._contact_ids(ticket)
        value = ticket[wanted["propertyName"]]
        return bool(value) and value.lower() == wanted.get("value", value).lower()

    def _associations(self, inputs):
        tickets, results = self.tickets(), []
        for each in inputs:
            ids, after = self.page_of(
                self._contact_ids(tickets[each["id"]]), each.get("after"), 500
            )
            to = [{"toObjectId": int(contact), "associationTypes": []} for contact in ids]
            results += [{"from": {"id": each["id"]}, "to": to} | _paging(after)] if ids else []
        return _batch(results, len(inputs))

    def _contacts(self):
        people = {x.lower(): order.name for order in self.orders for x in order.email.split()}
        return {
            str(number): {"email": email, "hs_additional_emails": None}
            | dict(zip(("firstname", "lastname"), name.split(), strict=True))
            for number, (email, name) in enumerate(people.items(), 9001)
        }

    def _contact_ids(self, ticket):
        emails = ticket["associated"].lower().split()
        return [key for key, each in self._contacts().items() if each["email"] in emails]

    def _shown(self, own_id, order):
        return {
            "hs_object_id": str(own_id),
            "order_number": order.number,
            "case_no": str(own_id + 7000),
            "tracking": order.tracking,
            "hs_pipeline_stage": next(x for x in self.stages if self.stages[x] == order.status),
            "createdate": f"{order.day}T10:00:00.000Z",
            "content": order.note,
            "associated": order.email,
        } | self.altered.get(order.number, {})


def _object(own_id, fields, wanted):
    return {"id": own_id, "properties": {name: fields[name] for name in wanted if name in fields}}


def _read(objects, asked):
    by = asked.get("idProperty")
    wanted = {each["id"] for each in asked["inputs"]}
    found = [key for key in sorted(objects) if (objects[key][by] if by else key) in wanted]
    return _batch([_object(key, objects[key], asked["properties"]) for key in found], len(wanted))


def _batch(results, asked_for):
    body = {"status": "COMPLETE", "results": results}
    if len(results) == asked_for:
        return Reply(200, body)
    return Reply(207, body | {"errors": [error(404, "OBJECT_NOT_FOUND").body]})


def _paging(after):
    return {"paging": {"next": {"after": after}}} if after else {}
