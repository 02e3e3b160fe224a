"""A visitor's words, without the labels and notices that a web form puts around them.

Only what is recognised is left out. A field with an unknown label, and any value that is more than
an address, a number or a tick, stays for the classifier to read.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sayso.desk.names import words_of
from sayso.desk.words import REQUEST, in_any_language, sentences
from sayso.mail.subjects import without_prefixes
from sayso.text import unaccented

_MOST_NAME_WORDS = 5
_MOST_LABEL_WORDS = 6
_YOUR = r"(?:(?:your|customer|contact|sender|ihre?|deine?|votre|[ts]u|il tuo|seu|sua|uw|je) )?"
_PRIVACY = r"(?:privacy\w*|consent|gdpr|datenschutz\w*|dsgvo|rgpd|confidentialite|privacidade?)"
_AGREES = (
    r"(?:i (?:agree|accept|have read)|ich (?:stimme|akzeptiere|habe die)|j'accepte|acc?e[pti]to"
    r"|concordo|ik ga akkoord)"
)
_LABELS = {
    "message": r"(?:message|comments?|enquiry|inquiry|question)(?: body| text| or message)?|body"
    r"|text|details|description|(?:how|what) can we help(?: you)?(?: with)?|field"
    r"|(?:type|write|leave) (?:your|a|us a) message(?: here)?\.*"
    r"|nachricht(?:entext)?|mitteilung|anliegen|kommentar|inhalt|frage"
    r"|corps(?: du message)?|commentaires?|(?:cuerpo del )?mensaje"
    r"|cuerpo|comentarios?|consulta|(?:corpo del )?messaggio|corpo|commento|testo"
    r"|(?:corpo da )?mensagem|bericht(?:tekst|inhoud)?|opmerking(?:en)?|vraag|inhoud",
    "subject": r"subject|topic|betreff|thema|objet|sujet|asunto|oggetto|assunto|onderwerp",
    "name": r"(?:full |first |last |sur|vor|nach)?name|from|von|absender|de"
    r"|(?:pre)?nom(?: complet)?|salutation|anrede|civilite|aanhef"
    r"|nombre(?: completo)?|apellidos?|(?:cog|sobre)?nome(?: completo| e cognome)?|da|apelido"
    r"|(?:voor|achter|volledige )?naam|van",
    "detail": r"(?:adresse |direccion de |indirizzo |endereco de )?e-?mail(?:[ -]?add?ress?e?)?"
    r"|courriel|correo(?: electronico)?|reply[ -]to"
    r"|(?:numero d[ei] )?(?:tele?)?(?:phone|fono?|fone|foon)(?: ?number|nummer)?|tel|mobile|handy"
    r"|movil|telemovel|celular|cellulare|country(?: code)?|land(?:e[rs])?(?:code)?"
    r"|(?:cod(?:e|igo|ice) (?:d\w{1,2} )?)?(?:pays|pais|paese)|indicatif de pays|language|locale"
    r"|date(?:/time)?|time|datum|uhrzeit|zeit|heure|fecha|hora|data|ora|tijd"
    r"|(?:submitted|sent)(?: on| at| from)?|(?:remote |user |adresse )?ip(?:[ -]add?resse?)?"
    r"|company(?: name)?|firma|unternehmen|societe|entreprise|empresa|azienda|bedrijf(?:snaam)?"
    r"|(?:page |source )?url|page|user agent|browser|referr?er"
    rf"|(?:politi\w+ de )?{_PRIVACY}(?: policy| consent)?|{_AGREES}.{{0,80}}{_PRIVACY}.{{0,60}}",
}
_KINDS = {kind: re.compile(rf"{_YOUR}(?:{labels})") for kind, labels in _LABELS.items()}
_DECORATION = re.compile(r"^\d{1,2}\. |\((?:required|optional)\)|[*_#=•?\[\]]")
_ADDRESS = re.compile(r"[<(\[]?(?:mailto:)?[\w.+'-]{1,64}@[\w.-]{1,255}[>)\]]?")
# In HTML, a form is often a table, whose cells reach us with only a space between them.
_TABLE_ROW = re.compile(rf"^[^:\n]{{1,40}}[ \t]{_ADDRESS.pattern}$", re.MULTILINE)
# What a detail may hold and still be left out.
_DATA = re.compile(
    r"[\W\d]*|[a-z]{2}(?:[-_][a-z]{2})?|[\da-f:.]{7,39}|https?://\S+|mozilla/.*|n/a"
    r"|(?:[a-z]{3,10}\W{1,2}){0,2}\d[\d\W]*(?:(?:de |at |um |a )?[a-z]{1,10}\W{1,2}\d[\d\W]*){0,3}"
    r"(?:[ap]m|uhr|utc|gmt)?|yes|true|oui|sim|checked|accepted|agreed|akzeptiert|zugestimmt"
    r"|j'accepte|acceptee?|acc?e[pti]t(?:o|a[dt][oa])|aceite|concordo|akkoord|geaccepteerd"
)
_FORM_WORD = re.compile(
    r"form(?:ul\w+)?\b|submi(?:ssion|tted)|\bentry|contac?t|kontakt|contatt|messag|nachricht"
    r"|mensa[jg]|bericht|inzending|[ei]nquiry|anfrage|site\b|sitio|\bsito|visitor|someone|details"
    r"|had to say|customer|client|kunde|klant|shopper|got mail|\bnote\b|demande"
)
_FIRST_PERSON = re.compile(
    r"\b(?:i|my|me|ich|mein\w*|mir|j|mon|ma|mis?|mi[oa]|meu|minha|ik|mijn"
    r"|je (?:ne?|vous|suis|v[eoi]\w+|sou\w+))\b"  # Alone, "je" is also Dutch for "you".
)
# Lines that are the platform's wherever they stand.
_NOTICE = re.compile(
    r"^\W*(?:this|diese|cet?|est[ea]|ess[ea]|quest[oa]|deze|dit)\W(?:e-?mail|mail|message|form"
    r"|nachricht|courriel|mensaje|correo|messaggio|mensagem|bericht) (?:was|has been|wurde|a ete"
    r"|(?:se )?(?:ha|fue|envio)|e stat[oa]|foi|is|werd) .*(?:form|site|sitio|sito|https?:|automat)"
    r"|^\W*(?:sent|submitted|gesendet|envoye|enviad[oa]|inviat[oa]|verzonden) (?:via|from|by|with"
    r"|using|uber|von|depuis|desde|a traves|atraves|dal?|tramite|do|pelo) .*(?:form|site|https?:)"
    r"|^(?:\S+ ){0,3}powered by:?(?: \S+){1,2}$|you(?:'re| are) receiving this"
    r"|^(?:you can )?reply (?:directly|to this)|submitted your form"
    r"|(?:this|form|spam|view|number of) submission|(?:form|view) entr(?:y|ies)"
    r"|(?:manage|edit) (?:\w+ ){0,2}(?:notification|email settings)|as spam|spam filter"
    r"|you(?: have|'ve| just)? (?:received|got|have) a new message|^respond now$"
    r"|automated (?:notification|message|e-?mail)|(?:do not|don't) reply to this"
    r"|nicht auf diese e|ne pas repondre a ce|no respondas? a este"
    r"|non rispondere a quest|nao responda a est"
    r"|niet (?:op dit bericht|op deze e-?mail) (?:reageren|antwoorden)"
    r"|^(?:contact ?(?:form|us)|form|site|submitted content|message details):?$"
)
_SUBJECT_PART = re.compile(r" [-–|] |: |[\[\]\"“”«»]")
# The name of the visitor, the site or the form.
_SOURCE = re.compile(
    r"\b(?:from|via|on|von|über|de|depuis|desde|da|dal|do|van)"
    r"(?: your| &| [A-ZÀ-ÖØ-Þ]\S*| \w+[.:]\S+)+|^\w+ (?=Contact Form$)"
)


def visitors_text(text: str) -> str:
    """What the visitor typed: each field as a paragraph, and the name last as a signature."""
    opening, *fields = _fields(text)
    kept, name = [opening.value], []
    if any(each.kind == "message" for each in fields):
        kept = [each for each in sentences(opening.value) if not _is_introduction(each)]
    for each in fields:
        value = _ADDRESS.sub("", each.value).strip() if each.kind in ("name", "detail") else ""
        if each.kind == "name" and len(value.split()) <= _MOST_NAME_WORDS:
            name.append(value)
        elif each.kind != "detail":
            kept.append(f"{each.label} {each.value}" if each.kind == "name" else each.value)
        elif not _DATA.fullmatch(unaccented(value)) or REQUEST.search(unaccented(value)):
            kept.append(each.value)
    return "\n\n".join(filter(None, (*kept, " ".join(name).strip())))


def visitors_subject(subject: str) -> str:
    """The subject without the parts that announce a message, as "New form submission"."""
    parts = (part.strip() for part in _SUBJECT_PART.split(without_prefixes(subject)))
    return " - ".join(part for part in parts if part and not _announces(part))


@dataclass
class _Field:
    kind: str  # Of `_LABELS`, or empty for text under no label that we know.
    label: str = ""
    lines: list[str] = field(default_factory=list)

    @property
    def value(self) -> str:
        return "\n".join(self.lines).strip()


def _fields(text: str) -> Iterator[_Field]:
    """Split a form's text at its labels. The first field is the text above any label."""
    current, is_table = _Field(""), bool(_TABLE_ROW.search(text))
    for line in text.split("\n"):
        following = _labelled(line, is_table)
        if following is None and _is_notice(line):
            continue
        if following is None and _is_over(current, line):
            following = _Field("", lines=[line])
        if following:
            yield current
            current = following
        else:
            current.lines.append(line)
    yield current


