"""Which nodes of an old tree an edit leaves valid.

The scanner always starts at the top of the section, and takes an old node whenever it reaches that
node's place in the same context. So a reparse equals a full parse as long as a node depends only on
its own text and on what the scanner saw of the statements just after it.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from mlir_lens.ir.syntax.nodes import BlockNode, Chunk, RegionNode, Statement
from mlir_lens.ir.syntax.reading import Context

# How many statements before an edit may have looked at it to find their own end.
_LOOKAHEAD = 2


class Change(NamedTuple):
    """Old text from `start` to `end` was replaced; what follows moved by `shift` in all."""

    start: int
    end: int
    shift: int


class Offers:
    def __init__(self, changes: Sequence[Change]) -> None:
        self._changes = changes
        self._ends = [change.end for change in changes]
        self.reusable: dict[int, tuple[Context, Chunk | Statement]] = {}

    def moved(self, start: int, end: int) -> int | None:
        """Where old text now starts; None if a change touches it."""
        index = bisect_left(self._ends, start)
        if index < len(self._changes) and self._changes[index].start <= end:
            return None
        return start + (self._changes[index - 1].shift if index else 0)

    def add_section(self, root: RegionNode, start: int, end: int) -> None:
        # The last statements of a section have seen its end, which may have moved.
        pending = [(root, start, end + 1, True)]
        while pending:
            region, start, end, is_root = pending.pop()
            for statement, position in self._offer_region(region, start, end, is_root):
                position += statement.lead
                for brace, inner in zip(statement.form.braces, statement.regions, strict=True):
                    opening = position + statement.offset_of(brace)
                    pending.append((inner, opening + 1, opening + inner.length, False))

    def _offer_region(
        self, region: RegionNode, start: int, end: int, is_root: bool
    ) -> list[tuple[Statement, int]]:
        """Offer what can be kept whole. Returns the other statements, whose parts may be kept."""
        rejected: list[tuple[Statement, int]] = []
        horizon = None if is_root or not region.is_closed else end
        # Going backwards, `ahead` holds the ends of the statements that follow.
        ahead = [horizon] * _LOOKAHEAD
        position = start + sum(block.width for block in region.blocks)
        for block in reversed(region.blocks):
            self._offer_block(block, region.context, position, ahead, rejected)
            position -= block.width
        return rejected

    def _offer_block(
        self,
        block: BlockNode,
        context: Context,
        end: int,
        ahead: list[int | None],
        rejected: list[tuple[Statement, int]],
    ) -> None:
        for index in reversed(range(len(block.chunks))):
            chunk = block.chunks[index]
            start = end - chunk.width
            # After an edit the scanner may not land on the very next boundary.
            before = start - (block.chunks[index - 1].statements[-1].length if index else 0)
            is_settled = self.moved(before, start) is not None
            if is_settled and self._offer(chunk, chunk.statements[0], context, start, ahead[-1]):
                first_end = start
                for position, statement in enumerate(chunk.statements[:_LOOKAHEAD]):
                    first_end += statement.lead + statement.length
                    ahead.insert(position, first_end)
                del ahead[_LOOKAHEAD:]
                end = start
                continue
            for statement in reversed(chunk.statements):
                start = end - statement.lead - statement.length
                if not self._offer(statement, statement, context, start, ahead[-1]):
                    rejected.append((statement, start))
                ahead[:] = end, *ahead[:-1]
                end = start

    def _offer(
        self,
        node: Chunk | Statement,
        first: Statement,
        context: Context,
        start: int,
        horizon: int | None,
    ) -> bool:
        if node.is_volatile or horizon is None or first.indent < 0:
            return False
        now = self.moved(start, horizon)
        if now is not None:
            self.reusable[now] = context, node
        return now is not None
