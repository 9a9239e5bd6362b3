"""Drop the diagnostics that a comment announces or asks to ignore."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from mlir_lens.ir.diagnostics import Diagnostic, Severity
from mlir_lens.ir.model import Section
from mlir_lens.ir.snapshot import Snapshot
from mlir_lens.ir.syntax.lexical import STRING, many

_EXPECTED, _IGNORE = "expected-error", "mlir-lens:"
_ANY_CODE = "*"
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)?")
_CODE_THEN_COMMENT = re.compile("(" + many(rf'[^"/]++|{STRING}|/(?!/)') + ")//(.*)")
_EXPECTATION = re.compile(
    r"expected-(error|warning|remark|note)(?:-re)? *(?:@ *([+-][0-9]{1,9}|above|below))? *\{"
)
_IGNORED_CODES = re.compile(r"mlir-lens: *ignore *\[([^\]]*)\]")


def unsuppressed(snapshot: Snapshot, diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    return [found for found in diagnostics if not _is_suppressed(snapshot, found)]


def _is_suppressed(snapshot: Snapshot, diagnostic: Diagnostic) -> bool:
    section = snapshot.section_at(diagnostic.span.start)
    starts, codes = section.remembered(("silenced", section.span), lambda: _silenced(section))
    if not codes:
        return False

    def codes_at(offset: int) -> set[str]:
        return codes.get(bisect_right(starts, offset) - 1, set())

    # MLIR reports most faults where the op starts, which may be some lines higher.
    statement = snapshot.statement_at(diagnostic.span.start)
    own = [diagnostic.span.start]
    if statement:
        own += statement.start, statement.name_span.start
    if any(not codes_at(offset).isdisjoint((diagnostic.code, _ANY_CODE)) for offset in own):
        return True
    # It may also blame another of the places that take part in the fault.
    return diagnostic.severity is Severity.ERROR and any(
        _ANY_CODE in codes_at(related.span.start) for related in diagnostic.related
    )


def _silenced(section: Section) -> tuple[Sequence[int], dict[int, set[str]]]:
    """Where each line starts, and the codes that are silenced on each."""
    text, (start, end) = section.text, section.span
    if text.find(_EXPECTED, start, end) < 0 and text.find(_IGNORE, start, end) < 0:
        return (), {}
    matches = list(_LINE.finditer(text, start, end))
    lines = [match[0] for match in matches]
    codes = defaultdict(set)
    for line, code in (*_announced(lines), *_ignored(lines)):
        codes[line].add(code)
    return [match.start() for match in matches], codes


def _announced(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """As in `mlir-opt --verify-diagnostics`, `@above` and `@below` skip other expectations."""
    above, is_awaited = -1, False
    for number, line in enumerate(lines):
        expectation = "expected-" in line and _EXPECTATION.search(_split(line)[1])
        if not expectation:
            if is_awaited:
                yield number, _ANY_CODE
            above, is_awaited = number, False
        elif expectation[1] == "error":
            where = expectation[2]
            if where == "below":
                is_awaited = True
            else:
                yield above if where == "above" else number + int(where or 0), _ANY_CODE


def _ignored(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """A comment on a line of its own holds for the next line that is not a comment."""
    codes: list[str] = []
    for number, line in enumerate(lines):
        if not codes and _IGNORE not in line:
            continue
        code, comment = _split(line)
        for listed in _IGNORED_CODES.findall(comment):
            codes += re.findall(r"[\w-]+", listed)
        if code.strip() or "//" not in line:
            yield from ((number, ignored) for ignored in codes)
            codes = []


def _split(line: str) -> tuple[str, str]:
    """The line's code and its comment."""
    match = _CODE_THEN_COMMENT.match(line)
    return (match[1], match[2]) if match else (line, "")
