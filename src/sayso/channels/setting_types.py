"""The kinds of value that the settings of many providers and record sources hold."""

import re
from typing import Annotated

from pydantic import AfterValidator, SecretStr

from sayso.config.section import HeldBy
from sayso.roles import Role


def _is_one_word(token: SecretStr) -> SecretStr:
    # It is empty for the roles that do not hold it.
    if not re.fullmatch(r"[!-~]{0,2000}", token.get_secret_value()):
        raise ValueError("this is not a token. Copy it again, without spaces")
    return token


Token = Annotated[SecretStr, AfterValidator(_is_one_word)]
SendToken = Annotated[Token, HeldBy(Role.COURIER)]
LookupToken = Annotated[Token | None, HeldBy(Role.SERVER)]
