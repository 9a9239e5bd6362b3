"""Cheaper ways to define things, since most of `--check` on a small file is Python's start."""

import re
from typing import Any, TypeVar, cast

Record = TypeVar("Record", bound=tuple[Any, ...])


def lazy_regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """For a pattern that many files never need. It is compiled when it is first used."""
    return cast(re.Pattern[str], _LazyRegex(pattern, flags))


def distinct(record: type[Record]) -> type[Record]:
    """Make a named tuple unequal to those of other classes, as `d0` is to `s0`.

    It then serves as a frozen dataclass, which takes six times as long to define.
    """

    def equals(self: Record, other: object) -> bool:
        return type(other) is record and tuple.__eq__(self, other)

    cast(Any, record).__eq__ = equals
    cast(Any, record).__ne__ = object.__ne__  # the opposite of `__eq__`, which a tuple's is not
    return record


class _LazyRegex:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        found = self.__dict__[name] = getattr(re.compile(self.pattern, self._flags), name)
        return found
