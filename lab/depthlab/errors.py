"""The error that users are meant to read."""

import re

import msgspec


class LabError(ValueError):
    """Bad input or an unmet condition. The message names the cause and needs no traceback."""


def field_first(error: msgspec.ValidationError) -> str:
    """Reword msgspec's "Expected ... - at `$.lr`" as "lr: expected ..."."""
    message = str(error)
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", message, re.DOTALL):
        return f"{unknown[1]}: unknown field"
    problem, separator, path = message.rpartition(" - at `$")
    if not separator:
        return message
    return f"{path.strip('.`')}: {problem[0].lower()}{problem[1:]}"