def _is_over(current: _Field, line: str) -> bool:
    """Whether this line ends the field. Only a message runs over several lines."""
    if current.kind in ("", "message"):
        return False
    return bool(current.value) or line.rstrip().endswith(":")


def _labelled(line: str, is_table: bool) -> _Field | None:
    """The field that a line starts: "Name: Ada", "Name" alone, or a table's "Name Ada"."""
    label, colon, value = line.partition(":")
    splits = [(label, value)] if colon else []
    cells = line.split(maxsplit=_MOST_LABEL_WORDS)
    for count in range(min(len(cells), _MOST_LABEL_WORDS), 0, -1):
        value = " ".join(cells[count:])
        is_cell = not value[:1].islower() or _ADDRESS.fullmatch(value)  # Not "Email me a copy".
        if not value or (is_table and is_cell):
            splits.append((" ".join(cells[:count]), value))
    for label, value in splits:
        plain = unaccented(_DECORATION.sub("", label[:200]))
        is_particle = len(plain) <= 3 and f"{label}:" not in line  # "Van Dijk", "De bestelling"
        for kind, labels in _KINDS.items():
            if labels.fullmatch(plain) and not is_particle and not REQUEST.search(plain):
                return _Field(kind, label, [value.lstrip("* ")])
    return None


def _is_notice(line: str) -> bool:
    plain = unaccented(line)
    return len(line) < 300 and bool(_NOTICE.search(plain)) and _is_impersonal(plain)


def _is_introduction(sentence: str) -> bool:
    """Whether it is the form's own sentence, and not a field with an unknown label."""
    plain = unaccented(sentence)
    is_field = re.search(r":\s+\S|\?|^.{0,45}\n", sentence) or not sentence.endswith(
        (".", ":", "!")
    )
    is_about_form = bool(_FORM_WORD.search(plain)) and _is_impersonal(plain)
    return _announces(sentence) if is_field else is_about_form


def _is_impersonal(plain: str) -> bool:
    return not (_FIRST_PERSON.search(plain) or REQUEST.search(plain))


def _announces(part: str) -> bool:
    """Whether it only says that a message has come."""
    plain = unaccented(part)
    if not (_FORM_WORD.search(plain) and _is_impersonal(plain)) or re.search(r"#\d|\?|\n", part):
        return False
    rest = (word for word in words_of(_SOURCE.sub("", part)) if not _FORM_WORD.search(word))
    return in_any_language().ordinary.issuperset(rest)
