"""The ops that matter to one buffer. A run visits only these, and adds to them as it goes."""

from bisect import bisect_right, insort

from mlir_lens.ir.analysis.effects import effect_of
from mlir_lens.ir.analysis.loops import loop_nest
from mlir_lens.ir.analysis.structure import is_function
from mlir_lens.ir.checks.lifetimes.formulas import Budget
from mlir_lens.ir.dialects.semantics import Effect
from mlir_lens.ir.model import Block, Operation, Region, Value

ACCESS = Effect.READ | Effect.WRITE
_HARMLESS = ACCESS | Effect.OVERWRITE | Effect.VIEW | Effect.REINTERPRET


class Slice:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._followed: set[Value] = set()
        self._ops: dict[Block, list[Operation]] = {}  # in order
        self._positions: dict[Region, list[int]] = {}  # of the blocks in the region's loop nest
        # Whether each op, or one in it, may do more than read and write the buffer.
        self.is_active: dict[Operation, bool] = {}

    def follow(self, value: Value, is_active: bool = False) -> None:
        """Add the uses of a value and of its views."""
        pending = [value]
        while pending:
            if (value := pending.pop()) in self._followed:
                continue
            self._followed.add(value)
            for use in value.uses:
                effect = effect_of(use)
                self.add(use.op, is_active or bool(effect & ~_HARMLESS))
                if Effect.VIEW in effect:
                    pending += use.op.results[:1]

    def add(self, inner: Operation, is_active: bool) -> None:
        self._budget.steps += 40  # a long slice is no explosion
        for op in (inner, *inner.ancestors()):
            known = self.is_active.get(op)
            if is_function(op) or known or known is is_active:
                return
            self.is_active[op] = is_active
            if known is None:
                self._place(op)

    def _place(self, op: Operation) -> None:
        block = op.block
        if block not in self._ops and block.region.block_count > 1:
            nest = loop_nest(block.region)
            if nest and block.index in nest.positions:
                insort(self._positions.setdefault(block.region, []), nest.positions[block.index])
        insort(self._ops.setdefault(block, []), op, key=_index)

    def next_op(self, block: Block, after: int) -> Operation | None:
        ops = self._ops.get(block, ())
        position = bisect_right(ops, after, key=_index)
        return ops[position] if position < len(ops) else None

    def next_position(self, region: Region, at_least: int) -> int | None:
        """The first part of the region's loop nest from there on that has ops of the slice."""
        positions = self._positions.get(region, ())
        found = bisect_right(positions, at_least - 1)
        return positions[found] if found < len(positions) else None


def _index(op: Operation) -> int:
    return op.index
