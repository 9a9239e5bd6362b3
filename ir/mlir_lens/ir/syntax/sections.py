"""A file as independent sections: lit tests split by `// -----`, and the dumps of a pass log."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from mlir_lens.ir.dialects.table import Dialects
from mlir_lens.ir.syntax.form import Fault
from mlir_lens.ir.syntax.nodes import RegionNode
from mlir_lens.ir.syntax.reuse import Change, Offers
from mlir_lens.ir.syntax.scanner import MAX_NESTING, NestedTooDeeply, scan
from mlir_lens.ir.text import Span, line_start

MAX_CHARACTERS = 512 << 20
BOM = "\ufeff"

_SEPARATOR = re.compile(r"// (?:-----[ \t]*(?![^\r\n])|(-----//|\*\*\*) IR Dump )")


class SectionNode(NamedTuple):
    span: Span  # it starts with the separator's comment
    root: RegionNode
    is_dump: bool = False
    refusal: Fault | None = None  # why it was not read


def parse_sections(
    text: str,
    dialects: Dialects,
    old: Sequence[SectionNode] = (),
    changes: Sequence[Change] = (),
) -> list[SectionNode]:
    """Parse `text`, keeping what the changes leave valid of the `old` sections."""
    if problem := _why_unreadable(text):
        return [_refused(Span(0, len(text)), problem)]
    found = list(_split(text))
    spans = {span for span, _ in found}
    offers, kept = Offers(changes), {}
    for section in old:
        start = offers.moved(*section.span)
        if start is not None and not section.refusal:
            span = Span(start, start + section.span.end - section.span.start)
            if span in spans:
                kept[span] = section.root
                continue
        offers.add_section(section.root, *section.span)
    sections = []
    for span, is_dump in found:
        try:
            root = kept.get(span) or scan(text, span, dialects, offers.reusable)
            sections.append(SectionNode(span, root, is_dump))
        except NestedTooDeeply:
            sections.append(_refused(span, f"regions are nested more than {MAX_NESTING} deep"))
    return sections


def _why_unreadable(text: str) -> str | None:
    if len(text) > MAX_CHARACTERS:
        return f"the file is larger than {MAX_CHARACTERS >> 20} MB"
    if "\0" in text:
        return (
            "the file holds NUL bytes, so it is MLIR bytecode or UTF-16 and not UTF-8 text;"
            " convert bytecode with `mlir-opt`, or save the file as UTF-8"
        )
    return None


def _refused(span: Span, problem: str) -> SectionNode:
    fault = Fault(Span(span.start, span.start), problem)
    return SectionNode(span, RegionNode((), 0, None), refusal=fault)


def _split(text: str) -> Iterator[tuple[Span, bool]]:
    start, is_dump = int(text.startswith(BOM)), False
    is_split = cache(lambda: "RUN:" not in text or "split" in text)
    for separator in _SEPARATOR.finditer(text):
        at = separator.start()
        # In a lit test that does not ask for splitting, the line is only a comment.
        if separator[1] is None and not is_split():
            continue
        if not text[line_start(text, at) : at].strip(f" \t{BOM}"):
            if at > start:
                yield Span(start, at), is_dump
            start, is_dump = at, separator[1] is not None
    yield Span(start, len(text)), is_dump
