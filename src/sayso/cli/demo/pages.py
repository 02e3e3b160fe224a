"""The demo's pages, on which a visitor plays the customer and edits the shop's records."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Body, Depends, FastAPI, Form, Header, Request, Response
from jinja2 import ChoiceLoader, PackageLoader

from sayso.cli.demo.shop import CustomerMail, Shop
from sayso.desk.record import SourceUnavailable
from sayso.gate.refusal import Refusal, malformed, not_found
from sayso.mail.addresses import deliverable_address
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import pages, render, see
from sayso.processes.server.web.session import HeaderText, Submitter, Viewer
from sayso.processes.server.web.sign_in import signed_in
from sayso.review import sessions
from sayso.text import one_line

_templates = pages.overlay(
    loader=ChoiceLoader(
        [PackageLoader("sayso.cli.demo"), PackageLoader("sayso.processes.server.web")]
    )
)

router = APIRouter(prefix="/demo", include_in_schema=False)


def _shop(services: TheServices) -> Shop:
    return Shop(services.config.state_dir.parent)


TheShop = Annotated[Shop, Depends(_shop)]
Line = Annotated[str, Form(max_length=300)]
Text = Annotated[str, Form(max_length=20_000)]


def add_pages(app: FastAPI) -> None:
    app.include_router(router)
    app.state.extra_links = [
        ("/demo/write", "Write a mail"),
        ("/demo/records", "Records"),
        ("/demo/help", "Help pages"),
        ("/demo/inbox", "Customer's inbox"),
    ]


@router.get("/enter/{link}")
def enter(link: str, services: TheServices, user_agent: HeaderText = "") -> Response:
    """Signs in on a GET. Only the demo may, as its link goes from the terminal to a browser."""
    return signed_in(services, sessions.redeem(services, link, secrets.token_hex(), user_agent))


@router.get("/write")
def show_form(request: Request, shop: TheShop, _: Viewer) -> Response:
    return render(request, "write.html", source=_templates, records=shop.records())


@router.post("/write")
def write(
    shop: TheShop,
    _: Submitter,
    sender: Line,
    subject: Line = "",
    text: Text = "",
) -> Response:
    try:
        shop.receive(CustomerMail(deliverable_address(sender), one_line(subject), text))
    except ValueError as error:
        raise malformed("sender", "invalid", "This mail cannot be written.", str(error)) from None
    return see("/")


@router.get("/records")
def show_records(request: Request, shop: TheShop, _: Viewer, saved: bool = False) -> Response:
    return render(request, "records.html", source=_templates, records=shop.records(), saved=saved)


@router.post("/records")
def change_record(
    shop: TheShop,
    _: Submitter,
    request_id: Line,
    status: Line = "",
    shipped_on: Line = "",
    delivered_on: Line = "",
    address: Line = "",
) -> Response:
    cells = {
        "status": status,
        "shipped_on": shipped_on,
        "delivered_on": delivered_on,
        "address": address,
    }
    shop.change_record(request_id, {column: one_line(cell) for column, cell in cells.items()})
    return see("/demo/records?saved=1")


@router.post("/webshop/cancel")
def cancel_order(
    shop: TheShop, order: Annotated[str, Body(embed=True)], x_key: Annotated[str, Header()]
) -> dict[str, str]:
    """Plays the web shop's API, which the courier calls once a cancellation is approved."""
    if not shop.is_webshop_key(x_key):
        raise Refusal(403, "forbidden", "This is not the web shop's key.")
    if not shop.cancel_in_webshop(order):
        raise Refusal(404, "not_found", "The web shop has no such order.")
    return {"order": order, "status": "cancelled"}


@router.get("/help")
def show_help_pages(request: Request, services: TheServices, shop: TheShop, _: Viewer) -> Response:
    (desk,) = services.desks.values()
    try:
        passages = desk.help_pages.passages().values()
    except SourceUnavailable as error:  # The visitor may be editing them.
        raise Refusal(503, "unavailable", str(error)) from None
    return render(
        request, "help.html", source=_templates, passages=passages, folder=shop.help_folder
    )


@router.get("/inbox")
def show_inbox(request: Request, shop: TheShop, _: Viewer) -> Response:
    return render(request, "inbox.html", source=_templates, mails=shop.delivered())


@router.post("/inbox")
def answer(shop: TheShop, _: Submitter, message_id: Line, text: Text = "") -> Response:
    if not shop.answer(message_id, text):
        raise not_found("mail")
    return see("/")
