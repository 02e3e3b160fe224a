"""Finds the one-time codes and the sign-in and reset links of a mail, and hides them.

A code looks like an order number, and a sign-in link like a tracking link. Only the words around
them tell which is which, in English, German, French, Spanish, Italian, Portuguese and Dutch.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from urllib.parse import unquote

from sayso.mail.challenge_codes import CHALLENGE_CODE
from sayso.mail.phrases import any_word

HIDDEN_CODE = "[code hidden]"
HIDDEN_LINK = "[sign-in link hidden]"

_SENTENCE, _PARAGRAPHS = 100, 400  # Characters between a code and the words that announce it.

_CODE = r"(?:codes?|c[oó]digos?|codic[ei])"
_PASSWORD_WORD = (
    r"password|passwort|kennwort|mot de passe|contrase[ñn]a|senha|palavra-passe|wachtwoord"
)
_NAMES_A_SECRET = any_word(
    r"(?:verification|verify|security|confirmation|authentication|authori[sz]ation|activation"
    r"|access|log-?[io]n|log in|sign[- ]?in|reset|recovery|backup|temporary|single[- ]use"
    r"|one[- ]?time|two[- ](?:factor|step))[- ](?:codes?|pin|key)",
    r"(?:one[- ]?time|single[- ]use) password",
    r"(?:verification|authentication|login) (?:number|token)",
    r"pass ?codes?|otp|2fa|mfa|(?-i:PIN|m?TAN)|pin-?code",
    r"(?:best(?:ä|ae)tigungs|sicherheits|verifizierungs|verifikations|anmelde|zugangs|einmal"
    r"|aktivierungs|freischalt|authentifizierungs|pr[üu]f|wiederherstellungs)-?codes?",
    r"einmal-?(?:passwort|kennwort)|einmalige[rns]? (?:code|passwort|kennwort)",
    r"(?:verificatie|beveiligings|bevestigings|inlog|aanmeld|toegangs|activatie|activerings"
    r"|herstel|controle)-?codes?|eenmalige? (?:code|wachtwoord)",
    rf"{_CODE} (?:d[eiao] |d['’])?(?:v[ée]rifi|s[ée][cg]ur|sicur|confirm|conferm|conn?ex|acc?[eè]s"
    r"|aut[h]?enti|validat|validac|validaç|a[ct]?tiva|r[ée]cup|r[ée]initial|inicio|login|tempor"
    r"|[uú]ni[cq]|secret|monouso|confidentiel)\w*",
    r"(?:code|mot de passe) [àa] usage unique|password monouso|clave (?:din[aá]mica|temporal)",
    r"(?:c[oó]digo|clave|contrase[ñn]a|senha) de (?:un solo uso|uso [uú]nico)",
)
# "Code" alone counts too, unless it is of one of these kinds.
_OTHER_KINDS = (
    r"post|zip|discount|promo|coupon|voucher|gift|offer|track|trace|order|booking|reserv|product"
    r"|item|art[ií]|error|status|country|area|sort|swift|tax|customer|client|return|referen|qr"
    r"|bestell|rabatt|gutschein|aktions|sendung|fehler|kunden|r[ée]duc|suivi|commande|produi|erreur"
    r"|descuento|seguimiento|pedido|sconto|tracciam|spedizione|ordine|fiscal|prodott|desconto"
    r"|rastre|encomenda|produto|korting|klant|door|gate|hs\b|tariff"
)
_ANY_CODE = re.compile(
    rf"\b(?P<kind>(?:{_OTHER_KINDS})\w{{0,12}}[- ](?:confirmation )?)?{_CODE}\b"
    r"(?P<of> (?:d[eiao]l? |d['’]|dell['’])?(?:(?:m[ai]|mi[ao]|meu|minha) )?"
    rf"(?:{_OTHER_KINDS}))?",
    re.IGNORECASE,
)
_SIGNING_IN = any_word(
    r"(?:sign|log)(?:ging|ing)?[- ]?(?:in|on)(?:to)?|verif[yi]\w*|authenticat\w+",
    r"\w{0,4}anmeld\w+|anzumelden|ein(?:zu)?loggen",
    r"connecte[rz]|connexion|vérifi\w+",
    r"inici\w+ (?:de |la )?(?:sesi[oó]n|sess[aã]o)|acceder|ingresar",
    r"acced[ei]\w*|accesso|entrar|acessar|aceder",
    r"inlog\w+|in te loggen|aanmeld\w+|aan te melden",
    rf"(?:{_PASSWORD_WORD})\w*",
)
_ENTER = (
    r"enter|type|use|gib|geben|eingeben|saisi\w+|entre[rz]|utilise[rz]|introdu[czj]\w+|ingres\w+"
    r"|usa|inseri\w+|insira|digit[ae]|voer|vul|gebruik"
)
_ENTERING = any_word(_ENTER)
_IS = r"is|ist|lautet|est|es|è|é|luidt"

_TOKEN = re.compile(
    r"(?<![\w#+/@€$£-])(?<!\d[.,:])(?:"
    r"(?P<digits>\d{3}(?:[ \xa0\u202f-]\d{3}){1,2}|\d{4}[ \xa0\u202f-]\d{4}|\d\d(?: \d\d){2,3}"
    r"|\d(?:\s\d){3,7}|\d{4,10}|[A-Z]{1,2}-\d{5,8})"
    r"|(?P<mixed>[A-Z]{3,5}(?:-[A-Z]{3,5}){1,3}|(?=[A-Za-z-]{0,11}\d)"
    r"(?:[A-Za-z\d]{3,6}(?:-[A-Za-z\d]{3,6}){1,3}|[A-Za-z\d]{5,12}))"
    r"|[A-Z]{5,8}|[a-z]{3,6}(?:-[a-z]{3,6}){1,3}|(?P<lower>[a-z]{6,12})"
    r")(?![\w%/@]|[.,:]\d|-\w| ?(?:[€$£]|EUR|USD|GBP))"
)
_THING = (
    r"order|invoice|ticket|case|request|booking|parcel|shipment|tracking|customer|ref(?:erence)?"
    r"|item|phone|tel|call|box|suite|ending(?: in)?|bestell\w*|auftrag\w*|rechnung\w*"
    r"|sendung\w*|kunden\w*|telefon\w*|commande|facture|colis|dossier|pedido|factura|env[ií]o"
    r"|ordine|fattura|spedizione|encomenda|fatura|order\w+|factuur\w*|zending|klant\w*|EUR|USD|GBP"
)
_NUMBER = r"number|no|nr|n[º°.]?|n[uú]m[eé]ro|nummer|id"
# The next three are matched against the end of what stands before a token.
_NAMED_AS_ANOTHER = re.compile(
    rf"(?:\b(?:{_THING})\.?[ \xa0]*|\n(?:{_THING})\s*:?\s*|[€$£©] "
    rf"|\b(?:my|our|meine?|ma|mi|mio|meu|minha|mijn) (?:{_THING}) (?:{_IS}) "
    rf"|\b(?:(?:{_THING}|account)[- ]?(?:{_NUMBER})|(?:{_NUMBER}) (?:d\w{{1,3}} )?(?:{_THING}))"
    rf"\.?\s*(?:{_IS})?\s*:?\s*)\Z",
    re.IGNORECASE,
)
_INTRODUCED = re.compile(rf"(?::|\b(?:{_IS}))[\s*\"'“«]*\Z", re.IGNORECASE)
_TO_ENTER = re.compile(rf"\b(?:{_ENTER})(?: Sie)?:?\s*\Z", re.IGNORECASE)
_IS_YOUR = re.compile(rf" (?:{_IS}|as|als|comme|como|come) ", re.IGNORECASE)
_AS_ANOTHER = re.compile(rf" (?:as|als|comme|como|come) (?:\w+ )?(?:{_THING})\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_LIST_MARK = re.compile(r"[ *>•-]*(?:\d\d?[.)] +)?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_PASSWORD = re.compile(
    rf"(?:{_PASSWORD_WORD})(?: (?:tempor|provis|provvis)\w+)?"
    rf"(?: (?:{_IS})\s?:?|(?: \w{{1,15}}){{0,5}} ?:)\s{{1,4}}"
    r"(?!https?:)((?=\S{0,39}(?:\d|(?-i:[a-z][A-Z])))\S{5,39}[^\s.,])",
    re.IGNORECASE,
)

_LINK = re.compile(r"(?:\b[a-z][a-z\d]{1,19}://|\bwww\.)[^\s\"<>]*[^\s\"<>.,;:!?')\]]", re.I)
# In a link: a run that is no word, or any parameter's long value.
_KEY = re.compile(r"(?=[\w-]{0,20}(?:\d|[A-Za-z][A-Z]))[\w-]{6}|[a-z]{16}|=[\w.-]{6}")
_SIGN_IN_PATH = re.compile(
    r"reset|passw|pwd|magic|log_?-?in|sign_?-?in|verif|activat|recover|invit|unlock|one-?time"
    r"|oobcode|confirm(?:ation)?[_-]?(?:token|e?mail|account)|(?<![a-z])(?:o?auth|otp|sso)(?![a-z])"
    r"|anmeld|kennwort|connexion|reinitialis|mot-de-passe|restablec|contrasena|reimpost|accedi"
    r"|redefin|senha|inlog|wachtwoord",
    re.IGNORECASE,
)
_SECRET_PARAMETER = re.compile(r"[?&#](?:\w{0,20}[_-])?(?:token|otp|jwt)=", re.IGNORECASE)
_HINT = re.compile(
    rf"{_SECRET_PARAMETER.pattern}|/confirm|//(?:login|signin|auth|sso)\.", re.IGNORECASE
)
_EVERYDAY = re.compile(
    r"track|trace|order|parcel|shipment|invoice|unsubscri|sendung|verfolg|bestell|paket|rechnung"
    r"|suiv(?:i|re|ez)\b|colis|commande|factu|seguimiento|pedido|env[ií]o|tracci|spedizione|ordine"
    r"|fattura|rastre|encomenda|pakket|zending",
    re.IGNORECASE,
)
_RENEW = (
    r"reset|new|change|choose|set|forgot|zur[üu]ck|neues|[äa]ndern|vergess|r[ée]initialis|nouveau"
    r"|oubli|restablec|nueva|cambi|olvid|reimpost|nuova|dimentic|redefin|nova|repor|esquec|herstel"
    r"|opnieuw|nieuw|wijzig|vergeten"
)
_CONFIRM = r"verif|vérifi|confirm|conferm|best[äa]tig|bevestig|a[ckt]?tiv"
_ADDRESS = r"e-?mail|account|identity|konto|adresse|compte|correo|cuenta|conta\b"
_OFFERS_A_LINK = re.compile(
    rf"\b(?:{_RENEW})[^.\n]{{0,30}}(?:{_PASSWORD_WORD})|(?:{_PASSWORD_WORD})[^.\n]{{0,30}}"
    rf"\b(?:{_RENEW})|\b(?:{_CONFIRM})\w* (?:\w{{1,6}} ){{1,2}}(?:{_ADDRESS})"
    rf"|\b(?:{_ADDRESS})[\w-]{{0,10}} (?:zu |te )?(?:best[äa]tig|bevestig|verifi|a[ck]tiv)\w*en\b"
    r"|(?:magic|log-?in|sign[- ]?in|reset|one-time|anmelde|inlog|aanmeld)[- ]?link"
    r"|\blink (?:\w{1,9} ){0,3}to (?:sign|log)|\blink (?:zum|zur|om) (?:anmeld|in te loggen)"
    r"|\b(?:lien|enlace|link) (?:m[aá]gi|d[ei] (?:connexion|acc?ess?o|inicio|login))",
    re.IGNORECASE,
)


class Secrets:
    """What one mail holds that would let its reader into an account."""

    def __init__(self, subject: str, body: str = "") -> None:
        prose = _Prose(subject, body)
        self._codes = prose.codes()
        self._has_password = _PASSWORD.search(prose.text) is not None
        offers_one = bool(_OFFERS_A_LINK.search(prose.text) or _SIGNING_IN.search(subject))
        self._links = set(_links_in(f"{subject}\n{body}", offers_one=offers_one))
        has_ours = CHALLENGE_CODE.search(f"{subject}\n{body}")
        found = self._has_password or self._codes or self._links or has_ours
        # A mail can hold more than its text shows, such as the address behind a button.
        self.are_likely = bool(found or offers_one or _SIGNING_IN.search(prose.text))

    def hide(self, text: str) -> str:
        """Replace each secret with a placeholder, in any part of that mail's text."""
        if self._links or self._codes:
            text = _LINK.sub(lambda link: HIDDEN_LINK if self._opens(link[0]) else link[0], text)
        if self._has_password:
            text = _PASSWORD.sub(lambda match: match[0].removesuffix(match[1]) + HIDDEN_CODE, text)
        if self._codes:
            text = _TOKEN.sub(lambda m: HIDDEN_CODE if _bare(m[0]) in self._codes else m[0], text)
        return CHALLENGE_CODE.sub(HIDDEN_CODE, text)  # A desk's own is known by its form.

    def _opens(self, link: str) -> bool:
        """Whether a link signs its reader in, or carries one of the codes."""
        return link in self._links or not self._codes.isdisjoint(re.split(r"[/?&#=]", link))


