"""The words by which help pages speak of a topic, in the desk's languages. Match folded text."""

import re

from sayso.mail.phrases import any_phrase
from sayso.text import fold

RETURN = any_phrase(
    r"return|(?:sen[dt]|post|ship|bring|tak)\w* (?:\w+ ){0,3}back\b",
    r"chang\w+ (?:of|your|my) (?:mind|heart)|back (?:to|with) us|come back within",
    r"unwanted|right to cancel",
    r"refund policy|refunds? (?:and|&) exchange|withdrawal|right to withdraw|cooling.off",
    r"ruckgabe|rucksend|zuruck(?:zu|ge)?(?:s[ae]nd|schick|geb)|widerruf|retour",
    r"(?:send|schick|gib|geb)\w* (?:\w+ ){0,8}zuruck\b|renvo[yi]|retract|chang\w+ d'avis",
    r"devol[uv]|devuelv|desist|res[oi]\b|restitu|recesso|rendere\b|arrepend|livre resolucao",
    r"terug ?(?:te )?(?:ge)?(?:stu+r|zend)|stuur (?:\w+ ){0,8}terug\b|herroep|bedenktijd",
)
EXCHANGE = any_phrase(
    r"exchang|swap|(?:another|different|wrong) (?:size|colou?r)|um(?:zu|ge)?tausch|tausch",
    r"andere\w? (?:grosse|farbe|maat|kleur)|echang|autre (?:taille|couleur)|cambios\b|cambi\b",
    r"(?:cambi\w+) (?:de |di |la |el |un |una |il )?(?:talla|taglia|color|articul|articol"
    r"|produ|prodo|merce|prenda)|otr[ao] (?:talla|color)|altr[ao] (?:taglia|colore)",
    r"troca|(?:om)?ruil|for (?:another|a different)\b|(?:like|want|prefer) instead",
    r"(?:doesn't|don't|not) fit\b|too (?:big|small)|passt nicht|past niet",
)
DAMAGE = any_phrase(
    r"damag|broken|breakage|fault|defe[ck]t|defeit|difett|wrong (?:item|product|thing)|beschadig",
    r"(?:transport)?schade|kaputt|mangel|reklamation|falsche\w? (?:artikel|ware)|endommag|abim",
    r"cass(?:e|ee|es|ees)\b|danad|danos?\b|rot[oa]s?\b|rotur|dannegg|danni\b",
    r"rott[oaie]\b|cracked|smashed|crushed|(?:items?|something|anything) (?:is )?missing",
    r"(?:something|anything)(?:'s| is| went| goes)? wrong|missing (?:item|part)",
    r"danific|partid[oa]s?\b|quebrad|avaria|kapot|verkeerde? (?:artikel|product)",
    r"(?:things|something) go\w* wrong|not what you ordered|mix-?up|incorrect item|torn\b",
    r"leaking|problem\w* (?:with|mit|avec|con|com|met)\b|falschliefer|non conforme|equivocad",
)
REFUND = any_phrase(
    r"refund|reimburs|money back|(?:my|your|the) money|(?:zu)?(?:ruck)?erstatt|ruckzahl|geld\b",
    r"gutschrift|gutgeschrieben|rembours|reembols|dinero|rimbors|soldi|estorn|dinheiro",
    r"terug ?(?:te )?(?:ge)?(?:beta+l|stort)|storten|repay|pa(?:y|id) (?:you )?back",
    r"(?:devol|devuelv)\w+ (?:\w+ )?(?:importe|valor)",
)
WARRANTY = any_phrase(r"warrant|guarantee|\w*garanti|garanzi|gewahrleist|repair|repar|ripar")
ANOTHER_MATTER = any_phrase(
    r"shipping|deliver|cancel|payment|versand|liefer|storn|zahlung|livraison|annul|paiement|envio",
    r"entrega|pago|spedizion|consegna|pagament|verzend|bezorg|levering|betalen",
    r"amend|chang\w+ (?:an?|your|my) (?:order|address)",
)
DAYS = r"days?|tage?n?|tagig\w*|kalendertage?n?|jours?|dias?|giorn[oi]|gg|(?:kalender)?dag(?:en)?"
WEEKS = r"weeks?|wochen?|semaines?|semanas?|settiman[ae]|weken"
OTHER_UNITS = (
    r"(?:working|business) days?|(?:bank)?(?:werk|arbeits)tage?n?|werkdag(?:en)?|months?|monate?n?"
    r"|mois|mes(?:es|e|i)?|maand(?:en)?"
)
# Such a span is the customer's time to act, and never the shop's time to pay.
FROM_DELIVERY = re.compile(
    rf"\b(?:{DAYS}|{WEEKS}) (?:of|from|after|nach|ab|apres|suivant|desde|tras|dalla|apos|na) "
    r"(?:(?:the|der|la|a|de) )?(?:(?:date|day) of )?"
    r"(?:delivery|lieferung|zustellung|livraison|entrega|consegna|levering|bezorging)\b"
    r"(?! (?:of (?:the|your) return|to us|back))"
)
# Names a refund or a fault in passing, in a sentence on returns.
IN_PASSING = re.compile(
    r"\b(?:for|gegen|pour|para|per|voor) (?:\w+ ){0,3}"
    r"(?:refund|\w*erstattung|remboursement|reembolso|rimborso|terugbetaling)"
    r"|\b(?:unless|not|nicht|non|no|niet) (?:[\w']+ ){0,2}(?:fault|damag|defe|beschadig)\w*"
)
# Gives the customer a right or a step to take.
GRANTS = any_phrase(
    r"you(?: have|'ve| can| may| get|(?: are|'re) welcome)|(?:can|may|must) be|accept|policy",
    FROM_DELIVERY.pattern,
    r"(?:^|(?<=[.?!,] ))(?:just |simply )?(?:return|send|post)\b|we (?:offer|swap|exchange|take)",
    r"konnen|kann|durfen|sie haben|haben sie|du hast|hast du|\w*frist|\w*recht\b|moglich",
    r"vous (?:avez|disposez|pouvez)|tienes?\b|dispones?\b|puede|acept|hai\b|puoi|potete|accett",
    r"te(?:m|ns)\b|pode|aceit|(?:je|u) (?:hebt|heeft)|he(?:b je|eft u)|kun|mag\b",
)
# Marks a rule for some goods, customers or seasons only.
_SPECIAL_CASE = any_phrase(
    r"sales?\b|clearance|outlet|gift|custom(?!er)|personali[sz]|bespoke|christmas|holiday",
    r"international|abroad|overseas|outside|wholesale|trade\b|business|subscription|except",
    r"non-|in.store",
    r"reduziert|geschenk|gutschein|weihnacht|ausland|ausnahme|ausgeschlossen|ausschluss|sonder",
    r"solde|cadeau|noel|etranger|personnalis|rebaja|regal[oi]|navidad|extranjero|excep|sald[io]",
    r"natal|estero|eccezion|present(?:e?s|e)?\b|estrangeiro|excec|kerst|buitenland|uitzonder|afgeprijsd",
    r"samples?\b|swatch|voucher|pre-?order|muster|echantillon|muestra|campion|amostra",
)
_DENIED = re.compile(r"(?:not|n't|never|no need to)(?: be| have to| need to| accept)? $")


def either(*patterns: re.Pattern[str]) -> re.Pattern[str]:
    return re.compile("|".join(each.pattern for each in patterns))


def affirms(topic: re.Pattern[str], text: str) -> bool:
    """Whether the text names the topic, and not as in "cannot be returned"."""
    mention = topic.search(text)
    return bool(mention and not _DENIED.search(text[: mention.start()]))


def is_special(heading: str) -> bool:
    return bool(_SPECIAL_CASE.search(fold(heading)))


def names_a_policy(heading: str) -> bool:
    return any(each.search(fold(heading)) for each in (RETURN, EXCHANGE, DAMAGE, REFUND))


def names_a_topic(heading: str) -> bool:
    return names_a_policy(heading) or bool(ANOTHER_MATTER.search(fold(heading)))
