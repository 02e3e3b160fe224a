"""Vary the messages for each epoch, and compose more of them from the phrases.

A second request at the end, another subject or a long footer teach what decides, and what does not.
"""

import random
import re
from dataclasses import replace

from corpus import Message, Phrase, Shop, slots

PHRASE_SHARE = 0.25  # Of the phrases that ask something, this many make a mail in each epoch.

# The requests that a phrase of each topic may be. The model must find one, and is not told which.
_REQUESTS = {
    "status": "status",
    "account": "other",
    "address": "address_change/other",
    "billing": "complaint/other/question",
    "cancellation": "cancel/other",
    "change": "other/exchange",
    "complaint": "complaint",
    "contact": "other",
    "damage": "damaged/missing",
    "documents": "invoice/documents/question/other",
    "expedite": "other",
    "instruction": "other",
    "legal": "complaint/other",
    "question": "question",
    "refund": "return/exchange/refund_status/complaint/question/other",
    "unrelated": "other/spam/thanks/question",
    "subject": "return/exchange/cancel/address_change/damaged/missing/refund_status/invoice"
    "/question/documents/complaint/other/spam",
}
_JOINERS = {
    "en": ["and", "also", "and also", "btw", "oh and", "plus"],
    "de": ["und", "außerdem", "übrigens", "und noch was:"],
    "fr": ["et", "aussi", "au fait", "par ailleurs"],
    "es": ["y", "además", "por cierto", "y también"],
    "it": ["e", "inoltre", "tra l'altro", "e poi"],
    "pt": ["e", "além disso", "já agora", "e também"],
    "nl": ["en", "ook", "trouwens", "en verder"],
}
_SHORT = 160  # Characters of a message that may be added to another.
_TERSE = 45  # Characters, with its mark, of one that leans on its subject.
_THANKS = re.compile(r"\[~?thanks: ([^\]]*)\]")
_ADDRESS = re.compile(r"(?<=\{address: )[^{}]+")
_REQUEST = re.compile(r"\[~?([a-z_,/]+): ")


