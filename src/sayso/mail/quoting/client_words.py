"""The words that mail clients put around quoted and forwarded mail, as regex alternatives."""


def _any_of(words: str) -> str:
    return "(?:" + "|".join(word.strip() for word in words.split(",")) + ")"


WROTE = _any_of("""
    wrote, writes, has written, schrieb, schreibt, geschrieben, a écrit, escribió, escribe,
    ha scritto, scrive, escreveu, schreef, geschreven, skrev, skreiv, skrifaði, kirjoitti,
    kirjutas, napisał(?:\\(a\\)|a|/a)?, pisze, napsal(?:\\(a\\)|a)?, nap[ií]sal(?:\\(a\\)|a)?,
    napisao(?:/la)?, írta, a scris, (?:va|ha) escriure, ha escrit, yazdı, rašė, rakstīja, έγραψε,
    (?:на)?писал(?:\\(а\\)|а)?, пишет, пише, написав(?:\\(ла\\))?, написа, menulis, đã viết, כתב,
    كتب, เขียนว่า, 写道, 寫道, 작성, 썼습니다, 書きました, のメッセージ, のメール
""")

QUOTING = _any_of("Quoting, Zitat von, Citando, Citeren, Citerar, Selon, Cytowanie")

# As in "On Monday, ...".
ON = _any_of("""
    In a message dated,
    On, At, Am, Le, El, Il giorno, Il, In data, Em, No dia, A, Às, Op, Den, På, Þann, W dniu,
    Dnia, Dne, Dňa, Dana, Pe, În, La, Στις, В, Pada, Vào, Dia, 在, 於, בתאריך, في
""")

# Other words of an attribution, as in "Op ... heeft Ada het volgende geschreven:".
ATTRIBUTION_FILLER = _any_of("""
    message, dated, from, hat, am, um, Uhr, folgendes, giorno, alle, ore, data, heeft, het,
    volgende, følgende, följande, kello, dniu, godz\\., użytkownik, Wiadomość, napisana, przez,
    odesílatel, používateľ, ezt, időpontban, tarihinde, şunu, şunları, пользователь, користувач,
    je, ha, van, von, de, da, der, den, di, via, and, und, on, at
""")

# A person who quotes us by hand writes these, and a client never does.
PRONOUN = _any_of("""
    [Yy]our?, I, [Ww]e, [Ss]ie, [Ii]ch, [Ww]ir, Ihre?, [Vv]ous, [Vv]otre, [Jj]e(?! napis), ho, yo,
    eu, j'ai, [Uu]sted(?:es)?, [Aa]vete, [Vv]ostr[oa], [Vv]ocês?, [Jj]ullie, [Ii]k, [Uu]w,
    [Pp]lease, [Bb]itte
""")

FROM = _any_of("""
    From, Von, Absender, De, De la, Expéditeur, Da, Mittente, Remitente, Remetente, Van, Afzender,
    Fra, Från, Frá, Lähettäjä, Saatja, Od, Nadawca, Odesílatel, Šalje, Pošiljatelj, Feladó,
    Expeditor(?:ul)?, Kimden, Gönderen, Nuo, От, От кого, Отправитель, Від, Від кого, Відправник,
    Από, Dari, Từ, מאת, من, จาก, 发件人, 寄件者, 寄件人, 差出人, 送信者, 보낸 ?사람
""")

DATE = _any_of("""
    Date, Sent, Date sent, Sent on, Datum, Gesendet(?: am)?, Envoyé(?: le)?, Date d'envoi, Fecha,
    Enviad[oa](?: el| em|s|\\(s\\))?, Data, Inviato(?: il)?, Verzonden, Verstuurd, Dato, Sendt,
    Skickat, Päivämäärä, Päiväys, Lähetetty, Wysłan[eo], Odesláno, Odoslané, Dátum, Poslano,
    Elküldve, Dată, Trimis, Tarih, Gönderil(?:di|en), Дата, Отправлено, Надіслано, Відправлено,
    Ημερομηνία, Στάλθηκε, Tanggal, Dikirim, Ngày, Đã gửi, נשלח, תאריך, التاريخ, 发送时间, 日期,
    时间, 寄件日期, 送信日時, 日時, 日付, 날짜, 보낸 ?날짜
""")

