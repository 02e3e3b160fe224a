"""Finds words that bring up a second record without giving its number.

`second_record_in` looks for phrases such as "and my wife's" or "the other one". No list of all
goods and people could be complete, so the `new_` functions work the other way round: a follow-up is
about the same record if it names only what any follow-up does, or what the thread said before.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import fields
from functools import cache
from itertools import pairwise

from sayso.desk.names import Place, blanked_sentences, find_names, signature_in
from sayso.desk.words import (
    ASKING,
    MONTH,
    PROGRESS,
    RECORD,
    Vocabulary,
    Word,
    in_any_language,
    sentences,
    vocabulary_of,
)
from sayso.mail.phrases import word_set

_LONGEST_HEADING = 4
_PLURAL = re.compile(r"(?<=\w{3})(?:e?[sn]|e)$")
# What mail filters add: "[External]", "[SPAM?]", "***SPAM***". The sender's "[Desk lamp]" stays.
_FILTER_TAG = re.compile(
    r"\[(?:(?i:ext|spam|caution|suspic)[^\[\]]{0,40}|[^\[\]a-z]{0,40})\]|\*{2,3}\w{1,20}\*{2,3}"
)
_NO_PROSE = re.compile(
    r"(?<!\S)(?:https?://|www\.|[^\s@]{1,64}@)\S+"
    r"|^(?:sent|get|von meinem|gesendet|envoyé|enviado|inviato|verzonden|verstuurd)\b[^?\n]{0,40}"
    r"(?:phone|ipad|android|ios|outlook|galaxy|mail|mobile|móvil|tablet)[^?\n]{0,30}$",
    re.IGNORECASE | re.MULTILINE,
)
_ADVERB = re.compile(r".{3,}(?:ly|mente?)|via|online|overseas|abroad|ages|direct|express")
_CHANGES_TOPIC = word_set("now then jetzt nun maintenant ensuite ahora ora adesso agora nu")
_ABOUT_A_RECORD = ASKING | PROGRESS | RECORD

# --- Phrases that ask about a second record

# The patterns read a sentence as `_spelled` gives it. <name> is a word from that list of the
# vocabulary, or one of these.
_PARTS = {
    "ID": r"ID\s",
    "NAME": r"(?:NAME\s){1,4}",
    "THING": r"(?:THING|NAME)\s",
    "word": r"[\w']+\s",
    "end": r"(?:[?.!,;:()]\s|$)",
    "the": r"(?:<definite>|<indefinite>)",
    "who": r"(?:<the>{0,2} <word>?? <person> <NAME>? | <the>? <NAME>)",
    "whose": r"(?:<who> 's\s (?!<THING>) | <owner> <who> (?!'s\s<THING>))",
    "lead_in": r"<the>|<one>|<record>|<about>|<owner>|<asking>|<verb>|<too>|<adjective>|<plain>",
    "unnumbered": r"(?!(?:\S+\s){0,3}<ID>)",
}
_SECOND = r"""
    <definite> <other> (?!<no_record>|<month>) <unnumbered>     # the other one
  | <other> (?!<no_record>) <record> <unnumbered>               # another order
  | <both> (?:<end>|<the>?<records>|<one>|<verb>|<progress>|<too>)  # have both shipped?
  | <count> <word>? <records>                                   # our two applications
  | <joining> (?:<the>|<one>|<record>|<about>|<too>){0,4} <whose> <unnumbered>  # and my wife's
  | <joining> <lead_in>{1,8} <whose> <unnumbered> (?:\S+\s){0,6} \?  # and how is Priya's going?
  | <joining> <lead_in>{0,5} <mine> (?:<end>|<too>|<verb>|<progress>|\(?\s?<ID>)  # and mine?
  | <about> <mine> <end>                                        # any news about hers?
  | <too> <word>{0,8}                                           # also about my son's case
    (?:<who> 's\s <record> | <record> <owner> <who>) <unnumbered>
  | <joining> <about>? <who> \?                                 # and my son?
  | <whose> <record>? (?:<joining><ID>|(?:<verb>|<progress>){0,3}<too><end>)  # my wife's too
  | <person> <NAME>? (?:<verb>?<too><verb>?<ordering>|<verb>?<ordering><too>)  # my son applied too
"""
_AND_A_THING = r"""
    <ID> (?:[,)]\s)? <joining> <about>? <the> <adjective>*      # 1042 and the lamp
    (?:<THING>++ (?!<verb>[^?]{0,200}$) | <newer> | ones?\s | <one>? <owner> (?!<plain>)
      | <record> (?!<verb>|<ID>|<asking>|<plain>?<end>))
"""
# These two count only in a question: "our applications"; "my wife's case", after one by number.
_SEVERAL = r"<definite> <records>"
_SOMEONES = r"<who> 's\s (?!<THING>) | (?:<record>|<one>) <owner> <who> | <mine> <end>"
_GIFT = r"<gift> (?:<owner> <who> (?:(?:,\s|<joining>) <owner>? <who> (?!'s\s))*)?"
_FOR_ANOTHER = (
    r"<person> <NAME>? 's\s <word>? <record> | <record> <ID>? <owner> <the>{0,2} <person>"
)


def second_record_in(
    subject: str, text: str, typed_ids: Collection[str], language: str, *, things_count: bool = True
) -> str | None:
    """The sentence that asks about a further record, if there is one.

    Without `things_count`, "1042 and the lamp" does not.
    """
    spelled = {each: _spelled(each, typed_ids, language) for each in (*sentences(text), subject)}
    asks_by_number = any("ID " in each and "? " in each for each in spelled.values())
    for sentence, words in spelled.items():
        patterns = [_SECOND, _AND_A_THING] if things_count else [_SECOND]
        if sentence is not subject and ("? " in words or "ID " in words):
            patterns.append(_SEVERAL)
        if asks_by_number and "? " in words and "ID " not in words:
            patterns.append(_SOMEONES)
        if any(_compiled(pattern, language).search(words) for pattern in patterns):
            return sentence
    return None


def speaks_for_another(text: str, language: str = "") -> bool:
    """Whether it asks about someone else's record, as in "my wife's application"."""
    return bool(_compiled(_FOR_ANOTHER, language).search(_spelled(text, (), language)))


def stems_of(texts: Iterable[str]) -> set[str]:
    """The words of these texts, in a form that singular and plural share."""
    return {_stem(word.plain) for text in texts for word in in_any_language().words(text)}


def new_in_subject(subject: str, known: Collection[str]) -> Iterator[Word]:
    """The things and people that a subject brings up, and whose stems are not `known`."""
    vocabulary = in_any_language()
    words = list(vocabulary.words(_FILTER_TAG.sub("", subject)))
    yield from _set_apart(words, vocabulary, known)
    yield from (word for word in words if _is_new(word, vocabulary, known))


def new_in_text(
    text: str, question: str, known: Collection[str], names: Iterable[str], language: str
) -> Iterator[Word]:
    """The things and people that the text brings up. `question` is the classifier's sentence."""
    vocabulary = vocabulary_of(language)
    found = find_names(text, names)
    signature = signature_in(found)
    if signature and not signature.is_certain and signature.start < text.find(question):
        signature = None  # A heading above the question: "Desk Lamp".
    addressing = [each for each in found if each.place is Place.GREETING or each is signature]
    position = 0
    for typed, sentence in blanked_sentences(text, addressing, "_"):
        position = text.index(typed, position)
        is_question = "?" in typed or typed == question
        if signature and position >= signature.start and not is_question:
            continue  # A footer.
        words = list(vocabulary.words(_NO_PROSE.sub("", sentence)))
        plain = {word.plain for word in words}
        is_heading = len(words) <= _LONGEST_HEADING  # "Now the rug."
        if (
            is_question
            or is_heading
            or plain & (_ABOUT_A_RECORD | vocabulary.ordering | vocabulary.too)
        ):
            yield from _set_apart(words, vocabulary, known)
            yield from _named(words, vocabulary, known)


def new_pronouns(text: str, known: Collection[str], language: str) -> Iterator[Word]:
    """Pronouns as in "her application", if the thread has not spoken of "her" before."""
    vocabulary = vocabulary_of(language)
    for first, second in pairwise(vocabulary.words(text)):
        # Portuguese puts it behind: "o processo dela".
        pronoun, noun = (second, first) if language == "pt" else (first, second)
        is_someones = pronoun.plain in vocabulary.theirs and noun.plain in vocabulary.record
        if is_someones and _is_unknown(pronoun, known):
            yield pronoun


def _named(words: list[Word], vocabulary: Vocabulary, known: Collection[str]) -> Iterator[Word]:
    """New words that stand where a noun or a name does."""
    openers = vocabulary.definite | vocabulary.indefinite | vocabulary.owner | vocabulary.about
    openers |= vocabulary.count
    describing = vocabulary.adjective | vocabulary.newer | vocabulary.season
    is_noun_due = False
    plain = ["", *(word.plain for word in words), ""]
    # "Next, Priya." turns to her; "Sorry, Priya." speaks to her.
    may_address = plain[1] not in vocabulary.newer | vocabulary.joining | _CHANGES_TOPIC
    for at, (before, word, after) in enumerate(zip(plain, words, plain[2:], strict=False)):
        if word.plain in vocabulary.taking:
            is_noun_due = not _ADVERB.fullmatch(after)
        elif _is_new(word, vocabulary, known):
            is_pointed_at = word.is_capitalised and not may_address
            # "Have candles been sent?"
            is_sent = after in vocabulary.verb and plain[at + 3] in PROGRESS
            is_noun = is_noun_due or is_sent or _is_noun_or_name(before, word, after, vocabulary)
            if is_noun or is_pointed_at:
                yield word
        elif word.plain in openers:
            is_noun_due = True
        elif not word.plain.isalnum() or word.plain in vocabulary.ordinary:
            is_noun_due &= word.plain in describing


def _is_noun_or_name(before: str, word: Word, after: str, vocabulary: Vocabulary) -> bool:
    """Whether a word with no article names something: "lamp order", "and Priya".

    The name in "any news, Jonas?" only addresses the reader.
    """
    if after in ("'s", ":") or after in vocabulary.record or after in PROGRESS:
        return True
    if not before:
        return after in vocabulary.verb
    is_addressed = before == "," and not after.isalpha()
    return word.is_capitalised and not is_addressed and before not in vocabulary.place


def _set_apart(words: list[Word], vocabulary: Vocabulary, known: Collection[str]) -> Iterator[Word]:
    """Plain words that tell one order from another: "my new order", "the one from Monday"."""
    days = vocabulary.day | MONTH
    for at, noun in enumerate(words):
        if noun.plain not in vocabulary.record and noun.plain != "one":
            continue
        before, after = words[max(at - 1, 0) : at], words[at + 1 : at + 6]
        telling = [word for word in before if word.plain in vocabulary.newer | days]
        telling += (word for word in after[:1] if word.plain in vocabulary.newer)
        is_a_further = any(word.plain in vocabulary.indefinite for word in before)
        if is_a_further or any(word.plain in vocabulary.dated for word in after[:2]):
            telling += (word for word in after if word.plain in days)
        yield from (word for word in telling if _is_unknown(word, known))


def _is_new(word: Word, vocabulary: Vocabulary, known: Collection[str]) -> bool:
    is_word = word.plain.isalpha() and len(word.plain) > 1
    return is_word and word.plain not in vocabulary.ordinary and _is_unknown(word, known)


def _is_unknown(word: Word, known: Collection[str]) -> bool:
    return _stem(word.plain) not in known


def _stem(word: str) -> str:
    return _PLURAL.sub("", word)


def _spelled(sentence: str, typed_ids: Collection[str], language: str) -> str:
    """Rewrite a sentence for the patterns, with a space on each side of every word.

    ID stands for an id, and NAME or THING for a word that is in no list.
    """
    vocabulary = vocabulary_of(language)
    for typed in sorted(typed_ids, key=len, reverse=True):
        sentence = sentence.replace(typed, " 0id ")
    spelled = []
    for word in vocabulary.words(sentence):
        is_listed = word.plain in vocabulary.ordinary or word.plain in vocabulary.person
        is_gift = word.plain in vocabulary.gift and (language == "de" or not word.is_capitalised)
        if is_listed or is_gift or not word.plain.isalpha():
            spelled.append("ID" if word.plain == "0id" else word.plain)
        else:
            spelled.append("NAME" if word.is_capitalised else "THING")
    return _compiled(_GIFT, language).sub("THING ", f" {' '.join(spelled)} ")


@cache
def _compiled(pattern: str, language: str) -> re.Pattern[str]:
    """Compile a pattern, with each <name> replaced by that language's words."""
    vocabulary = vocabulary_of(language)
    lists = {each.name: getattr(vocabulary, each.name) for each in fields(Vocabulary)}
    lists |= {"asking": ASKING, "progress": PROGRESS, "month": MONTH}

    def expanded(part: str) -> str:
        return re.sub(r"<(\w+)>", lambda name: f"(?:{meaning(name[1])})", part)

    def meaning(name: str) -> str:
        return expanded(_PARTS[name]) if name in _PARTS else _any_of(lists[name])

    return re.compile(rf"(?<=\s)(?:{expanded(pattern)})", re.VERBOSE)


def _any_of(words: Iterable[str]) -> str:
    return rf"(?:{'|'.join(map(re.escape, sorted(words)))})\s"
