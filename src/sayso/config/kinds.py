"""Reads a mailbox, an account or a record source with the keys of its `kind`."""

from typing import Any

from pydantic import BeforeValidator, ValidationInfo

from sayso import plugins
from sayso.config.section import mistake, nearest


def of_its_kind(group: str) -> BeforeValidator:
    def validate(given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict):
            return given
        known = sorted(plugins.kinds(group))
        if "kind" not in given:
            raise mistake(f"this key is missing. Use one of: {', '.join(known)}.", "kind")
        if given["kind"] not in known:
            hint = nearest(str(given["kind"]), known)
            raise mistake(f"unknown kind.{hint} The kinds are: {', '.join(known)}.", "kind")
        settings = plugins.load(group, given["kind"]).Settings
        return settings.model_validate(given, context=info.context)

    return BeforeValidator(validate)
