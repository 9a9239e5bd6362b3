"""As compilers write it: the place and the message, then the line with a caret."""

import sys
import unicodedata
from collections.abc import Iterator, Sequence

from mlir_lens.server.cli.console import Colours, shown, shown_path
from mlir_lens.server.cli.findings import Finding, Place, Problem

_TAB = "    "


def render(findings: Sequence[Finding], problems: Sequence[Problem]) -> str:
    paint = Colours(sys.stdout)
    return "".join(f"{describe(finding, paint)}\n" for finding in findings)


def describe(finding: Finding, paint: Colours) -> str:
    message = f"{finding.message} [{finding.code}]" if finding.code else finding.message
    lines = [*_quote(finding.path, finding.place, finding.severity, message, paint)]
    for place, note in finding.related:
        lines += _quote(finding.path, place, "note", note, paint)
    return "\n".join(lines)


def _quote(path: str, place: Place, label: str, message: str, paint: Colours) -> Iterator[str]:
    where = paint("place", f"{shown_path(path)}:{place.line}:{place.column}:")
    yield f"{where} {paint(label, f'{label}:')} {shown(message)}"
    before, marked, after = (part.replace("\t", _TAB) for part in place.excerpt)
    if not (before or marked or after):
        return
    gutter = f"{place.line:5}"
    indent = _width(shown(before))
    caret = "^".ljust(_width(shown(before + marked)) - indent, "~")
    yield f"{gutter} | {shown(before + marked + after)}".rstrip()
    yield f"{' ' * len(gutter)} | {' ' * indent}{paint(label, caret)}"


def _width(text: str) -> int:
    """Cells on a terminal: none for an accent, two for a wide character."""
    return sum(
        2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )
