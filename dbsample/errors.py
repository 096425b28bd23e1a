"""The errors that dbsample raises. Each message names the cause and the remedy."""

import difflib
from collections.abc import Iterable


class DbsampleError(Exception):
    """Base of every dbsample error."""


class UsageError(DbsampleError, ValueError):
    """The call is wrong: an option, a name, or input that cannot be sampled as asked."""


class SourceError(DbsampleError):
    """The source could not be opened or read."""


class OutputError(DbsampleError):
    """A result could not be written. Whatever was there before is untouched."""


def unknown(what: str, name: object, known: Iterable[str]) -> UsageError:
    """The error for a name that does not exist, with the nearest one that does."""
    by_folded = {option.casefold(): option for option in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    if nearest:
        return UsageError(f"Unknown {what} {name!r}. Did you mean {by_folded[nearest[0]]!r}?")
    listed = ", ".join(map(repr, list(by_folded.values())[:20])) or "none"
    return UsageError(f"Unknown {what} {name!r}. Known: {listed}.")
