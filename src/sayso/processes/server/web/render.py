"""Turns templates into pages. Everything is escaped; no template marks anything as safe."""

import secrets
from functools import cache
from hashlib import sha256
from importlib.resources import files

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from sayso.gate.approval import Approval, state_in_words
from sayso.gate.refusal import Refusal
from sayso.inbox.conversations import Conversation
from sayso.inbox.tasks import Task
from sayso.processes.server.web.first_moment import stamp
from sayso.processes.server.web.qr_code import qr_path
from sayso.review import requests
from sayso.review.card import playbooks_of
from sayso.review.undo import just_sent_by
from sayso.review.wording import title_of
from sayso.text import counted, visible

# What a page says of the step that led to it. Only these words can be asked for in an address.
_DONE = {
    "all": "That was the last one that waited for you.",
    "assigned": "Assigned.",
    "back": "Welcome back.",
    "brought-back": "They are back in the queue.",
    "colleague-removed": "Removed, and signed out everywhere.",
    "corrected": "Corrected. The desk learns from it.",
    "discarded": "Discarded.",
    "drafting": "Facts and threads are being checked again. The fresh cards will show here.",
    "dropped": "The task is dropped. The customer gets no confirmation.",
    "handled": "Marked as handled.",
    "last-closed": "Closed unanswered. This is the next that waits.",
    "last-handled": "Marked as handled. This is the next that waits.",
    "look-again": "Not sent yet. Please look at this once more, then send it.",
    "looking-again": "The waiting mail is being decided afresh. What a person edited is kept.",
    "none-ticked": "Nothing was marked. Tick mail that is still waiting.",
    "none-to-draft": "No mail of your desks is without its card.",
    "noted": "The note is saved. Only your team sees it.",
    "outdated": "Not sent: something had changed. This is how it stands now.",
    "rejected": "Rejected. Nothing was sent.",
    "passkey-added": "The passkey is added. Next time, one tap signs you in.",
    "passkey-removed": "The passkey is removed.",
    "only-spam": "Only spam and pitches are left.",
    "reply-first": "The task is done. Its confirmation follows once this is dealt with.",
    "saved": "Saved. It holds for new mail from now on.",
    "second-issue": "Counted as a correction. The customer is still waiting.",
    "skipped": "That was the last one. Those that you skipped are still here.",
    "snoozed": "Snoozed.",
    "stopped": "The desk has judged it again, and it still needs a person.",
    "too-soon": "That tap came just as the page opened, so it did nothing. Tap again.",
    "undone": "Undone. Nothing was sent.",
    "stored": "Saved.",
    "unignored": "That sender is no longer ignored, and their mail is judged again.",
    "unlearnt": "Undone. The desk no longer goes by that.",
    "up-to-date": "No waiting mail needs a second look.",
}


@cache
def _static(name: str) -> str:
    """Return a static file's address. It changes with the file, so a browser may cache it."""
    content = (files("sayso.processes.server.web") / "static" / name).read_bytes()
    return f"/static/{name}?v={sha256(content).hexdigest()[:12]}"


pages = Environment(
    loader=PackageLoader("sayso.processes.server.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
pages.filters.update(
    visible=visible,
    state_in_words=state_in_words,
    title_of=title_of,
    playbooks=playbooks_of,
    requests=requests.requests_of,
    in_words=requests.requests_in_words,
    capitalised=requests.capitalised,
    corrections=requests.corrections_for,
)
pages.globals.update(static=_static, nonce=secrets.token_hex, qr_path=qr_path, counted=counted)


def render(
    request: Request, name: str, *, status: int = 200, source: Environment = pages, **values: object
) -> HTMLResponse:
    services, reviewer = request.app.state.server.services, getattr(request.state, "reviewer", None)
    done = request.query_params.get("done", "")
    # "Sent" would belie a page that says nothing was. After a fault, the database may be down too.
    offers_undo = status < 400 and done not in ("look-again", "outdated", "undone")
    page = source.get_template(name).render(
        path=request.url.path,
        reviewer=reviewer,
        has_settings=reviewer in services.settings.file.reviewers,
        shown=stamp(services) if reviewer else "",
        just_sent=just_sent_by(services, reviewer) if reviewer and offers_undo else None,
        csrf=getattr(request.state, "csrf", ""),
        done_key=done,
        done=_DONE.get(done),
        extra_links=request.app.state.extra_links,
        **values,
    )
    return HTMLResponse(page, status)


def refusal_page(request: Request, refusal: Refusal) -> HTMLResponse:
    if refusal.status == 401:
        is_a_page = request.method == "GET" and not request.url.path.startswith("/signin")
        onward = request.url.path if is_a_page else "/"
        return render(request, "signin.html", status=401, refusal=refusal, onward=onward)
    return render(request, "refusal.html", status=refusal.status, refusal=refusal)


def see(path: str, done: str | None = None) -> RedirectResponse:
    return RedirectResponse(f"{path}?done={done}" if done in _DONE else path, 303)


def page_of(waiting: Approval | Conversation | Task) -> str:
    if isinstance(waiting, Task):
        return f"/mail/{waiting.inbound_id}"
    return f"/mail/{waiting.id}" if isinstance(waiting, Conversation) else f"/cards/{waiting.id}"
