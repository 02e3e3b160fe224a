"""The types that a channel's `Settings` are written with."""

import re
from typing import Annotated

from pydantic import AfterValidator, SecretStr

from sayso.config.section import HeldBy
from sayso.net.setting_types import SecureAddress, Timeout
from sayso.roles import Role

__all__ = ["LookupToken", "SecureAddress", "SendToken", "Timeout"]


def _is_one_word(token: SecretStr) -> SecretStr:
    # It is empty for the roles that do not hold it.
    if not re.fullmatch(r"[!-~]{0,2000}", token.get_secret_value()):
        raise ValueError("this is not a token. Copy it again, without spaces")
    return token


_Token = Annotated[SecretStr, AfterValidator(_is_one_word)]
SendToken = Annotated[_Token, HeldBy(Role.COURIER)]
LookupToken = Annotated[_Token | None, HeldBy(Role.SERVER)]
