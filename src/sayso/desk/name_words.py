"""The words around a person's name, in lower case and without accents.

Each list covers English, German, French, Spanish, Italian, Portuguese and Dutch.
"""

import re

from sayso.desk.id_words import NAME_PARTICLE, word_set

# The last word of a greeting, before the name.
GREETING = word_set("""
    hi hello hey hiya dear morning afternoon evening attn hallo moin servus liebe lieber geehrte
    geehrter tag morgen abend bonjour bonsoir salut cher chere hola estimado estimada querido
    querida dias tardes buenas ciao salve buongiorno buonasera gentile egregio caro cara ola oi
    prezado prezada dia tarde beste geachte hoi dag goedemorgen goedemiddag goedenavond
""")
# Ends a greeting that has no comma: "Hi Olena where is it".
OPENS_QUESTION = word_set("where any has have could can just wo wann gibt ou donde dove onde waar")
CLOSING = word_set("""
    thanks thank thx cheers regards best sincerely faithfully wishes yours warmly danke dank gruss
    grusse grussen gruesse gruessen lg vg mfg merci cordialement salutations cdlt amicalement
    gracias saludo saludos atentamente cordialmente grazie saluti obrigado obrigada cumprimentos
    atenciosamente abraco abracos bedankt groet groeten groetjes mvg hoogachtend
""")
TITLE = word_set("""
    mr mrs ms miss mx dr prof herr herrn frau monsieur madame mme mlle sr sra srta senor senora sig
    signor signora dott senhor senhora dhr mevr heer meneer mevrouw
""")
# Given names that the model reads as a request or a threat when they stand alone.
GIVEN_NAME = word_set("sue skip cash will bill rob chase")
# In lower case between the parts of one name, or between two people who sign together.
JOINING = NAME_PARTICLE | word_set("von den ten ter bin ibn binti al el y e and und et en")
INTRODUCTION = re.compile(
    r"\b(?:name is|this is|i am|i'm|name ist|ich bin|ich heisse|hier ist|m'appelle|je suis|nom est"
    r"|soy|llamo|nombre es|sono|chiamo|sou|chamo(?:-me)?|nome e|ik ben|ik heet|naam is) $"
)
# Words that ask for something. They are never passed over as a name or as a form's own text.
REQUEST = re.compile(
    r"\b(?:(?:cancel|storn|annul|anul|refund|erstatt|ruckerstatt|rembours|reembols|rimbors"
    r"|terugbet|return|retour|devol|widerruf|umtausch|exchang|invoic|rechnung|factur|fattur|fatur"
    r"|complain|beschwerd|reklam|reclam|klacht|urgent|dringend|damag|beschadig|defe[ck]t|chargeback"
    r")\w*|wrong|broken|missing|kaputt?|kapot|falsche?|verkeerde?|scam|fraud|asap|spoed)\b"
)
# The mailbox of a department, whose writer is seldom the person on the record.
DEPARTMENT = word_set("""
    hr rh rrhh people personal personalabteilung personnel personale personeel mobility
    immigration relocation payroll
""")
