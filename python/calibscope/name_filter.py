"""Shell-style patterns for layer names."""

import warnings
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

Patterns = str | Sequence[str]


def each_pattern(patterns: Patterns) -> Sequence[str]:
    return [patterns] if isinstance(patterns, str) else patterns


def matches(name: str, patterns: Patterns) -> bool:
    # A name with brackets would not match itself as a pattern.
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in each_pattern(patterns))


def warn_of_unmatched(names: Collection[str], include: Patterns | None, exclude: Patterns, what: str) -> None:
    for argument, patterns in (("include", include or ()), ("exclude", exclude)):
        for pattern in each_pattern(patterns):
            if not any(matches(name, pattern) for name in names):
                warnings.warn(f"the {argument} pattern '{pattern}' matches no {what}", stacklevel=4)
