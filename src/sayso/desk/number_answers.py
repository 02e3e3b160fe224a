"""Reads a later mail that supplies the missing number, such as "Sorry, it's 1042, thanks".

The classifier would take such words for a further request, so they are kept from it. Only the
listed words surely ask nothing: from the first other one on, it reads the mail as any other.

People also tell how they came by the number, in words that no list holds: "I had to dig it out of
my spam folder". Such an aside is known by its topic. The classifier does read it, and it is passed
over only if no particular request is found in it.
"""

import re
from typing import NamedTuple

from sayso.desk import words
from sayso.mail.phrases import any_phrase, any_word, folded, word_set

_LONGEST = 500  # Characters that are looked at.
_CLAUSE = re.compile(r".+?(?:[,.;:!?…]+(?!\S)|$)", re.MULTILINE)
_NUMBER = re.compile(r"(?:\b[A-Z]{2,4} )?(?<![\w/-])[\w/-]*\d[\w/-]*")
_WORD = re.compile(r"[^\W\d_]+")
_IS = re.compile(r"\b(?:[èé]\b|e['’])", re.IGNORECASE)  # Without its accent, it would be "and".
# None of these denies, asks, adds a second thing or names another person.
_PLAIN = word_set("""
    oh ah oops whoops sorry apologies apologise apologize silly ok okay yes yeah yep sure course
    certainly absolutely right well so actually i m me my our it its s that this the a an here
    there you your go are is was be would should must might d ve have had has think believe guess
    seems looks like pretty forgot forgotten mention include included add give gave meant mean typo
    mistyped correct found checked looked up just for of about to in on with at as
    question one requested promised completely totally earlier before hope helps help reply
    response answer quick quickly fast prompt speedy very much many lot again advance kind
    team placed under appreciate appreciated said
    ach ups oje huch entschuldigung entschuldigen entschuldige entschuldigt verzeihung tut mir leid
    ja klar naturlich gerne gern sicher selbstverstandlich also ich sie ihnen ihre euch eure es das
    die der den dem meine meiner mein hier ist war ware lautet lauten musste sollte sein habe hab
    hatte ganz total glatt vergessen anzugeben gefunden nachgesehen nachgeschaut glaube denke meinte
    vertippt tippfehler fehler richtige korrekte richtig handelt sich geht um fur mit zur von im
    voraus vielen herzlichen viele besten schnelle antwort ruckmeldung hilfe guten sehr anbei
    folgende hoffe hilft
    oups pardon desole desolee excusez excuses moi oui bien sur entendu je j ai avais c ce est etait
    il elle s agit agissait de du d la le l ma mon votre vous voici voila crois pense que qu doit
    devrait etre oublie oubli indiquer preciser trouve retrouve trompe trompee suis erreur faute
    frappe bon pour avance beaucoup reponse retour rapide aide suivant concerne en fait
    ay uy perdon perdone perdonen perdona disculpe disculpen disculpa disculpas lo siento si claro
    por supuesto vale es era seria el mi su aqui esta tiene tienen tienes va se trata del creo
    olvido olvide habia olvidado ponerlo encontre encontrado he equivoque correcto debe deberia ser
    muchas antemano respuesta rapida ayuda siguiente buenos
    ops scusa scusate scusi scusatemi dispiace certo certamente il mio ecco eccolo eccola tratta
    dell di d credo penso che sia dovrebbe essere dimenticavo dimenticato dimenticata ho avevo ero
    trovato sbagliato errore giusto corretto mille per risposta aiuto anticipo seguente questo
    desculpe desculpa desculpem peco perdao sim o meu minha da do trata acho creio deve esqueci
    esquecido enganei engano encontrei achei correto segue muito pela pelo resposta ajuda boa bom
    oeps excuus natuurlijk zeker tuurlijk uiteraard ik het dat dit mijn uw u je jullie gaat om
    betreft volgens mij denk geloof moet zou moeten zijn ben heb vergeten vermelden te gevonden
    bedoelde typefout foutje juiste hoor hierbij alvast hartelijk dankjewel dankuwel wel voor snelle
    reactie antwoord hulp alstublieft alsjeblieft
""").union(
    words.GREETING,
    words.CLOSING,
    words.TITLE,
    words.RECORD,
    words.NUMBER_SIGN,
    word_set("ref reference referenz referencia riferimento referentie id"),
)
# Their words could ask for something in another order.
_PLAIN_PHRASES = any_word(
    r"no (?:problem|worries)|kein problem|pas de (?:souci|probleme)|geen probleem",
    r"my (?:mistake|bad)|good (?:morning|afternoon|evening|day)|(?:hi|hello|dear) all",
    r"you(?: need| asked for| want| wanted| are after|'re after)|(?:getting|coming) back",
    r"please (?:find|see)|below|(?:digits|numbers) (?:the wrong way round|mixed up)|got the",
    r"(?:on|in|from|per|according to) (?:the|my) (?:receipt|(?:confirmation )?e?-?mail)",
    r"(?:in|from|per|according to|number on) (?:the|my) (?:order )?confirmation(?: e?-?mail)?",
    r"(?<=\w )and it|at least that's what|last (?:week|month)",
    r"(?:receipt|confirmation|(?:confirmation )?e?-?mail) (?:says|shows)",
)
# Where the number stood, which purchase it is, and small talk.
_ASIDE = any_phrase(
    r"spam|junk|folder|inbox|mailbox|newsletter|confirmation|receipt|screenshot|paperwork|diary",
    r"(?:in|on|from|to|through) (?:the|my|your|an?) (?:\w+ )?(?:e-?mails?|slip|note(?:book)?)\b",
    r"(?:ordered|placed) (?:it )?(?:on|last)|the one (?:with|for|from)|(?:late|slow) re(?:pl|sp)",
    r"have an? \w+ (?:day|weekend)|schone\w* (?:tag|wochenende)|bon(?:ne)? (?:journee|week-end)",
    r"ordner|postfach|bestatigung|zettel|beleg|courriel|indesirable|boite mail|carpeta|bandeja",
    r"confirmaci|recibo|cartella|ricevuta|confirmacao|bevestiging|bonnetje|briefje|fijne dag",
)
# How they came by it. After the number, such words are mostly about something else.
_LEAD_UP = any_phrase(
    r"(?:f(?:ind|ound)|dig|dug|look(?:ed|ing)?|wrote|noted|copied|hunt\w*) (?:for )?(?:it|the n)",
    r"digging|searching|scroll|buried|written|jotted|scribbled|(?:s?he|\w+er) (?:says|tells me)",
    r"typ(?:ed|ing) (?:too|it|the n)|to hand|digit|(?:mixed|muddled) (?:it )?up|in a hurry",
    r"suchen|gesucht|kram|notiert|aufgeschrieben|zur hand|chercher?\b|fouill|retrouv|sous la main",
    r"buscar|apuntad|anotad|a mano|cercare|ritrovat|segnato|portata di mano|procurar",
    r"(?:op)?zoeken|(?:op)?gezocht|nagekeken|bij de hand",
)
# A clause with one of these may ask or object, whatever its topic.
_NO_ASIDE = any_word(
    r"please|pls|kindly|want|need|wish|must|should|will|but|however|still|yet|never|instead|also",
    r"call|ring|phone me|send|stop|hold|leave|add|remove|delete|change|update|unsubscribe",
    r"elsewhere|cheaper|price|address|name|\w*adres\w*|preis|prix|precio|prezzo|preco|prijs",
    r"bitte|mochte|aber|noch|nie|auch|rufen|schicken|senden|veuillez|svp|mais|toujours|jamais",
    r"aussi|favore?|pero|todavia|aun|nunca|tambien|ancora|mai|anche|mas|ainda|tambem|graag|aub",
    r"maar|nog|nooit|ook",
)
_DENIAL = any_word(r"not?|\w+n't|nicht|keine?|pas|non|nao|niet|geen")
_DAY_OR_COUNT = re.compile(r"\d{1,2}(?:st|nd|rd|th)?")


