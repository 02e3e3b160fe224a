"""Words that ask about a second record without its number: "and my wife's", "the other one"."""

import re
from collections.abc import Collection, Iterable
from dataclasses import fields
from functools import cache

from sayso.desk import id_words
from sayso.desk.sentences import sentences
from sayso.desk.vocabulary import Vocabulary, vocabulary_of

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
  | <ID> (?:[,)]\s)? <joining> <about>? <the> <adjective>*      # 1042 and the lamp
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
    subject: str, text: str, typed_ids: Collection[str], language: str
) -> str | None:
    """The sentence that asks about a further record, if there is one."""
    spelled = {each: _spelled(each, typed_ids, language) for each in (*sentences(text), subject)}
    asks_by_number = any("ID " in each and "? " in each for each in spelled.values())
    for sentence, words in spelled.items():
        patterns = [_SECOND]
        if sentence is not subject and ("? " in words or "ID " in words):
            patterns.append(_SEVERAL)
        if asks_by_number and "? " in words and "ID " not in words:
            patterns.append(_SOMEONES)
        if any(_compiled(pattern, language).search(words) for pattern in patterns):
            return sentence
    return None


def speaks_for_another(text: str, language: str = "") -> bool:
    """As in "my wife's application"."""
    return bool(_compiled(_FOR_ANOTHER, language).search(_spelled(text, (), language)))


def _spelled(sentence: str, typed_ids: Collection[str], language: str) -> str:
    """Each word between spaces. ID stands for an id, and NAME or THING for an unlisted word."""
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
    vocabulary = vocabulary_of(language)
    lists = {each.name: getattr(vocabulary, each.name) for each in fields(Vocabulary)}
    lists |= {"asking": id_words.ASKING, "progress": id_words.PROGRESS, "month": id_words.MONTH}

    def expanded(part: str) -> str:
        return re.sub(r"<(\w+)>", lambda name: f"(?:{meaning(name[1])})", part)

    def meaning(name: str) -> str:
        return expanded(_PARTS[name]) if name in _PARTS else _any_of(lists[name])

    return re.compile(rf"(?<=\s)(?:{expanded(pattern)})", re.VERBOSE)


def _any_of(words: Iterable[str]) -> str:
    return rf"(?:{'|'.join(map(re.escape, sorted(words)))})\s"
