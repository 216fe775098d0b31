"""Shell-style patterns for layer names."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

Patterns = str | Sequence[str]


def matches(name: str, patterns: Patterns) -> bool:
    # A name with brackets would not match itself as a pattern.
    return any(
        name == pattern or fnmatchcase(name, pattern)
        for pattern in ([patterns] if isinstance(patterns, str) else patterns)
    )
