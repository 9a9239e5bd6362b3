"""A file as independent sections: lit tests split by `// -----`, and the dumps of a pass log."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from mlir_lens.ir.dialects.table import Dialects
from mlir_lens.ir.syntax.braces import Braces, missing_closers
from mlir_lens.ir.syntax.form import Fault
from mlir_lens.ir.syntax.nodes import RegionNode
from mlir_lens.ir.syntax.reuse import Change, Offers
from mlir_lens.ir.syntax.scanner import MAX_NESTING, NestedTooDeeply, scan
from mlir_lens.ir.text import Span, line_end, line_start

MAX_CHARACTERS = 512 << 20
BOM = "\ufeff"
# Bytecode and UTF-16 have a NUL this early. MLIR takes a later one for a space.
_HEADER = 40

_SEPARATOR = re.compile(r"// (?:-----[ \t]*(?![^\r\n])|(-----//|\*\*\*) IR Dump )")
_BEARS_ON_SPLIT = re.compile(rf"{_SEPARATOR.pattern}|RUN:|DEFINE:|split")
_COMMAND_ON_FILE = re.compile(r"(?:RUN|DEFINE):.*%s\b")


class SectionNode(NamedTuple):
    span: Span  # it starts with the separator's comment
    root: RegionNode
    is_dump: bool = False
    refusal: Fault | None = None  # why it was not read
    missing_closers: int | None = None  # None if its braces have not been counted


def parse_sections(text: str, dialects: Dialects) -> list[SectionNode]:
    return _parse_all(text, dialects, (), ())


def reparse_sections(
    text: str,
    dialects: Dialects,
    old_text: str,
    old: Sequence[SectionNode],
    changes: Sequence[Change],
) -> list[SectionNode]:
    """Parse `text`, keeping what the changes leave valid of the `old` sections."""
    if not changes:
        return list(old)
    start, end = line_start(old_text, changes[0].start), line_end(old_text, changes[-1].end)
    shift = changes[-1].shift
    old_lines, lines = old_text[start:end], text[start : end + shift]
    index = bisect_right(old, start, key=lambda section: section.span.start) - 1
    may_move_splits = start < _HEADER or _BEARS_ON_SPLIT.search(f"{old_lines}\n{lines}")
    if may_move_splits and _splits_at_rules(text) != _splits_at_rules(old_text):
        return parse_sections(text, dialects)
    if may_move_splits or old[index].refusal or len(text) > MAX_CHARACTERS:
        return _parse_all(text, dialects, old, changes)

    # The usual keystroke: nothing outside the edited lines has to be searched again.
    section, offers = old[index], Offers(changes)
    offers.add_section(section.root, *section.span)
    missing = section.missing_closers
    if missing is not None:
        missing += missing_closers(lines) - missing_closers(old_lines)
    span = Span(section.span.start, section.span.end + shift)
    edited = _parse_one(text.replace("\0", " "), span, section.is_dump, dialects, offers, missing)
    return [*old[:index], edited, *(_moved(later, shift) for later in old[index + 1 :])]


def _parse_all(
    text: str, dialects: Dialects, old: Sequence[SectionNode], changes: Sequence[Change]
) -> list[SectionNode]:
    if problem := _why_unreadable(text):
        return [_refused(Span(0, len(text)), problem)]
    found, text = dict(_split(text)), text.replace("\0", " ")
    offers, kept = Offers(changes), {}
    for section in old:
        start = offers.moved(*section.span)
        if start is not None and not section.refusal:
            section_now = _moved(section, start - section.span.start)
            if found.get(section_now.span) == section.is_dump:
                kept[section_now.span] = section_now
                continue
        offers.add_section(section.root, *section.span)
    return [
        kept.get(span) or _parse_one(text, span, is_dump, dialects, offers, None)
        for span, is_dump in found.items()
    ]


def _parse_one(
    text: str, span: Span, is_dump: bool, dialects: Dialects, offers: Offers, missing: int | None
) -> SectionNode:
    braces = Braces(text, span, missing)
    try:
        root = scan(text, span, dialects, braces, offers.reusable)
    except NestedTooDeeply:
        return _refused(span, f"regions are nested more than {MAX_NESTING} deep", is_dump)
    return SectionNode(span, root, is_dump, None, braces.missing)


def _moved(section: SectionNode, shift: int) -> SectionNode:
    span = Span(section.span.start + shift, section.span.end + shift)
    if section.refusal:
        return _refused(span, section.refusal.message, section.is_dump)
    return SectionNode(span, section.root, section.is_dump, None, section.missing_closers)


def _why_unreadable(text: str) -> str | None:
    if len(text) > MAX_CHARACTERS:
        return f"the file is larger than {MAX_CHARACTERS >> 20} MB"
    if "\0" in text[:_HEADER]:
        return (
            "the file holds NUL bytes, so it is MLIR bytecode or UTF-16 and not UTF-8 text;"
            " convert bytecode with `mlir-opt`, or save the file as UTF-8"
        )
    return None


def _refused(span: Span, problem: str, is_dump: bool = False) -> SectionNode:
    fault = Fault(Span(span.start, span.start), problem)
    return SectionNode(span, RegionNode((), 0, None), is_dump, fault)


def _splits_at_rules(text: str) -> bool:
    """In a lit test that does not ask for splitting, `// -----` is only a comment.

    A command without `%s` is a substitution, whose flags cannot be seen.
    """
    return "RUN:" not in text or "split" in text or not _COMMAND_ON_FILE.search(text)


def _split(text: str) -> Iterator[tuple[Span, bool]]:
    start, is_dump = int(text.startswith(BOM)), False
    is_split = cache(lambda: _splits_at_rules(text))
    for separator in _SEPARATOR.finditer(text):
        at = separator.start()
        if separator[1] is None and not is_split():
            continue
        if not text[line_start(text, at) : at].strip(f" \t{BOM}"):
            if at > start:
                yield Span(start, at), is_dump
            start, is_dump = at, separator[1] is not None
    yield Span(start, len(text)), is_dump
