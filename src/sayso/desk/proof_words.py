"""Tells an answer that only gives a code from one that says more, such as "that was not me".

No list could hold every way to say no. So this lists the words that add nothing, in all of the
desk's languages, and any other word has a person read the mail.
"""

import re
from collections.abc import Iterable

from sayso.desk import words
from sayso.gate.approval import Challenge
from sayso.mail.challenge_codes import CHALLENGE_CODE
from sayso.mail.phrases import any_word, word_set
from sayso.text import unaccented

_PLAIN = word_set("""
    yes yeah yep ok okay sure please pls here is it its s this that the my your a an i me m am we
    you to for of with and as was did do go ahead proceed would d like want confirm confirmed
    confirming confirmation verification security code correct right indeed requested asked below
    sent got received from email mail message reply answer again can have ve definitely certainly
    really absolutely agree agreed approve approved authorise authorize wish just now be could
    order number good kind warm all many very much so lot in advance team there support x
    attached enclosed following follows find see gave provided hereby happy great fine perfect
    help quick response appreciate appreciated day nice lovely
    ja bitte gerne gern hier ist der die das den mein meine meinen ihr ich es und fur mit zur wie
    war mochte lautet hiermit bestatige bestatigt bestatigung bestatigungscode gewunscht richtig
    bestellung nr guten sehr damen herren vielen viele schone besten freundliche freundlichen sie
    anbei folgt folgende folgenden gewunschte angeforderte sende schicke ihnen euch dir mir von
    im voraus herzlichen einverstanden genau
    oui voici voila le la l mon ma votre je j c ce est de du d et pour vous il plait svp bien
    souhaite confirme accord commande numero beaucoup avance bonne journee
    ci joint dessous demande recu envoye transmets comme convenu moi par
    si por favor aqui esta el mi su lo que y para quiero confirmo confirmacion codigo pedido vale
    acuerdo buenos muchas un cordial tiene
    le les envio mando adjunto solicitado recibido este tienen del antemano
    ecco mio e di per favore confermo conferma codice ordine mille cordiali distinti va bene
    invio richiesto ricevuto seguito questo vi ti dell buona giornata anticipo
    sim o meu minha da confirmacao segue encomenda quero bom boa muito com os melhores
    abaixo recebido enviado conforme desde
    graag alstublieft alsjeblieft aub het mijn uw ik dit dat en voor met bevestig bevestigd
    bevestiging bevestigingscode klopt akkoord bestelling alvast dankjewel u wel vriendelijke
    hierbij bij deze stuur gevraagde ontvangen jullie hartelijk fijne
""").union(words.GREETING, words.CLOSING, words.TITLE)
_ABOUT_THE_CHANGE = {
    "cancel": word_set("""
        cancel cancelled canceled cancellation stornieren storniert stornierung annuler annulez
        annulation cancelar cancele cancelen cancelacion cancelamento anular annullare annulla
        annullate annullamento annuleren annuleer annulering
        refund money back erstatten erstattung geld zuruck rembourser remboursement reembolso
        reembolsar rimborso rimborsare terugbetalen terugbetaling
    """),
    "address_change": word_set("""
        change new delivery shipping address send ship andern neue adresse lieferadresse changer
        changez modifier nouvelle livraison cambiar cambie nueva direccion cambiare modificare
        nuovo indirizzo alterar altere nova morada wijzigen wijzig nieuwe adres
    """),
}
# A subject or a signature may hold nearly any other word.
_OBJECTING = word_set("""
    no not t never dont nope stop wait leave keep ignore forget nevermind mind mistake but instead
    ps nein nicht kein keine nie halt warten lassen behalten irrtum betrug aber doch non pas jamais
    attendez laissez gardez erreur fraude mais nunca espere deje error pero mai aspetti lasci
    errore truffa nao deixe engano mas nee niet geen nooit wacht laat vergissing maar
""")
# Not a bare "confirm": a robot writes "this is to confirm we have your message".
_YES = re.compile(
    r"\b(?:yes|yeah|yep|i confirm|go ahead|ja|bestatige|oui|je confirme|si|sim|confirmo|confermo"
    r"|bevestig)\b"
)
_DOUBT = re.compile("[?¿👎❌🚫⛔🛑]")
_WORD = re.compile(r"[^\W_]+")
_LINK = re.compile(r"(?:(?<!\S)|<)(?:https?://|www\.|[^\s@<]{1,64}@)\S+", re.IGNORECASE)
_APP_FOOTER = re.compile(
    r"^(?:sent (?:from|with|via)|von meinem|gesendet (?:von|mit)|envoyé (?:de|à partir|avec)"
    r"|enviado d|inviato da|verzonden (?:vanaf|met)|verstuurd vanaf"
    r"|(?:(?:get|obtenir|télécharger|obtener|scarica|ottieni|obter o) )?outlook (?:f[oü]r|p|voor))"
    r"[\w '’.-]{0,40}$",
    re.IGNORECASE | re.MULTILINE,
)
# The paragraph that a firm's server adds. It has words such as "not" and "error".
_LEGAL_NOTICE = re.compile(
    r"^(?:[\w ]{1,30}: ?)?(?:this|the|diese|ce|est[ae]|quest[ao]|dit|deze) "
    r"(?:e-?mail|messag|mensa[jg]e|information|content|communication|nachricht|courriel|correo"
    r"|bericht)[^.!?]{0,150}(?:confiden[tc]i[ae]l|vertraulich|riservat|vertrouwelijk)"
    r"(?:.|\n(?=.))*",
    re.IGNORECASE | re.MULTILINE,
)
_OWN_WORDS = any_word("i|my|me|ich|meine?|je|moi|yo|mi|io|mio|eu|minha|ik|mijn", "cancel|order")
_LONGEST = 2000  # Characters. No code with a signature is longer.