class _Prose:
    """A mail's text without its links, and where its words about codes end."""

    def __init__(self, subject: str, body: str) -> None:
        subject = _LINK.sub("…", subject)
        self.text = text = f"{subject}\n{_LINK.sub('…', body)}"
        codes = [(match.end(), match["kind"] or match["of"]) for match in _ANY_CODE.finditer(text)]
        self._other_kinds = [end for end, kind in codes if kind]
        self._plain = [end for end, kind in codes if not kind]
        named = {match.end() for match in _NAMES_A_SECRET.finditer(text)}
        self._named = sorted(named.difference(self._other_kinds))
        # "Enter the number below to sign in" names no code, and announces one all the same.
        asking = [*self._plain, *(match.end() for match in _ENTERING.finditer(text))]
        self._announcing = sorted([*self._named, *(asking if _SIGNING_IN.search(text) else ())])
        self._is_its_subject = any(end <= len(subject) for end in self._named + self._plain)

    def codes(self) -> set[str]:
        """The one-time codes in the text, as `_bare` spells them."""
        if not (self._announcing or self._plain):
            return set()
        tokens = [each for each in _TOKEN.finditer(self.text) if not self._is_another_number(each)]
        # Where no sentence points at the code, it is the number of the usual length.
        found = [*filter(self._is_code, tokens)] or filter(self._is_six_digits_nearby, tokens)
        return {_bare(each[0]) for each in found}

    def _is_another_number(self, token: re.Match[str]) -> bool:
        start = token.start()
        before = self.text[max(0, start - 40) : start]
        return bool(
            _NAMED_AS_ANOTHER.search(before) or _within(self._other_kinds, start - 6, start)
        )

    def _is_code(self, token: re.Match[str]) -> bool:
        start, end = token.span()
        before = self.text[max(0, start - 12) : start]
        is_announced = self._is_its_subject or bool(
            _within(self._announcing, start - _PARAGRAPHS, start)
        )
        is_introduced = _INTRODUCED.search(before) is not None
        to_name, to_code = (self._gap_before(token, each) for each in (self._named, self._plain))
        is_said = is_introduced and (to_name is not None or to_code is not None)
        if not (token["digits"] or token["mixed"]):  # Letters alone are mostly a word.
            if token["lower"]:
                return is_announced and is_introduced and self._stands_alone(token)
            is_alone = self._stands_alone(token) and (is_introduced or not _is_a_word(token[0]))
            return is_announced and (is_said or is_alone)
        is_to_enter = _TO_ENTER.search(before) and not _AS_ANOTHER.match(self.text, end)
        if is_announced and (is_to_enter or self._stands_alone(token)):
            return True
        is_next = any(gap is not None and not gap.strip(" -–*") for gap in (to_name, to_code))
        precedes_name = self._precedes(token, self._named)
        is_called = _IS_YOUR.match(self.text, end) and (
            precedes_name or self._precedes(token, self._plain)
        )
        if is_said or is_next or is_called:
            return bool(is_announced or precedes_name or token["digits"])
        is_near = to_name is not None or precedes_name or (is_announced and is_introduced)
        return bool(is_near and token["digits"] and not _YEAR.fullmatch(token[0]))

    def _is_six_digits_nearby(self, token: re.Match[str]) -> bool:
        words = self._named or (self._plain if self._stands_alone(token) else [])
        is_near = _within(words, token.start() - _PARAGRAPHS, token.end() + _PARAGRAPHS)
        return bool(is_near and token["digits"] and len(_bare(token[0])) == 6)

    def _stands_alone(self, token: re.Match[str]) -> bool:
        """Whether the token has a line or a list item to itself."""
        start, end = token.span()
        before = self.text[max(0, start - 12) : start].rpartition("\n")[2]
        after = self.text[end : end + 12].partition("\n")[0]
        return _LIST_MARK.fullmatch(before) is not None and not after.strip(" *")

    def _gap_before(self, token: re.Match[str], ends: list[int]) -> str | None:
        """The text since the last of these words, if that stands in the token's sentence."""
        for end in _within(ends, token.start() - _SENTENCE, token.start())[-1:]:
            if not _SENTENCE_END.search((gap := self.text[end : token.start()]).rstrip()):
                return gap
        return None

    def _precedes(self, token: re.Match[str], ends: list[int]) -> bool:
        """Whether one of these words comes later in the token's sentence."""
        later = _within(ends, token.end(), token.end() + _SENTENCE)
        return bool(later) and not _SENTENCE_END.search(self.text[token.end() : later[0]])


