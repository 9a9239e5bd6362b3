"""Tests inside a loop that let only so many of its iterations through, such as `%i == 0`."""

from collections.abc import Iterator
from itertools import islice

from mlir_lens.ir.analysis import forwarding
from mlir_lens.ir.analysis.arithmetic import compare, integer_width, predicate_of
from mlir_lens.ir.analysis.branches import affine_constraints
from mlir_lens.ir.analysis.constants import constant_bounds, constant_integer
from mlir_lens.ir.analysis.control_flow import control_flow
from mlir_lens.ir.analysis.dominance import block_dominates
from mlir_lens.ir.analysis.loops import loop_nest
from mlir_lens.ir.analysis.structure import control_of
from mlir_lens.ir.analysis.trip_counts import progression, split_offset
from mlir_lens.ir.dialects import integers
from mlir_lens.ir.dialects.semantics import Control
from mlir_lens.ir.model import Block, Operation, Value
from mlir_lens.ir.syntax.affine import AffineExpr, Binary

# The first block of a loop, and the most of its iterations that pass a test.
Limit = tuple[Block, int]

_MOST_DOMINATORS, _MOST_CONDITIONS = 32, 8
_FAR_TRIP = 1 << 24


def iteration_limits(block: Block) -> Iterator[tuple[Operation, int]]:
    """By the tests in the block's region and that of an `if` around it.

    A loop of branches is given by the label of its head.
    """
    for head, count in (*_affine_limits(block), *_branch_limits(block)):
        if loop := head.label if head.index else head.parent_op:
            yield loop, count


def _affine_limits(block: Block) -> Iterator[Limit]:
    owner = block.parent_op
    if owner is None or owner.name != integers.AFFINE_IF or block.region.index:
        return
    constraints = affine_constraints(owner) if len(owner.operands) == 1 else None
    if constraints and (counter := _counter(owner.operands[0].value)):
        for side, is_equation in zip(constraints[0].results, constraints[1], strict=True):
            if is_equation and _slope(side):
                yield counter.block, 1


def _slope(expression: AffineExpr) -> int | None:
    """Of a sum in one variable; None for any other expression."""
    if not isinstance(expression, Binary):
        return 0 if isinstance(expression, int) else 1
    left, right = _slope(expression.left), _slope(expression.right)
    if left is None or right is None:
        return None
    return {"+": left + right, "-": left - right}.get(expression.operator)


def _branch_limits(block: Block) -> Iterator[Limit]:
    guards = list(_guards(block))
    most = len(guards) + _MOST_CONDITIONS
    for condition, holds in guards:
        test = condition.defining_op if condition else None
        if condition and test is None:
            yield from _flag_limit(condition, holds)
        elif test and integers.BINARY.get(test.name) == ("and" if holds else "or"):
            guards += [(operand.value, holds) for operand in test.operands if len(guards) < most]
        elif test and (predicate := predicate_of(test)) and len(test.operands) == 2:
            is_equal = predicate == ("eq" if holds else "ne")
            yield from _equation_limit(test) if is_equal else _order_limit(test, predicate, holds)


def _guards(block: Block) -> Iterator[tuple[Value | None, bool]]:
    """Each condition with its outcome on the way to the block, less those that end a loop."""
    region, owner = block.region, block.parent_op
    if owner and owner.name in integers.TWO_WAY:
        yield owner.value("condition"), region.index == 0
    nest = loop_nest(region) if region.block_count > 1 else None
    if nest is None:
        return
    flow = control_flow(region)
    for number, fork in islice(_dominator_edges(block), _MOST_DOMINATORS):
        branch, loops = region.block(fork).last, nest.around.get(fork)
        ends_loop = loops and fork in loops[0].exits
        is_only_way = len(flow.predecessors[number]) == 1
        if branch and branch.name in integers.TWO_WAY and is_only_way and not ends_loop:
            yield branch.value("condition"), flow.successors[fork][0] == number


def _dominator_edges(block: Block) -> Iterator[tuple[int, int]]:
    dominators, number = control_flow(block.region).immediate_dominators, block.index
    while number and (dominator := dominators.get(number)) is not None:
        yield number, dominator
        number = dominator


def _flag_limit(condition: Value, holds: bool) -> Iterator[Limit]:
    """For a flag that the loop carries, and that every iteration sets the other way."""
    flag = split_offset(condition)[0] or condition
    sources = [] if flag.defining_op else forwarding.sources(flag) or []
    later = [constant_integer(s) for s in sources if block_dominates(flag.block, s.op)]
    if later and all(number is not None and bool(number) != holds for number in later):
        yield flag.block, 1


def _equation_limit(test: Operation) -> Iterator[Limit]:
    left, right = (operand.value for operand in test.operands)
    for side, other in ((left, right), (right, left)):
        if (counter := _counter(side)) and other and _is_fixed(other, counter.block):
            yield counter.block, 1


def _order_limit(test: Operation, predicate: str, holds: bool) -> Iterator[Limit]:
    """For a comparison of a counter with a constant, which fails from some iteration on."""
    values = [operand.value for operand in test.operands]
    counter = _counter(values[0]) or _counter(values[1])
    left, right = (counter and _course(value, counter) for value in values)
    if not (counter and left and right) or predicate in ("eq", "ne") or left[1] == right[1]:
        return
    meeting = max(0, (right[0] - left[0]) // (left[1] - right[1]))
    width = integer_width(test.operands[0].type) or 64

    def passes(trip: int) -> bool:
        pair = left[0] + trip * left[1], right[0] + trip * right[1]
        return compare(predicate, *pair, width) == holds

    if not passes(meeting + 1) and not passes(meeting + _FAR_TRIP):
        yield counter.block, meeting + passes(meeting)


def _course(value: Value | None, counter: Value) -> tuple[int, int] | None:
    """The first value of a constant or of the counter with its offset, and its step."""
    base, offset = _uncast(value)
    if value is None or base not in (None, counter):
        return None
    if base is None:
        return offset, 0
    start, step = _start_and_step(counter)
    return None if start is None or not step else (start + offset, step)


def _counter(value: Value | None) -> Value | None:
    """The argument of a loop that it differs from by a constant, if no two iterations share it."""
    base = _uncast(value)[0]
    is_argument = base is not None and base.defining_op is None
    return base if base and is_argument and _start_and_step(base)[1] != 0 else None


def _start_and_step(argument: Value) -> tuple[int | None, int | None]:
    """Each is None if it is not a constant. The step is 0 if the argument does not count."""
    head, owner = argument.block, argument.block.parent_op
    if owner and control_of(owner) is Control.FOR and not head.index and not argument.index:
        start, _, step = constant_bounds(owner)
        return start, step
    return progression(argument, head) or (None, 0)


def _uncast(value: Value | None) -> tuple[Value | None, int]:
    """As `split_offset`, and through a cast that is too wide to wrap around soon."""
    base, offset = split_offset(value)
    cast = base.defining_op if base and (integer_width(base.type) or 0) >= 32 else None
    if cast and cast.name in integers.CASTS and len(cast.operands) == 1 and cast.operands[0].value:
        base, inner = split_offset(cast.operands[0].value)
        offset += inner
    return base, offset


def _is_fixed(value: Value, head: Block) -> bool:
    """Whether it is the same in all iterations of the loop."""
    base = _uncast(value)[0]
    return base is None or (base.block != head and not block_dominates(head, base.holder))
