from sayso.mail.quoting.known_text import EarlierMessages  # noqa: F401
