"""Puts the playbooks' parts between one greeting and one closing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sayso.desk.playbooks.order import Order
from sayso.desk.playbooks.part import Part, Voice, paragraph
from sayso.desk.playbooks.request import Reply, Request, Stop
from sayso.desk.reasons import Reason
from sayso.desk.stages import Stage
from sayso.text import one_line

_MOST_ITEMS = 4  # More would bury the opening line.
# Pairs of the numbered phrases under [again]. No two neighbours share one.
_AGAIN = ((1, 1), (2, 2), (3, 3), (1, 2), (2, 3), (3, 1), (1, 3), (2, 1), (3, 2))
_END_OF_THE_STATUS = re.compile(r"\{\s*status\s*\}.*?(?=\n\s*\n|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Frame:
    """What stands above and below the playbooks' parts."""

    above: str
    below: str = ""

    def around(self, body: Part) -> Reply:
        return Reply(
            text="\n\n".join(filter(None, (self.above, *body.written(), self.below))),
            tasks=tuple(dict.fromkeys(body.tasks)),
            files=body.files,
            passages=tuple(dict.fromkeys(body.passages)),
            notes=tuple(dict.fromkeys(body.notes)),
            proof=next(iter(body.proofs), None),
            action=next(iter(body.actions), None),
        )


def our_frame(order: Order | None, say: Voice, opening: str = "letter.opening") -> Frame:
    """Our greeting, an opening that names the record if there is one, and our closing."""
    if not order:
        first = say(opening)
    elif not order.is_of_a_shop:
        first = say(f"{opening}_case")
    elif 0 < len(items := order.details.items) <= _MOST_ITEMS and not _lists_its_items(order):
        first = say(f"{opening}_items", items=items)
    else:
        first = say(f"{opening}_order")
    above = "\n\n".join(filter(None, (say("letter.greeting"), first)))
    return Frame(above, say("letter.closing"))


def frame_of(template: str, say: Voice) -> Frame:
    """A whole status reply, parted after the paragraph that states the status."""
    end = max(found.end() for found in _END_OF_THE_STATUS.finditer(template))
    return Frame(say.fill(template[:end]), say.fill(template[end:]))


def never_sent(request: Request, frame: Frame, body: Part, say: Voice) -> Reply | Stop:
    """The reply, in words that this customer has not had before."""
    earlier = list(map(one_line, request.sent_before))
    news = list(map(one_line, body.written())) or [one_line(frame.above)]
    if not any(all(each in sent for each in news) for sent in earlier):
        return frame.around(body)
    for again in _apologies(request, say):
        reply = frame.around(again + body)
        if not any(one_line(reply.text) in sent for sent in earlier):
            return reply
    return Stop(Reason.NEEDS_JUDGEMENT, "They keep asking, and the record has nothing new.")


def _lists_its_items(order: Order) -> bool:
    """Whether a reply goes on to say which items have left."""
    is_known = any(item.has_shipped is not None for item in order.details.items)
    return is_known and order.stage is Stage.PARTLY_SHIPPED


def _apologies(request: Request, say: Voice) -> Iterator[Part]:
    """Each way to say that nothing is new, starting with another one each time."""
    start = (len(request.sent_before) - 1) % len(_AGAIN)
    for sorry, checked in _AGAIN[start:] + _AGAIN[:start]:
        yield paragraph(
            say(f"again.sorry_{sorry}"), say(f"again.checked_{checked}", date=request.today)
        )
