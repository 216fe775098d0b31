"""The exception for faults that the user can mend."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class Error(ValueError):
    """A model, a file or an argument cannot be used. The message says which, and why."""


class NoGradients(Error):
    """Says why a model cannot be differentiated."""


def listed(names: Iterable[str], most: int = 5) -> str:
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


@contextmanager
def explained(what: str) -> Iterator[None]:
    """For calls into libraries whose exceptions have no common base and do not name the file."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        cause = error.strerror if isinstance(error, OSError) else None
        raise Error(f"{what}: {cause or str(error).strip() or type(error).__name__}") from error
