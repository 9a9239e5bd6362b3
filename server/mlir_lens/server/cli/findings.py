"""What there is to report, cut loose from the text so that it can leave a worker process."""

from functools import cached_property
from typing import NamedTuple

from mlir_lens.ir.diagnostics import Diagnostic
from mlir_lens.ir.text import Span
from mlir_lens.server.lines import LineIndex

# A line of constants can be 50 MB long. So much of it is quoted before, of and after a span.
_EXCERPT_WIDTH = 100


class Place(NamedTuple):
    """Lines and columns count from 1, columns in code points. The end is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int
    excerpt: tuple[str, str, str]  # the first line: before the span, in it, and after it


class Note(NamedTuple):
    place: Place
    message: str


class Finding(NamedTuple):
    path: str
    place: Place
    severity: str
    code: str
    message: str
    related: tuple[Note, ...] = ()


class Problem(NamedTuple):
    """Why something could not be checked."""

    path: str | None
    reason: str

    def __str__(self) -> str:
        return self.reason if self.path is None else f"{self.path}: {self.reason}"


class Locator:
    """Turns the spans of one file into places."""

    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self._text = text

    @cached_property
    def lines(self) -> LineIndex:
        return LineIndex(self._text)

    def finding(self, span: Span, severity: str, code: str, message: str) -> Finding:
        return Finding(self._path, self._place(span), severity, code, message)

    def of_diagnostic(self, diagnostic: Diagnostic) -> Finding:
        severity = diagnostic.severity.value
        finding = self.finding(diagnostic.span, severity, diagnostic.code, diagnostic.message)
        related = tuple(Note(self._place(span), message) for span, message in diagnostic.related)
        return finding._replace(related=related)

    def _place(self, span: Span) -> Place:
        line, column = self.lines.position(span.start)
        end_line, end_column = self.lines.position(span.end)
        excerpt = self._excerpt(span, self.lines.span(line))
        return Place(line + 1, column + 1, end_line + 1, end_column + 1, excerpt)

    def _excerpt(self, span: Span, line: Span) -> tuple[str, str, str]:
        start = min(max(span.start, line.start), line.end)
        end = min(max(span.end, start), line.end, start + _EXCERPT_WIDTH)
        left, right = max(line.start, start - _EXCERPT_WIDTH), min(line.end, end + _EXCERPT_WIDTH)
        before = "..." * (left > line.start) + self._text[left:start]
        after = self._text[end:right] + "..." * (right < line.end)
        return before, self._text[start:end], after
