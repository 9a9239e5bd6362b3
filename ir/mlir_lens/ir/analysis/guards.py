"""Tests inside a loop that let only some of its first iterations through, such as `%i == 0`."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from mlir_lens.ir.analysis.arithmetic import compare, integer_width, predicate_of
from mlir_lens.ir.analysis.control_flow import control_flow
from mlir_lens.ir.analysis.loops import loop_nest
from mlir_lens.ir.analysis.trip_counts import split_offset
from mlir_lens.ir.dialects import integers
from mlir_lens.ir.model import Block, Operation, Value

_MOST_DOMINATORS = 32


class _Guard(NamedTuple):
    condition: Value | None
    holds: bool  # its outcome on the way to the block


def rarely_passing(block: Block) -> Iterator[Operation]:
    """Loops of which few iterations may reach the block, by the tests that lead to it directly.

    A loop of branches is given by the label of its head.
    """
    for condition, holds in _guards(block):
        for value in _limiting_values(condition, holds) if condition else ():
            head = value.block
            loop = head.label if head.index else head.parent_op
            if loop and value.defining_op is None:
                yield loop


def _guards(block: Block) -> Iterator[_Guard]:
    """Those in its own region, and that of the `if` which holds the region."""
    region, owner = block.region, block.parent_op
    if owner and owner.name in integers.TWO_WAY:
        yield _Guard(owner.value("condition"), region.index == 0)
    nest = loop_nest(region) if region.block_count > 1 else None
    if nest is None:
        return
    flow = control_flow(region)
    for number, fork in islice(_dominator_edges(block), _MOST_DOMINATORS):
        branch, loops = region.block(fork).last, nest.around.get(fork)
        ends_loop = loops and fork in loops[0].exits
        is_only_way = len(flow.predecessors[number]) == 1
        if branch and branch.name in integers.TWO_WAY and is_only_way and not ends_loop:
            yield _Guard(branch.value("condition"), flow.successors[fork][0] == number)


def _dominator_edges(block: Block) -> Iterator[tuple[int, int]]:
    dominators, number = control_flow(block.region).immediate_dominators, block.index
    while number and (dominator := dominators.get(number)) is not None:
        yield number, dominator
        number = dominator


def _limiting_values(condition: Value, holds: bool) -> Iterator[Value]:
    """A flag, or each side of a comparison that fails once that side has grown."""
    test = condition.defining_op
    if test is None:
        yield split_offset(condition)[0] or condition
    elif (predicate := predicate_of(test)) and len(test.operands) == 2:
        left, right = (split_offset(operand.value)[0] for operand in test.operands)
        width = integer_width(test.operands[0].type) or 64
        for side, other, grown in ((left, right, (1, 0)), (right, left, (0, 1))):
            is_fixed_limit = other is None or predicate in ("eq", "ne")
            if side and is_fixed_limit and compare(predicate, *grown, width) != holds:
                yield side
