"""Secrets come from a file or the environment, since other users can see a command's arguments."""

import os
from dataclasses import dataclass
from pathlib import Path

from sayso.cli.wizard.dialogue import MAX_ANSWER
from sayso.errors import ConfigError
from sayso.text import decode_saved_file


@dataclass(frozen=True)
class Secret:
    option: str
    variable: str

    @property
    def flag(self) -> str:
        return f"{self.option} or {self.variable}"


PASSWORD = Secret("--password-file", "MAIL_PASSWORD")
SMTP_PASSWORD = Secret("--smtp-password-file", "MAIL_SMTP_PASSWORD")
CLIENT_SECRET = Secret("--client-secret-file", "GOOGLE_CLIENT_SECRET")
BOT_TOKEN = Secret("--telegram-token-file", "TELEGRAM_TOKEN")
MODEL_KEY = Secret("--model-key-file", "MODEL_KEY")
SECRETS = (PASSWORD, SMTP_PASSWORD, CLIENT_SECRET, BOT_TOKEN, MODEL_KEY)


def with_secrets(flags: dict[str, str]) -> dict[str, str]:
    """Each secret's content, in place of its file's name."""
    flags = dict(flags)
    for secret in SECRETS:
        # A token that merely lies in the environment may be that of another program's bot.
        is_wanted = secret is not BOT_TOKEN or flags.get("--telegram") == "yes"
        if secret.option in flags:
            flags[secret.flag] = _content(secret.option, Path(flags.pop(secret.option)))
        elif is_wanted and os.environ.get(secret.variable):
            flags[secret.flag] = os.environ[secret.variable]
    return flags


def _content(option: str, file: Path) -> str:
    try:
        with file.open("rb") as opened:
            text = decode_saved_file(opened.read(8 * MAX_ANSWER)).rstrip("\r\n")
    except OSError as error:
        # Its name is left out, since it may be the secret itself, given here by mistake.
        raise ConfigError(f"{option}: cannot read that file: {error.strerror}.") from None
    if not text:
        raise ConfigError(f"{option}: that file is empty.")
    return text
