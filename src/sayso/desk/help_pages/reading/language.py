"""Tells each passage's language by its small words.

The classifier's detector is better at three words, but would add 100 MB to the server.
"""

import re
from collections import Counter

from sayso.mail.phrases import word_set

_SMALL_WORDS = {
    "en": word_set("""
        the and of to in is are you your we our us for with it if can will not or on at be do does
        have from this that an a by how what when yes no all within please i my days free
    """),
    "de": word_set("""
        der die das und ist sind sie ihr ihre ihnen wir uns unser unsere für mit von zu den dem des
        ein eine einen nicht oder auf bei im in wenn können kann wird werden wie ich du dein deine
        ja nein es an nach innerhalb bitte tage tagen ab bis nur auch aus
    """),
    "fr": word_set("""
        le la les de des du et est sont vous votre vos nous notre nos pour avec un une dans sur pas
        ne ou si que qui au aux en à par ce il je mon ma oui non sous jours l d comment pouvez
    """),
    "es": word_set("""
        el la los las de del y es son tu tus su sus nuestro nuestros nuestra para con un una en por
        no o si sí que se al lo a te mi cómo qué puedes puede puedo días está hay más desde
    """),
    "it": word_set("""
        il lo la i gli le di del della dei e è sono tuo tua nostro nostri nostra per con un una in
        non o se che si al alla a da dal dalla nel ti ci come puoi posso sì entro giorni l più
    """),
    "pt": word_set("""
        o a os as de do da dos das e é são seu sua nosso nossos nossa para com um uma em no na não
        ou se que ao à por você como pode posso sim até dias está mais pelo pela
    """),
    "nl": word_set("""
        de het een en van is zijn je jouw u uw we wij ons onze voor met niet of als op in te dat die
        bij aan naar kun kunt kan wordt worden hoe ik mijn ja nee binnen dagen ook om er
    """),
}
_SURE_LEAD = 2
_MIN_SHARE = 0.15  # Running text has about 0.4, and lists of prices less.


def languages_of(texts: list[str]) -> list[str]:
    """Each text's language, or "und". One that is too short to tell has that of the one before."""
    words = [re.findall(r"[^\W\d]+", text.lower()) for text in texts]
    told = [_language(each, _SURE_LEAD) for each in words]
    whole = _language([word for each in words for word in each], 1)
    last = next(filter(None, told), whole or "und") if whole or any(told) else "und"
    return [last := each or last for each in told]


def _language(words: list[str], lead: int) -> str | None:
    counts = Counter(
        {code: sum(map(small.__contains__, words)) for code, small in _SMALL_WORDS.items()}
    )
    (best, most), (_, second) = counts.most_common(2)
    return best if most - second >= lead and most >= len(words) * _MIN_SHARE else None
