"""The errors that userlore explains."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

PASSWORD_SETTING = re.compile(r"(passw(or)?d|pwd)\s*=", re.IGNORECASE)


class AnalyticsError(Exception):
    """Something that the user can put right. The message names the cause and the next step."""


class NotPossible(AnalyticsError):
    """The data does not allow an analysis. `run` skips it; asked for alone, it fails."""


class Unsettled(AnalyticsError):
    """An analysis depends on a choice that `init` has left open."""


class BadColumn(AnalyticsError):
    """A column of a query cannot be used as it is. `where` is such as `events.amount`."""

    def __init__(self, message: str, where: str = ""):
        super().__init__(message)
        self.where = where


class LookBackWarning(UserWarning):
    """A result was not published, as it is for an earlier date than those that stand."""


def explanation(error: Exception) -> str:
    if isinstance(error, AnalyticsError):
        return str(error)
    return (
        f"Unexpected {type(error).__name__}: {str(error).rstrip('.')}. "
        "This is a bug; please report it, with the traceback that --verbose prints."
    )


def may_hold_password(text: str) -> bool:
    """No message repeats such text."""
    return bool(re.search(r":.*@", text, re.DOTALL) or PASSWORD_SETTING.search(text))


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists them."""
    known = list(choices)
    if close := get_close_matches(word, known, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(known[:30])}." if known else "There is none to choose from."


def missing_extra(what: str, extra: str) -> AnalyticsError:
    return AnalyticsError(f"{what} needs the '{extra}' extra. In the userlore checkout, run: pip install '.[{extra}]'")
