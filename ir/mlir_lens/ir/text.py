"""Spans of text and edits to it. Offsets count code points from the start of the file."""

from collections.abc import Iterable
from typing import NamedTuple


class Span(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]

    def touches(self, offset: int) -> bool:
        """Whether a cursor at `offset` is inside the span or at either end."""
        return self.start <= offset <= self.end

    def covers(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


class TextEdit(NamedTuple):
    span: Span
    text: str


def apply_edits(text: str, edits: Iterable[TextEdit]) -> str:
    """Apply edits that all refer to `text`. Insertions at one offset keep their order."""
    pieces: list[str] = []
    position = 0
    for (start, end), replacement in sorted(edits, key=lambda edit: edit.span):
        if not position <= start <= end <= len(text):
            raise ValueError(f"the edit at {start}-{end} overlaps another or leaves the text")
        pieces += (text[position:start], replacement)
        position = end
    return "".join([*pieces, text[position:]])


def line_start(text: str, offset: int) -> int:
    after_newline = text.rfind("\n", 0, offset) + 1
    return text.rfind("\r", after_newline, offset) + 1 or after_newline


def line_end(text: str, offset: int) -> int:
    """The offset of the line break that ends the line, or the end of the text."""
    newline = text.find("\n", offset)
    newline = len(text) if newline < 0 else newline
    carriage_return = text.find("\r", offset, newline)
    return newline if carriage_return < 0 else carriage_return
