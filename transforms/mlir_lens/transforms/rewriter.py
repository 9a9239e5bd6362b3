"""Collects a rewrite as small text edits that keep the author's layout and comments.

New code is given as lines without indentation of their own; `step(op)` indents one level more.
"""

from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mlir_lens.ir.model import Block, Operation
from mlir_lens.ir.snapshot import Snapshot
from mlir_lens.ir.text import Span, TextEdit, line_start
from mlir_lens.transforms import layout
from mlir_lens.transforms.edit_lists import OffsetMap
from mlir_lens.transforms.naming import Names

# At one offset, what follows the op before it comes ahead of what precedes the op after it.
_AFTER, _PLAIN, _BEFORE = range(3)


class _Edit(NamedTuple):
    span: Span
    rank: int
    serial: int
    text: str


class Rewriter:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.text = snapshot, snapshot.text
        self._edits: list[_Edit] = []  # sorted
        self._draft: list[_Edit] = []  # of the plan that is being written
        self._names = Names()
        self._moves: dict[Operation, tuple[_Edit, int]] = {}

    # Whole plans

    def add(self, rewrite: Callable[["Rewriter"], None]) -> bool:
        """Take all of a plan's edits, or none if they overlap those of an earlier plan."""
        moved = len(self._moves)
        rewrite(self)
        draft, self._draft = self._draft, []
        if any(map(self._overlaps, draft)):
            while len(self._moves) > moved:
                self._moves.popitem()
            return False
        for edit in draft:
            insort(self._edits, edit)
        return True

    def _overlaps(self, edit: _Edit) -> bool:
        position = bisect_left(self._edits, edit)
        before = self._edits[max(0, position - 1) : position]
        after = self._edits[position : position + 1]
        return any(other.span.end > edit.span.start for other in before) or any(
            other.span.start < edit.span.end for other in after
        )

    @property
    def edits(self) -> list[TextEdit]:
        return [TextEdit(edit.span, edit.text) for edit in self._edits]

    def follow(self, ops: Iterable[Operation], result: Snapshot) -> list[Operation | None]:
        """What the ops have become after the edits; None for one that is gone."""
        offsets, found = OffsetMap(self.edits), []
        for op in ops:
            start = offsets.forward(op.start)
            if op in self._moves:
                edit, inside = self._moves[op]
                start = offsets.new_starts[bisect_left(self._edits, edit)] + inside
            new = result.operation_at(start + 1)
            is_same = new and new.start == start and len(new.results) >= len(op.results)
            found.append(new if is_same else None)
        return found

    # Text

    def replace(self, span: Span, text: str) -> None:
        self._record(span, text, _PLAIN)

    def insert(self, offset: int, text: str) -> None:
        self._record(Span(offset, offset), text, _PLAIN)

    def _record(self, span: Span, text: str, rank: int) -> _Edit:
        self._draft.append(_Edit(span, rank, len(self._edits) + len(self._draft), text))
        return self._draft[-1]

    def fresh_name(self, wanted: str, at: Operation) -> str:
        return self._names.fresh(wanted, at)

    def step(self, op: Operation) -> str:
        return layout.indent_step(op)

    def newline(self, offset: int) -> str:
        return layout.newline_at(self.text, offset)

    # Parts of an op

    def rename_op(self, op: Operation, name: str) -> None:
        self.replace(op.name_span, f'"{name}"' if op.is_generic else name)

    # Whole ops

    def replace_op(self, op: Operation, lines: Sequence[str]) -> None:
        """Comments inside the op move above it. A comment after it stays on the first line."""
        indent, newline = layout.indent_of(op), self.newline(op.start)
        lines, end = list(lines), op.span.end
        rest = layout.rest_of_line(self.text, end)
        if len(lines) > 1 and rest and rest[0].strip():
            lines[0], end = lines[0] + rest[0], end + len(rest[0])
        comments = layout.comments_in(self.text, op.span)
        self.replace(Span(op.start, end), (newline + indent).join([*comments, *lines]))

    def erase(self, op: Operation) -> None:
        """Its comments stay."""
        self._remove(op, op.span.end, layout.comments_in(self.text, op.span))

    def _remove(self, op: Operation, end: int, comments: list[str]) -> None:
        indent, newline = layout.indent_of(op), self.newline(op.start)
        rest = layout.rest_of_line(self.text, end)
        if rest and layout.starts_line(op):
            kept = filter(None, [*comments, rest[0].lstrip()])
            lines = "".join(indent + comment + newline for comment in kept)
            self.replace(Span(line_start(self.text, op.start), rest[1]), lines)
        else:
            end += not rest and self.text.startswith(" ", end)
            self.replace(Span(op.start, end), "".join(c + newline + indent for c in comments))

    def insert_before(self, op: Operation, lines: Sequence[str]) -> None:
        """Above the op and the comments that introduce it."""
        self._insert_before(op, lines)

    def _insert_before(self, op: Operation, lines: Sequence[str]) -> _Edit:
        indent, newline = layout.indent_of(op), self.newline(op.start)
        if layout.starts_line(op):
            at, text = layout.above_comments(op), _indented(lines, indent, newline)
        else:
            at, text = op.start, "".join(line + newline + indent for line in lines)
        return self._record(Span(at, at), text, _BEFORE)

    def insert_after(self, op: Operation, lines: Sequence[str]) -> None:
        self._insert_below(op.span.end, lines, layout.indent_of(op))

    def _insert_below(self, offset: int, lines: Sequence[str], indent: str) -> _Edit:
        newline, rest = self.newline(offset), layout.rest_of_line(self.text, offset)
        text = _indented(lines, indent, newline)
        if rest and self.text[rest[1] - 1] in "\r\n":
            offset = rest[1]
        elif lines:
            offset += len(rest[0]) if rest else 0
            text = newline + text + layout.indent_at(self.text, offset)
        return self._record(Span(offset, offset), text, _AFTER)

    def insert_at_start(self, block: Block, lines: Sequence[str]) -> None:
        opening = block.label.span.end if block.label else block.start
        self._insert_below(opening, lines, layout.body_indent(block))

    def insert_at_end(self, block: Block, lines: Sequence[str]) -> None:
        """Before the terminator, if one is written."""
        if block.terminator:
            self.insert_before(block.terminator, lines)
        elif block.last:
            self.insert_after(block.last, lines)
        else:
            self.insert_at_start(block, lines)

    def move_before(self, op: Operation, anchor: Operation, text: str | None = None) -> None:
        """Move the op with the comment after it; `text` is a changed copy of its own."""
        self._note_move(op, self._insert_before(anchor, self._take(op, text)))

    def move_after(self, op: Operation, anchor: Operation, text: str | None = None) -> None:
        lines = self._take(op, text)
        self._note_move(op, self._insert_below(anchor.span.end, lines, layout.indent_of(anchor)))

    def _take(self, op: Operation, text: str | None) -> list[str]:
        rest = layout.rest_of_line(self.text, op.span.end)
        comment = rest[0] if rest and rest[0].strip() else ""
        self._remove(op, op.span.end + len(comment), [])
        return layout.lines_of(op, (text or op.text) + comment)

    def _note_move(self, op: Operation, edit: _Edit) -> None:
        self._moves.setdefault(op, (edit, len(edit.text) - len(edit.text.lstrip())))


def _indented(lines: Sequence[str], indent: str, newline: str) -> str:
    return "".join((indent + line if line else "") + newline for line in lines)
