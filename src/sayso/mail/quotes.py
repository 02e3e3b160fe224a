from sayso.mail.quoting.own_words import own_words  # noqa: F401