def adds_nothing(subject: str, text: str, asked: Challenge, names: Iterable[str]) -> bool:
    """Whether a mail holds no more than codes, assent to the change, a greeting and a signature.

    `subject` is empty unless the writer chose it. `names` are those that they may sign with.
    """
    if len(text) > _LONGEST:
        return False
    text = _without_boilerplate(CHALLENGE_CODE.sub("code", text))
    own_names = _words_in(" ".join(names)) - _OBJECTING
    harmless = _PLAIN | _ABOUT_THE_CHANGE[asked.kind] | own_names
    harmless |= _words_in(f"{asked.request_id} {asked.address}") - _OBJECTING
    text = text.replace(asked.address, "") if asked.address else text  # It may hold a "No. 7".
    if _DOUBT.search(text) or any(map(_objects, _words_in(subject) - harmless)):
        return False

    is_signature = False
    for line in text.splitlines():
        said = _words_in(line)
        is_signature |= line.strip() == "--" or bool(said and said <= own_names)
        names_people = is_signature or not said.isdisjoint(words.GREETING | words.CLOSING)
        others = (each for each in _WORD.findall(line) if unaccented(each) not in harmless)
        if not all(names_people and _may_be_a_name(each, is_signature) for each in others):
            return False
        is_signature |= not said.isdisjoint(words.CLOSING)
    return True


def says_yes(text: str) -> bool:
    """Whether a text agrees in so many words."""
    return bool(_YES.search(unaccented(text)))


def _without_boilerplate(text: str) -> str:
    """Cut links, and what a mail app or a server has added, unless the writer speaks in it."""
    text = _LINK.sub("", text)
    text = _APP_FOOTER.sub(lambda line: line[0] if _words_in(line[0]) & _OBJECTING else "", text)
    return _LEGAL_NOTICE.sub(lambda found: found[0] if _OWN_WORDS.search(found[0]) else "", text)


def _words_in(text: str) -> set[str]:
    return set(_WORD.findall(unaccented(text)))


def _objects(word: str) -> bool:
    return word in _OBJECTING or bool(words.REQUEST.match(word))


def _may_be_a_name(word: str, in_a_signature: bool) -> bool:
    """Whether it may name a person or, in a signature, their firm, street or telephone."""
    is_a_detail = any(map(str.isdigit, word)) or (word[0].isupper() and len(word) <= 4)
    return (word.istitle() or (in_a_signature and is_a_detail)) and not _objects(unaccented(word))