class Answer(NamedTuple):
    number: str  # As it was typed.
    rest: str  # All from the first words on that may ask for something.


def answer_in(text: str, *, with_asides: bool = False) -> Answer | None:
    """The number with which a mail opens. None if it has none, or says anything else first."""
    number, end = "", 0
    for clause in _CLAUSE.finditer(text):
        if clause.end() > _LONGEST:
            break
        numbers = _NUMBER.findall(clause[0])
        if with_asides and _is_aside(clause[0], is_lead_up=not number):
            numbers = [each for each in numbers if not _DAY_OR_COUNT.fullmatch(each)]
        elif not _is_plain(clause[0]):
            break
        is_second = len(numbers) + bool(number) > 1  # It may begin an address.
        if is_second or ("?" in clause[0] and not numbers):
            break
        number, end = number or "".join(numbers), clause.end()
    return Answer(number, text[end:].strip()) if number else None


def _is_aside(clause: str, *, is_lead_up: bool) -> bool:
    said = folded(clause)
    may_ask = "?" in said or _NO_ASIDE.search(said) or words.REQUEST.search(said)
    denies_it = _NUMBER.search(clause) and _DENIAL.search(said)
    is_on_topic = _ASIDE.search(said) or (is_lead_up and _LEAD_UP.search(said))
    return bool(is_on_topic) and not (may_ask or denies_it)


def _is_plain(clause: str) -> bool:
    clause = _IS.sub(" ", _NUMBER.sub(" ", clause))
    said = set(_WORD.findall(_PLAIN_PHRASES.sub(" ", folded(clause))))
    if not said.isdisjoint(words.GREETING):  # "Hi Olena"
        names = (folded(each) for each in _WORD.findall(clause)[1:] if each.istitle())
        said -= {each for each in names if not words.REQUEST.match(each)}
    return said <= _PLAIN