class Composer:
    """Gives the mails of each epoch, and the help pages, a little differently each time."""

    def __init__(self, messages: list[Message], phrases: list[Phrase], rng: random.Random) -> None:
        self._messages = messages
        self._rng = rng
        self._slots = slots()
        self._asking = [
            phrase
            for phrase in phrases
            if phrase.label != "harmless" and (phrase.label, phrase.topic) != ("other", "subject")
        ]
        self._addresses = [each for mail in messages for each in _ADDRESS.findall(mail.text)]
        self._parts: dict[tuple[str, str], list[str]] = {}
        for phrase in phrases:
            self._parts.setdefault((phrase.language, _kind(phrase)), []).append(_marked(phrase))
        for message in messages:
            is_one_line = len(message.text) < _SHORT and "\n" not in message.text
            if is_one_line and _labels(message.text) - {"thanks", "spam"}:
                self._parts.setdefault((message.language, "request"), []).append(message.text)

    def epoch(self) -> list[Message]:
        chosen = self._rng.sample(self._asking, int(PHRASE_SHARE * len(self._asking)))
        mails = [*self._messages, *map(self._from_phrase, chosen)]
        return [self._as_typed(self._with_subject(self._varied(mail))) for mail in mails]

    def varied_shop(self, shop: Shop) -> Shop:
        """The shop with chattier questions, and with some of its sections run together."""
        sections, rows = [], {None: None}
        for row, (heading, text) in enumerate(shop.sections):
            if sections and self._chance(0.12):
                sections[-1] = (sections[-1][0], f"{sections[-1][1]}\n{text}")
            else:
                sections.append(("" if self._chance(0.08) else heading, text))
            rows[row] = len(sections) - 1
        return Shop(sections, [(self._chatty(text), rows[row]) for text, row in shop.questions])

    def _chatty(self, question: str) -> str:
        if not self._chance(0.3):
            return question
        before = self._some("en", greeting=0.5, smalltalk=0.6)
        return self._fill(f"{before} {question} {self._some('en', thanks=0.2, closing=0.3)}")

    def _from_phrase(self, phrase: Phrase) -> Message:
        language, text = phrase.language, _marked(phrase)
        if phrase.topic == "subject":
            return Message(language, text, self._some(language, closing=0.4, signature=0.3))
        if phrase.label == "status":
            before = self._some(language, context=0.3, smalltalk=0.15)
            after = self._some(language, impatience=0.25, negation=0.2, thanks=0.15)
            text = f"{before} {text} {after}".strip()
        elif phrase.label == "other" and "thanks" not in text and self._chance(0.6):
            # A second request hides beside a status question more often than anywhere else.
            text = self._joined(language, self._part(language, "status"), text)
        if phrase.label == "status" and self._chance(0.25):
            return Message(language, "", f"{text}\n{self._last_line(language)}")
        if self._chance(0.4):
            ending = self._some(language, closing=0.8, signature=0.7)
            text = f"{self._part(language, 'greeting')}\n\n{text}\n\n{ending}"
        return Message(language, "", text)

    def _last_line(self, language: str) -> str:
        """A name, or a request of a word or two that stands where a name would."""
        closing = self._some(language, closing=0.4)
        if self._chance(0.5):
            return f"{closing}\n{{NAME}}"
        terse = min((self._part(language, "issue subject") for _ in range(3)), key=len)
        return f"{closing}\n{terse}"

    def _varied(self, mail: Message) -> Message:
        language, text = mail.language, mail.text
        if "spam" in _labels(text):
            return mail
        if self._chance(0.6):
            text = _ADDRESS.sub(lambda _: self._address(), text)
        if self._chance(0.07):
            second = self._part(language, self._rng.choice(["request", "request", "issue"]))
            text = self._joined(language, _THANKS.sub(r"\1", text), second)
            mail = replace(mail, subject=_THANKS.sub(r"\1", mail.subject))
        if self._chance(0.04):
            chat = (self._part(language, "smalltalk") for _ in range(self._rng.randint(1, 4)))
            text = f"{' '.join(chat)}\n\n{text}"
        if self._chance(0.1):
            writer = self._rng.choice([language, language, "en"])
            text += f"\n\n{self._some(writer, signature=0.7, disclaimer=0.7)}"
        return replace(mail, text=text)

    def _with_subject(self, mail: Message) -> Message:
        if _labels(mail.subject):
            return mail
        is_status, is_thanks = (_labels(mail.text) == {each} for each in ("status", "thanks"))
        # A reply's subject asks nothing.
        if self._chance(0.15 if is_thanks else 0.02):
            old = self._part(mail.language, "status subject" if is_status else "asking subject")
            return replace(mail, subject="Re: " + _REQUEST.sub("", old).replace("]", ""))
        # But "Any news?" under the subject of another matter asks after that matter.
        if is_status and self._chance(0.1 if len(mail.text) < _TERSE else 0.015):
            prefix = self._rng.choice(["", "Re: "])
            return replace(mail, subject=prefix + self._part(mail.language, "issue subject"))
        if self._chance(0.1 if mail.subject else 0.6):
            neutral = self._rng.choice(["Order {ID}", self._part(mail.language, "subject")])
            return replace(mail, subject=neutral)
        return mail

    def _joined(self, language: str, text: str, second: str) -> str:
        """Put a second request after the last one, or in a postscript."""
        if "\n" in text and self._chance(0.4):
            return f"{text}\n\n{self._rng.choice(['PS ', 'P.S. ', ''])}{second}"
        word = self._rng.choice(_JOINERS[language])
        joint = self._rng.choice([" ", " ", "\n\n", f" {word} ", f" {word} "])
        end = text.find("\n", max(text.rfind("]"), 0))
        return text + joint + second if end < 0 else text[:end] + joint + second + text[end:]

    def _as_typed(self, mail: Message) -> Message:
        """Now and then in lower case, or with an id that the desk did not recognise."""
        parts = [self._fill(mail.subject), self._fill(mail.text)]
        if self._chance(0.15):
            number = str(self._rng.randrange(100, 10 ** self._rng.randint(4, 7)))
            parts = [part.replace("{ID}", number) for part in parts]
        if self._chance(0.08):
            parts = [part.lower().replace("{id}", "{ID}") for part in parts]
        return Message(mail.language, *parts)

    def _fill(self, text: str) -> str:
        """New goods, names and dates each time teach that these decide nothing."""
        slot = rf"\{{({'|'.join(self._slots)})\}}"
        return re.sub(slot, lambda found: self._rng.choice(self._slots[found[1]]), text)

    def _address(self) -> str:
        return self._rng.choice(self._addresses).replace(", ", self._rng.choice([", ", "\n"]))

    def _some(self, language: str, **chances: float) -> str:
        kinds = [kind for kind, chance in chances.items() if self._chance(chance)]
        return "\n".join(self._part(language, kind) for kind in kinds)

    def _part(self, language: str, kind: str) -> str:
        if kind == "asking subject":
            kind = self._rng.choice(["status subject", "issue subject"])
        return self._rng.choice(self._parts[language, kind])

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability


def _kind(phrase: Phrase) -> str:
    if phrase.label == "harmless":
        return phrase.topic
    if phrase.topic == "unrelated":
        return "unrelated"
    asked = "status" if phrase.label == "status" else "issue"
    return f"{asked} subject" if phrase.topic == "subject" else asked


def _marked(phrase: Phrase) -> str:
    # Its own brackets go, or they would read as marks. Those of its slots stay.
    text = re.sub(r"(\{[A-Z]+\})|[\[\]{}]", r"\1", phrase.text)
    if phrase.label == "harmless":
        return text
    if phrase.label == "status":
        return f"[status: {text}]"
    also = "status," if phrase.label == "mixed" else ""
    return f"[~{also}{_REQUESTS[phrase.topic]}: {text}]"


def _labels(marked: str) -> set[str]:
    return set(_REQUEST.findall(marked))
