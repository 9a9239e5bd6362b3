"""A function's warnings, in a form that outlasts edits to the rest of the file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from mlir_lens.ir.analysis.sizes import declared_index_bitwidth
from mlir_lens.ir.checks.lifetimes.callees import Callees, version
from mlir_lens.ir.diagnostics import Diagnostic, Related
from mlir_lens.ir.model import Operation, Region
from mlir_lens.ir.syntax import lexical
from mlir_lens.ir.text import Span

_ALIAS = re.compile(lexical.ALIAS)


class Surroundings(NamedTuple):
    """What a verdict depends on besides the text that it is kept on."""

    symbols: Mapping[str, object]  # their versions
    aliases: Mapping[str, str | None]  # their expansions
    index_bitwidths: frozenset[int | None]  # none if sizes did not matter

    def still_hold(self, home: Region) -> bool:
        node, section = home.node, home.section
        return (
            all(version(node, name) == known for name, known in self.symbols.items())
            and all(section.expand(name) == known for name, known in self.aliases.items())
            and all(known == _index_bitwidth(home) for known in self.index_bitwidths)
        )


NO_SURROUNDINGS = Surroundings({}, {}, frozenset())


def surroundings_of(op: Operation, callees: Callees, was_followed: bool) -> Surroundings:
    if not was_followed:
        return Surroundings(callees.versions, {}, frozenset())
    names = {name for each in (op, *callees.found.values()) for name in _ALIAS.findall(each.text)}
    aliases = {name: op.section.expand(name) for name in names}
    return Surroundings(callees.versions, aliases, frozenset([_index_bitwidth(callees.home)]))


def merged(given: Sequence[Surroundings | None]) -> Surroundings | None:
    parts = [part for part in given if part is not None]
    if len(parts) < len(given):
        return None
    if not parts:
        return NO_SURROUNDINGS
    return Surroundings(
        {name: known for part in parts for name, known in part.symbols.items()},
        {name: known for part in parts for name, known in part.aliases.items()},
        frozenset[int | None]().union(*(part.index_bitwidths for part in parts)),
    )


def _index_bitwidth(home: Region) -> int | None:
    first = home.entry.first
    return declared_index_bitwidth(first) if first else None


class Anchored(NamedTuple):
    """A warning whose spans count from the start of its function, or of a callee."""

    warning: Diagnostic
    callees: Sequence[str | None]  # one for each related location

    def placed(self, function: Operation) -> Diagnostic:
        anchors = [name and function.region.symbol(name) for name in self.callees]
        starts = [anchor.start if anchor else function.start for anchor in anchors]
        return _shifted(self.warning, function.start, starts)


def anchored(warning: Diagnostic, function: Operation, callees: Callees) -> Anchored:
    names = [
        next((name for name, callee in callees.found.items() if callee.span.covers(span)), None)
        for span, _ in warning.related
    ]
    shifts = [-(callees.found[name] if name else function).start for name in names]
    return Anchored(_shifted(warning, -function.start, shifts), names)


def _shifted(warning: Diagnostic, shift: int, shifts: Sequence[int]) -> Diagnostic:
    related = tuple(
        Related(Span(start + by, end + by), message)
        for ((start, end), message), by in zip(warning.related, shifts, strict=True)
    )
    span = Span(warning.span.start + shift, warning.span.end + shift)
    return replace(warning, span=span, related=related)
