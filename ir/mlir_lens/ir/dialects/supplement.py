"""Table facts that upstream states only in C++, where the generator cannot see them."""

from collections.abc import Mapping
from typing import Any

_DEFAULT_DIALECTS = {
    "pdl.pattern": "pdl",
    "pdl.rewrite": "pdl",
}

# Custom syntax may leave out these ops' terminators, although they lack the trait that says so.
_ADD_THEIR_TERMINATOR = {"vector.mask"}


def supplemented(name: str, entry: Mapping[str, Any]) -> Mapping[str, Any]:
    if name in _DEFAULT_DIALECTS:
        entry = {**entry, "default_dialect": _DEFAULT_DIALECTS[name]}
    if name in _ADD_THEIR_TERMINATOR:
        entry = {**entry, "traits": [*entry["traits"], "SingleBlockImplicitTerminator"]}
    return entry