TO = _any_of("""
    To, An, À, A, Pour, Para, Per, Aan, Til, Till, Vastaanottaja, Do, Adresat, Komu, Pre, Prima,
    Címzett, Către, Destinatar(?:ul|io)?, Kime, Alıcı, Кому, Προς, Kepada, Đến, Tới, אל, إلى,
    收件人, 收件者, 宛先, 받는 ?사람
""")

SUBJECT = _any_of("""
    Subject, Betreff, Objet, Sujet, Asunto, Oggetto, Assunto, Onderwerp, Emne, Ämne, Aihe, Temat,
    Předmět, Predmet, Naslov, Tárgy, Subiect(?:ul)?, Konu, Тема, Θέμα, Subjek, Perihal, Chủ đề,
    נושא, الموضوع, 主题, 主旨, 件名, 제목
""")

MESSAGE = _any_of("""
    messages?, e-?mail, mail, mejl, Nachricht, courriel, mensaje, messaggio, mensagem, missatge,
    bericht, besked, meddelelse, melding, meddelande, viesti, wiadomoś[cć]i?, zpráv[ay],
    správ[ay], e-?mailu, poruk[aeu], üzenet, levél, mesaj(?:ul)?, ileti, İleti, сообщени[ея],
    письмо, повідомлення, лист[а]?, μήνυμα(?:τος)?, pesan, thư
""")

ORIGINAL = _any_of("""
    origin[ae]l\\w*, d['’]origine, reply, ursprünglich\\w*, oorspronkelijk\\w*, oprindelig\\w*,
    opprinnelig\\w*, ursprunglig\\w*, alkuperäinen, oryginaln\\w*, pierwotn\\w*, původní,
    pôvodn\\w*, izvorn\\w*, eredeti, orijinal, özgün, исходное, оригінальне, вихідне, αρχικό,
    asli, gốc
""")

FORWARDED = _any_of("""
    forwarded, weitergeleitet\\w*, transféré\\w*, transmis, réexpédié, reenvia[dt]\\w*,
    inoltrat\\w*, (?:re)?encaminhad\\w*, doorgestuurd\\w*, videresend\\w*, vidarebefordra\\w*,
    välitet\\w*, edelleenlähetet\\w*, edelleen lähetet\\w*, przekaz\\w*, przesłan\\w*,
    přeposl\\w*, přeposíl\\w*, předan\\w*, preposl\\w*, preposiel\\w*, proslije\\w*,
    prosleđen\\w*, posredovan\\w*, továbbított, redirec[țţt]ionat\\w*, [iİ]letil\\w*,
    yönlendiril\\w*, başlangıcı, переадресован\\w*, пересыла\\w*, пересла\\w*, пересила\\w*,
    перенаправлен\\w*, препратено, προωθημέν\\w*, diteruskan, chuyển tiếp
""")

# Small words that stand in those markers, as in "Anfang der weitergeleiteten Nachricht".
MARKER_FILLER = _any_of("""
    begin, start, beginning, of, anfang, der, début, du, inicio, início, del, da, de, inizio, på,
    af, alkaa, for, die, e-posten, początek, treść, dalej, začátek, začiatok, započni, početak,
    kezdete, începe, începutul, начало, початок, що, έναρξη, yang, được, đã
""")

# Scripts without spaces between words.
ORIGINAL_PHRASE = _any_of(
    "原始邮件, 原始郵件, 邮件原件, 回复的原邮件, 元のメッセージ, 원본 (?:메일|메시지)"
)
FORWARDED_PHRASE = _any_of("""
    转发的?邮件, 轉寄的?郵件, 下面是被转发的邮件, 開始轉寄郵件, 転送(?:された)?メッセージ,
    전달된 (?:메일|메시지)
""")

REPLY_PREFIX = _any_of("""
    Re, Aw, Antw, Antwort, R, Rif, Res, Resp, Ref, Réf, Rép, Sv, Vs, Odp, Vá, Ynt, Отв, Απ, 回复,
    答复, 回覆, 返信, 회신
""")
FORWARD_PREFIX = _any_of("""
    Fwd?, Forward, Wg, Wtr, Tr, Rv, Reenv, Enc, Doorst, Redir, Videresendt?,
    Inoltra, [İI]lt, Továbbítás, Továbbítva,
    Пересл, Πρθ, 转发, 轉寄, 転送, 전달
""")
# Each of these also means something else: "PD" is the Spanish "P.S.", "VS" the Finnish "Re".
DOUBTFUL_FORWARD_PREFIX = _any_of("I, Pd, Vs, Vb, Vl, Fs")
