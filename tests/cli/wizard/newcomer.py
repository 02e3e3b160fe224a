"""Runs `sayso init` in this process, as a person at a terminal or as a script."""

import io
import os
import sys
from types import SimpleNamespace
from unittest.mock import patch

from sayso.config import load_config
from sayso.roles import Role
from tests.support.commands import sayso_command
from tests.support.mail_servers import PASSWORD
from tests.support.record_files import save

ORDERS = """\
Order,Customer,Email,Status
1042,Ada Example,ada@customer.example,shipped
1043,Ben Sample,ben@customer.example,being packed
"""
ADDRESS = "help@shop.example"
# A mailbox about which nothing is asked, looked up or tried, but for the password.
UNTESTED = ("--address", ADDRESS, "--imap", "mail.shop.example", "--smtp", "mail.shop.example")
UNTESTED += ("--no-check",)
ABOUT_PLAYBOOKS = ("Your help pages", "Which playbooks", "Find an order by its sender")
OPTIONAL = ("Its HTTPS address", "Answered mail")


class Keyboard(io.StringIO):
    """An answer may be an exception, or a function that gives the text."""

    def __init__(self, answers, skipped):
        super().__init__()
        self.skipped = skipped
        self.answers = list(answers)

    def isatty(self):
        return True

    def readline(self):
        return self._answer(echo=True) + "\n"

    def getpass(self, prompt):
        print(prompt, end="", file=sys.stderr)
        return self._answer(echo=False)

    def _answer(self, echo):
        if sys.stderr.getvalue().rpartition("\n")[2].removeprefix("> ").startswith(self.skipped):
            self.answers.insert(0, "")
        assert self.answers, f"One question too many:\n{sys.stderr.getvalue()}"
        answer = self.answers.pop(0)
        if isinstance(answer, BaseException):
            raise answer
        text = str(answer() if callable(answer) else answer)
        print(text if echo else "", file=sys.stderr)
        return text


class Newcomer:
    def __init__(self, folder):
        self.folder = folder
        self.config_file = folder / "sayso.yaml"

    def has(self, name="orders.csv", content=ORDERS):
        save(self.folder / name, content)
        return name

    def types(self, *answers, flags=(), skipped=ABOUT_PLAYBOOKS + OPTIONAL):
        """Presses Enter at the prompts that start with one of `skipped`, and answers the rest."""
        keyboard = Keyboard(answers, skipped)
        with patch("getpass.getpass", keyboard.getpass):
            result = self._init(flags, keyboard)
        assert not keyboard.answers, f"Too few questions:\n{result.err}"
        return result

    def scripts(self, *flags, password=PASSWORD):
        with patch.dict(os.environ, {"MAIL_PASSWORD": password} if password else {}):
            return self._init(flags, "")

    def config(self, role=Role.SERVER):
        return load_config(self.config_file, role)

    @property
    def mailbox(self):
        return self.config().mailboxes["support"]

    @property
    def records(self):
        return self.config().records["orders"]

    @property
    def files(self):
        return sorted(path.name for path in self.folder.iterdir())

    def _init(self, flags, typed):
        site = SimpleNamespace(config_file=os.path.relpath(self.config_file))
        result = sayso_command(site, "init", *flags, typed=typed)
        result.said = " ".join(result.err.split())  # As it would be without wrapping.
        return result
