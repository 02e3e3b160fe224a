"""One text from a mail's alternatives, leaving out nothing that either of them says."""

import re
from dataclasses import dataclass

from sayso.mail.body import Body
from sayso.mail.contacts import domain_of, is_public
from sayso.mail.message import Headers, ReadingContext
from sayso.mail.quoting.known_text import EarlierMessages, lines_missing_from, words_of
from sayso.mail.quoting.lines import OpeningKind
from sayso.mail.quoting.own_words import OwnWords, Parties, own_words, tidy
from sayso.mail.subjects import is_reply

_LONGEST_STUB = 400
# "Your mail program cannot show HTML."
_STUB = re.compile(
    r"^(?=.*\b(?:html|browser|navigateur|navegador)\b)"
    r"(?=.*(?:view|support|enabl|display|anzeig|ansehen|unterstütz|affich|visuali|weergeven))",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class Text:
    own: str
    full: str
    hidden: str
    openings: tuple[OpeningKind, ...]


def read_text(body: Body, headers: Headers, context: ReadingContext, *, is_form: bool) -> Text:
    parties = _parties(headers, context)

    def own(texts: list[str]) -> OwnWords:
        if is_form:  # Forms print "From:" and "Subject:" above the customer's words.
            return OwnWords(_joined(texts), ())
        earlier = EarlierMessages(context.earlier_texts)
        # Each part alone, so that history in one does not swallow the words in the next.
        parts = [own_words(text, earlier, parties, is_reply=is_reply(headers)) for text in texts]
        openings = tuple(kind for part in parts for kind in part.openings)
        return OwnWords(_joined([part.text for part in parts]), openings)

    plain, rich, hidden = _joined(body.plain), _joined(body.rich), "\n".join(body.hidden)
    rich_own = own(body.rich)
    if plain == rich or _is_stub(plain, rich) or _repeats_hidden_text(plain, rich, hidden):
        return Text(rich_own.text, rich, hidden, rich_own.openings)
    plain_own = own(body.plain)
    only_in_rich = "\n".join(lines_missing_from(plain, rich_own.text))
    return Text(
        own=_joined([plain_own.text, only_in_rich]),
        full=_joined([plain, "\n".join(lines_missing_from(plain, rich))]),
        hidden=hidden,
        openings=plain_own.openings or rich_own.openings,
    )


def _parties(headers: Headers, context: ReadingContext) -> Parties:
    own = context.own_addresses
    domains = (f"@{domain}" for domain in map(domain_of, own) if not is_public(domain))
    names = (each.name for each in headers.to if context.owns(each.address))
    sender = (headers.sender.address, headers.sender.name)
    return Parties(
        sender=tuple(each.lower() for each in sender if each),
        business=tuple(each.lower() for each in (*own, *domains, *names) if each),
    )


def _joined(texts: list[str]) -> str:
    return tidy("\n\n".join(texts))


def _is_stub(plain: str, rich: str) -> bool:
    if len(plain) > _LONGEST_STUB or not _STUB.match(plain):
        return False
    return bool(lines_missing_from(rich, plain))


def _repeats_hidden_text(plain: str, rich: str, hidden: str) -> bool:
    """Clients derive the plain text from the HTML, hidden words included."""
    if not hidden:
        return False
    only_hidden = set(words_of(hidden)) - set(words_of(rich))
    return bool(only_hidden) and len(only_hidden & set(words_of(plain))) * 2 > len(only_hidden)