def _within(positions: list[int], first: int, last: int) -> list[int]:
    """The sorted positions from `first` to `last`."""
    return positions[bisect_left(positions, first) : bisect_right(positions, last)]


def _is_a_word(token: str) -> bool:
    return re.search("[AEIOUaeiou]", token) is not None


def _bare(token: str) -> str:
    """A code without prefix or spaces. A subject may say "G-482913" and the text "482 913"."""
    return re.sub(r"^[A-Z]{1,2}-|\W", "", token)


def _links_in(text: str, *, offers_one: bool) -> Iterator[str]:
    """The sign-in and reset links of a text.

    A link is judged by its own words, then by those that lead up to it, then by the mail's.
    """
    last_end = 0
    for match in _LINK.finditer(text):
        link = unquote(match[0])  # A mail filter wraps it in a link of its own.
        path = re.sub(r"^(?:\w+://)?[^/?#]*", "", link)
        lead = text[max(last_end, match.start() - _SENTENCE) : match.start()].rstrip()
        lead, last_end = _SENTENCE_END.split(lead)[-1], match.end()
        if not (_KEY.search(path) or _SECRET_PARAMETER.search(path)):
            continue
        says_sign_in = _SIGNING_IN.search(lead)
        is_everyday = _EVERYDAY.search(link) or (_EVERYDAY.search(lead) and not says_sign_in)
        is_hinted_at = offers_one or says_sign_in or _HINT.search(link)
        is_plain = _SIGN_IN_PATH.search(path) or _OFFERS_A_LINK.search(lead)
        if is_plain or (is_hinted_at and not is_everyday):
            yield match[0]
